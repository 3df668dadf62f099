"""Reading points back: one series for a chart, or a monitor's whole history."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import sqlalchemy as sa

from tsmon.arrays import Ints
from tsmon.batch import Batch
from tsmon.engine.processor import Fate, Points
from tsmon.engine.relearning import Past, Wanted
from tsmon.engine.rows import groups_of
from tsmon_streams.store.blocks import (
    FRESH,
    BlockLevel,
    PointBlock,
    bucket_of,
    extremes,
    merge,
    shelf_of,
)
from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import WHOLE, blocks, series

EARLIEST, LATEST = -(2**63), 2**63 - 1
RAW_LIMIT = 1_000_000  # a chart that would read more points than this reads rollups
_SLICE_POINTS, _SPAN_PARTS = 4_000_000, 16
_PAGE_POINTS, _PAGE_BLOCKS = 250_000, 1000
_FULL = (BlockLevel.RAW.value, BlockLevel.EVIDENCE.value)


def read_points(
    store: Store,
    monitor: str,
    name: str,
    start: int | None = None,
    end: int | None = None,
    max_points: int | None = None,
) -> Points:
    """A series' points from `start` to `end` inclusive, by time.

    With `max_points`, only the lowest and highest of each stretch are given, so spikes survive.
    """
    start, end = _bounds(start, end)
    within = _overlapping(monitor, start, end)
    own = sa.and_(within, blocks.c.bucket == bucket_of(name))
    waiting = blocks.c.bucket.in_([FRESH, shelf_of(bucket_of(name))])
    recent = sa.and_(within, blocks.c.level == BlockLevel.RAW.value, waiting)
    with store.read() as connection:
        levels: tuple[int, ...] = _FULL
        if max_points is not None:
            levels = tuple(level.value for level in BlockLevel)  # rollups outlast the retention
            total = sa.select(sa.func.sum(blocks.c.points)).where(own, blocks.c.level.in_(_FULL))
            if (connection.scalar(total) or 0) > RAW_LIMIT:
                levels = (BlockLevel.ROLLUP.value, BlockLevel.EVIDENCE.value)
        # One statement, so that a compaction can neither hide a point nor show it twice.
        data = sa.select(blocks.c.id, blocks.c.level, blocks.c.data)
        query = sa.union_all(data.where(own, blocks.c.level.in_(levels)), data.where(recent))
        rows = connection.execute(query)
        found = sorted((id_, level, PointBlock.unpack(x, name)) for id_, level, x in rows)
    full = merge([part for _, level, part in found if level != BlockLevel.ROLLUP])
    peaks = merge([part for _, level, part in found if level == BlockLevel.ROLLUP])
    block, peaks = _by_time(full, start, end), _between(peaks, start, end)
    if len(peaks.rows):
        times, sought = block.rows["time"].copy(), peaks.rows["time"].copy()
        is_gone = times.searchsorted(sought) == times.searchsorted(sought, "right")
        if is_gone.any():
            block = _by_time(merge([peaks.take(is_gone), block]), start, end)
    if max_points is not None and len(block.rows) > max_points:
        times = block.rows["time"]
        edges = np.linspace(0, float(times[-1] - times[0]), max(max_points // 2, 1), endpoint=False)
        starts = np.unique(np.searchsorted(times - times[0], edges.astype(np.int64)))
        block = block.take(extremes(block.rows["value"].copy(), starts))
    return block.to_points()


def read_all_points(
    store: Store, monitor: str, start: int | None = None, end: int | None = None
) -> Iterator[Points]:
    """Every series' points by time, a few million at once."""
    start, end = _bounds(start, end)
    full = blocks.c.level.in_(_FULL)
    spans = sa.select(blocks.c.first_time, blocks.c.last_time, blocks.c.points)
    found = store.rows(spans.where(full, _overlapping(monitor, start, end)))
    if not found:
        return
    firsts, lasts, counts = np.array(found, np.int64).T
    cuts = _even_cuts(firsts, lasts, counts)
    for stop in [*(cut for cut in cuts if start <= cut < end), end]:
        query = sa.select(blocks.c.data).where(full, _overlapping(monitor, start, stop))
        with store.read() as connection:
            rows = connection.scalars(query.order_by(blocks.c.id))
            parts = [_between(PointBlock.unpack(data), start, stop) for data in rows]
        if len((block := _by_time(merge(parts), start, stop)).rows):
            yield block.trimmed().to_points()
        start = stop + 1


def _even_cuts(firsts: Ints, lasts: Ints, counts: Ints) -> list[int]:
    """Times with a slice of points between them, if each block's are evenly spread."""
    shares = (np.arange(_SPAN_PARTS) + 0.5) / _SPAN_PARTS
    times = (np.outer(firsts, 1 - shares) + np.outer(lasts, shares)).ravel()
    order = np.argsort(times)
    reached = (counts[order // _SPAN_PARTS] / _SPAN_PARTS).cumsum()
    marks = np.arange(_SLICE_POINTS, counts.sum(), _SLICE_POINTS)
    return sorted({int(time) for time in times[order[reached.searchsorted(marks)]]})


def read_history(
    store: Store, monitor: str, start: int | None = None, end: int | None = None
) -> Iterator[Batch]:
    """The readings that a monitor took in, by time, for a replay. Late ones are left out."""
    for points in read_all_points(store, monitor, start, end):
        yield points.batch.take(points.fates != Fate.LATE)


def read_pasts(
    store: Store, monitor: str, partition: int, wanted: Mapping[str, Wanted]
) -> dict[str, Past]:
    """At least the wanted readings of each series, as a partition or history accepted them."""
    buckets = set(map(bucket_of, wanted))
    sizes = sa.select(blocks.c.id, blocks.c.points).where(
        blocks.c.monitor == monitor,
        blocks.c.level == BlockLevel.RAW.value,
        blocks.c.bucket.in_({FRESH, *buckets, *map(shelf_of, buckets)}),
        blocks.c.first_time <= max(one.until for one in wanted.values()),
        blocks.c.partition.in_({partition, WHOLE}),
    )
    found = {name: [(np.empty(0, np.int64), np.empty(0))] for name in wanted}
    lacking, timed = {name: one.points for name, one in wanted.items()}, True
    # Only a partition's owner compacts it, so no point moves to another block meanwhile.
    for ids in pages(sorted(store.rows(sizes), reverse=True)):
        page = sa.select(blocks.c.data).where(blocks.c.id.in_(ids)).order_by(blocks.c.id)
        block = merge([PointBlock.unpack(data) for data in store.column(page)])
        rows, timed = block.rows, block.timed
        sought = np.array([name in lacking for name in block.names], bool)
        places = np.flatnonzero(sought[rows["code"]] & (rows["fate"] == Fate.ACCEPTED))
        for code, own in groups_of(rows["code"][places].astype(np.int64)):
            name, times, values = block.names[code], rows["time"][places[own]], rows["value"]
            due = times <= wanted[name].until
            found[name].append((times[due], values[places[own[due]]]))
            lacking[name] -= int((times < wanted[name].until).sum())
        if not (lacking := {name: count for name, count in lacking.items() if count > 0}):
            break
    pasts = {}
    for name, parts in found.items():
        times, values = map(np.concatenate, zip(*reversed(parts), strict=True))
        order = np.argsort(times, kind="stable")
        pasts[name] = Past(times[order], values[order], timed)
    return pasts


def pages(sizes: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    """The ids of as many blocks as may be unpacked together, from each one's id and points."""
    ids, total = [], 0
    for id_, points in sizes:
        ids.append(id_)
        total += points
        if total >= _PAGE_POINTS or len(ids) >= _PAGE_BLOCKS:
            yield ids
            ids, total = [], 0
    if ids:
        yield ids


def monitor_names(store: Store) -> list[str]:
    return sorted(store.column(sa.select(series.c.monitor).distinct()))


def _bounds(start: int | None, end: int | None) -> tuple[int, int]:
    return EARLIEST if start is None else int(start), LATEST if end is None else int(end)


def _overlapping(monitor: str, start: int, end: int) -> sa.ColumnElement[bool]:
    return sa.and_(
        blocks.c.monitor == monitor, blocks.c.last_time >= start, blocks.c.first_time <= end
    )


def _between(block: PointBlock, start: int, end: int) -> PointBlock:
    within = (block.rows["time"] >= start) & (block.rows["time"] <= end)
    return block if within.all() else block.take(within)


def _by_time(block: PointBlock, start: int, end: int) -> PointBlock:
    block = _between(block, start, end)
    times = block.rows["time"].copy()
    return block.take(np.argsort(times, kind="stable")) if (times[1:] < times[:-1]).any() else block
