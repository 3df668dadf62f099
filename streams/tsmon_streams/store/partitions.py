"""Owning a partition, and committing its steps. An epoch keeps a former owner from writing."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import sqlalchemy as sa

from tsmon.alerts.alert import Alert
from tsmon.alerts.stirs import Involvement
from tsmon.errors import NotFound, ServiceError, suggest
from tsmon_streams.rejection import Rejection
from tsmon_streams.store.alerts import save_alerts
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.store.compaction import Appender
from tsmon_streams.store.database import Store
from tsmon_streams.store.exports import queue_points
from tsmon_streams.store.outbox import enqueue, tell_again
from tsmon_streams.store.rejected import RejectedWriter
from tsmon_streams.store.schema import WHOLE, journal, partitions, state

HISTORY = "loaded history"  # as a source


class Fenced(ServiceError):
    """Another process has taken the partition."""


@dataclass
class Progress:
    """How far a partition has come. It is written with every step."""

    positions: dict[str, Any] = field(default_factory=dict)
    feedback: int = 0
    newest: int | None = None
    updated: int = 0
    source: str | None = None
    lag: int | None = None
    caught_up: bool = False
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """Inputs, and all that came of them."""

    inputs: bytes | None
    points: PointBlock
    alerts: Sequence[Alert]
    rejections: Sequence[Rejection]
    notifications: Sequence[tuple[str, Alert]]  # each with its receiver's name
    counts: Counter[str] = field(default_factory=Counter)  # readings by fate
    involved: Sequence[Involvement] = ()


def rows_of(table: sa.Table, monitor: str, partition: int) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.monitor == monitor, table.c.partition == partition)


def known_monitors(store: Store) -> list[str]:
    return sorted(store.column(sa.select(partitions.c.monitor).distinct()))


def check_monitor(store: Store, monitor: str | None) -> None:
    if monitor is not None and monitor not in (known := known_monitors(store)):
        raise NotFound(f"The store has no monitor {monitor!r}. {suggest(monitor, known)}")


def has_live_partitions(store: Store, monitor: str) -> bool:
    """Whether workers have shared the monitor out, and it has had readings."""
    query = sa.select(partitions.c.partition).where(
        partitions.c.monitor == monitor,
        partitions.c.partition != WHOLE,
        partitions.c.newest.is_not(None),
    )
    return bool(store.rows(query))


class Claim:
    """The right to write one partition, from now until someone else claims it.

    Its points are queued for the remote-write receivers that `exports` names.
    """

    def __init__(
        self,
        store: Store,
        monitor: str,
        partition: int,
        owner: str | None,
        exports: Sequence[str] = (),
    ) -> None:
        self._exports = exports
        self.store, self.monitor, self.partition = store, monitor, partition
        self.key = {"monitor": monitor, "partition": partition}
        self._appender: Appender | None = None
        self._rejected = RejectedWriter(monitor)
        first = asdict(Progress()) | {"owner": owner, "epoch": 1, "step": 0, "checkpoint": 0}
        again = {"owner": owner, "epoch": partitions.c.epoch + 1, "lag": None, "caught_up": False}
        claim = store.insert(partitions).values(self.key | first)
        with store.write() as connection:
            claim = claim.on_conflict_do_update(index_elements=list(self.key), set_=again)
            row = connection.execute(claim.returning(partitions)).mappings().one()
            unfinished = state.c.step > row["checkpoint"]
            connection.execute(state.delete().where(self.rows(state), unfinished))
            others = sa.and_(partitions.c.monitor == monitor, partitions.c.partition != partition)
            self._others = connection.scalars(sa.select(partitions.c.positions).where(others)).all()
        self.step: int = row["step"]
        self.checkpoint: int = row["checkpoint"]
        self.progress = Progress(**{name: row[name] for name in vars(Progress())})
        owned = sa.and_(self.rows(partitions), partitions.c.epoch == row["epoch"])
        self._epoch = sa.select(partitions.c.epoch).where(owned)
        follows = partitions.c.step == sa.bindparam("previous")
        self._advance = partitions.update().where(owned, follows)

    def rows(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return rows_of(table, self.monitor, self.partition)

    def position(self, part: str) -> Any:
        """Where to read on. Offsets carry over when a monitor gains or loses a single owner."""
        own = self.progress.positions
        for positions in self._others:
            if (other := positions.pop(part, None)) is not None:
                own[part] = max(other, own.get(part, 0), key=_reach)
        return own.get(part)

    def is_current(self) -> bool:
        return bool(self.store.value(self._epoch))

    def commit(self, step: Step) -> list[Alert]:
        """Write a step and the progress, or neither, and give the alerts that were new.

        After an error it is safe to call again.
        """
        raised = []
        self.progress.updated = time.time_ns()
        appender, self._appender = self._appender, None
        counts = dict(step.counts + Counter(self.progress.counts))
        values = vars(self.progress) | {"previous": self.step, "step": self.step + 1}
        with self.store.write() as connection:
            if connection.execute(self._advance, values | {"counts": counts}).rowcount:
                appender = appender or Appender(connection, self.monitor, self.partition)
                appender.append(connection, step.points)
                raised = save_alerts(self.store, connection, step.alerts, step.involved)
                self._write(connection, step)
            else:  # fenced, unless the last try did commit and only its answer was lost
                self._check(connection)
        self._appender, self.progress.counts = appender, counts
        self.step += 1
        return raised

    def compact_points(self) -> None:
        """Pack the fresh points, unless they are few. After an error it is safe to call again."""
        appender, self._appender = self._appender, None
        if appender and appender.is_worth_compacting:
            with self.write() as connection:
                appender.compact(connection)
        self._appender = appender

    def rehearse(self, step: Step) -> None:
        """Raise what storing a step's points and alerts would raise, and store nothing."""
        with self.store.write() as connection:
            Appender(connection, self.monitor, self.partition).append(connection, step.points)
            save_alerts(self.store, connection, step.alerts)
            connection.rollback()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that only the present owner can open."""
        with self.store.write() as connection:
            self._check(connection)
            yield connection

    def journal(self) -> Iterator[bytes]:
        """The inputs of each step since the checkpoint."""
        after = self.checkpoint
        page = sa.select(journal.c.step, journal.c.data).order_by(journal.c.step).limit(50)
        while rows := self.store.rows(page.where(self.rows(journal), journal.c.step > after)):
            yield from (row.data for row in rows)
            after = rows[-1].step

    def _check(self, connection: sa.Connection) -> None:
        if not connection.scalar(self._epoch.with_for_update()):
            raise Fenced(f"Another process has taken over monitor {self.monitor!r}")

    def _write(self, connection: sa.Connection, step: Step) -> None:
        if step.inputs is not None:
            entry = self.key | {"step": self.step + 1, "data": step.inputs}
            connection.execute(journal.insert(), entry)
        enqueue(self.store, connection, self.partition, step.notifications)
        # Under other settings, or before an upgrade, such an alert may have been told.
        tell_again(
            self.store, connection, [a for a in step.alerts if a.minor and a.end is not None]
        )
        queue_points(connection, self._exports, self.monitor, step.points)
        self._rejected.write(connection, step.rejections, self.progress.updated)


def _reach(position: int | dict[str, Any]) -> tuple[int, int]:
    """Orders the positions of a Kafka partition. Version 0.1.0 stored the offset alone."""
    return (0, position) if isinstance(position, int) else (position["rewinds"], position["offset"])
