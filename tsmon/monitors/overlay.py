"""What machines, fleets and modes share: the per-series engine takes their readings first."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from msgspec import structs

from tsmon.arrays import Floats, Ints
from tsmon.batch import Batch
from tsmon.engine.processor import (
    SERIES_KEY,
    Fate,
    Feedback,
    Moved,
    Outcome,
    Points,
    Snapshot,
    join,
)
from tsmon.engine.rows import NEVER, numbered
from tsmon.engine.rules import RuleBook, threshold
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.slots import Slots
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.kind import CommonSettings

_LARGEST = 1e100  # a reading is cut back to this, so that sums of squares stay finite


class Overlay(Delegating, ABC):
    """The base of a kind of monitor that adds its own `judge` to the per-series engine.

    The engine decides each reading's fate, and sees to limits and silence. Its detectors, and the
    check for stuck values, run only if the settings ask for them.

    Args:
        settings: The monitor's settings.

    Example:
        >>> class Size(Overlay):
        ...     def judge(self, readings):
        ...         readings.scores[:] = abs(readings.batch.values[:, 0])
        ...         return Outcome()
        >>> batch = Batch(["tank"], np.array([0]), np.array([0]), np.array([[-3.0]]))
        >>> Size(CommonSettings()).process(batch).points.scores.tolist()
        [3.0]
    """

    series_bytes = 16 << 10  # that it keeps of a series, beside the engine's

    def __init__(self, settings: CommonSettings) -> None:
        detectors = settings.detectors or (None if settings.preset else ())
        plain = structs.replace(
            settings, detectors=detectors, stuck=bool(settings.stuck), counter=False
        )
        self.settings, self._engine = settings, SeriesProcessor(plain)
        super().__init__(self._engine)
        self._expiry, self._owners = self._engine.expiry, Slots(last=NEVER)
        self._moved: dict[str, int] = {}  # with their last times
        self.rules = RuleBook(settings)
        self.threshold = threshold(0.5 if settings.sensitivity is None else settings.sensitivity)

    @abstractmethod
    def judge(self, readings: Points) -> Outcome:
        """Fill in the accepted readings' scores, and give any alerts and points of one's own.

        A reading that came too late for this monitor gets that as its fate.
        """

    def advance(self, now: int) -> Outcome:
        """Event time has reached `now`, with no reading."""
        return Outcome()

    def owner(self, series: str) -> str:
        """What `forget_after` forgets once all its series are idle; "" for nothing.

        Owners must not affect each other, as their readings may be judged in another order.
        """
        return ""

    def forget(self, owner: str, time: int) -> Outcome:
        return Outcome()

    def tell(self, feedback: Feedback) -> None:
        if isinstance(feedback, Moved):
            known = set(self._engine.status().names).intersection(feedback.series)
            self._moved |= {series: self._engine.last_time(series) for series in sorted(known)}
        super().tell(feedback)

    def process(self, batch: Batch) -> Outcome:
        outcome = super().process(batch)
        if self._moved:
            ended = [self.forget(self.owner(series), last) for series, last in self._moved.items()]
            outcome, self._moved = join([outcome, *ended]), {}
        if self._expiry.after and batch.ordered and len(batch):
            return _with_own(outcome, self._expire(int(batch.times[-1])))
        return outcome

    def tick(self, now: int) -> Outcome:
        released, idle = super().tick(now), self._expire(now - self.settings.allowed_lateness)
        return _with_own(released, join([idle, self.advance(now)]))

    def _expire(self, now: int) -> Outcome:
        outcomes = []
        for slot in self._expiry.passed(self._owners["last"], now):
            outcomes.append(self._forget(slot))
            self._owners.release(self._owners.names[slot])
        return join(outcomes)

    def _forget(self, slot: int) -> Outcome:
        return self.forget(self._owners.names[slot], self._expiry.time(self._owners["last"][slot]))

    def _judge_lives(self, readings: Points) -> Outcome:
        batch, outcomes = readings.batch, []
        slots = numbered(batch, lambda series: self._owners.claim(self.owner(series)))
        for rows, firsts in self._expiry.lives(slots, batch.times, self._owners["last"]):
            outcomes += [self._forget(slots[first]) for first in firsts]
            outcomes.append(self.judge(life := Points.unscored(batch.take(rows))))
            readings.scores[rows], readings.fates[rows] = life.scores, life.fates
            np.maximum.at(self._owners["last"], slots[rows], life.batch.times)
        return join(outcomes)

    def capacity(self, spare_bytes: int) -> int:
        own = self.inner.capacity(0) + spare_bytes // 2 // self.series_bytes
        return min(own, self.inner.capacity(spare_bytes // 2))

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
        for key in snapshot if self._expiry.after else ():
            if key.startswith(SERIES_KEY) and snapshot[key]:
                slot = self._owners.claim(self.owner(series := key.removeprefix(SERIES_KEY)))
                np.maximum.at(self._owners["last"], slot, self._engine.last_time(series))

    def review(self, outcome: Outcome) -> Outcome:
        points = outcome.points
        rows = np.flatnonzero(points.fates == int(Fate.ACCEPTED))
        if not len(rows):
            return outcome
        readings = Points.unscored(points.batch.take(rows))
        np.clip(readings.batch.values, -_LARGEST, _LARGEST, out=readings.batch.values)
        own = self._judge_lives(readings) if self._expiry.after else self.judge(readings)
        points.scores[rows] = np.fmax(points.scores[rows], readings.scores)
        points.fates[rows] = readings.fates
        return _with_own(outcome, own)


def _with_own(outcome: Outcome, own: Outcome) -> Outcome:
    points = outcome.points
    if len(own.points.batch):  # they have no tags to join these with
        points = replace(points, batch=replace(points.batch, tags={}, keyed=True))
    return join([replace(outcome, points=points), own])


def own_points(
    names: list[str], codes: Ints, times: Ints, values: Floats, scores: Floats, timed: bool
) -> Points:
    """Points of series that the monitor itself makes."""
    batch = Batch(names, codes, times, values[:, None], timed=timed)
    return replace(Points.unscored(batch), scores=scores)
