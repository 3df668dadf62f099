"""Deleting old points, once the user has asked for it. Alerts keep the points around them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from tsmon.batch import SECOND
from tsmon_streams.store.blocks import FRESH, BlockLevel, PointBlock, bucket_of, merge
from tsmon_streams.store.compaction import rollups
from tsmon_streams.store.database import Store
from tsmon_streams.store.exports import expire_exports
from tsmon_streams.store.outbox import has_news_left
from tsmon_streams.store.partitions import known_monitors
from tsmon_streams.store.points import pages
from tsmon_streams.store.schema import alerts, blocks, notices, outbox, rejected

EVIDENCE_MARGIN = 3600 * SECOND
_PAGE = 10_000


def expire(
    store: Store, points_before: int, rollups_before: int | None, slack: int = 0
) -> Iterator[None]:
    """Delete what is older than the given times. It yields between its short transactions.

    A block that also has newer points is rewritten once its first one is `slack` past the time.
    """
    for monitor in known_monitors(store):
        for level, before in ((BlockLevel.RAW, points_before), (BlockLevel.ROLLUP, rollups_before)):
            if before is None:
                continue
            old = sa.select(blocks.c.id, blocks.c.points).where(
                blocks.c.monitor == monitor,
                blocks.c.level == level.value,
                sa.or_(blocks.c.last_time < before, blocks.c.first_time < before - slack),
            )
            for ids in pages(sorted(store.rows(old))):
                _cut_blocks(store, monitor, ids, before)
                yield
    while expire_exports(store, points_before):
        yield
    stale = sa.select(rejected.c.id).where(rejected.c.stored < points_before).limit(_PAGE)
    while True:
        with store.write() as connection:
            if not connection.execute(rejected.delete().where(rejected.c.id.in_(stale))).rowcount:
                break
        yield
    over = sa.exists().where(alerts.c.id == outbox.c.alert_id, alerts.c.end < points_before)
    done = sa.and_(~has_news_left(), outbox.c.created < points_before, over)
    with store.write() as connection:
        connection.execute(outbox.delete().where(done))
        connection.execute(notices.delete().where(notices.c.stored < points_before))


def _cut_blocks(store: Store, monitor: str, ids: list[int], before: int) -> None:
    chosen = blocks.select().where(blocks.c.id.in_(ids)).order_by(blocks.c.id)
    with store.write() as connection:
        # A compaction that holds a block is moving its points, and the next round will find them.
        rows = connection.execute(chosen.with_for_update(skip_locked=True)).all()
        over = [row.id for row in rows if row.last_time < before]
        connection.execute(blocks.delete().where(blocks.c.id.in_(over)))
        cut = []
        for row in rows:
            block = PointBlock.unpack(row.data)
            old = block.rows["time"] < before
            if not old.all():
                rest = block.take(~old).to_packed_row()
                connection.execute(blocks.update().where(blocks.c.id == row.id), rest)
            if row.level == BlockLevel.RAW and old.any():
                cut.append((row, block.take(old)))
        if cut and (kept := list(_what_outlasts(connection, monitor, cut, before))):
            connection.execute(blocks.insert(), [row | {"monitor": monitor} for row in kept])


def _what_outlasts(
    connection: sa.Connection, monitor: str, cut: list[tuple[Any, PointBlock]], before: int
) -> Iterator[dict[str, Any]]:
    """The evidence of alerts, and rollups of the points that have not reached their bucket."""
    first = min(row.first_time for row, _ in cut)
    last = min(max(row.last_time for row, _ in cut), before)
    spans = _alert_spans(connection, monitor, first, last)
    for row, block in cut if spans else ():
        for kept in _evidence(block, spans):
            level = {"level": BlockLevel.EVIDENCE.value, "bucket": bucket_of(kept.names[0])}
            yield kept.to_packed_row() | level | {"partition": row.partition}
    if waiting := [block for row, block in cut if row.bucket <= FRESH]:
        for made in rollups(merge(waiting)):
            yield made | {"partition": cut[0][0].partition}


def _alert_spans(
    connection: sa.Connection, monitor: str, first: int, last: int
) -> dict[str, list[Any]]:
    query = sa.select(alerts.c.series, alerts.c.parts, alerts.c.start, alerts.c.end).where(
        alerts.c.monitor == monitor,
        alerts.c.start <= last + EVIDENCE_MARGIN,
        sa.or_(alerts.c.end.is_(None), alerts.c.end >= first - EVIDENCE_MARGIN),
    )
    spans: dict[str, list[Any]] = {}
    for series, parts, start, end in connection.execute(query):
        stop = last if end is None else end
        for name in (series, *parts):  # a machine's parts are its sensors
            spans.setdefault(name, []).append((start - EVIDENCE_MARGIN, stop + EVIDENCE_MARGIN))
    return spans


def _evidence(block: PointBlock, spans: dict[str, list[Any]]) -> Iterator[PointBlock]:
    times = block.rows["time"]
    for code, name in enumerate(block.names):
        if name in spans:
            near = np.any([(times >= start) & (times <= end) for start, end in spans[name]], axis=0)
            if (near := near & (block.rows["code"] == code)).any():
                yield block.take(near).trimmed()
