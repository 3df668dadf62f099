"""Points on their way out by remote write.

A step queues a copy of its points for each receiver, so compaction cannot move them, and rows are
deleted once they are sent, so one that commits late is not passed over. The sender takes rows a
page at a time. The page and the position in it are stored, so a successor makes the same requests.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from tsmon.batch import is_stale
from tsmon.engine.processor import Fate
from tsmon_streams.store.blocks import PointBlock, merge
from tsmon_streams.store.database import Rows, Store
from tsmon_streams.store.notices import add_notice
from tsmon_streams.store.schema import export_positions, export_queue

_PAGE_POINTS, _PAGE_ROWS = 25_000, 2000


@dataclass(frozen=True)
class Page:
    ids: list[int]
    blocks: dict[str, PointBlock]  # by monitor
    requests_sent: int
    is_last: bool = False


def queue_points(
    connection: sa.Connection, receivers: Sequence[str], monitor: str, block: PointBlock
) -> None:
    if not receivers or not block.timed:
        return
    block = block.take((block.rows["fate"] == Fate.ACCEPTED) | is_stale(block.rows["value"]))
    if len(block.rows):
        data = PointBlock(block.names, block.rows).to_packed_row()["data"]
        row = {"monitor": monitor, "stored": time.time_ns(), "points": len(block.rows)}
        rows = [row | {"receiver": name, "data": data} for name in receivers]
        connection.execute(export_queue.insert(), rows)


class ExportQueue:
    """One receiver's queue, for the worker that has the duty of sending it."""

    def __init__(self, store: Store, receiver: str) -> None:
        self._store, self._receiver = store, receiver
        self._queued = export_queue.c.receiver == receiver

    def page(self) -> Page | None:
        """The page that was begun, or else the next one."""
        own = export_positions.c.receiver == self._receiver
        begun = sa.select(export_positions.c.page, export_positions.c.requests_sent).where(own)
        ids, sent = next(iter(self._store.rows(begun)), ([], 0))
        if ids and len(rows := self._read(ids)) == len(ids):
            return Page(ids, _by_monitor(rows), sent)
        sizes = sa.select(export_queue.c.id, export_queue.c.points).where(self._queued)
        if not (found := self._store.rows(sizes.order_by(export_queue.c.id).limit(_PAGE_ROWS))):
            return None
        count = int(np.cumsum([row.points for row in found]).searchsorted(_PAGE_POINTS)) + 1
        ids = [row.id for row in found[:count]]
        self._set(page=ids, requests_sent=0)
        return Page(ids, _by_monitor(self._read(ids)), 0, len(ids) == len(found) < _PAGE_ROWS)

    def advance(self, page: Page, requests_sent: int) -> None:
        """A sender that froze and woke must not move the position in its successor's page."""
        own = export_positions.c.receiver == self._receiver
        current = sa.select(export_positions.c.page).where(own).with_for_update()
        with self._store.write() as connection:
            if connection.scalar(current) == page.ids:
                update = export_positions.update().where(own)
                connection.execute(update.values(requests_sent=requests_sent))

    def finish(self, page: Page) -> None:
        self._store.change(export_queue.delete().where(export_queue.c.id.in_(page.ids)))

    def report(self, problem: str | None) -> None:
        self._set(problem=problem)

    def backlog(self) -> tuple[int, int | None]:
        """How many points wait, and since when."""
        found = self._store.rows(_backlogs().where(self._queued))
        return (found[0].points, found[0].since) if found else (0, None)

    def _read(self, ids: list[int]) -> Rows:
        rows = sa.select(export_queue.c.monitor, export_queue.c.data)
        return self._store.rows(rows.where(export_queue.c.id.in_(ids)).order_by(export_queue.c.id))

    def _set(self, **values: object) -> None:
        first = {"receiver": self._receiver, "page": [], "requests_sent": 0}
        insert = self._store.insert(export_positions).values(first | values)
        self._store.change(insert.on_conflict_do_update(index_elements=["receiver"], set_=values))


def export_status(store: Store) -> Rows:
    """A row for each `receiver` with `points` waiting: `since` when, and its `problem` if any."""
    problem = sa.select(export_positions.c.problem).where(
        export_positions.c.receiver == export_queue.c.receiver
    )
    query = _backlogs().add_columns(problem.scalar_subquery().label("problem"))
    return store.rows(query.order_by(export_queue.c.receiver))


def discard_exports(store: Store, receiver: str) -> int:
    """Give up what a receiver has yet to get, and say how many points that was."""
    delete = export_queue.delete().where(export_queue.c.receiver == receiver)
    with store.write() as connection:
        return sum(connection.scalars(delete.returning(export_queue.c.points)))


def expire_exports(store: Store, before: int) -> bool:
    """Delete some of the rows that were queued before a time. Gives whether there were any."""
    old = sa.select(export_queue.c.id).where(export_queue.c.stored < before).limit(_PAGE_ROWS)
    delete = export_queue.delete().where(export_queue.c.id.in_(old))
    with store.write() as connection:
        receivers = set(connection.scalars(delete.returning(export_queue.c.receiver)))
    for name in receivers:
        message = "The retention has deleted scores that were yet to be sent."
        add_notice(store, export_duty(name), "scores lost", message)
    return bool(receivers)


def export_duty(receiver: str) -> str:
    return f"remote write {receiver}"


def _backlogs() -> sa.Select[str, int, int]:
    return sa.select(
        export_queue.c.receiver,
        sa.cast(sa.func.sum(export_queue.c.points), sa.BigInteger).label("points"),
        sa.func.min(export_queue.c.stored).label("since"),
    ).group_by(export_queue.c.receiver)


def _by_monitor(rows: Rows) -> dict[str, PointBlock]:
    parts: dict[str, list[PointBlock]] = {}
    for monitor, data in rows:
        parts.setdefault(monitor, []).append(PointBlock.unpack(data))
    return {monitor: merge(blocks) for monitor, blocks in parts.items()}
