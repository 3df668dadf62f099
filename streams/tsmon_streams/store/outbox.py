"""Notifications wait here. They are written in the same transaction as their alerts."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import Any, get_args

import sqlalchemy as sa

from tsmon.alerts.alert import Alert
from tsmon_streams.notification import OPENINGS, Event, IncidentNews, Opening, OutboxEntry, Silence
from tsmon_streams.store.alerts import alert_from_row, save_alerts
from tsmon_streams.store.database import Store
from tsmon_streams.store.incidents import incident_from_row, pages
from tsmon_streams.store.schema import alerts, incidents, outbox, partitions, silences

MOST_AT_ONCE = 50_000
_PAGE = 1000
_CHANGING = ("status", "detail", "due", "attempts", "message_key", "sent", "first_sent")
_READ = (*_CHANGING, "event", "created", "labels")
_UNDELIVERED = ("pending", "failed")


def enqueue(
    store: Store, connection: sa.Connection, partition: int, routed: Sequence[tuple[str, Alert]]
) -> None:
    now = time.time_ns()
    new = {"partition": partition, "created": now, "due": now, "status": "pending", "attempts": 0}
    accepted = _accepted(
        connection, list({alert.id for _, alert in routed if alert.state != "open"})
    )
    rows = [
        new | {"receiver": receiver, "alert_id": alert.id, "event": event}
        for receiver, alert in routed
        if alert.id not in accepted
        for event in _events(alert)
    ]
    if rows:
        connection.execute(store.insert(outbox).on_conflict_do_nothing(), rows)


def _events(alert: Alert) -> list[Event]:
    happened = (
        True,
        alert.escalated,
        alert.state == "settled" and alert.end is None,
        alert.end is not None,
    )
    return list(compress(get_args(Event), happened))


def _accepted(connection: sa.Connection, ids: Sequence[str]) -> set[str]:
    """The monitor still watches for their return, which is no news to anyone."""
    query = sa.select(alerts.c.id).where(alerts.c.accepted.is_not(None))
    chosen = (query.where(alerts.c.id.in_(page)) for page in pages(ids))
    return {id_ for one in chosen for id_ in connection.scalars(one)}


def save_and_tell(
    store: Store, connection: sa.Connection, changed: Sequence[Alert], anew: bool = False
) -> None:
    save_alerts(store, connection, changed)
    tell_again(store, connection, changed, anew)


def tell_again(
    store: Store, connection: sa.Connection, changed: Sequence[Alert], anew: bool = False
) -> None:
    """It goes to the receivers that the alerts went to, which may be another worker's."""
    by_id = {alert.id: alert for alert in changed}
    told = sa.select(outbox.c.partition, outbox.c.receiver, outbox.c.alert_id).distinct()
    routed: dict[int, list[tuple[str, Alert]]] = {}
    for own in map(outbox.c.alert_id.in_, pages(by_id)):
        for partition, receiver, id_ in connection.execute(told.where(own)):
            routed.setdefault(partition, []).append((receiver, by_id[id_]))
        if anew:
            connection.execute(outbox.delete().where(own))
    for partition, notifications in routed.items():
        enqueue(store, connection, partition, notifications)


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
    first, rise, last = outbox.alias(), outbox.alias(), outbox.alias()
    is_current = sa.and_(partitions.c.caught_up, sa.func.coalesce(partitions.c.lag, 1) == 0)
    caught_up = sa.select(is_current).where(
        partitions.c.monitor == alerts.c.monitor, partitions.c.partition == outbox.c.partition
    )
    under_way = (
        sa.and_(sa.or_(row.c.message_key.is_not(None), row.c.attempts > 0), row.c.due.is_not(None))
        for row in (first, rise)
    )
    order = sa.case({event: n for n, event in enumerate(get_args(Event))}, value=outbox.c.event)
    return (
        sa.select(
            outbox,
            alerts,
            first.c.labels.label("raised_labels"),
            first.c.first_sent.label("raised_sent"),
            rise.c.labels.label("escalated_labels"),
            rise.c.first_sent.label("escalated_sent"),
            sa.or_(*under_way).label("announcing"),
            sa.or_(first.c.attempts > 0, rise.c.attempts > 0).label("attempted"),
            last.c.sent.label("end_sent"),
            caught_up.scalar_subquery().label("caught_up"),
        )
        .select_from(outbox)
        .join(alerts, alerts.c.id == outbox.c.alert_id)
        .outerjoin(first, sa.and_(_same_alert(first), first.c.event == "raised"))
        .outerjoin(rise, sa.and_(_same_alert(rise), rise.c.event == "escalated"))
        .outerjoin(last, sa.and_(_same_alert(last), last.c.event == "resolved"))
        .where(outbox.c.receiver == sa.bindparam("receiver"))
        .order_by(outbox.c.created, order, alerts.c.raised, alerts.c.id)
        .limit(MOST_AT_ONCE)
    )


def _openings(row: dict[str, Any]) -> tuple[Opening, ...]:
    both = (Opening(row[f"{event}_labels"], row[f"{event}_sent"]) for event in OPENINGS)
    return tuple(filter(any, both))


def _is_superseded(row: dict[str, Any]) -> bool:
    if row["event"] == "raised" and row["escalated_sent"] is not None:
        return True
    return row["event"] != "resolved" and row["end_sent"] is not None


def _incident_news(
    connection: sa.Connection, receiver: str, ids: set[str]
) -> dict[str, IncidentNews]:
    is_told_critical = sa.and_(
        alerts.c.severity == "critical",
        outbox.c.first_sent.is_not(None),
        sa.or_(outbox.c.event == "escalated", ~alerts.c.escalated),
    )
    own = sa.and_(outbox.c.alert_id == alerts.c.id, outbox.c.receiver == receiver)
    past = sa.select(
        alerts.c.incident,
        sa.func.max(outbox.c.first_sent),
        sa.func.count(sa.case((is_told_critical, 1))) > 0,
        sa.func.count(alerts.c.acknowledged) > 0,
    )
    past = past.select_from(alerts.outerjoin(outbox, own)).group_by(alerts.c.incident)
    news: dict[str, IncidentNews] = {}
    for page in pages(ids):
        rows = connection.execute(incidents.select().where(incidents.c.id.in_(page))).mappings()
        found = {row["id"]: incident_from_row(row) for row in rows}
        news |= {id_: IncidentNews(incident) for id_, incident in found.items()}
        if shared := [id_ for id_, incident in found.items() if incident.alerts > 1]:
            for id_, *facts in connection.execute(past.where(alerts.c.incident.in_(shared))):
                news[id_] = IncidentNews(found[id_], *facts)
    return news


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

    def _read(self, query: sa.Executable, receiver: str, **parameters: object) -> list[OutboxEntry]:
        with self._store.read() as connection:
            result = connection.execute(query, {"receiver": receiver, **parameters})
            names, found = list(result.keys()), result.all()
            news = _incident_news(connection, receiver, {row.incident for row in found})
        rows = (dict(zip(names, row, strict=True)) for row in found)  # quicker than its mappings
        return [
            OutboxEntry(
                **{name: row[name] for name in _READ},
                alert=alert_from_row(row),
                news=news[row["incident"]],
                acknowledged=row["acknowledged"] is not None,
                openings=_openings(row),
                announced=bool(row["raised_sent"] or row["escalated_sent"]),
                announcing=bool(row["announcing"]),
                attempted=bool(row["attempted"]),
                superseded=_is_superseded(row),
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

    def extend_holds(self, receiver: str, reasons: Sequence[str], due: range, until: int) -> None:
        waits = alerts.c.end.is_(None), alerts.c.acknowledged.is_(None)
        held = outbox.update().where(
            outbox.c.receiver == receiver,
            outbox.c.due.between(due.start, due.stop - 1),
            outbox.c.status == "held",
            outbox.c.detail.in_(reasons),
            sa.exists().where(alerts.c.id == outbox.c.alert_id, *waits),
        )
        self._store.change(held.values(due=until))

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
