"""Verdicts and shape names, on their way from people to the monitors."""

import time

import numpy as np
import sqlalchemy as sa

from tsmon.engine.processor import Feedback, ShapeName, Verdicts
from tsmon.errors import InputError
from tsmon_streams.store.alerts import alert_from_row
from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import alerts, feedback, partitions


def give_verdict(store: Store, alert_id: str, verdict: bool | None) -> None:
    """Mark an alert true or false. None takes the mark off."""
    _record(store, alert_id, {"verdict": verdict})


def name_shape(store: Store, alert_id: str, name: str, mute_series: str | None = None) -> None:
    """Name an alert's shape. Later look-alikes in series that match `mute_series` notify nobody."""
    _record(store, alert_id, {"shape_name": name}, mute_series)


def _record(
    store: Store, alert_id: str, marks: dict[str, object], mute_series: str | None = None
) -> None:
    with store.write() as connection:
        if not store.is_sqlite:  # readers go by id, so ids must commit in order
            connection.exec_driver_sql("LOCK TABLE feedback IN EXCLUSIVE MODE")
        marked = alerts.update().where(alerts.c.id == alert_id).values(marks)
        alert = connection.execute(marked.returning(alerts.c.monitor, alerts.c.raised)).first()
        if alert is None:
            raise InputError(f"There is no alert {alert_id!r}")
        # It counts from where the stream stands, which for old data is far from the wall clock.
        newest = sa.select(sa.func.max(partitions.c.newest))
        reached = connection.scalar(newest.where(partitions.c.monitor == alert.monitor))
        connection.execute(
            feedback.insert().values(
                monitor=alert.monitor,
                time=alert.raised if reached is None else reached,
                created=time.time_ns(),
                alert_id=alert_id,
                mute_series=mute_series,
                **marks,
            )
        )


def read_feedback(store: Store, monitor: str, after: int = 0) -> list[tuple[int, Feedback]]:
    """What `Processor.tell` takes, each with its id, for ids above `after`."""
    given = [column.label(f"given_{column.name}") for column in feedback.c]
    query = (
        sa.select(alerts, *given)
        .join(feedback, feedback.c.alert_id == alerts.c.id)
        .where(feedback.c.monitor == monitor, feedback.c.id > after)
        .order_by(feedback.c.id)
    )
    found: list[tuple[int, Feedback]] = []
    for row in store.rows(query):
        if row.given_shape_name is not None:
            alert = alert_from_row(row._mapping)
            name = ShapeName(row.given_time, row.given_shape_name, alert, row.given_mute_series)
            found.append((row.given_id, name))
        elif row.given_verdict is not None and row.event_id is not None:
            ids, bad = np.array([row.event_id], object), np.array([row.given_verdict])
            found.append((row.given_id, Verdicts(ids, bad, np.array([row.given_time]))))
    return found
