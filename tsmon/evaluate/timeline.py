"""One series' labelled windows and alerts, placed on its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Bools, Ints, as_ints


@dataclass(frozen=True)
class Timeline:
    """One series' labelled windows and alerts, as row numbers. `place` makes one from times.

    Args:
        times: Each row's time, as an integer.
        starts: The first row of each labelled window, in order.
        ends: The last row of each.
        raised: The rows at which alerts were raised, in order.

    Example:
        >>> Timeline.place(range(5), [(1, 2)], [2]).labelled_rows().tolist()
        [False, True, True, False, False]
    """

    times: Ints
    starts: Ints
    ends: Ints
    raised: Ints

    @classmethod
    def place(cls, times: ArrayLike, windows: ArrayLike, raised: ArrayLike) -> Self:
        """Put each time on the first row that is not before it.

        All are in one unit: `datetime64[ns]`, or integers. `windows` holds (start, end) pairs.
        A window that lies wholly outside the series is left out, as nothing could catch it.

        Args:
            times: Each row's time.
            windows: The labelled incidents, as (start, end) pairs.
            raised: The times at which alerts were raised.

        Example:
            >>> line = Timeline.place([0, 10, 20, 30], [(5, 20)], [25])
            >>> line.starts.tolist(), line.ends.tolist(), line.raised.tolist()
            ([1], [2], [3])
        """
        clock = np.maximum.accumulate(as_ints(times))
        spans = as_ints(windows).reshape(-1, 2)
        spans = spans[np.lexsort(spans.T[::-1])]
        spans = spans[(spans[:, 1] >= clock[0]) & (spans[:, 0] <= clock[-1])]
        starts, ends, rows = (
            np.minimum(clock.searchsorted(moments), len(clock) - 1)
            for moments in (spans[:, 0], spans[:, 1], np.sort(as_ints(raised)))
        )
        return cls(clock, starts, ends, rows)

    def labelled_rows(self) -> Bools:
        labelled = np.zeros(len(self.times), bool)
        for start, end in zip(self.starts, self.ends, strict=True):
            labelled[start : end + 1] = True
        return labelled


def merge_overlaps(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Join the spans that share a row. `starts` is in order."""
    if not len(starts):
        return starts, ends
    reached = np.maximum.accumulate(ends)
    apart = starts[1:] > reached[:-1]
    return starts[np.append(True, apart)], reached[np.append(apart, True)]
