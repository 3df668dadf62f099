"""Monitors come, go and change their kind. Alerts that none will ever end are withdrawn.

Workers on one store may each list different monitors. So a monitor counts as removed only once no
living worker lists it, and it was taken out of the settings that had listed it.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from tsmon.alerts.alert import instant
from tsmon_streams.store.alerts import alert_from_row
from tsmon_streams.store.database import Store
from tsmon_streams.store.outbox import save_and_tell
from tsmon_streams.store.partitions import HISTORY
from tsmon_streams.store.schema import (
    WHOLE,
    alerts,
    journal,
    listings,
    monitors,
    partitions,
    series,
    state,
    workers,
)
from tsmon_streams.store.workers import Membership, is_alive

_NOTE = " Withdrawn, not recovered: "
_PAGE = 1000


class Form(NamedTuple):
    """What decides whether a monitor can go on from its saved state."""

    kind: str
    shared: bool


def list_monitors(member: Membership, forms: Mapping[str, Form], origin: str | None) -> None:
    """Say which monitors this worker's settings hold. `origin` tells its settings from others'."""
    store = member.store
    with store.write() as connection:
        rows = connection.execute(_with_workers()).all()
        for row in rows:
            key = (listings.c.monitor == row.monitor, listings.c.worker == row.worker)
            is_past = row.worker == member.id or not is_alive(row)
            if is_past and row.monitor in forms:
                connection.execute(listings.delete().where(*key))
            elif is_past and (row.worker == member.id or (origin and row.origin == origin)):
                connection.execute(listings.update().where(*key).values(removed=True))
        shared = {"worker": member.id, "origin": origin, "removed": False}
        new = [shared | {"monitor": name, **form._asdict()} for name, form in forms.items()]
        connection.execute(listings.insert(), new)


def unlisted_monitors(store: Store) -> dict[str, bool]:
    """Live monitors with open alerts and no worker; and whether each was removed."""
    has_open = sa.exists().where(alerts.c.monitor == partitions.c.monitor, alerts.c.end.is_(None))
    live = sa.and_(partitions.c.owner.is_not(None), partitions.c.source != HISTORY)
    rows = store.rows(_with_workers())
    listed = {row.monitor for row in rows if _counts(row)}
    removed = {row.monitor for row in rows if row.removed}
    others = sa.select(partitions.c.monitor).where(live, partitions.c.monitor.not_in(listed))
    return {name: name in removed for name in store.column(others.where(has_open).distinct())}


def retire(store: Store, monitor: str, why: str) -> int:
    """Withdraw a monitor's open alerts, unless a worker lists it by now. Gives their number."""
    with store.write() as connection:
        known = _lock(store, connection, monitor)
        if _listings_of(connection, monitor):
            return 0
        ids = _withdraw(store, connection, monitor, why)
        _update(connection, monitor, withdrawn=[*known.withdrawn, *ids])
    return len(ids)


def take_up(store: Store, monitor: str, form: Form) -> bool:
    """Make the store ready for a monitor. False while workers still list it in its former form."""
    with store.write() as connection:
        known = _lock(store, connection, monitor)
        former = Form(known.kind, known.shared) if known.kind else form
        others = {Form(row.kind, row.shared) for row in _listings_of(connection, monitor)}
        if former != form and former in others:
            return False
        # Partitions take their series over from a single owner, but not the other way round.
        if former.kind != form.kind or former.shared > form.shared:
            how = "kind" if former.kind != form.kind else "way of reading"
            _withdraw(store, connection, monitor, f"the monitor's {how} was changed.")
            _start_afresh(connection, monitor, keep_whole=former.kind == form.kind)
        else:
            _reopen(store, connection, known.withdrawn)
        _update(connection, monitor, withdrawn=[], **form._asdict())
    return True


def keeps_scale(store: Store, monitor: str) -> bool:
    return any(store.column(sa.select(monitors.c.keeps_scale).where(monitors.c.name == monitor)))


def _with_workers() -> sa.Select[*tuple[Any, ...]]:
    joined = listings.outerjoin(workers, workers.c.id == listings.c.worker)
    return sa.select(listings, workers).select_from(joined)


def _counts(listing: Any) -> bool:
    return not listing.removed and is_alive(listing)


def _listings_of(connection: sa.Connection, monitor: str) -> list[Any]:
    rows = connection.execute(_with_workers().where(listings.c.monitor == monitor))
    return list(filter(_counts, rows))


def _lock(store: Store, connection: sa.Connection, monitor: str) -> Any:
    insert = store.insert(monitors).values(name=monitor, withdrawn=[])
    touch = insert.on_conflict_do_update(index_elements=["name"], set_={"name": monitor})
    return connection.execute(touch.returning(monitors)).one()


def _update(connection: sa.Connection, monitor: str, **values: Any) -> None:
    connection.execute(monitors.update().where(monitors.c.name == monitor).values(values))


def _withdraw(store: Store, connection: sa.Connection, monitor: str, why: str) -> list[str]:
    # A frozen worker that wakes must not write its alerts over these.
    own = partitions.update().where(partitions.c.monitor == monitor)
    connection.execute(own.values(epoch=partitions.c.epoch + 1))
    rows = connection.execute(
        alerts.select().where(alerts.c.monitor == monitor, alerts.c.end.is_(None))
    )
    now, ended = instant(time.time_ns()), []
    for alert in (alert_from_row(row._mapping) for row in rows):
        end = max(now, alert.raised) if alert.timed else alert.raised
        ended.append(replace(alert, end=end, withdrawn=True, summary=alert.summary + _NOTE + why))
    for at in range(0, len(ended), _PAGE):
        save_and_tell(store, connection, ended[at : at + _PAGE])
    return [alert.id for alert in ended]


def _reopen(store: Store, connection: sa.Connection, ids: Sequence[str]) -> None:
    """The monitor's state has them open, so it would not raise them again."""
    for at in range(0, len(ids), _PAGE):
        chosen = alerts.select().where(alerts.c.id.in_(ids[at : at + _PAGE]), alerts.c.withdrawn)
        opened = [
            replace(alert, end=None, withdrawn=False, summary=alert.summary.rpartition(_NOTE)[0])
            for alert in (alert_from_row(row._mapping) for row in connection.execute(chosen))
        ]
        save_and_tell(store, connection, opened, anew=True)


def _start_afresh(connection: sa.Connection, monitor: str, keep_whole: bool) -> None:
    """Drop what was learnt. Points, positions and the service's own keys stay."""
    for table in (state, journal, series):
        chosen = table.delete().where(table.c.monitor == monitor)
        if table is state:
            chosen = chosen.where(~state.c.key.startswith("service/"))
        connection.execute(chosen.where(table.c.partition != WHOLE) if keep_whole else chosen)
