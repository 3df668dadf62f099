"""Each series' latest readings, which alerts keep as their evidence."""

from typing import Any

import numpy as np

from tsmon.arrays import Floats, as_floats
from tsmon.compiled import kernel
from tsmon.state import Rows, Runs, record


class RecentReadings(Rows):
    def __init__(self, length: int) -> None:
        super().__init__(record(count="i8"), ("f8", length))
        self.length = length

    def append(self, runs: Runs) -> None:
        _append(runs, *self.arrays)

    def latest(self, slot: int) -> Floats:
        count, ring = int(self.arrays[0]["count"][slot]), self.arrays[1][slot]
        return as_floats(ring[np.arange(max(count - self.length, 0), count) % self.length])


@kernel(allocates=False)
def _append(runs: Runs, states: Any, rings: Floats) -> None:
    length = rings.shape[1]
    for run, slot in enumerate(runs.slots):
        start, stop = runs.bounds[run], runs.bounds[run + 1]
        for i in range(max(start, stop - length), stop):
            rings[slot, (states[slot].count + i - start) % length] = runs.values[i]
        states[slot].count += stop - start
