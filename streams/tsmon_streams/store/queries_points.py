"""Readings by their number, where the reader cannot know how much time they cover."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from tsmon.batch import SECOND
from tsmon.engine.processor import Points
from tsmon_streams.store.blocks import BlockLevel, bucket_of, shelf_of
from tsmon_streams.store.database import Store
from tsmon_streams.store.points import EARLIEST, LATEST, read_points
from tsmon_streams.store.schema import blocks

_GROWTH = 64


def points_before(store: Store, monitor: str, name: str, end: int, count: int) -> Points:
    """At least `count` points up to `end` if the series has them, and seldom many more."""
    return _reach_back(store, monitor, name, end, end, count)


def points_from(store: Store, monitor: str, name: str, start: int, end: int, count: int) -> Points:
    """The points at `start` and, if the range has them, the next `count`. Seldom many more."""
    ends = sa.select(blocks.c.last_time).where(_own(monitor, name))
    ends = ends.where(blocks.c.last_time.between(start, end))
    reach = 1  # in blocks, which hold other series too
    while True:
        stop = store.value(ends.order_by(blocks.c.last_time).offset(reach - 1).limit(1))
        points = read_points(store, monitor, name, start, end if stop is None else stop)
        found = int((points.batch.times > start).sum())
        if stop is None or found >= count:
            return points
        reach = reach * min(5 * count // (4 * found + 1), _GROWTH) + 1


def points_around(
    store: Store, monitor: str, name: str, time: int, before: int | None, after: int
) -> Points:
    """At least so many on each side of a time, if the series has them. None stands for all."""
    later = points_from(store, monitor, name, time, LATEST, after).batch.times
    end = int(later[: later.searchsorted(time, "right") + after].max(initial=time))
    if before is not None:
        sizes = sa.select(blocks.c.first_time, blocks.c.points).where(_own(monitor, name))
        rows = store.rows(sizes.where(blocks.c.last_time <= time).order_by(blocks.c.first_time))
        held, budget = np.cumsum([row.points for row in reversed(rows)]), before
        while (oldest := int(held.searchsorted(budget))) < len(rows):
            points = read_points(store, monitor, name, rows[-1 - oldest].first_time, end)
            if points.batch.times.searchsorted(time, "right") >= before:
                return points
            budget *= 2  # the blocks hold other series too
    return read_points(store, monitor, name, None, end)


def is_timed(store: Store, monitor: str, name: str) -> bool:
    return points_from(store, monitor, name, EARLIEST, LATEST, 1).batch.timed


def _own(monitor: str, name: str) -> sa.ColumnElement[bool]:
    """The compacted blocks that hold a series' readings."""
    is_raw, bucket = blocks.c.level == BlockLevel.RAW.value, bucket_of(name)
    return sa.and_(
        blocks.c.monitor == monitor, is_raw, blocks.c.bucket.in_([bucket, shelf_of(bucket)])
    )


def latest_points(store: Store, series: Any, count: int) -> Points:
    """Likewise for a row of the series table, whose `last_time` is only as new as a checkpoint."""
    count = max(min(count, series.points), 1)
    return _reach_back(store, series.monitor, series.name, series.last_time, LATEST, count)


def _reach_back(store: Store, monitor: str, name: str, near: int, end: int, count: int) -> Points:
    reach = min(count, 600) * SECOND
    while True:
        start = max(near - reach, EARLIEST)
        points = read_points(store, monitor, name, start, end)
        times = points.batch.times
        if len(times) >= count or start == EARLIEST:
            return points
        step = int(np.median(np.diff(times))) if len(times) > 1 else 0
        needed = 5 * count * step // 4
        reach = needed if needed > reach else reach * _GROWTH
