"""Readings by their number, where a chart cannot know how much time they cover."""

import numpy as np

from tsmon.batch import SECOND
from tsmon.engine.processor import Points
from tsmon_streams.store.database import Store
from tsmon_streams.store.points import EARLIEST, read_points

_GROWTH = 64


def points_before(store: Store, monitor: str, name: str, end: int, count: int) -> Points:
    """At least `count` points up to `end` if the series has them, and seldom many more."""
    reach = 60 * SECOND
    while True:
        start = max(end - reach, EARLIEST)
        points = read_points(store, monitor, name, start, end)
        times = points.batch.times
        if len(times) >= count or start == EARLIEST:
            return points
        step = int(np.median(np.diff(times))) if len(times) > 1 else 0
        needed = 2 * count * step
        reach = needed if needed > 1.5 * reach else reach * _GROWTH
