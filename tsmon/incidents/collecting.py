"""Incidents from alerts that are all at hand. A store does the same a step at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.alerts.stirs import Involvement
from tsmon.incidents.incident import AlertFacts, Incident
from tsmon.incidents.tally import Tally
from tsmon.incidents.widespread import Onset, find_widespread, widespread_id


def merge_widespread(
    alerts: Sequence[Alert], involved: Iterable[Involvement]
) -> tuple[list[Alert], list[Involvement]]:
    """One monitor's alerts and parts, with one id for the incidents that came at once."""
    found = [one for one in collect(alerts, ()) if one.may_be_widespread]
    onsets = [Onset(nanoseconds(one.raised), one.id, one.entity, one.interval) for one in found]
    whole: dict[str | None, str] = {}
    for burst in find_widespread(sorted(onsets)):
        whole |= dict.fromkeys((one.id for one in burst), widespread_id(alerts[0].monitor, burst))
    return (
        [replace(a, incident=whole[a.incident]) if a.incident in whole else a for a in alerts],
        [one._replace(incident=whole.get(one.incident, one.incident)) for one in involved],
    )


def collect(alerts: Iterable[Alert], involved: Iterable[Involvement]) -> list[Incident]:
    """In the order in which they were raised."""
    parts = defaultdict(list)
    for one in involved:
        parts[one.incident].append(one)
    found = (
        replace(Tally(map(AlertFacts.of, own), parts[id_]).incident(id_), members=tuple(own))
        for id_, own in _by_incident(alerts).items()
    )
    return sorted(found, key=lambda one: (nanoseconds(one.raised), one.monitor, one.entity, one.id))


def _by_incident(alerts: Iterable[Alert]) -> dict[str, list[Alert]]:
    groups = defaultdict(list)
    for alert in alerts:
        groups[alert.incident or alert.id].append(alert)
    return groups
