"""Which partition a series is on. Its row names the one with its latest reading, and a former."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from tsmon_streams.store.database import Store
from tsmon_streams.store.partitions import Claim
from tsmon_streams.store.schema import WHOLE, partitions, series

_PAGE = 1000


def grown_to(store: Store, monitor: str) -> int | None:
    """How many partitions the topic has, if that is more than when it was first read."""
    query = sa.select(partitions.c.partition, partitions.c.positions)
    rows = store.rows(query.where(partitions.c.monitor == monitor, partitions.c.partition != WHOLE))
    count = max((row.partition + 1 for row in rows), default=0)
    positions = [at for row in rows for at in row.positions.values() if isinstance(at, dict)]
    return count if any(at["partitions"] < count for at in positions) else None


def held_elsewhere(claim: Claim, names: Sequence[str]) -> list[sa.Row[Any]]:
    query = _rows(claim).where(series.c.partition.not_in([claim.partition, WHOLE]))
    pages = (series.c.name.in_(names[at : at + _PAGE]) for at in range(0, len(names), _PAGE))
    return [row for page in pages for row in claim.store.rows(query.where(page))]


def taken_from(claim: Claim) -> Sequence[sa.Row[Any]]:
    return claim.store.rows(_rows(claim).where(series.c.other_partition == claim.partition))


def take_over(claim: Claim, last_times: Mapping[str, int]) -> None:
    change = (
        _named(claim)
        .where(series.c.partition != claim.partition)
        .values(
            other_partition=series.c.partition,
            partition=claim.partition,
            last_time=sa.bindparam("at"),
        )
    )
    with claim.write() as connection:
        connection.execute(change, [{"which": name, "at": at} for name, at in last_times.items()])


def let_go(claim: Claim, names: Sequence[str]) -> None:
    change = _named(claim).where(series.c.other_partition == claim.partition)
    with claim.write() as connection:
        connection.execute(change.values(other_partition=None), [{"which": n} for n in names])


def _rows(claim: Claim) -> sa.Select[Any]:
    columns = series.c.name, series.c.partition, series.c.last_time
    return sa.select(*columns).where(series.c.monitor == claim.monitor)


def _named(claim: Claim) -> sa.Update:
    named = series.c.name == sa.bindparam("which")
    return series.update().where(series.c.monitor == claim.monitor, named)
