"""Silences and maintenance windows: which of them cover an alert."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from tsmon.alerts.alert import Alert
from tsmon_streams.notification import Silence
from tsmon_streams.notify.maintenance import Maintenance

SILENCED, MAINTENANCE = "silenced", "maintenance"  # as the outbox records them

_WILDCARD = re.compile(r"[*?\[]")


class Quiet:
    def __init__(self, silences: Iterable[Silence], maintenance: Sequence[Maintenance]) -> None:
        self._silences, self._maintenance = list(silences), maintenance
        # By the text before a pattern's first wildcard, so that a name is tried against few.
        self._by_prefix = defaultdict(list)
        for silence in self._silences:
            self._by_prefix[_WILDCARD.split(silence.series, maxsplit=1)[0]].append(silence)
        self._lengths = set(map(len, self._by_prefix))

    def in_force(self, time: int) -> set[Silence | Maintenance]:
        return {one for one in self._silences if one.starts <= time < one.ends} | {
            one for one in self._maintenance if one.is_on(time)
        }

    def reason(self, alert: Alert, time: int) -> str | None:
        """Why nobody is to be told of the alert at that time, if so."""
        if alert.muted:
            return "its shape is muted"
        for length in self._lengths:
            for silence in self._by_prefix.get(alert.series[:length], ()):
                applies = silence.monitor in (None, alert.monitor)
                is_on = silence.starts <= time < silence.ends
                if applies and is_on and fnmatchcase(alert.series, silence.series):
                    return SILENCED
        if any(one.concerns(alert) and one.is_on(time) for one in self._maintenance):
            return MAINTENANCE
        return None
