"""Alerts to rows and back."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa

from tsmon.alerts.alert import TIMES, Alert, instant, nanoseconds
from tsmon.alerts.stirs import Involvement
from tsmon_streams.store import incidents
from tsmon_streams.store.database import Store, insert_into
from tsmon_streams.store.schema import alerts

_FIELDS = [field.name for field in fields(Alert) if field.compare]
_PAGE = 1000


def alert_to_row(alert: Alert) -> dict[str, Any]:
    row = {name: getattr(alert, name) for name in _FIELDS}
    row.update({name: nanoseconds(row[name]) for name in TIMES if row[name] is not None})
    row.update(parts=dict(alert.parts), window=np.array(alert.window, "<f8").tobytes())
    return {name: x.item() if isinstance(x, np.generic) else x for name, x in row.items()}


def alert_from_row(row: Any) -> Alert:
    """From a mapping that holds at least the columns of an Alert, such as `Row._mapping`."""
    values = {name: row[name] for name in _FIELDS}
    values.update({name: instant(row[name]) for name in TIMES if row[name] is not None})
    # SQLite and JSON both keep NaN as null.
    values["score"] = math.nan if row["score"] is None else row["score"]
    values["parts"] = {name: math.nan if x is None else x for name, x in row["parts"].items()}
    values["alert_labels"] = row["alert_labels"] or {}
    values["window"] = tuple(np.frombuffer(row["window"], "<f8").tolist())
    return Alert(**values)


def save_alerts(
    store: Store,
    connection: sa.Connection,
    changed: Iterable[Alert],
    involved: Sequence[Involvement] = (),
) -> list[Alert]:
    """Add alerts or bring them up to date, with their incidents, and give the new ones.

    What people wrote stays.
    """
    latest = {alert.id: alert for alert in changed}
    if not (latest or involved):
        return []
    incidents.lock_incidents(store, connection)
    now, touched = time.time_ns(), {one.incident for one in involved}
    own = {alert.id: alert.incident or alert.id for alert in latest.values()}
    wholes = incidents.wholes_of(connection, touched.union(own.values()))
    rows = [
        alert_to_row(alert)
        | {"stored": now, "entity": alert.entity or alert.series}
        | {"incident": wholes.get(own[id_], own[id_])}
        for id_, alert in latest.items()
    ]
    saved = connection.execute(_upsert(store.is_sqlite), rows).all() if rows else []
    incidents.save_involvement(store, connection, involved)
    changes = defaultdict[str, incidents.Change](incidents.Change)
    for row in saved:
        changes[row.incident].alerts.append(row.id)
    for one in involved:
        changes[wholes.get(one.incident, one.incident)].involved.append(one)
    incidents.refresh(store, connection, changes)
    return [latest[row.id] for row in saved if row.stored == now]


@cache
def _upsert(is_sqlite: bool) -> sa.Executable:
    """Under other settings an alert may be grouped otherwise. What was stored first stands."""
    insert = insert_into(alerts, is_sqlite)
    new = insert.excluded
    kept = ("id", "entity", "incident")
    update: dict[str, Any] = {name: new[name] for name in _FIELDS if name not in kept}
    update["minor"] = sa.and_(alerts.c.minor, new.minor)
    update["promoted"] = sa.case((alerts.c.minor, new.promoted), else_=alerts.c.promoted)
    upsert = insert.on_conflict_do_update(
        index_elements=["id"], set_=update, where=alerts.c.accepted.is_(None)
    )
    return upsert.returning(alerts.c.id, alerts.c.stored, alerts.c.incident)


def read_alerts(
    store: Store,
    monitor: str | None = None,
    since: int | None = None,
    severities: Sequence[str] = (),
    open_only: bool = False,
) -> list[Alert]:
    """Alerts in the order they were raised."""
    query = sa.select(alerts).order_by(alerts.c.raised, alerts.c.series, alerts.c.id)
    if monitor is not None:
        query = query.where(alerts.c.monitor == monitor)
    if since is not None:
        query = query.where(alerts.c.raised >= since)
    if severities:
        query = query.where(alerts.c.severity.in_(severities))
    if open_only:
        query = query.where(alerts.c.end.is_(None))
    return [alert_from_row(row._mapping) for row in store.rows(query)]


def read_verdicts(store: Store, monitor: str) -> list[tuple[Alert, bool | None]]:
    query = sa.select(alerts).where(alerts.c.monitor == monitor).order_by(alerts.c.raised)
    return [(alert_from_row(row._mapping), row.verdict) for row in store.rows(query)]


def alerts_by_id(store: Store, ids: Sequence[str]) -> list[Alert]:
    """Those that exist."""
    pages = (alerts.c.id.in_(ids[at : at + _PAGE]) for at in range(0, len(ids), _PAGE))
    rows = (row for page in pages for row in store.rows(alerts.select().where(page)))
    return [alert_from_row(row._mapping) for row in rows]
