"""The life of an alert, for every kind of monitor: its id, severity, changes and end.

    warning --> critical --> resolved       the readings came back
       |           |            ^
       |           +--> settled, and open   until they do, or a person accepts the new level
       +--> settled, and ended

A warning can be resolved too, an alert can begin as critical, and any can be withdrawn.
"""

import hashlib
from dataclasses import replace
from typing import Any

from tsmon.alerts.alert import Alert, instant, nanoseconds
from tsmon.alerts.wording import Voice
from tsmon.batch import MINUTE
from tsmon.compiled import inlined

CRITICAL = 2.5  # times the threshold
_LASTING_TIME, _LASTING_READINGS = 5 * MINUTE, 10
MOST_SETTLED = 3  # open at once on a series


@inlined
def is_critical(peak: float, readings: int, time: int) -> bool:
    """`peak` is the worst score over the threshold. The fault has gone on for the other two."""
    return peak >= CRITICAL and (time >= _LASTING_TIME or readings >= _LASTING_READINGS)


class Lifecycle:
    """The open alerts that have one cause. Times are in nanoseconds.

    Args:
        monitor: The monitor's name.
        cause: A word for what raises these alerts. It is a part of each id.

    Example:
        >>> alerts = Lifecycle("plant", "rising")
        >>> facts = {"kind": "rising", "detector": "rising", "summary": "Rose 5 times in a row."}
        >>> alerts.begin("tank", point=9, start=4, raised=9, score=1.0, **facts).state
        'open'
        >>> [alert.state for alert in alerts.end("tank", 12)]
        ['resolved']
    """

    def __init__(self, monitor: str, cause: str) -> None:
        self._monitor, self._cause = monitor, cause
        self.open: dict[str, Alert] = {}  # the one that keeps a series from raising another
        self.settled: dict[str, list[Alert]] = {}  # critical ones that no longer do, oldest first

    def begin(
        self, series: str, point: int | str, start: int, raised: int, score: float, **facts: Any
    ) -> Alert:
        """`point` names the series' point that raised it, so that recovery makes the same id.

        `facts` are the alert's other fields. It is a warning unless they have `critical=True`.
        """
        identity = "\0".join((self._monitor, series, str(point), self._cause))
        self.open[series] = Alert(
            id=hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:16],
            series=series,
            monitor=self._monitor,
            severity="critical" if facts.pop("critical", False) else "warning",
            start=instant(start),
            raised=instant(raised),
            score=score,
            **{"kind": self._cause, **facts},
        )
        return self.open[series]

    def change(self, series: str, **facts: Any) -> Alert:
        self.open[series] = replace(self.open[series], **facts)
        return self.open[series]

    def escalate(self, series: str, score: float, **facts: Any) -> Alert:
        """Make the series' alert critical. `score` is the worst so far."""
        alert = self.open[series]
        rose = alert.escalated or alert.severity != "critical"
        score = max(score, alert.score)
        return self.change(series, severity="critical", escalated=rose, score=score, **facts)

    def end(self, series: str, time: int) -> list[Alert]:
        """The readings came back. Gives the series' alert, if it has one."""
        alert = self.open.pop(series, None)
        return [_ended(alert, time)] if alert else []

    def settle(self, series: str, time: int, watched: bool = True) -> list[Alert]:
        """The level is the new normal. A critical alert stays open, if its return is `watched` for.

        Gives the alert, after the oldest settled one if that had to end to make room.
        """
        alert = self.open.pop(series)
        alert = replace(alert, settled=max(instant(time), alert.raised))
        if alert.severity != "critical" or not watched:
            return [replace(alert, end=alert.settled)]
        waiting = self.settled.setdefault(series, [])
        waiting.append(alert)
        oldest = [waiting.pop(0)] if len(waiting) > MOST_SETTLED else []
        return [*(replace(one, end=one.settled) for one in oldest), alert]

    def come_back(self, series: str, place: int, time: int) -> Alert:
        """Resolve the settled alert at that place in the series' list."""
        alert = self.settled[series].pop(place)
        if not self.settled[series]:
            del self.settled[series]
        length = Voice(timed=alert.timed).span(max(time - nanoseconds(alert.start), 0))
        summary = f"{alert.summary} Came back after {length}."
        return replace(_ended(alert, time), settled=None, summary=summary)

    def withdraw(self, series: str, time: int) -> list[Alert]:
        """The series is no longer watched, so nobody can say whether it came back."""
        alerts = self.of(series)
        self.open.pop(series, None)
        self.settled.pop(series, None)
        return [replace(_ended(alert, time), withdrawn=True) for alert in alerts]

    def of(self, series: str) -> list[Alert]:
        """All that have no end, as `restore` takes them."""
        latest = [self.open[series]] if series in self.open else []
        return [*self.settled.get(series, ()), *latest]

    def restore(self, *alerts: Alert | None) -> None:
        for alert in filter(None, alerts):
            if alert.settled is None:
                self.open[alert.series] = alert
            elif alert.id not in [one.id for one in self.of(alert.series)]:
                self.settled.setdefault(alert.series, []).append(alert)


def _ended(alert: Alert, time: int) -> Alert:
    """Late readings cannot end it before it was raised."""
    return replace(alert, end=max(instant(time), alert.raised))
