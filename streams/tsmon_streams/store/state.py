"""A partition's saved state. A checkpoint is written in slices, so that alerts need not wait."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from tsmon.engine.processor import SERIES_KEY, TYPES_KEY, MetricTypes, Status
from tsmon_streams.store.database import Store
from tsmon_streams.store.partitions import Claim, rows_of
from tsmon_streams.store.schema import WHOLE, journal, partitions, series, state

_PAGE = 1000
_LONGEST_KEY = 2400  # bytes that a PostgreSQL index takes, beside the monitor's name
_OF_A_SERIES = sa.func.substr(state.c.key, 1, len(SERIES_KEY)) == SERIES_KEY


def _current(monitor: str, partition: int, *columns: sa.Column[Any]) -> sa.Select[Any]:
    """Each key's row as of the partition's checkpoint."""
    checkpoint = sa.select(partitions.c.checkpoint).where(rows_of(partitions, monitor, partition))
    other = state.alias()
    last = sa.select(sa.func.max(other.c.step)).where(
        other.c.monitor == monitor,
        other.c.partition == partition,
        other.c.key == state.c.key,
        other.c.step <= checkpoint.scalar_subquery(),
    )
    return sa.select(*columns).where(
        rows_of(state, monitor, partition),
        state.c.step == last.scalar_subquery(),
        state.c.data.is_not(None),
    )


def read_shared_state(store: Store, monitor: str, partition: int) -> dict[str, bytes]:
    """The keys that belong to no one series."""
    query = _current(monitor, partition, state.c.key, state.c.data).where(~_OF_A_SERIES)
    return {row.key: row.data for row in store.rows(query)}


def read_metric_types(store: Store, monitor: str) -> list[MetricTypes]:
    """As the monitor's sources have declared them, up to the last checkpoint."""
    own = (state.c.monitor == monitor, state.c.key == TYPES_KEY, state.c.data.is_not(None))
    saved = store.column(sa.select(state.c.data).where(*own).order_by(state.c.step))
    return [MetricTypes(msgspec.msgpack.decode(data)) for data in saved]


def read_series_state(store: Store, monitor: str, partition: int) -> Iterator[dict[str, bytes]]:
    """Every series' key, a page at a time."""
    query = _current(monitor, partition, state.c.key, state.c.data).where(_OF_A_SERIES)
    after = ""
    while rows := store.rows(query.where(state.c.key > after).order_by(state.c.key).limit(_PAGE)):
        yield {row.key: row.data for row in rows}
        after = rows[-1].key


def read_keys(store: Store, monitor: str, partition: int, keys: Sequence[str]) -> dict[str, bytes]:
    query = _current(monitor, partition, state.c.key, state.c.data)
    pages = (state.c.key.in_(keys[at : at + _PAGE]) for at in range(0, len(keys), _PAGE))
    return {row.key: row.data for page in pages for row in store.rows(query.where(page))}


def series_keys(store: Store, monitor: str, partition: int) -> set[str]:
    return set(store.column(_current(monitor, partition, state.c.key).where(_OF_A_SERIES)))


def _fits(claim: Claim, name: Any) -> bool:
    """Readings with such names are refused, but a journal of 0.1.0 may hold some."""
    return claim.store.is_sqlite or len(name.encode(errors="replace")) <= _LONGEST_KEY


def write_state(claim: Claim, step: int, part: Mapping[str, bytes | None]) -> None:
    """Write some of the state as of `step`. It counts once `finish_checkpoint` has run."""
    rows = [claim.key | {"key": key, "step": step, "data": data} for key, data in part.items()]
    rows = [row for row in rows if _fits(claim, row["key"])]
    if not rows:
        return
    with claim.write() as connection:
        connection.execute(claim.store.insert(state).on_conflict_do_nothing(), rows)


def finish_checkpoint(claim: Claim, step: int) -> None:
    with claim.write() as connection:
        connection.execute(
            partitions.update().where(claim.rows(partitions)).values(checkpoint=step)
        )
        connection.execute(journal.delete().where(claim.rows(journal), journal.c.step <= step))
    claim.checkpoint = step
    claim.compact_points()


def drop_older_state(claim: Claim, step: int, keys: Sequence[str]) -> None:
    """Delete the rows that the checkpoint at `step` has replaced."""
    replaced = sa.or_(state.c.step < step, state.c.data.is_(None))
    with claim.write() as connection:
        connection.execute(state.delete().where(claim.rows(state), state.c.key.in_(keys), replaced))


def write_status(claim: Claim, status: Status, rows: slice) -> None:
    insert = claim.store.insert(series)
    changing = ("points", "last_time", "learning", "silent")
    # Taking a series over from history is no split.
    moved = sa.and_(series.c.partition != claim.partition, series.c.partition != WHOLE)
    other = sa.case((moved, series.c.partition), else_=series.c.other_partition)
    behind = sa.and_(moved, insert.excluded.last_time < series.c.last_time)
    update: dict[str, Any] = {name: insert.excluded[name] for name in (*changing, "partition")}
    update["other_partition"] = None
    if claim.partition != WHOLE:  # the row stays with the partition that has the latest reading
        update = {
            name: sa.case((behind, series.c[name]), else_=new) for name, new in update.items()
        }
        update["other_partition"] = sa.case((behind, claim.partition), else_=other)
    columns = (status.points, status.last_times, status.learning, status.silent)
    values = [
        dict(zip(("name", *changing), row, strict=True), **claim.key)
        for row in zip(status.names[rows], *(c[rows].tolist() for c in columns), strict=True)
        if _fits(claim, row[0])
    ]
    if not values:
        return
    with claim.write() as connection:
        connection.execute(
            insert.on_conflict_do_update(index_elements=["monitor", "name"], set_=update), values
        )


def forget_series(claim: Claim, names: Collection[str]) -> None:
    with claim.write() as connection:
        connection.execute(series.delete().where(claim.rows(series), series.c.name.in_(names)))
