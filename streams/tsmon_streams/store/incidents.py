"""Incidents' rows. Each is worked out again from its alerts, whenever one of those is written.

Reading all the alerts of a storm at each step would take longer than the step. So a writer keeps
the tally of a large incident, and stamps its row at random. If it finds that stamp again, nobody
else has written the incident and nothing was rolled back, and it reads only what has changed.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from tsmon.alerts.alert import instant, nanoseconds
from tsmon.alerts.stirs import Involvement
from tsmon.incidents.incident import TIMES, AlertFacts, Incident
from tsmon.incidents.tally import Tally
from tsmon.incidents.widespread import Onset, find_widespread, looks_back, widespread_id, window
from tsmon_streams.store.database import Store, insert_into
from tsmon_streams.store.schema import alerts, incidents, involvement

MOST_SERIES = 1000  # in a row's list
_FIELDS = [one.name for one in fields(Incident) if one.compare]
_PAGE = 1000
_LOCK = 0x74736D6F_6E494E43
_LARGE, _MOST_KEPT = 100, 16  # alerts, and incidents
# By stamp, the oldest first. The lock on incidents guards a store's.
_TALLIES: WeakKeyDictionary[Store, dict[int, Tally]] = WeakKeyDictionary()

# Built once, which costs more than running them: a worker does that at each step with an alert.
_IDS: sa.BindParameter[Any] = sa.bindparam("ids", expanding=True)
_WHOLES = sa.select(incidents.c.id, incidents.c.part_of).where(
    incidents.c.part_of.is_not(None), incidents.c.id.in_(_IDS)
)
_KNOWN = sa.select(incidents.c.id, incidents.c.severity, incidents.c.stamp).where(
    incidents.c.id.in_(_IDS)
)
_CHANGED = sa.select(*(alerts.c[name] for name in AlertFacts._fields)).where(alerts.c.id.in_(_IDS))
_FACTS = sa.select(alerts.c.incident, *_CHANGED.selected_columns).where(alerts.c.incident.in_(_IDS))
_INVOLVED = sa.union_all(
    involvement.select().where(involvement.c.incident.in_(_IDS)),
    sa.select(incidents.c.part_of, *list(involvement.c)[1:])
    .join(involvement, involvement.c.incident == incidents.c.id)
    .where(incidents.c.part_of.in_(_IDS)),
)
_ONSETS = sa.select(*(incidents.c[name] for name in Onset._fields), incidents.c.part_of).where(
    incidents.c.monitor == sa.bindparam("monitor"),
    incidents.c.raised.between(sa.bindparam("first"), sa.bindparam("last")),
    incidents.c.severity != "info",
    incidents.c.timed,
    incidents.c.entities == 1,
)


@dataclass
class Change:
    """What has just been written of one incident."""

    alerts: list[str] = field(default_factory=list)
    involved: list[Involvement] = field(default_factory=list)


@cache
def _upsert(table: sa.Table, is_sqlite: bool, *columns: str) -> sa.Executable:
    insert = insert_into(table, is_sqlite)
    update = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=update)


def pages(ids: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(ids)
    return (ordered[at : at + _PAGE] for at in range(0, len(ordered), _PAGE))


def incident_from_row(row: Any) -> Incident:
    values = {name: row[name] for name in _FIELDS}
    values.update({name: instant(row[name]) for name in TIMES if row[name] is not None})
    values["series"] = tuple(row["series"] or [row["entity"]])
    return Incident(**values)


def lock_incidents(store: Store, connection: sa.Connection) -> None:
    """An incident can have alerts from several partitions. Take this before any alert's row."""
    if not store.is_sqlite:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))


def wholes_of(connection: sa.Connection, ids: Iterable[str]) -> dict[str, str]:
    """For those of the incidents that have become part of a widespread one."""
    rows = (row for page in pages(ids) for row in connection.execute(_WHOLES, {"ids": page}))
    return {row.id: row.part_of for row in rows}


def save_involvement(
    store: Store, connection: sa.Connection, involved: Sequence[Involvement]
) -> None:
    if rows := list({one[:2]: one._asdict() for one in involved}.values()):
        connection.execute(_upsert(involvement, store.is_sqlite, *Involvement._fields), rows)


def read_members(
    connection: sa.Connection, ids: Collection[str]
) -> Iterator[tuple[str, list[AlertFacts], list[Involvement]]]:
    """Each of the incidents that has alerts, with those and its series' parts."""
    for page in pages(ids):
        own, involved = defaultdict(list), defaultdict(list)
        for id_, *row in connection.execute(_FACTS, {"ids": page}):
            own[id_].append(AlertFacts._make(row))
        for one in connection.execute(_INVOLVED, {"ids": page}):
            involved[one[0]].append(Involvement._make(one))
        yield from ((id_, some, involved[id_]) for id_, some in own.items())


def refresh(store: Store, connection: sa.Connection, changes: Mapping[str, Change]) -> None:
    new = defaultdict(list)
    for incident in _rewrite(store, connection, changes):
        new[incident.monitor].append(incident)
    for monitor, some in new.items():
        _rewrite(store, connection, _merge_widespread(connection, monitor, some))


def _rewrite(
    store: Store, connection: sa.Connection, changes: Mapping[str, Change]
) -> list[Incident]:
    """Gives those that have come to notify, and may be widespread."""
    known = [row for page in pages(changes) for row in connection.execute(_KNOWN, {"ids": page})]
    kept, told = _TALLIES.setdefault(store, {}), {row.id for row in known if row.severity != "info"}
    tallies = {row.id: kept.pop(row.stamp) for row in known if row.stamp in kept}
    for id_, tally in tallies.items():
        found = (connection.execute(_CHANGED, {"ids": page}) for page in pages(changes[id_].alerts))
        tally.update(map(AlertFacts._make, chain.from_iterable(found)), changes[id_].involved)
    others = read_members(connection, changes.keys() - tallies.keys())
    new, rows = [], []
    for id_, tally in chain(tallies.items(), ((one[0], Tally(*one[1:])) for one in others)):
        incident = tally.incident(id_)
        stamp = _keep(kept, tally) if len(tally) >= _LARGE and incident.end is None else None
        rows.append(_to_row(incident) | {"opened": tally.opened, "stamp": stamp})
        if incident.may_be_widespread and id_ not in told:
            new.append(incident)
    if rows:
        connection.execute(_upsert(incidents, store.is_sqlite, *_FIELDS, "stamp"), rows)
    return new


def _keep(kept: dict[int, Tally], tally: Tally) -> int:
    if len(kept) >= _MOST_KEPT:
        del kept[next(iter(kept))]
    kept[stamp := secrets.randbits(63)] = tally
    return stamp


def _to_row(incident: Incident) -> dict[str, Any]:
    row = {name: getattr(incident, name) for name in _FIELDS}
    row |= {"series": incident.series[:MOST_SERIES]}
    return row | {name: nanoseconds(row[name]) for name in TIMES if row[name] is not None}


def _merge_widespread(
    connection: sa.Connection, monitor: str, new: Sequence[Incident]
) -> dict[str, Change]:
    """Look again at the time around incidents that have come to notify. Gives those that grew.

    The parts keep their rows as they were then, for the rate and for links to them.
    """
    times, interval = [nanoseconds(one.raised) for one in new], max(one.interval for one in new)
    since, reach = min(times), window(interval)
    first, last = _within_int64(since - looks_back(interval), max(times) + reach)
    rows = connection.execute(_ONSETS, {"monitor": monitor, "first": first, "last": last}).all()
    whole_of, grown = {row.id: row.part_of for row in rows}, defaultdict[str, Change](Change)
    for burst in find_widespread(sorted(Onset._make(row[:-1]) for row in rows), since):
        wholes = (whole_of[one.id] for one in burst)
        whole = next(filter(None, wholes), None) or widespread_id(monitor, burst)
        for page in pages(one.id for one in burst if not whole_of[one.id]):
            connection.execute(
                incidents.update().where(incidents.c.id.in_(page)), {"part_of": whole}
            )
            move = alerts.update().where(alerts.c.incident.in_(page)).returning(alerts.c.id)
            grown[whole].alerts += connection.scalars(move, {"incident": whole})
            parts = connection.execute(_INVOLVED, {"ids": page})
            grown[whole].involved += map(Involvement._make, parts)
    return grown


def _within_int64(first: int, last: int) -> tuple[int, int]:
    return max(first, -(2**63)), min(last, 2**63 - 1)
