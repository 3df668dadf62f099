"""Appending points, and regrouping them by series once enough have gathered.

Points go from fresh blocks to their series' bucket. With few points a series, that would make a
thousand tiny blocks, which are mostly names. So the points of neighbouring buckets first wait
together on a shelf.

A shelf is always emptied whole. So the ids of a series' blocks are in the order of arrival.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa

from tsmon.arrays import Ints, as_ints
from tsmon_streams.store.blocks import (
    FRESH,
    BlockLevel,
    PointBlock,
    bucket_of,
    extremes,
    merge,
    shelf_of,
)
from tsmon_streams.store.schema import blocks

FRESH_POINTS = 250_000  # a chart reads all fresh blocks, so a partition keeps no more than this
FRESH_BLOCKS = 500
ROLLUP_RUN = 64
SHELF_POINTS = 125_000  # at which a shelf is emptied. A chart reads its series' shelf too
BLOCK_POINTS = 6000  # that are worth a block: a smaller one costs almost as much to read
_LARGEST_BLOCK = 20_000  # points, so that a short chart need not unpack many
_WORTH_COMPACTING = 1000  # fresh points
_GOLDEN_RATIO = 0.618  # its multiples spread evenly, however many there are

_INSERT = blocks.insert()

Row = dict[str, Any]  # of the `blocks` table


class Appender:
    """Writes one partition's points. Make a new one after a transaction has failed."""

    def __init__(self, connection: sa.Connection, monitor: str, partition: int) -> None:
        self._owner = {"monitor": monitor, "partition": partition}
        self._own = sa.and_(
            blocks.c.monitor == monitor,
            blocks.c.level == BlockLevel.RAW.value,
            blocks.c.partition == partition,
        )
        fresh = sa.select(blocks.c.points).where(self._own, blocks.c.bucket == FRESH)
        sizes = connection.scalars(fresh).all()
        self._blocks, self._points = len(sizes), sum(sizes)
        # Partitions fill at the same pace, and alerts would wait if all compacted at once.
        self._limit = int(FRESH_POINTS * (1 - partition * _GOLDEN_RATIO % 1))

    @property
    def is_worth_compacting(self) -> bool:
        return self._points >= _WORTH_COMPACTING

    def append(self, connection: sa.Connection, block: PointBlock) -> None:
        if not len(block.rows):
            return
        self._blocks += 1
        self._points += len(block.rows)
        if self._points >= self._limit or self._blocks >= FRESH_BLOCKS:
            self.compact(connection, block.trimmed())
            self._limit = FRESH_POINTS
        else:
            self._insert(connection, [_placed(block.trimmed().to_row(), FRESH)])

    def compact(self, connection: sa.Connection, *more: PointBlock) -> None:
        """Move the fresh points, and any more, to their shelves and buckets."""
        self._blocks = self._points = 0
        if not (fresh := [*self._take(connection, FRESH), *more]):  # the retention left none
            return
        block, buckets = _by_series(merge(fresh))
        sizes = sa.select(blocks.c.id, blocks.c.bucket, blocks.c.points)
        held: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for id_, shelf, points in connection.execute(
            sizes.where(self._own, blocks.c.bucket < FRESH)
        ):
            held[shelf].append((id_, points))
        totals = {shelf: sum(points for _, points in its) for shelf, its in held.items()}
        parts = _runs(block, shelf_of(buckets))

        # Shelves fill at the same pace too. The fullest go first, and as many points as have come.
        rows: list[Row] = []
        budget = len(block.rows)
        for shelf, names, part in sorted(parts, key=lambda run: -totals.get(run[0], 0)):
            total, new = totals.get(shelf, 0), len(part.rows)
            is_enough = new >= BLOCK_POINTS * len(set(buckets[names].tolist()))
            if (is_enough or total + new >= SHELF_POINTS) and (budget > 0 or not total):
                rows += _in_buckets(
                    merge([*self._take(connection, shelf), part]) if total else part
                )
                budget -= total
                continue
            if ids := _to_join(held[shelf], new):
                part = merge([*self._take(connection, shelf, blocks.c.id.in_(ids)), part])
            rows.append(_placed(part.to_packed_row(), shelf))
        self._insert(connection, rows)

    def _take(self, connection: sa.Connection, bucket: int, *only: Any) -> list[PointBlock]:
        # One statement, so that what the retention takes out meanwhile does not come back.
        taken = blocks.delete().where(self._own, blocks.c.bucket == bucket, *only)
        found = connection.execute(taken.returning(blocks.c.id, blocks.c.data))
        return [PointBlock.unpack(data) for _, data in sorted(found)]

    def _insert(self, connection: sa.Connection, rows: Sequence[Row]) -> None:
        connection.execute(_INSERT, [row | self._owner for row in rows])


def rollups(block: PointBlock) -> Iterator[Row]:
    """Of each bucket that the block has points of."""
    for bucket, _, part in _runs(*_by_series(block.trimmed())):
        yield from _rollup(part, bucket)


def _to_join(held: list[tuple[int, int]], points: int) -> list[int]:
    """The ids of a shelf's latest blocks that a new one of so many points is to take in.

    A block takes in only those of about its own size, so no point is packed often.
    """
    ids = []
    for id_, its_points in sorted(held, reverse=True):
        if points >= BLOCK_POINTS or its_points > 2 * points:
            break
        ids.append(id_)
        points += its_points
    return ids


def _in_buckets(block: PointBlock) -> Iterator[Row]:
    for bucket, _, part in _runs(*_by_series(block)):
        count = len(part.rows)
        size = math.ceil(count / math.ceil(count / _LARGEST_BLOCK))
        for at in range(0, count, size):
            yield _placed(part.take(slice(at, at + size)).to_packed_row(), bucket)
        yield from _rollup(part, bucket)


def _rollup(block: PointBlock, bucket: int) -> Iterator[Row]:
    """Of a block in order of series. There is none if no point has a value."""
    counts = np.bincount(block.rows["code"])
    places = np.arange(len(block.rows)) - (counts.cumsum() - counts).repeat(counts)
    peaks = extremes(block.rows["value"].copy(), np.flatnonzero(places % ROLLUP_RUN == 0))
    if len(peaks):
        yield _placed(block.take(peaks).to_packed_row(), bucket, BlockLevel.ROLLUP)


def _placed(row: Row, bucket: int, level: BlockLevel = BlockLevel.RAW) -> Row:
    return row | {"level": level.value, "bucket": bucket}


def _by_series(block: PointBlock) -> tuple[PointBlock, Ints]:
    """With its names in order of bucket and its rows in order of name; and each name's bucket."""
    buckets = as_ints([bucket_of(name) for name in block.names])
    in_order = np.argsort(buckets, kind="stable")
    # NumPy sorts 16-bit keys by radix.
    ranks = np.argsort(in_order).astype(np.min_scalar_type(len(buckets)))[block.rows["code"]]
    if (ranks[1:] < ranks[:-1]).any() or (in_order[1:] < in_order[:-1]).any():
        order = np.argsort(ranks, kind="stable")
        block = block.take(order)
        block.rows["code"] = ranks[order]
    return replace(block, names=[block.names[code] for code in in_order.tolist()]), buckets[
        in_order
    ]


def _runs(block: PointBlock, keys: Ints) -> Iterator[tuple[int, slice, PointBlock]]:
    """Each run of names with one key: the key, the names' places and their points.

    The block is in order of name, and is used up, as the parts share its rows.
    """
    edges = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)]
    cuts = block.rows["code"].searchsorted(edges).tolist()
    for (first, last), (start, stop) in zip(pairwise(edges), pairwise(cuts), strict=True):
        part = block.take(slice(start, stop))
        if first:
            part.rows["code"] -= first
        yield int(keys[first]), slice(first, last), replace(part, names=block.names[first:last])
