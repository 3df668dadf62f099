"""Local times as UTC, across clock changes."""

from collections.abc import Callable, Hashable
from datetime import datetime, timedelta

import numpy as np

from tsmon.arrays import Bools, Ints
from tsmon.batch import HOUR, MINUTE
from tsmon.io.cells.times import NO_TIME
from tsmon.io.fields import zone_named

# Picks one of the two UTC times that a row's local time may mean: (row, earlier, later).
Choose = Callable[[int, int, int], int]


def to_utc(times: Ints, local: Bools, zone_name: str | None, choose: Choose) -> tuple[Ints, int]:
    """The times in UTC, and how many fell in an hour that the zone's clocks skipped."""
    if zone_name is None or not (rows := np.flatnonzero(local & (times != NO_TIME))).size:
        return times, 0
    import pandas as pd

    zone, utc, skipped = zone_named(zone_name), times.copy(), 0
    local_times = pd.DatetimeIndex(times[rows].view("datetime64[ns]"))
    utc[rows] = local_times.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").asi8
    for row in rows[utc[rows] == NO_TIME].tolist():
        naive = datetime(1970, 1, 1) + timedelta(microseconds=int(times[row]) // 1000)
        offsets = [zone.utcoffset(naive.replace(fold=fold)) or timedelta() for fold in (0, 1)]
        first, second = (int(times[row]) - int(each.total_seconds()) * 10**9 for each in offsets)
        skipped += first > second
        utc[row] = first if first > second else choose(row, first, second)
    return utc, skipped


class RepeatedHour:
    """Tells the two passes through an hour apart by where each series' local time jumps back."""

    def __init__(self, sample: Ints) -> None:
        sample = sample[sample != NO_TIME]
        self._newest_first = np.sign(np.diff(sample)).sum() < 0
        steps = np.diff(np.unique(sample))
        # Hourly readings do not jump back: they repeat one time.
        self._least_jump = 0 if steps.size and np.median(steps) >= HOUR else 5 * MINUTE
        self._seen: dict[Hashable, tuple[int, bool]] = {}

    def choose(self, series: Hashable, earlier: int, later: int) -> int:
        last, jumped = self._seen.get(series, (NO_TIME, False))
        if abs(earlier - last) > later - earlier:  # the first reading of this clock change
            jumped = False
        else:
            jumped |= (earlier - last if self._newest_first else last - earlier) >= self._least_jump
        self._seen[series] = earlier, jumped
        return later if jumped != self._newest_first else earlier
