"""Poolers, timeouts, old libraries, and what the database's errors mean."""

import secrets
import sqlite3

import pytest

from tests.servers.pgbouncer import PgBouncer
from tests.servers.postgres import shared_postgres
from tests.streams.running import Stored, readings, run_through, settings_for, unbroken
from tsmon.errors import InputError
from tsmon_streams.store import open_store, schema
from tsmon_streams.store.database import StoreRefused
from tsmon_streams.store.notices import add_notice, read_notices


def timeouts(url):
    names = ("lock_timeout", "idle_in_transaction_session_timeout", "work_mem")
    with open_store(url) as store, store.write() as connection:
        return [connection.exec_driver_sql(f"SHOW {name}").scalar() for name in names]


def test_a_worker_runs_behind_pgbouncer_in_transaction_mode():
    batch = readings(faults=0.01)
    with PgBouncer(shared_postgres()) as pooler:
        stored = Stored(pooler.new_database())
        settings = settings_for(stored.url, high=50)
        for at in range(0, len(batch), 400):
            run_through(settings, batch.take(slice(at, at + 400)))
        assert stored.results() == unbroken(settings, batch)
        assert timeouts(stored.url)[:2] == ["15s", "15s"]


def test_options_in_the_url_leave_the_timeouts_that_they_do_not_set():
    url = shared_postgres().new_database()
    assert timeouts(f"{url}?options=-cwork_mem%3D7MB") == ["15s", "15s", "7MB"]
    assert timeouts(f"{url}?options=-clock_timeout%3D3s")[:2] == ["3s", "15s"]


def test_a_value_too_long_for_an_index_is_no_outage():
    with open_store(shared_postgres().new_database()) as store:
        with pytest.raises(StoreRefused, match="index row"):
            store.change(schema.duties.insert().values(name=secrets.token_hex(3000), owner=""))
        assert add_notice(store, "plant", "long", secrets.token_hex(3000))


def test_only_the_latest_notices_of_a_kind_are_kept(stored):
    with open_store(stored.url) as store:
        add_notice(store, "plant", "rare", "once")
        for number in range(205):
            add_notice(store, "plant", "common", str(number))
        kept = [row["message"] for row in read_notices(store)]
    assert kept == ["once", *map(str, range(5, 205))]


def test_an_old_sqlite_is_named_as_the_cause(stored, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    with pytest.raises(InputError, match=r"needs SQLite 3\.35 or newer.* has 3\.31\.1"):
        open_store(stored.url)
