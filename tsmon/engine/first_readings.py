"""The readings of a series that is too young to be scored, kept for its detectors."""

import numpy as np

from tsmon.arrays import Ints
from tsmon.state import Rows, Runs

# Detectors never see the first 3 readings, and a test is heard once it has given 12 scores.
KEPT = 15


class FirstReadings(Rows):
    """A ring, as a series for which there is no memory stays young past `KEPT` readings."""

    def __init__(self) -> None:
        super().__init__("i8", ("i8", KEPT), ("f8", KEPT))
        self.counts, self._times, self._values = self.arrays

    def append(self, runs: Runs) -> None:
        self.counts[runs.slots] += np.diff(runs.bounds)
        places = self._latest(runs.slots, runs.bounds)
        self._times[places], self._values[places] = runs.times, runs.values

    def of(self, slots: Ints) -> Runs:
        """In order. Their local times are those in UTC."""
        bounds = np.append(0, np.minimum(self.counts[slots], KEPT).cumsum())
        places = self._latest(slots, bounds)
        times = self._times[places]
        return Runs(slots, bounds, times, times, self._values[places])

    def _latest(self, slots: Ints, bounds: Ints) -> tuple[Ints, Ints]:
        """The places of as many of each series' latest readings as its run is long."""
        sizes = np.diff(bounds)
        ordinals = np.arange(bounds[-1]) + (self.counts[slots] - bounds[1:]).repeat(sizes)
        return slots.repeat(sizes), ordinals % KEPT
