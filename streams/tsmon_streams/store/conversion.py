"""Packing the points of a store from before revision 0012.

Each transaction rewrites a page of blocks and notes how far it came, so a kill loses nothing, and
whoever opens the store next carries on. Nobody uses the store until all is done. Unlike new
points, these are not rounded.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from tsmon_streams.store.blocks import PointBlock, merge
from tsmon_streams.store.schema import blocks, unconverted

_PAGE_POINTS, _PAGE_BLOCKS = 250_000, 2000
_BLOCK_POINTS = 8000  # smaller blocks are joined


def convert_page(connection: sa.Connection) -> bool:
    """Gives whether there was anything left to do."""
    if not (todo := connection.execute(unconverted.select().limit(1)).mappings().first()):
        return False
    keys = ("monitor", "level", "bucket")
    sizes = sa.select(blocks.c.id, blocks.c.points).filter_by(**{key: todo[key] for key in keys})
    left = sorted(row for row in connection.execute(sizes) if row.id >= todo["first_id"])
    count = int(np.cumsum([row.points for row in left[:_PAGE_BLOCKS]]).searchsorted(_PAGE_POINTS))
    count = min(count + 1, _PAGE_BLOCKS)
    page = sa.select(blocks.c.id, blocks.c.partition, blocks.c.data).order_by(blocks.c.id)
    page = page.where(blocks.c.id.in_([row.id for row in left[:count]])).with_for_update()

    for (first, *others), parts in _joined(connection.execute(page).all()):
        # It keeps an id of theirs, since ids give the order of arrival.
        packed = merge(parts).to_packed_row()
        connection.execute(blocks.delete().where(blocks.c.id.in_(others)))
        connection.execute(blocks.update().where(blocks.c.id == first), packed)

    own = sa.and_(*(unconverted.c[key] == todo[key] for key in keys))
    if count < len(left):
        connection.execute(unconverted.update().where(own).values(first_id=left[count].id))
    else:
        connection.execute(unconverted.delete().where(own))
    return True


def _joined(rows: Sequence[Any]) -> Iterator[tuple[list[int], list[PointBlock]]]:
    """The ids and points of blocks that follow each other in one partition."""
    runs: dict[int, tuple[list[int], list[PointBlock]]] = {}
    points: dict[int, int] = {}
    for id_, partition, data in rows:
        block, run = PointBlock.unpack(data), runs.get(partition)
        if not run or points[partition] >= _BLOCK_POINTS or run[1][0].timed != block.timed:
            yield from [run] if run else ()
            run, points[partition] = ([], []), 0
            runs[partition] = run
        run[0].append(id_)
        run[1].append(block)
        points[partition] += len(block.rows)
    yield from runs.values()
