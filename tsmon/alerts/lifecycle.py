"""The life of an alert, for every kind of monitor: its id, severity, changes and end."""

import hashlib
from dataclasses import replace
from typing import Any

from tsmon.alerts.alert import Alert, instant

CRITICAL = 2.5  # times the threshold


class Lifecycle:
    """The open alerts that have one cause: at most one a series. Times are in nanoseconds."""

    def __init__(self, monitor: str, cause: str, threshold: float | None = None) -> None:
        """`cause` is a part of each id. With no `threshold`, no score makes an alert critical."""
        self._monitor, self._cause, self._threshold = monitor, cause, threshold
        self.open: dict[str, Alert] = {}

    def begin(
        self, series: str, point: int | str, start: int, raised: int, score: float, **facts: Any
    ) -> Alert:
        """`point` names the series' point that raised it, so that recovery makes the same id.

        `facts` are the alert's other fields. With `critical=True` it is so whatever its score.
        """
        identity = "\0".join((self._monitor, series, str(point), self._cause))
        grave = self._threshold is not None and score >= CRITICAL * self._threshold
        self.open[series] = Alert(
            id=hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:16],
            series=series,
            monitor=self._monitor,
            severity="critical" if facts.pop("critical", False) or grave else "warning",
            start=instant(start),
            raised=instant(raised),
            score=score,
            **{"kind": self._cause, **facts},
        )
        return self.open[series]

    def change(self, series: str, **facts: Any) -> Alert:
        self.open[series] = replace(self.open[series], **facts)
        return self.open[series]

    def end(self, series: str, time: int) -> list[Alert]:
        """The series' alert, if it has one. Late readings cannot end it before it was raised."""
        alert = self.open.pop(series, None)
        return [replace(alert, end=max(instant(time), alert.raised))] if alert else []

    def restore(self, *alerts: Alert | None) -> None:
        self.open.update((alert.series, alert) for alert in alerts if alert)
