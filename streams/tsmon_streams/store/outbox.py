"""Notifications wait here. They are written in the same transaction as their alerts."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from tsmon.alerts.alert import Alert
from tsmon_streams.notification import OutboxEntry, Silence
from tsmon_streams.store.alerts import alert_from_row
from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import alerts, outbox, partitions, silences

MOST_AT_ONCE = 50_000
_CHANGING = ("status", "detail", "due", "attempts", "message_key", "sent")
_READ = (*_CHANGING, "event", "created", "announced")


def enqueue(
    store: Store, connection: sa.Connection, partition: int, routed: Sequence[tuple[str, Alert]]
) -> None:
    now = time.time_ns()
    new = {"partition": partition, "created": now, "due": now, "status": "pending", "attempts": 0}
    rows = [
        new | {"receiver": receiver, "alert_id": alert.id, "event": event}
        for receiver, alert in routed
        for event in (("raised",) if alert.end is None else ("raised", "resolved"))
    ]
    if rows:
        connection.execute(store.insert(outbox).on_conflict_do_nothing(), rows)


class StoredOutbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def due(self, receiver: str, now: int) -> list[OutboxEntry]:
        first = outbox.alias()
        announced = sa.select(first.c.sent).where(
            first.c.receiver == receiver, first.c.alert_id == alerts.c.id, first.c.event == "raised"
        )
        is_current = sa.and_(partitions.c.caught_up, sa.func.coalesce(partitions.c.lag, 1) == 0)
        caught_up = sa.select(is_current).where(
            partitions.c.monitor == alerts.c.monitor, partitions.c.partition == outbox.c.partition
        )
        query = (
            sa.select(
                outbox,
                alerts,
                announced.scalar_subquery().label("announced"),
                caught_up.scalar_subquery().label("caught_up"),
            )
            .join(alerts, alerts.c.id == outbox.c.alert_id)
            .where(outbox.c.receiver == receiver, outbox.c.due <= now)
            .order_by(outbox.c.created, outbox.c.event, alerts.c.raised, alerts.c.id)
            .limit(MOST_AT_ONCE)
        )
        return [
            OutboxEntry(
                **{name: getattr(row, name) for name in _READ},
                alert=alert_from_row(row._mapping),
                acknowledged=row.acknowledged is not None,
                catching_up=not row.caught_up,
            )
            for row in self._store.rows(query)
        ]

    def update(self, receiver: str, entries: Sequence[OutboxEntry]) -> None:
        if not entries:
            return
        update = outbox.update().where(
            outbox.c.receiver == receiver,
            outbox.c.alert_id == sa.bindparam("of_alert"),
            outbox.c.event == sa.bindparam("of_event"),
        )
        rows = [
            {name: getattr(entry, name) for name in _CHANGING}
            | {"of_alert": entry.alert.id, "of_event": entry.event}
            for entry in entries
        ]
        with self._store.write() as connection:
            connection.execute(update, rows)

    def silences(self, since: int) -> list[Silence]:
        query = sa.select(silences.c.monitor, silences.c.series, silences.c.starts, silences.c.ends)
        return [Silence(*row) for row in self._store.rows(query.where(silences.c.ends > since))]

    def pending(self, receiver: str) -> int:
        """How many entries a receiver has yet to get."""
        waiting = sa.and_(outbox.c.due.is_not(None), outbox.c.status == "pending")
        query = sa.select(sa.func.count()).where(outbox.c.receiver == receiver, waiting)
        return int(self._store.value(query))
