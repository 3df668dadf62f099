"""What an operator should look into: lost offsets, split series and rejected rows."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import notices, rejected, series

_SPLITS_NAMED = 20
_LONGEST_MESSAGE = 2000  # bytes; it is a key, which a PostgreSQL index must take
_MOST_NOTICES = 200  # of one kind, for one monitor


def add_notice(store: Store, monitor: str, kind: str, message: str) -> bool:
    """Whether the notice is new."""
    message = message.encode(errors="replace")[:_LONGEST_MESSAGE].decode(errors="ignore")
    row = {"monitor": monitor, "kind": kind, "message": message, "stored": time.time_ns()}
    insert = store.insert(notices).values(row).on_conflict_do_nothing()
    own = (notices.c.monitor == monitor, notices.c.kind == kind)
    kept = sa.select(notices.c.message).where(*own).order_by(notices.c.stored.desc())
    with store.write() as connection:
        is_new = connection.execute(insert.returning(notices.c.kind)).first() is not None
        if is_new:
            older = notices.c.message.not_in(kept.limit(_MOST_NOTICES))
            connection.execute(notices.delete().where(*own, older))
    return is_new


def read_notices(store: Store) -> Sequence[sa.RowMapping]:
    return [row._mapping for row in store.rows(sa.select(notices).order_by(notices.c.stored))]


def series_names(store: Store, monitor: str) -> Sequence[str]:
    with store.read() as connection:
        return connection.scalars(sa.select(series.c.name).where(series.c.monitor == monitor)).all()


def split_series(store: Store, monitor: str) -> list[str]:
    """The first few series that have arrived on more than one partition."""
    query = sa.select(series.c.name).where(
        series.c.monitor == monitor, series.c.other_partition.is_not(None)
    )
    return store.column(query.limit(_SPLITS_NAMED))


def read_rejected(
    store: Store, monitor: str | None = None, kind: str | None = None, limit: int | None = None
) -> Sequence[sa.RowMapping]:
    """The latest rejected rows, oldest first."""
    query = sa.select(rejected).where(*_chosen(monitor, kind)).order_by(rejected.c.id.desc())
    return [row._mapping for row in reversed(store.rows(query.limit(limit)))]


def count_rejected(store: Store, monitor: str | None = None, kind: str | None = None) -> int:
    query = sa.select(sa.func.count(rejected.c.id)).where(*_chosen(monitor, kind))
    return int(store.value(query))


def _chosen(monitor: str | None, kind: str | None) -> list[sa.ColumnElement[bool]]:
    wanted = {rejected.c.monitor: monitor, rejected.c.kind: kind}
    return [column == value for column, value in wanted.items() if value is not None]
