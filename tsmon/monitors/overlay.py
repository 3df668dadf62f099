"""What machines, fleets and modes share: the per-series engine takes their readings first."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from msgspec import structs

from tsmon.arrays import Floats, Ints
from tsmon.batch import Batch
from tsmon.engine.processor import Fate, Outcome, Points, join
from tsmon.engine.rules import threshold
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.settings import MonitorSettings

_LARGEST = 1e100  # a reading is cut back to this, so that sums of squares stay finite


class Overlay(Delegating, ABC):
    """The engine decides each reading's fate, and sees to limits and silence.

    Its detectors, and the check for stuck values, run only if the settings ask for them.
    """

    def __init__(self, settings: MonitorSettings) -> None:
        detectors = settings.detectors or (None if settings.preset else ())
        plain = structs.replace(settings, detectors=detectors, stuck=bool(settings.stuck))
        super().__init__(SeriesProcessor(plain))
        self.settings = settings
        self.threshold = threshold(0.5 if settings.sensitivity is None else settings.sensitivity)

    @abstractmethod
    def judge(self, readings: Points) -> Outcome:
        """Fill in the accepted readings' scores, and give any alerts and points of one's own.

        A reading that came too late for this monitor gets that as its fate.
        """

    def advance(self, now: int) -> Outcome:
        """Event time has reached `now`, with no reading."""
        return Outcome()

    def process(self, batch: Batch) -> Outcome:
        return self._judged(self.inner.process(batch))

    def tick(self, now: int) -> Outcome:
        return join([self._judged(self.inner.tick(now)), self.advance(now)])

    def flush(self) -> Outcome:
        return self._judged(self.inner.flush())

    def _judged(self, outcome: Outcome) -> Outcome:
        points = outcome.points
        rows = np.flatnonzero(points.fates == int(Fate.ACCEPTED))
        if not len(rows):
            return outcome
        readings = Points.unscored(points.batch.take(rows))
        np.clip(readings.batch.values, -_LARGEST, _LARGEST, out=readings.batch.values)
        own = self.judge(readings)
        points.scores[rows] = np.fmax(points.scores[rows], readings.scores)
        points.fates[rows] = readings.fates
        if len(own.points.batch):  # they have no tags to join these with
            points = replace(points, batch=replace(points.batch, tags={}, keyed=True))
        return join([Outcome(points, outcome.alerts), own])


def own_points(
    names: list[str], codes: Ints, times: Ints, values: Floats, scores: Floats, timed: bool
) -> Points:
    """Points of series that the monitor itself makes."""
    batch = Batch(names, codes, times, values[:, None], timed=timed)
    return replace(Points.unscored(batch), scores=scores)
