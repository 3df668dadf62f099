"""One notification, as words for people and as JSON for programs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import numpy as np

from tsmon.alerts.alert import SEVERITIES, Alert, Severity
from tsmon_streams.notification import OutboxEntry

MOST_LINES = 10
_FIELDS = (
    *("id", "monitor", "series", "kind", "severity", "score", "observed", "expected_low"),
    *("expected_high", "detector", "summary", "shape", "event_id", "withdrawn"),
)


def iso(time: np.datetime64) -> str:
    return str(np.datetime_as_string(time, "ms", "UTC"))


@dataclass(frozen=True)
class Message:
    key: str  # the same on every attempt to send it
    entries: Sequence[OutboxEntry]
    now: int
    dashboard_url: str | None = None

    @property
    def severity(self) -> Severity | None:
        """The worst of the alerts raised. None if all the news is of recoveries."""
        raised = {entry.alert.severity for entry in self.entries if entry.event == "raised"}
        return max(raised, key=SEVERITIES.index, default=None)

    @property
    def title(self) -> str:
        if len(self.entries) == 1:
            return _headline(self.entries[0])
        counts = Counter(
            _ending(entry.alert)
            if entry.event == "resolved"
            else entry.alert.kind.replace("_", " ")
            for entry in self.entries
        )
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
        ending = "resolved" if "resolved" in counts else "withdrawn"
        return f"[{self.severity or ending}] {len(self.entries):,} alerts: {kinds}"

    @property
    def text(self) -> str:
        return self.lines(MOST_LINES)

    def lines(self, most: int) -> str:
        """The worst few alerts, a line each."""
        lines = [_line(entry) for entry in self.worst_first()[:most]]
        if len(self.entries) > most:
            lines.append(f"And {len(self.entries) - most:,} more.")
        return "\n".join(lines)

    @property
    def url(self) -> str | None:
        return self.link(self.entries[0].alert) if len(self.entries) == 1 else self.dashboard_url

    def worst_first(self) -> list[OutboxEntry]:
        return sorted(
            self.entries, key=lambda e: (e.event != "raised", -SEVERITIES.index(e.alert.severity))
        )

    def link(self, alert: Alert) -> str | None:
        query = urlencode({"id": alert.id})
        return self.dashboard_url and f"{self.dashboard_url.rstrip('/')}/alert?{query}"

    def record(self, entry: OutboxEntry) -> dict[str, Any]:
        alert = entry.alert
        times = {"start": alert.start, "raised": alert.raised, "end": alert.end}
        return {
            "key": f"{alert.id}-{entry.event}",
            "event": "reminder" if entry.is_repeat else entry.event,
            **{name: getattr(alert, name) for name in _FIELDS},
            **{name: None if time is None else iso(time) for name, time in times.items()},
            "url": self.link(alert),
        }


def _ending(alert: Alert) -> str:
    return "withdrawn" if alert.withdrawn else "resolved"


def _headline(entry: OutboxEntry) -> str:
    alert = entry.alert
    state = _ending(alert) if entry.event == "resolved" else alert.severity
    what = alert.shape or alert.kind.replace("_", " ")
    return f"[{state}] {alert.series}: {what}{', still open' if entry.is_repeat else ''}"


def _line(entry: OutboxEntry) -> str:
    alert = entry.alert
    span = f"Since {_second(alert.start)}"
    if alert.end is not None:
        span = f"From {_second(alert.start)} to {_second(alert.end)}"
    return f"{_headline(entry)}. {alert.summary} {span} UTC."


def _second(time: np.datetime64) -> str:
    return str(np.datetime_as_string(time, "s")).replace("T", " ")
