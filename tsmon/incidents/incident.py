"""One incident, as users see it. It follows from its alerts and its series' parts alone."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from tsmon.alerts.alert import SEVERITIES, Alert, Severity, nanoseconds
from tsmon.batch import MINUTE

TIMES = ("start", "raised", "escalated", "end")
# The kinds of alert that a passing blip can raise.
DETECTED = frozenset({"spike", "drop", "level_shift", "spread", "trend", "rhythm", "pattern"})

State = Literal["open", "settled", "resolved", "withdrawn"]


@dataclass(frozen=True, kw_only=True)
class Incident:
    """The alerts that belong together, as they now stand. Times are as in an `Alert`."""

    id: str
    monitor: str
    entity: str  # of several, the first that was struck
    entities: int
    severity: Severity
    state: State
    start: np.datetime64
    raised: np.datetime64  # when it first reached `warning`, or else when it opened
    escalated: np.datetime64 | None  # when it became critical, if that was later
    end: np.datetime64 | None
    alerts: int
    series: tuple[str, ...]  # the most involved first
    first: str | None  # the series that moved first, if one did
    kind: str  # of its leading alert
    lead: str  # that alert's id
    score: float  # the highest of its alerts'
    summary: str
    timed: bool
    interval: int  # between the readings that raised it
    members: tuple[Alert, ...] = field(default=(), repr=False, compare=False)  # in a replay

    @property
    def may_be_widespread(self) -> bool:
        return self.timed and self.severity != "info"

    @property
    def subject(self) -> str:
        others = self.entities - 1
        return f"{self.entity} and {others:,} more" if others else self.entity


def incident_id(monitor: str, entity: str, opened: int) -> str:
    identity = "\0".join((monitor, entity, str(opened), "incident"))
    return hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest()[:16]


class AlertFacts(NamedTuple):
    """As much of an alert as its incident rests on, with times in nanoseconds."""

    id: str
    monitor: str
    entity: str
    series: str
    kind: str
    severity: Severity
    start: int
    raised: int
    promoted: int | None
    escalated_at: int | None
    settled: int | None
    end: int | None
    minor: bool
    muted: bool
    withdrawn: bool
    score: float | None
    summary: str
    timed: bool
    interval: int | None

    @classmethod
    def of(cls, alert: Alert) -> "AlertFacts":
        cells = (getattr(alert, name) for name in cls._fields)
        plain = (nanoseconds(x) if isinstance(x, np.datetime64) else x for x in cells)
        return cls._make(plain)._replace(entity=alert.entity or alert.series)

    @property
    def rank(self) -> int:
        """The severity that it gives its incident."""
        return 0 if self.minor or self.muted else SEVERITIES.index(self.severity)

    @property
    def notified(self) -> int:
        return self.raised if self.promoted is None else self.promoted


class Part(NamedTuple):
    """What a series did in an incident."""

    series: str
    first: int  # when it began to move
    score: float  # its highest
    alerts: int


def usual_interval(alert: Alert | AlertFacts) -> int:
    """A minute, or a row, where the monitor knows of none."""
    return alert.interval or (MINUTE if alert.timed else 1)
