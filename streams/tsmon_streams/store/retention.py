"""Deleting old points, once the user has asked for it. Alerts keep the points around them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa

from tsmon.batch import SECOND
from tsmon_streams.store.blocks import BlockLevel, PointBlock, bucket_of
from tsmon_streams.store.database import Store
from tsmon_streams.store.outbox import has_news_left
from tsmon_streams.store.partitions import known_monitors
from tsmon_streams.store.schema import alerts, blocks, notices, outbox, rejected

EVIDENCE_MARGIN = 3600 * SECOND
_PAGE = 200


def expire(store: Store, points_before: int, rollups_before: int | None) -> Iterator[None]:
    """Delete what is older than the given times. It yields between its short transactions."""
    for monitor in known_monitors(store):
        for level, before in ((BlockLevel.RAW, points_before), (BlockLevel.ROLLUP, rollups_before)):
            if before is None:
                continue
            old = sa.select(blocks.c.id).where(
                blocks.c.monitor == monitor,
                blocks.c.level == level.value,
                blocks.c.last_time < before,
            )
            ids = sorted(store.column(old))
            for at in range(0, len(ids), _PAGE):
                _delete_blocks(store, monitor, ids[at : at + _PAGE], level is BlockLevel.RAW)
                yield
    stale = sa.select(rejected.c.id).where(rejected.c.stored < points_before).limit(50 * _PAGE)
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


def _delete_blocks(store: Store, monitor: str, ids: list[int], keep_evidence: bool) -> None:
    delete = blocks.delete().where(blocks.c.id.in_(ids))
    if not keep_evidence:
        store.change(delete)
        return
    with store.write() as connection:
        gone = sorted(connection.execute(delete.returning(blocks)), key=lambda row: row.id)
        if not gone:
            return
        first, last = min(row.first_time for row in gone), max(row.last_time for row in gone)
        spans = _alert_spans(connection, monitor, first, last)
        for row in gone if spans else ():
            for kept in _evidence(PointBlock.unpack(row.data), spans):
                place = {"monitor": monitor, "partition": row.partition}
                level = {"level": BlockLevel.EVIDENCE.value, "bucket": bucket_of(kept.names[0])}
                connection.execute(blocks.insert(), kept.to_row() | place | level)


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
