"""Packing the points of an older store, and giving its space back."""

import lzma
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.streams.running import readings, settings_for
from tests.streams.store import packed
from tests.streams.worker import old_store
from tsmon_streams.history import loading
from tsmon_streams.store import conversion, database, open_store, schema
from tsmon_streams.store.blocks import FRESH, ROW, BlockLevel, PointBlock, bucket_of, merge
from tsmon_streams.store.points import read_points

NAMES = ["pump", "fan"]

KILLED_HALFWAY = """
import itertools, os, signal, sys
import sqlalchemy as sa
from tsmon_streams.store import conversion, open_store

conversion._PAGE_POINTS, deletions = 3000, itertools.count(1)

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_):
    if statement.startswith("DELETE FROM blocks") and next(deletions) == 8:
        os.kill(os.getpid(), signal.SIGKILL)

open_store(sys.argv[1])
"""


def plain_blocks():
    """As older releases wrote them: small, not rounded, and from two partitions in turn."""
    random = np.random.default_rng(0)
    for number in range(240):
        rows = np.zeros(250, ROW)
        rows["time"] = (250 * number + np.arange(250) + 1) // 2  # some share a time across blocks
        rows["value"], rows["score"] = random.normal(20, 1, 250).round(2), random.random(250) / 3
        rows["low"], rows["high"] = random.normal([[16], [24]], 0.1, (2, 250))
        partition = number // 40 % 2
        level = BlockLevel([0, 0, 0, 1, 2][number % 5])
        name = NAMES[partition]
        bucket = FRESH if number >= 200 and not level else bucket_of(name)
        place = {"monitor": "plant", "partition": partition, "level": level.value, "bucket": bucket}
        yield PointBlock([name], rows).to_row() | place


def make_old(url, revision):
    with database.store_at(url) as store:
        with store.write() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(database._MIGRATIONS))
            command.upgrade(config, revision)
            connection.execute(schema.blocks.insert(), list(plain_blocks()))
        if store.is_sqlite:
            with store.read() as connection:
                connection.exec_driver_sql("PRAGMA auto_vacuum=NONE")
                connection.exec_driver_sql("VACUUM")


def contents(url):
    """Each series' points at each place in the order of arrival; and the bytes of the blocks."""
    found = {}
    with database.store_at(url) as store:
        for row in store.rows(schema.blocks.select().order_by(schema.blocks.c.id)):
            block = PointBlock.unpack(row.data)
            times = block.rows["time"]
            assert (row.first_time, row.last_time, row.points) == (
                min(times),
                max(times),
                len(times),
            )
            for name in block.names:
                place = row.monitor, row.partition, row.level, row.bucket, name
                found.setdefault(place, []).append(block._only(name))
        size = None if store.is_sqlite else sa.func.pg_total_relation_size("blocks")
        size = None if size is None else store.value(sa.select(size))
    points = {place: merge(parts).rows.tobytes() for place, parts in found.items()}
    return points, size or store.size()


def test_a_killed_conversion_loses_nothing_and_carries_on(either):
    make_old(either.url, "0001")
    wanted, old_size = contents(either.url)
    done = subprocess.run([sys.executable, "-c", KILLED_HALFWAY, either.url], check=False)
    assert done.returncode == -signal.SIGKILL
    assert contents(either.url)[0] == wanted
    with database.store_at(either.url) as store:
        assert store.rows(schema.unconverted.select())
        assert len(store.rows(sa.select(schema.blocks.c.id))) < len(list(plain_blocks()))

    with open_store(either.url) as store:
        assert not store.rows(schema.unconverted.select())
    found, size = contents(either.url)
    assert found == wanted
    assert size < 0.9 * old_size  # its random scores and ranges hardly compress


def test_workers_that_start_together_share_the_conversion(either, monkeypatch):
    monkeypatch.setattr(conversion, "_PAGE_BLOCKS", 7)
    make_old(either.url, "0011")
    wanted, _ = contents(either.url)
    with database.store_at(either.url) as store:
        database._migrate(store)  # Alembic is not made for threads

    def start(_):
        with open_store(either.url) as store:
            return store.rows(schema.unconverted.select())

    with ThreadPoolExecutor(3) as threads:
        assert not any(threads.map(start, range(3)))
    assert contents(either.url)[0] == wanted


def test_the_points_that_a_release_stored_are_converted_whole(tmp_path):
    (path := tmp_path / "old.db").write_bytes(lzma.decompress(old_store.FIXTURE.read_bytes()))
    wanted, _ = contents(str(path))
    open_store(str(path)).close()
    assert contents(str(path))[0] == wanted != {}


@pytest.mark.parametrize("name", packed.COUNTS)
def test_the_blocks_of_revision_0012_open(tmp_path, name):
    (path := tmp_path / "store.db").write_bytes(lzma.decompress(packed.STORE.read_bytes()))
    with open_store(str(path)) as store:
        found, wanted = read_points(store, "plant", name), packed.points_of(name)
    assert found.batch.values.tobytes() == wanted.batch.values.tobytes()
    for field in ("times", "event_ids"):
        np.testing.assert_array_equal(getattr(found.batch, field), getattr(wanted.batch, field))
    for field in ("scores", "low", "high", "fates"):
        np.testing.assert_array_equal(getattr(found, field), getattr(wanted, field))


def test_a_load_leaves_its_points_packed_and_no_free_pages(stored):
    with open_store(stored.url) as store:
        pass
    empty, batch = store.size(), readings(series=4, points=25_000, faults=0)
    with loading(stored.url, settings_for(stored.url).monitors[0]) as processor:
        processor.process(batch)
    assert store.size() - empty < 12 * len(batch)
