"""Whether an alert keeps within an example that is harmless.

The first readings cannot tell shapes apart, so each reading is held against the example's size,
direction and length as it comes, and the whole shapes are compared at the end.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tsmon.alerts.recovery import CALM_POINTS
from tsmon.monitors.naming.example import BRIEF, Example
from tsmon.monitors.naming.signature import ALIKE, WHOLE, distance

LARGER, LONGER, UNLIKE = "grew larger", "lasted longer", "took another shape"


class Margins(NamedTuple):
    """How many times the example's size and length a look-alike may have, and how unlike it is."""

    size: float
    length: float
    distance: float


# A name stands for a kind of event. A verdict is on one event, and only allows for noise.
OF_NAME, OF_VERDICT = Margins(2, 2, ALIKE), Margins(1.3, 1.5, 0.2)

_SLACK = 2  # readings, by which a start or an end may be misdated
_NOISE = 3  # times the noise, within which a reading has gone nowhere
_QUICKER = 3  # times, that a look-alike may rise
_MOST_BLUR = 0.2  # past this, allowing for noise would make different shapes alike


class Reading(NamedTuple):
    step: int  # readings since the onset
    elapsed: int  # and the time
    departure: float
    odd: bool  # whether it is outside the expected range


@dataclass(frozen=True)
class Mute:
    source: str  # the id of the alert that was marked, or the name of a shape in the settings
    example: Example
    margins: Margins
    name: str | None = None  # none for a verdict

    def reason(self, alert_id: str) -> str:
        """For the summary of an alert that it mutes."""
        if self.example.series is None:
            return f"Muted as {self.name!r}, by {self.source}.mute in the settings."
        why = "marked a false alarm" if self.name is None else f"named {self.name!r} and muted"
        return f"Muted: it looks like alert {self.source}, {why}. Undo: tsmon unmute {alert_id}"

    def objection(self, reading: Reading, noise: float) -> str | None:
        """Why this reading is no part of a look-alike, if so."""
        example, margins, size = self.example, self.margins, abs(reading.departure)
        if not size <= margins.size * example.size:
            return LARGER
        away = reading.odd and size > _NOISE * noise
        # However mild its readings, an alert that stays open for long enough is something else.
        most = self._longest if away else 2 * margins.length * len(example.departures) + CALM_POINTS
        outgrown = len(example.departures) >= WHOLE  # so its window does not tell its length
        if reading.step >= most and reading.elapsed > outgrown * margins.length * example.duration:
            return LONGER
        if away:
            furthest = example.furthest[math.copysign(1, reading.departure)]
            # An onset may be misdated by some readings, so half the height is always allowed.
            so_far = furthest[min(_QUICKER * (reading.step + 1), len(furthest)) - 1]
            if size > margins.size * max(so_far, furthest[-1] / 2) + _NOISE * noise:
                return UNLIKE
        return None

    @property
    def _longest(self) -> float:
        return self.margins.length * self.example.length + _SLACK

    def resembles(self, other: Example) -> bool:
        """Whether a whole anomaly has the example's shape, and is no longer."""
        example, own, found = self.example, self.example.shape, other.shape
        same_kind, comparable = other.kind == example.kind, other.size >= example.size / 2
        if max(example.length, other.length) <= BRIEF:
            return example.peak * other.peak > 0 and (same_kind or comparable)
        if own and found:
            blur = min(math.hypot(own.blur, found.blur), _MOST_BLUR)
            alike = distance(own, found) <= math.hypot(self.margins.distance, blur)
            return alike and other.length <= self._longest
        # A shape is lost in its noise, so this is all there is to go by.
        return same_kind and comparable

    def would_hide(self, real: Example) -> bool:
        """Whether look-alikes of a real fault might be taken for this one's."""
        wider = Mute(self.source, self.example, OF_NAME)
        return real.size <= OF_NAME.size * self.example.size and wider.resembles(real)

    def distance(self, found: Example) -> float:
        return distance(self.example.shape, found.shape)


def nearest_real(real: Iterable[Example], found: Example) -> float:
    """The least distance from an anomaly to a real fault of about its size."""
    rivals = (r for r in real if r.size / OF_NAME.size <= found.size <= OF_NAME.size * r.size)
    return min((distance(one.shape, found.shape) for one in rivals), default=math.inf)
