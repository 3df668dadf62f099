"""An anomaly's readings, and how far and for how long they left their baseline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Floats, as_floats
from tsmon.monitors.naming.baseline import LONGEST, continued
from tsmon.monitors.naming.signature import Signature, signature

BRIEF = 4  # readings, which are too few to have a shape


@dataclass(frozen=True, eq=False)
class Example:
    window: tuple[float, ...]
    onset: int
    # These are known only of an alert, and `until` only once it is over.
    series: str | None = None
    kind: str | None = None
    start: int | None = None
    until: int | None = None

    @classmethod
    def of(cls, alert: Alert) -> Self:
        until = None if alert.until is None else nanoseconds(alert.until)
        window, start = tuple(alert.window), nanoseconds(alert.start)
        return cls(window, alert.window_onset, alert.series, alert.kind, start, until)

    @cached_property
    def signature(self) -> Signature | None:
        return signature(self.window, self.onset) if self.onset else None

    @cached_property
    def _lead(self) -> tuple[Floats, float]:
        return continued(as_floats(self.window[: self.onset][-LONGEST // 2 :]))

    @property
    def noise(self) -> float:
        return self._lead[1]

    def baseline(self, step: int) -> float:
        """So many readings after the onset. Only the lead decides it, so it never changes."""
        return float(self._lead[0][min(step, len(self._lead[0]) - 1)])

    @cached_property
    def departures(self) -> Floats:
        """From the onset on."""
        values = as_floats(self.window[self.onset :])
        return as_floats(values - self._lead[0].take(np.arange(len(values)), mode="clip"))

    @cached_property
    def furthest(self) -> dict[float, Floats]:
        """For the directions 1 and -1, how far it had gone that way by each step."""
        return {sign: np.maximum.accumulate(sign * self.departures) for sign in (1, -1)}

    @cached_property
    def shape(self) -> Signature | None:
        """The signature, unless that has taken the series' wandering for a part of the anomaly.

        It then comes from the readings next to the anomaly alone.
        """
        whole, since = self.signature, len(self.window) - self.onset
        if whole and whole.length <= since:
            return whole
        lead = min(self.onset, since)
        return signature(self.window[self.onset - lead :], lead) or whole

    @cached_property
    def peak(self) -> float:
        """The furthest departure, with its sign."""
        during = self.departures[: self.shape.length + 1 if self.shape else None]
        return float(during[np.abs(during).argmax()])

    @property
    def size(self) -> float:
        return abs(self.peak)

    @cached_property
    def length(self) -> int:
        """In readings, without the calm ones that end a window, where those can be told."""
        last = int(np.flatnonzero(~(np.abs(self.departures) < self.size / 3))[-1])
        if last < BRIEF:
            return last + 1
        return self.shape.length if self.shape else len(self.departures)

    @property
    def duration(self) -> int:
        return 0 if self.start is None or self.until is None else self.until - self.start
