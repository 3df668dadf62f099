"""One alert, as users see it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")
TIMES = ("start", "raised", "end", "settled", "promoted", "escalated_at")
_SAVED_IF_SET = (
    *("withdrawn", "escalated", "settled", "runbook", "alert_labels", "muted_by", "interval"),
    *("entity", "incident", "minor", "promoted", "escalated_at"),
)


@dataclass(frozen=True, kw_only=True)
class Alert:
    """One fault of one series, as it now stands. Its id, `start` and `raised` never change.

    Times are `datetime64[ns]` in UTC. Where `timed` is false they count rows, not nanoseconds.

    Attributes:
        id: Made from the monitor, the series and the reading that raised it.
        series: The series' name.
        kind: What happened, such as "spike", "limit" or "silent".
        severity: "info", "warning" or "critical".
        state: "open", "settled", "resolved" or "withdrawn".
        start: The estimated onset.
        raised: The event time at which it was decided.
        end: When it ended, or None.
        score: Its highest score so far.
        observed: The reading that raised it.
        expected_low: The lower end of the range in which that reading was expected.
        expected_high: The upper end.
        summary: A sentence for people. Its wording may change.
        parts: The score by detector, sensor or reason.
        shape: The name that a user gave to an alert that looked like this one.
        muted: Whether it looks like something harmless, so that it is `info` and nobody is told.
        entity: What its series measures.
        incident: The id of its incident.
        minor: Whether it is part of nothing that notifies, whatever its own severity.

    Example:
        >>> import pandas as pd, tsmon
        >>> result = tsmon.replay(pd.DataFrame({"load": [7.0] * 900 + [70.0] + [7.0] * 99}))
        >>> (alert,) = result.alert_list
        >>> alert.series, alert.kind, alert.observed, alert.state
        ('load', 'spike', 70.0, 'resolved')
    """

    id: str
    series: str
    kind: str
    severity: Severity
    start: np.datetime64
    raised: np.datetime64
    end: np.datetime64 | None = None
    score: float
    observed: float | None = None
    expected_low: float | None = None
    expected_high: float | None = None
    detector: str
    summary: str
    monitor: str
    timed: bool = True
    parts: Mapping[str, float] = field(default_factory=dict)
    window: tuple[float, ...] = ()  # readings from before the onset up to `raised`, or `end`
    window_onset: int = 0  # where in the window the anomaly starts
    shape: str | None = None
    shape_distance: float | None = None
    muted: bool = False
    muted_by: str | None = None  # that example: an alert's id, or `shapes[N]` of the settings
    # The event time at which it took this form, in nanoseconds, where the monitor says. Not saved.
    changed: int | None = field(default=None, compare=False)
    event_id: str | None = None
    withdrawn: bool = False  # it ended because its series is no longer watched
    escalated: bool = False  # it was raised as a warning, and became critical
    settled: np.datetime64 | None = None  # when its level became the new normal, if it still is
    runbook: str | None = None
    alert_labels: Mapping[str, str] = field(default_factory=dict)
    interval: int | None = None  # the usual one between its series' readings
    entity: str | None = None
    incident: str | None = None
    minor: bool = False
    promoted: np.datetime64 | None = None  # when it stopped being minor
    escalated_at: np.datetime64 | None = None

    @property
    def state(self) -> Literal["open", "settled", "resolved", "withdrawn"]:
        """A settled alert has an `end` unless it still needs attention."""
        if self.withdrawn:
            return "withdrawn"
        if self.settled is not None:
            return "settled"
        return "open" if self.end is None else "resolved"

    @property
    def urgency(self) -> Severity:
        """The severity by which it is routed."""
        return "info" if self.minor else self.severity

    @property
    def until(self) -> np.datetime64 | None:
        """When its readings stopped counting as odd: it settled, or else it ended."""
        return self.end if self.settled is None else self.settled


def instant(nanoseconds: float) -> np.datetime64:
    return np.datetime64(int(nanoseconds), "ns")


def nanoseconds(time: np.datetime64) -> int:
    return int(time.astype("datetime64[ns]").astype(np.int64))


def iso_times(times: ArrayLike) -> list[str]:
    """From nanoseconds or `datetime64`, with nothing rounded off.

    >>> iso_times([0, 5])
    ['1970-01-01T00:00:00Z', '1970-01-01T00:00:00.000000005Z']
    """
    texts = np.datetime_as_string(np.asarray(times, "datetime64[ns]")).tolist()
    return [f"{text.removesuffix('.000000000')}Z" for text in texts]


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def to_plain(alert: Alert) -> dict[str, Any]:
    """Values that JSON or MessagePack can hold, with times in nanoseconds."""
    times = {name: nanoseconds(time) for name in TIMES if (time := vars(alert)[name]) is not None}
    plain = vars(alert) | times | {"parts": dict(alert.parts)}
    del plain["changed"]
    for name in _SAVED_IF_SET:
        if plain[name] is None or plain[name] is False or plain[name] == {}:
            del plain[name]
    return plain


def from_plain(plain: Mapping[str, Any]) -> Alert:
    times = {name: instant(plain[name]) for name in TIMES if plain.get(name) is not None}
    return Alert(**{**plain, **times, "window": tuple(plain["window"])})
