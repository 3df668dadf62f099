"""Opening a store, its transactions, and what its failures mean."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import msgspec
import sqlalchemy as sa
from sqlalchemy import exc
from sqlalchemy.dialects import sqlite

from tsmon.errors import InputError, ServiceError, import_extra
from tsmon_streams import logs
from tsmon_streams.environment import expand
from tsmon_streams.errors import Unavailable
from tsmon_streams.store.schema import REVISION, unconverted

Rows = Sequence[sa.Row[*tuple[Any, ...]]]

_MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = 0x74736D6F6E  # "tsmon"
# A worker that freezes inside a transaction must not keep its successor locked out. The server's
# own timeout misses one that stopped halfway through a batch of statements, so whoever has waited
# that long for a lock ends such a connection.
_FROZEN_SECONDS = 15
_END_FROZEN = sa.text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
      AND application_name = current_setting('application_name')
      AND backend_xid IS NOT NULL AND wait_event_type = 'Client'
      AND state_change < now() - make_interval(secs => :seconds)
""")
# For each transaction, since a pooler refuses start-up options and shares its sessions out.
# A timeout that the URL or the server has set stays.
_SET_TIMEOUTS = "SELECT " + ", ".join(
    f"set_config('{name}', coalesce(nullif(current_setting('{name}'), '0'), '{{0}}s'), true)"
    for name in ("idle_in_transaction_session_timeout", "lock_timeout")
)
_POSTGRES_DEFAULTS = {
    "application_name": "tsmon",
    "connect_timeout": "10",
    "tcp_user_timeout": "30000",
    "keepalives_idle": "30",
    "prepare_threshold": None,  # behind a pooler, the next session would not know the statement
}
_SHRINK_SECONDS, _SHRINK_PAGES = 3, 1000  # a supervisor does not wait long for a stop
_OLDEST_SQLITE = (3, 35)  # which brought RETURNING
# SQLSTATE's classes for bad data, broken constraints and exceeded limits; and SQLite's own names.
_BAD_DATA = ("22", "23", "54", "SQLITE_CONSTRAINT", "SQLITE_TOOBIG")


class StoreUnavailable(Unavailable):
    """The database is away or busy. Trying again may work."""


class StoreRefused(ServiceError):
    """The database will not take these values, however often it is asked."""


class DiskFull(ServiceError):
    """No monitor can go on."""


class StoreMissing(InputError):
    """No worker has made the store yet."""


def insert_into(table: sa.Table, is_sqlite: bool) -> sqlite.Insert:
    """An INSERT with `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if is_sqlite:
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)  # type: ignore[return-value]


class Store:
    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self.path = Path(url.database or "") if self.is_sqlite else None
        if self.is_sqlite and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise InputError(
                f"The store needs SQLite 3.35 or newer, and this Python has "
                f"{sqlite3.sqlite_version}. Use a Python with a newer one, or PostgreSQL."
            )
        defaults: dict[str, Any] = {"timeout": 30} if self.is_sqlite else _POSTGRES_DEFAULTS
        self.engine = sa.create_engine(
            url,
            connect_args={key: value for key, value in defaults.items() if key not in url.query},
            json_serializer=lambda value: msgspec.json.encode(value, enc_hook=float).decode(),
            hide_parameters=True,
            max_overflow=-1,
        )
        # SQLite has one writer, and its own waiting is by sleeping.
        self._turn: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self._turn = threading.RLock()
            sa.event.listen(self.engine, "connect", _prepare_sqlite)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection on which each statement stands alone."""
        with self._explained(), self.engine.connect() as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction, which is durable once the block is left."""
        with self._explained(), self._turn, self.engine.begin() as connection:
            begin = "BEGIN IMMEDIATE" if self.is_sqlite else _SET_TIMEOUTS.format(_FROZEN_SECONDS)
            connection.exec_driver_sql(begin)
            yield connection

    def rows(self, query: sa.Executable) -> Rows:
        with self.read() as connection:
            return connection.execute(query).all()

    def column(self, query: sa.Executable) -> list[Any]:
        return [row[0] for row in self.rows(query)]

    def value(self, query: sa.Executable) -> Any:
        """The first one, or None if there is no row."""
        return next(iter(self.column(query)), None)

    def change(self, statement: sa.Executable) -> None:
        with self.write() as connection:
            connection.execute(statement)

    def insert(self, table: sa.Table) -> sqlite.Insert:
        return insert_into(table, self.is_sqlite)

    def size(self) -> int:
        """Bytes on disk."""
        if self.path:
            files = (self.path, Path(f"{self.path}-wal"))
            return sum(file.stat().st_size for file in files if file.exists())
        return int(self.value(sa.select(sa.func.pg_database_size(sa.func.current_database()))))

    def shrink(self) -> None:
        """Give some seconds' worth of SQLite's free pages back. They are reused in any case."""
        if not self.is_sqlite:
            return
        with suppress(ServiceError), self.read() as connection:
            ask = connection.exec_driver_sql
            if not ask("PRAGMA auto_vacuum").scalar():  # an older tsmon made the file
                self.rebuild()
                return
            until = time.monotonic() + _SHRINK_SECONDS
            while ask("PRAGMA freelist_count").scalar() and time.monotonic() < until:
                with self._turn:
                    _run_script(connection, f"PRAGMA incremental_vacuum({_SHRINK_PAGES})")

    def rebuild(self) -> None:
        """Write the points anew, without the gaps. If that fails, nothing has changed."""
        try:
            with self._turn, self.read() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("PRAGMA auto_vacuum=INCREMENTAL")
                    connection.exec_driver_sql("VACUUM")
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                else:
                    connection.exec_driver_sql("VACUUM FULL blocks")
        except ServiceError as error:
            logs.warning("store not shrunk", reason=str(error))

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exc.DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            code = getattr(error.orig, "sqlite_errorname", getattr(error.orig, "sqlstate", ""))
            if code in ("SQLITE_FULL", "53100"):
                raise DiskFull(
                    f"The disk of the store {self.name} is full. Nothing is lost: "
                    "free some space, then start again."
                ) from None
            if code in ("SQLITE_NOTADB", "SQLITE_CANTOPEN"):
                raise InputError(f"Cannot open the store {self.name}: {cause}") from None
            if str(code).startswith(_BAD_DATA) or isinstance(error, exc.DataError):
                raise StoreRefused(f"The store {self.name} refused it: {cause}") from None
            if self.is_sqlite:
                passing = str(code).startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
            else:  # 25006: a primary that a failover has made read-only
                lost = error.connection_invalidated or code == "25006"
                passing = lost or isinstance(error, exc.OperationalError)
                if lost:
                    self.engine.dispose()
                if code == "55P03":  # the wait for a lock timed out
                    with self.read() as connection:
                        connection.execute(_END_FROZEN, {"seconds": _FROZEN_SECONDS})
            failure = StoreUnavailable if passing else ServiceError
            raise failure(f"Cannot use the store {self.name}: {cause}") from None


def store_at(url: str) -> Store:
    """It has not connected yet."""
    return Store(_parse(expand(url, "store")))


def open_store(url: str, create: bool = True) -> Store:
    """Open a store by its URL or SQLite path, and bring its tables up to this version."""
    store = store_at(url)
    if not create and store.path and not store.path.exists():
        raise StoreMissing(f"There is no store at {store.path}. `tsmon run` makes one.")
    try:
        with store.read() as connection:
            revision = _revision(connection)
        if revision is None and not create:
            raise StoreMissing(f"{store.name} is not a tsmon store. `tsmon run` makes one.")
        if revision is not None and revision > REVISION:
            raise InputError(f"A newer tsmon wrote the store {store.name}. Upgrade to open it.")
        if revision != REVISION:
            _migrate(store)
        if store.rows(unconverted.select().limit(1)):
            _convert(store)
    except BaseException:
        store.close()
        raise
    return store


def _parse(written: str) -> sa.URL:
    try:
        url = (
            sa.make_url(written) if "://" in written else sa.URL.create("sqlite", database=written)
        )
    except (exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        import_extra("psycopg", "postgres")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("store: expected sqlite:///FILE or postgresql://USER@HOST/DATABASE")
    return url


def _run_script(connection: sa.Connection, script: str) -> None:
    """Python's `execute` would stop after the first page of a vacuum."""
    try:
        connection.connection.executescript(script)
    except sqlite3.Error as error:
        raise exc.DBAPIError(script, None, error) from None


def _prepare_sqlite(connection: Any, _: object) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:  # later this would need a lock
        connection.execute("PRAGMA page_size=16384")
        connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=OFF"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute(f"PRAGMA journal_size_limit={64 << 20}")


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("tsmon_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM tsmon_version").scalar()


@contextmanager
def _migrating(store: Store) -> Iterator[sa.Connection]:
    """Workers that start together take turns."""
    with store.write() as connection:
        if not store.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        yield connection


def _convert(store: Store) -> None:
    from tsmon_streams.store.conversion import convert_page

    logs.info("packing the stored points", store=store.name, bytes=store.size())
    is_done = False
    while not is_done:
        with _migrating(store) as connection:
            if not convert_page(connection):
                return  # another process did the last page, and the rest is left to it
            is_done = not connection.execute(unconverted.select().limit(1)).first()
    store.rebuild()
    logs.info("packed the stored points", store=store.name, bytes=store.size())


def _migrate(store: Store) -> None:
    from alembic import command
    from alembic.config import Config

    with _migrating(store) as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
