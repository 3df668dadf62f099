"""Migrations, and carrying on from the store of an earlier release."""

import lzma
import shutil
import threading

import msgspec
import pytest
import sqlalchemy as sa

from tests.servers.postgres import shared_postgres
from tests.streams.running import Stored
from tests.streams.store import released
from tsmon.errors import InputError
from tsmon.settings import load_settings
from tsmon_streams.service import Service
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.store import database, open_store, schema
from tsmon_streams.store.alerts import read_alerts
from tsmon_streams.store.partitions import Claim
from tsmon_streams.store.points import read_all_points
from tsmon_streams.worker.inputs import TAGS, Flush
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff

NEW_COLUMN = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{}"

def upgrade():
    op.add_column("alerts", sa.Column("added", sa.Text))
"""


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old.db").write_bytes(lzma.decompress(released.STORE.read_bytes()))
    return str(path)


@pytest.fixture(params=["sqlite", "postgresql"])
def urls(request, old, tmp_path):
    """Of a released store, and of two empty databases."""
    if request.param == "sqlite":
        return old, str(tmp_path / "a.db"), str(tmp_path / "b.db")
    urls = [shared_postgres().new_database() for _ in range(3)]
    with database.store_at(urls[0]) as store, store.write() as connection:
        connection.exec_driver_sql(released.POSTGRES_TABLES.read_text())
        connection.exec_driver_sql("CREATE TABLE tsmon_version AS SELECT '0001' AS version_num")
    return urls


def tables(store):
    """As the database tells them. Columns are by name, since a migration adds one at the end."""
    with store, store.read() as connection:
        found = sa.inspect(connection)
        described = {
            table: (
                sorted(
                    (c["name"], str(c["type"]), c["nullable"], c["default"])
                    for c in found.get_columns(table)
                ),
                found.get_pk_constraint(table),
                sorted(
                    (
                        index["name"],
                        index["column_names"],
                        index["unique"],
                        [str(x) for x in index["dialect_options"].values()],
                    )
                    for index in found.get_indexes(table)
                ),
            )
            for table in set(found.get_table_names()) - {"tsmon_version"}
        }
        never_reuse_ids = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
        return described, store.is_sqlite and set(connection.scalars(sa.text(never_reuse_ids)))


def declared(url, metadata):
    store = database.store_at(url)
    with store.write() as connection:
        metadata.create_all(connection)
    return tables(store)


def test_a_migrated_store_and_a_fresh_one_have_the_declared_tables(urls):
    old, fresh, empty = urls
    assert tables(open_store(old)) == tables(open_store(fresh)) == declared(empty, schema.metadata)


def test_a_new_column_needs_a_migration_and_nothing_more(urls, tmp_path, monkeypatch):
    old, fresh, empty = urls
    later = sa.MetaData()
    for table in schema.metadata.tables.values():
        table.to_metadata(later)
    later.tables["alerts"].append_column(sa.Column("added", sa.Text))
    monkeypatch.setattr(schema, "metadata", later)
    wanted = declared(empty, later)
    assert tables(open_store(old)) != wanted

    migrations = shutil.copytree(database._MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "9000_added.py").write_text(NEW_COLUMN.format(schema.REVISION))
    monkeypatch.setattr(database, "_MIGRATIONS", migrations)
    monkeypatch.setattr(database, "REVISION", "9000")
    assert tables(open_store(old)) == tables(open_store(fresh)) == wanted


def test_the_declared_revision_is_the_last_migration(stored):
    with open_store(stored.url) as store, store.read() as connection:
        assert database._revision(connection) == schema.REVISION


def loaded(store, name):
    claim = Claim(store, name, schema.WHOLE, None)
    return MonitorPartition(claim, released.monitor(name), Backoff(threading.Event()))


def results(partition):
    store, name = partition.claim.store, partition.claim.monitor
    fields = ("id", "series", "kind", "start", "raised", "end", "shape")
    alerts = [[getattr(alert, field) for field in fields] for alert in read_alerts(store, name)]
    points = sorted(
        (some.batch.names[code], time, value)
        for some in read_all_points(store, name)
        for code, time, value in zip(
            some.batch.codes, some.batch.times, some.batch.values[:, 0], strict=True
        )
    )
    return alerts, points, partition.progress.counts, list(partition.state.receipts)


@pytest.mark.parametrize("story", [released.plant, released.cards])
def test_an_unfinished_journal_carries_on_as_an_unbroken_run(old, stored, story):
    with open_store(old) as old_store, open_store(stored.url) as new_store:
        resumed, unbroken = loaded(old_store, story.__name__), loaded(new_store, story.__name__)
        before, running = results(resumed), [unbroken]

        def apply(given):
            if given is released.KILL:
                running.append(resumed)
            if isinstance(given, str):
                return []
            outcomes = [partition.apply(given) for partition in running]
            for partition in running:
                partition.commit()
            return outcomes[0].alerts

        released.play(story, apply)
        apply(Flush())
        assert results(resumed) == results(unbroken)
        assert len(results(resumed)[0]) > len(before[0])


def test_the_released_journal_holds_every_kind_of_record_of_its_time(old):
    with open_store(old) as store, store.read() as connection:
        steps = connection.scalars(sa.select(schema.journal.c.data)).all()
    tags = {tag for step in steps for tag, _ in msgspec.msgpack.decode(step)}
    assert len(tags) == 12
    assert tags <= set(TAGS)


def test_the_service_finishes_a_released_journal(old):
    source = MemorySource()
    source.put(released.readings("boiler", 90, 100))
    source.end()
    tables = {"store": old, "monitors": released.MONITORS[:1], "service": {"listen": ""}}
    Service(load_settings(tables), {"plant": source}).run()
    times = [time for name, time, _, _ in Stored(old).points() if name == "boiler"]
    assert times == [released.at(minute) for minute in range(98)]  # the last two are held back
    with open_store(old) as store:
        assert not list(Claim(store, "plant", schema.WHOLE, None).journal())


def test_what_is_not_a_store_of_this_version_is_refused(stored, tmp_path):
    with open_store(stored.url) as store, store.write() as connection:
        connection.exec_driver_sql("UPDATE tsmon_version SET version_num = '9999'")
    text = shutil.copy(__file__, tmp_path / "text.db")
    for url, message in (
        (stored.url, "A newer tsmon"),
        (str(text), "not a database"),
        (f"sqlite:///{tmp_path}/absent/store.db", "Cannot open"),
        ("mysql://me:s3cret@host/db", "expected sqlite"),
    ):
        with pytest.raises(InputError, match=message):
            open_store(url)
