"""Appending points, and regrouping them by series once enough have gathered."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import sqlalchemy as sa

from tsmon_streams.store.blocks import FRESH, BlockLevel, PointBlock, bucket_of, extremes, merge
from tsmon_streams.store.schema import blocks

FRESH_POINTS = 250_000  # a chart reads all fresh blocks, so a partition keeps no more than this
FRESH_BLOCKS = 500
ROLLUP_RUN = 64
_GOLDEN_RATIO = 0.618  # its multiples spread evenly, however many there are

_INSERT = blocks.insert()


class Appender:
    """Writes one partition's points. Make a new one after a transaction has failed."""

    def __init__(self, connection: sa.Connection, monitor: str, partition: int) -> None:
        self._owner = {"monitor": monitor, "partition": partition}
        self._fresh = sa.and_(
            blocks.c.monitor == monitor,
            blocks.c.level == BlockLevel.RAW.value,
            blocks.c.bucket == FRESH,
            blocks.c.partition == partition,
        )
        sizes = connection.scalars(sa.select(blocks.c.points).where(self._fresh)).all()
        self._blocks, self._points = len(sizes), sum(sizes)
        # Partitions fill at the same pace, and alerts would wait if all compacted at once.
        self._limit = int(FRESH_POINTS * (1 - partition * _GOLDEN_RATIO % 1))

    def append(self, connection: sa.Connection, block: PointBlock) -> None:
        if not len(block.rows):
            return
        self._blocks += 1
        self._points += len(block.rows)
        if self._points >= self._limit:
            rows = list(by_bucket(self._with_fresh(connection, block)))
            self._blocks, self._points, self._limit = 0, 0, FRESH_POINTS
        else:
            if self._blocks >= FRESH_BLOCKS:
                block, self._blocks = self._with_fresh(connection, block), 1
            rows = [block.trimmed().to_row() | {"level": BlockLevel.RAW.value, "bucket": FRESH}]
        connection.execute(_INSERT, [row | self._owner for row in rows])

    def _with_fresh(self, connection: sa.Connection, block: PointBlock) -> PointBlock:
        # One statement, so that what the retention takes out meanwhile does not come back.
        taken = blocks.delete().where(self._fresh).returning(blocks.c.id, blocks.c.data)
        earlier = [PointBlock.unpack(data) for _, data in sorted(connection.execute(taken))]
        return merge([*earlier, block.trimmed()])


def by_bucket(block: PointBlock) -> Iterator[dict[str, Any]]:
    """Rows of the `blocks` table: each bucket's points, series by series, and its rollup."""
    buckets = np.array([bucket_of(name) for name in block.names])
    in_order = np.argsort(buckets, kind="stable")
    names = [block.names[code] for code in in_order.tolist()]
    buckets = buckets[in_order]
    # NumPy sorts 16-bit keys by radix.
    ranks = np.argsort(in_order).astype(np.min_scalar_type(len(names)))[block.rows["code"]]
    order = np.argsort(ranks, kind="stable")
    block, ranks = block.take(order), ranks[order].astype(np.int64)
    block.rows["code"] = (np.arange(len(names)) - np.searchsorted(buckets, buckets))[ranks]

    series_starts = np.searchsorted(ranks, np.arange(len(names)))
    run_starts = np.flatnonzero((np.arange(len(ranks)) - series_starts[ranks]) % ROLLUP_RUN == 0)
    peaks = extremes(block.rows["value"].copy(), run_starts)
    edges = np.append(np.flatnonzero(np.diff(buckets, prepend=-1)), len(names))
    for level, part, its_ranks in (
        (BlockLevel.RAW, block, ranks),
        (BlockLevel.ROLLUP, block.take(peaks), ranks[peaks]),
    ):
        cuts = np.searchsorted(its_ranks, edges).tolist()
        for (first, last), (start, stop) in zip(pairwise(edges), pairwise(cuts), strict=True):
            if stop > start:
                piece = part.take(slice(start, stop))
                row = PointBlock(
                    names[first:last], piece.rows, piece.event_ids, piece.timed
                ).to_row()
                yield row | {"level": level.value, "bucket": int(buckets[first])}
