"""Notifications wait here. They are written in the same transaction as their alerts."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from tsmon.alerts.alert import Alert
from tsmon_streams.notification import OutboxEntry, Silence
from tsmon_streams.store.alerts import alert_from_row
from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import alerts, outbox, partitions, silences

MOST_AT_ONCE = 50_000
_PAGE = 1000
_CHANGING = ("status", "detail", "due", "attempts", "message_key", "sent", "first_sent")
_READ = (*_CHANGING, "event", "created", "announced")
_UNDELIVERED = ("pending", "failed")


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


def known_receivers(store: Store) -> list[str]:
    return store.column(sa.select(outbox.c.receiver).distinct())


def resend(store: Store, receiver: str | None = None) -> int:
    """Queue the failed entries again, and say how many there were."""
    failed = outbox.update().where(outbox.c.status == "failed")
    if receiver is not None:
        failed = failed.where(outbox.c.receiver == receiver)
    with store.write() as connection:
        return connection.execute(failed.values(status="pending", due=time.time_ns())).rowcount


def discard(store: Store, receiver: str) -> int:
    """Give up all that a receiver has yet to get, and say how many entries that was."""
    chosen = outbox.update().where(outbox.c.receiver == receiver, outbox.c.status.in_(_UNDELIVERED))
    given_up = chosen.values(status="skipped", detail="discarded", due=None, message_key=None)
    with store.write() as connection:
        return connection.execute(given_up).rowcount


def has_news_left() -> sa.ColumnElement[bool]:
    """Whether any receiver is yet to get any event of an outbox row's alert."""
    other = outbox.alias()
    is_left = sa.or_(other.c.due.is_not(None), other.c.status == "failed")
    return outbox.c.alert_id.in_(sa.select(other.c.alert_id).where(is_left))


def _same_alert(other: sa.FromClause) -> sa.ColumnElement[bool]:
    return sa.and_(other.c.receiver == outbox.c.receiver, other.c.alert_id == outbox.c.alert_id)


def _entries_query() -> sa.Select[*tuple[Any, ...]]:
    first, last = outbox.alias(), outbox.alias()
    is_current = sa.and_(partitions.c.caught_up, sa.func.coalesce(partitions.c.lag, 1) == 0)
    caught_up = sa.select(is_current).where(
        partitions.c.monitor == alerts.c.monitor, partitions.c.partition == outbox.c.partition
    )
    is_begun = sa.or_(first.c.message_key.is_not(None), first.c.attempts > 0)
    return (
        sa.select(
            *(column for column in outbox.c if column.name != "labels"),
            alerts,
            first.c.labels.label("known_by"),
            first.c.first_sent.label("announced"),
            sa.and_(is_begun, first.c.due.is_not(None)).label("announcing"),
            (first.c.attempts > 0).label("attempted"),
            last.c.sent.label("end_sent"),
            caught_up.scalar_subquery().label("caught_up"),
        )
        .select_from(outbox)
        .join(alerts, alerts.c.id == outbox.c.alert_id)
        .outerjoin(first, sa.and_(_same_alert(first), first.c.event == "raised"))
        .outerjoin(last, sa.and_(_same_alert(last), last.c.event == "resolved"))
        .where(outbox.c.receiver == sa.bindparam("receiver"))
        .order_by(outbox.c.created, outbox.c.event, alerts.c.raised, alerts.c.id)
        .limit(MOST_AT_ONCE)
    )


class StoredOutbox:
    def __init__(self, store: Store) -> None:
        self._store = store
        entries, is_begun = _entries_query(), outbox.c.message_key.is_not(None)
        self._due = entries.where(outbox.c.due <= sa.bindparam("now"), ~is_begun)
        self._unfinished = entries.where(outbox.c.due >= 0, is_begun)  # a range uses the index

    def due(self, receiver: str, now: int) -> list[OutboxEntry]:
        return self._read(self._due, receiver=receiver, now=now)

    def unfinished(self, receiver: str) -> list[OutboxEntry]:
        return self._read(self._unfinished, receiver=receiver)

    def _read(self, query: sa.Executable, **parameters: object) -> list[OutboxEntry]:
        with self._store.read() as connection:
            result = connection.execute(query, parameters)
            names, found = list(result.keys()), result.all()
        rows = (dict(zip(names, row, strict=True)) for row in found)  # quicker than its mappings
        return [
            OutboxEntry(
                **{name: row[name] for name in _READ},
                labels=row["known_by"],
                alert=alert_from_row(row),
                acknowledged=row["acknowledged"] is not None,
                announcing=bool(row["announcing"]),
                attempted=bool(row["attempted"]),
                superseded=row["event"] != "resolved" and row["end_sent"] is not None,
                catching_up=not row["caught_up"],
            )
            for row in rows
        ]

    def update(self, receiver: str, entries: Sequence[OutboxEntry]) -> None:
        if not entries:
            return
        alike, values_of = defaultdict(list), attrgetter("event", *_CHANGING)
        for entry in entries:  # those of one message mostly change alike
            alike[values_of(entry)].append(entry.alert.id)
        update = outbox.update().where(
            outbox.c.receiver == receiver, outbox.c.event == sa.bindparam("of_event")
        )
        of_alerts = update.where(outbox.c.alert_id.in_(sa.bindparam("ids", expanding=True)))
        labels = [
            {"labels": entry.labels, "of_alert": entry.alert.id, "of_event": entry.event}
            for entry in entries
            if entry.labels
        ]
        with self._store.write() as connection:
            for (event, *values), ids in alike.items():
                row = dict(zip(_CHANGING, values, strict=True), of_event=event)
                for at in range(0, len(ids), _PAGE):
                    connection.execute(of_alerts, row | {"ids": ids[at : at + _PAGE]})
            if labels:
                of_alert = update.where(outbox.c.alert_id == sa.bindparam("of_alert"))
                connection.execute(of_alert, labels)

    def silences(self, since: int) -> list[Silence]:
        query = sa.select(silences.c.monitor, silences.c.series, silences.c.starts, silences.c.ends)
        return [Silence(*row) for row in self._store.rows(query.where(silences.c.ends > since))]

    def undelivered(self, receiver: str) -> Counter[str]:
        """How many of a receiver's entries are `pending`, and how many have `failed`."""
        query = sa.select(outbox.c.status, sa.func.count().label("entries")).group_by(
            outbox.c.status
        )
        query = query.where(outbox.c.receiver == receiver, outbox.c.status.in_(_UNDELIVERED))
        return Counter({row.status: row.entries for row in self._store.rows(query)})

    def share(self, first: str, *others: str) -> None:
        """Give a receiver's other targets the unfinished news from before they had queues."""
        is_open = sa.exists().where(alerts.c.id == outbox.c.alert_id, alerts.c.end.is_(None))
        columns = [column for column in outbox.c if column.name != "receiver"]
        with self._store.write() as connection:
            for other in others:
                rows = sa.select(*columns, sa.literal(other, outbox.c.receiver.type)).where(
                    outbox.c.receiver == first, sa.or_(is_open, has_news_left())
                )
                copy = self._store.insert(outbox).from_select([*columns, outbox.c.receiver], rows)
                connection.execute(copy.on_conflict_do_nothing())
