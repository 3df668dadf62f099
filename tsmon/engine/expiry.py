"""`forget_after`: what has been idle for that long starts a new life with its next reading.

The moment follows from its last reading alone. So it is the same whether a tick, the times of
other series or that next reading brings it to light.
"""

from collections.abc import Iterator

import numpy as np

from tsmon.arrays import Bools, Ints, as_ints
from tsmon.compiled import kernel
from tsmon.engine.rows import NEVER, groups_of


class Expiry:
    """A last time of NEVER means that there was no reading."""

    def __init__(self, after: int | None) -> None:
        self.after = int(after or 0)
        self.outage_end = NEVER  # nobody was listening until then, so nothing was idle

    def time(self, last: int) -> int:
        return max(int(last), self.outage_end) + self.after

    def passed(self, last: Ints, now: int) -> list[int]:
        """The places in `last` that expired before `now`."""
        idle = (last != NEVER) & (np.maximum(last, self.outage_end) < now - self.after)
        return np.flatnonzero(idle).tolist()

    def lives(self, codes: Ints, times: Ints, last: Ints) -> Iterator[tuple[Ints, list[int]]]:
        """The rows of each code's first life, then of its second; with the rows that begin it."""
        lives, first = np.zeros(len(codes), np.int64), np.zeros(len(codes), bool)
        _count(
            as_ints(codes), as_ints(times), last.copy(), self.after, self.outage_end, lives, first
        )
        for _, rows in groups_of(lives):
            yield rows, rows[first[rows]].tolist()


@kernel
def _count(
    codes: Ints, times: Ints, last: Ints, after: int, outage_end: int, lives: Ints, first: Bools
) -> None:
    counts = np.zeros(len(last), np.int64)
    for row, code in enumerate(codes):
        if times[row] > last[code]:
            first[row] = last[code] != NEVER and times[row] - after > max(last[code], outage_end)
            last[code] = times[row]
        lives[row] = counts[code] = counts[code] + first[row]
