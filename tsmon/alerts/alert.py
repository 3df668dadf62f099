"""One alert, as users see it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")
_TIMES = ("start", "raised", "end")


@dataclass(frozen=True, kw_only=True)
class Alert:
    """What was known when the alert was raised. Only `end`, the window and the shape change later.

    Times are `datetime64[ns]` in UTC. Where `timed` is false they count rows, not nanoseconds.
    """

    id: str
    series: str
    kind: str
    severity: Severity
    start: np.datetime64  # the estimated onset
    raised: np.datetime64  # the event time at which it was decided
    end: np.datetime64 | None = None
    score: float
    observed: float | None = None
    expected_low: float | None = None
    expected_high: float | None = None
    detector: str
    summary: str
    monitor: str
    timed: bool = True
    parts: Mapping[str, float] = field(default_factory=dict)  # score by detector, sensor or reason
    window: tuple[float, ...] = ()  # readings from before the onset up to `raised`, or `end`
    window_onset: int = 0  # where in the window the anomaly starts
    shape: str | None = None  # the name a user gave to an alert that looked like this one
    shape_distance: float | None = None
    muted: bool = False  # its shape's name says that nobody need be told
    event_id: str | None = None
    withdrawn: bool = False  # it ended because its monitor did, and not by a recovery


def instant(nanoseconds: float) -> np.datetime64:
    return np.datetime64(int(nanoseconds), "ns")


def nanoseconds(time: np.datetime64) -> int:
    return int(time.astype("datetime64[ns]").astype(np.int64))


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def to_plain(alert: Alert) -> dict[str, Any]:
    """Values that JSON or MessagePack can hold, with times in nanoseconds."""
    times = {name: nanoseconds(time) for name in _TIMES if (time := vars(alert)[name]) is not None}
    plain = vars(alert) | times | {"parts": dict(alert.parts)}
    if not alert.withdrawn:  # as no alert in a monitor's state is
        del plain["withdrawn"]
    return plain


def from_plain(plain: Mapping[str, Any]) -> Alert:
    times = {name: instant(plain[name]) for name in _TIMES if plain[name] is not None}
    return Alert(**{**plain, **times, "window": tuple(plain["window"])})
