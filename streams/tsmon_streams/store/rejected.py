"""Writing rejected rows. Only the latest of each kind are kept, so that junk cannot fill a disk."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from tsmon_streams.rejection import Rejection
from tsmon_streams.store.schema import rejected

MOST_ROWS, MOST_BYTES = 50_000, 32 << 20  # of one kind, for one monitor
_LONGEST_TEXT = 1000
_SLACK = 0.1  # the share of either limit that a partition writes between two trims


class RejectedWriter:
    def __init__(self, monitor: str) -> None:
        self._monitor = monitor
        self._until_trim: dict[str, float] = {}

    def write(self, connection: sa.Connection, rejections: Sequence[Rejection], now: int) -> None:
        rows: list[dict[str, Any]] = []
        counts, sizes = Counter[str](), Counter[str]()
        for one in reversed(rejections):
            if counts[one.kind] < MOST_ROWS and sizes[one.kind] < MOST_BYTES:
                row = {name: getattr(one, name) for name in Rejection.__slots__}
                row.update(monitor=self._monitor, stored=now, reason=one.reason[:_LONGEST_TEXT])
                rows.append(row)
                counts[one.kind] += 1
                sizes[one.kind] += len(row["reason"]) + len(one.payload or b"")
        if rows:
            connection.execute(rejected.insert(), rows[::-1])
        for kind, count in counts.items():
            share = max(count / MOST_ROWS, sizes[kind] / MOST_BYTES)
            self._until_trim[kind] = self._until_trim.get(kind, 0) - share
            if self._until_trim[kind] < 0:
                self._trim(connection, kind)
                self._until_trim[kind] = _SLACK

    def _trim(self, connection: sa.Connection, kind: str) -> None:
        own = (rejected.c.monitor == self._monitor, rejected.c.kind == kind)
        newest_first = rejected.c.id.desc()
        payload = sa.func.coalesce(sa.func.length(rejected.c.payload), 0)
        size = sa.func.sum(sa.func.length(rejected.c.reason) + payload)
        running = sa.select(
            rejected.c.id,
            sa.func.row_number().over(order_by=newest_first).label("rows"),
            size.over(order_by=newest_first).label("bytes"),
        )
        totals = running.where(*own).subquery()
        past = sa.or_(totals.c.rows > MOST_ROWS, totals.c.bytes > MOST_BYTES)
        if last := connection.scalar(sa.select(sa.func.max(totals.c.id)).where(past)):
            connection.execute(rejected.delete().where(*own, rejected.c.id <= last))
