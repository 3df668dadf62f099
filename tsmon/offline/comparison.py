"""What one setting raised and another did not."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.incidents.incident import Incident


@dataclass(frozen=True)
class Comparison:
    only_first: list[Alert]
    only_second: list[Alert]


def compare(first: Sequence[Alert | Incident], second: Sequence[Alert | Incident]) -> Comparison:
    """The alerts that only one of two replays raised.

    Args:
        first: The alerts or incidents of one replay. An incident stands for its alerts.
        second: Those of the other.

    Returns:
        The alerts that overlap none of the other side's, as `only_first` and `only_second`.

    Example:
        >>> import pandas as pd, tsmon
        >>> table = pd.DataFrame({"load": [7.0] * 900 + [70.0] + [7.0] * 99})
        >>> both, falls = tsmon.replay(table), tsmon.replay(table, {"direction": "down"})
        >>> [alert.kind for alert in compare(both.incidents, falls.incidents).only_first]
        ['spike']
    """
    one, other = _alerts(first), _alerts(second)
    return Comparison(unmatched(one, other), unmatched(other, one))


def _alerts(found: Sequence[Alert | Incident]) -> list[Alert]:
    return [a for one in found for a in (one.members if isinstance(one, Incident) else [one])]


def unmatched(alerts: Sequence[Alert], others: Sequence[Alert]) -> list[Alert]:
    """The alerts that overlap none of the others in their series.

    Ids will not do, since another setting raises the same incident a few readings sooner or later.
    """
    spans = defaultdict(list)
    for other in others:
        spans[_subject(other)].append(_span(other))
    starts, reached = {}, {}
    for subject, own in spans.items():
        own.sort()
        starts[subject] = [start for start, _ in own]
        reached[subject] = list(accumulate((end for _, end in own), max))

    def overlaps(alert: Alert) -> bool:
        start, end = _span(alert)
        begun = bisect_right(starts.get(_subject(alert), ()), end)
        return begun > 0 and reached[_subject(alert)][begun - 1] >= start

    return [alert for alert in alerts if not overlaps(alert)]


def _subject(alert: Alert) -> tuple[str, bool]:
    """A gap and an odd reading are different incidents, even side by side."""
    return alert.series, alert.kind == "silent"


def _span(alert: Alert) -> tuple[int, float]:
    end = math.inf if alert.until is None else nanoseconds(max(alert.until, alert.raised))
    return nanoseconds(alert.start), end
