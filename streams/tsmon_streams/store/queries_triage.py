"""What people do about alerts. Verdicts and names also teach the monitors: see feedback.py."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import alerts, silences


def acknowledge(store: Store, ids: Sequence[str], user: str | None) -> None:
    """The first person to acknowledge an alert stays on record."""
    fresh = alerts.update().where(alerts.c.id.in_(ids), alerts.c.acknowledged.is_(None))
    with store.write() as connection:
        connection.execute(fresh.values(acknowledged=time.time_ns(), acknowledged_by=user))


def unacknowledge(store: Store, alert_id: str) -> None:
    alert = alerts.update().where(alerts.c.id == alert_id)
    with store.write() as connection:
        connection.execute(alert.values(acknowledged=None, acknowledged_by=None))


def add_note(store: Store, alert_id: str, note: str) -> None:
    """Append in one statement, so that two people writing at once both keep their words."""
    joined = sa.func.coalesce(alerts.c.note + "\n\n", "") + sa.literal(note, alerts.c.note.type)
    with store.write() as connection:
        connection.execute(alerts.update().where(alerts.c.id == alert_id).values(note=joined))


def add_silence(
    store: Store, monitor: str | None, pattern: str, length: int, comment: str, user: str | None
) -> None:
    """Hold back notifications of the series that match a shell pattern, from now."""
    now = time.time_ns()
    silence = {"monitor": monitor, "series": pattern, "comment": comment or None, "author": user}
    with store.write() as connection:
        connection.execute(silences.insert().values(starts=now, ends=now + length, **silence))


def end_silences(store: Store, ids: Sequence[int]) -> None:
    now = time.time_ns()
    running = silences.update().where(silences.c.id.in_(ids), silences.c.ends > now)
    with store.write() as connection:
        connection.execute(running.values(ends=now))


def running_silences(store: Store) -> Sequence[sa.Row[Any]]:
    now = time.time_ns()
    query = silences.select().where(silences.c.starts <= now, silences.c.ends > now)
    with store.read() as connection:
        return connection.execute(query.order_by(silences.c.ends)).all()
