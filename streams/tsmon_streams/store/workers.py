"""Who is running, and which of them does each job that only one may do."""

import os
import secrets
import socket
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tsmon.batch import DAY, SECOND
from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import duties, partitions, workers

HEARTBEAT_SECONDS = 2
DEAD_AFTER = 15 * SECOND
_FORGOTTEN_AFTER = DAY
_NAMESPACE = Path("/proc/self/ns/pid")


def monitor_duty(monitor: str) -> str:
    return f"monitor {monitor}"


def is_running(store: Store, monitor: str) -> bool:
    """Whether a living worker owns any of the monitor's partitions."""
    owners = sa.select(partitions.c.owner).where(partitions.c.monitor == monitor)
    return any(map(is_alive, store.rows(workers.select().where(workers.c.id.in_(owners)))))


class Membership:
    """One process's row among the workers."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.id = f"{_process_space()}-{os.getpid()}-{secrets.token_hex(3)}"
        self._started = time.time_ns()

    def beat(self, problem: str | None = None, stopped: bool = False) -> None:
        now = time.time_ns()
        news = {"heartbeat": now, "problem": problem, "stopped": now if stopped else None}
        row = {"id": self.id, "host": socket.gethostname(), "pid": os.getpid()}
        insert = self.store.insert(workers).values(**row, **news, started=self._started)
        with self.store.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=news))
            connection.execute(workers.delete().where(workers.c.heartbeat < now - _FORGOTTEN_AFTER))

    def take(self, duty: str) -> bool:
        """Whether the duty is ours, now or already. It passes on only when its holder is gone."""
        joined = duties.outerjoin(workers, workers.c.id == duties.c.owner)
        query = sa.select(duties.c.owner, workers).select_from(joined).where(duties.c.name == duty)
        holder = next(iter(self.store.rows(query)), None)
        if holder is not None and (holder.owner == self.id or is_alive(holder)):
            return bool(holder.owner == self.id)
        insert = self.store.insert(duties).values(name=duty, owner=self.id)
        unchanged = duties.c.owner == (holder.owner if holder else self.id)
        with self.store.write() as connection:
            take = insert.on_conflict_do_update(
                index_elements=["name"], set_={"owner": self.id}, where=unchanged
            )
            return connection.execute(take.returning(duties.c.owner)).first() is not None

    def give_up(self, duty: str) -> None:
        self.store.change(duties.delete().where(duties.c.name == duty, duties.c.owner == self.id))


def is_alive(worker: Any) -> bool:
    if worker.id is None or worker.stopped or time.time_ns() - worker.heartbeat > DEAD_AFTER:
        return False
    # A restart on the same host need not wait for the heartbeat to age.
    if _NAMESPACE.exists() and worker.id.startswith(f"{_process_space()}-"):
        return Path(f"/proc/{worker.pid}").exists()
    return True


def _process_space() -> str:
    """Containers can share a host name, and yet not see each other's processes."""
    namespace = _NAMESPACE.stat().st_ino if _NAMESPACE.exists() else 0
    return f"{socket.gethostname()}-{namespace:x}"
