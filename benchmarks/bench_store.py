"""The bytes that a point of real metrics takes in the store, and the time to read it back."""

import io
import tempfile
import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from benchmarks.timing import Figure, best_time
from tests.servers.postgres import Postgres
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import join
from tsmon.settings import load_settings
from tsmon_streams.store import open_store, schema
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.store.partitions import Claim
from tsmon_streams.store.points import read_all_points, read_points
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff

MONITOR = load_settings({"name": "plant", "silent": False}).monitors[0]
MINUTE = 60 * SECOND
ROWS = {"wsd": 10_000, "smd": 8000}  # of each file, where all would take too long
STEP_POINTS, STEPS_A_CHECKPOINT = 5000, 60
MANY_SERIES, THEIR_READINGS = 1000, 1200


def read_set(data, name):
    """Each series' times and values. SKAB's runs are of one rig, so they follow each other."""
    if name == "skab":
        runs = [pd.read_csv(path, sep=";") for path in sorted(data.glob("skab/*/*.csv"))]
        tables = {"rig": pd.concat(runs).iloc[:, :9].sort_values("datetime")}
    else:
        paths = sorted((data / name / "series").iterdir())
        tables = {
            path.name.split(".")[0]: pd.read_csv(path, nrows=ROWS.get(name)) for path in paths
        }
    series = {}
    for key, table in tables.items():
        times = pd.to_datetime(table.iloc[:, 0]).to_numpy("datetime64[ns]").view(np.int64)
        for column in table.select_dtypes("number"):
            series[f"{key}/{column}"] = times, table[column].to_numpy(float)
    return series


def in_turns(series):
    """The first reading of each series, then the second of each, and so on."""
    times, values = map(np.concatenate, zip(*series.values(), strict=True))
    lengths = [len(own) for own, _ in series.values()]
    batch = Batch(list(series), np.arange(len(series)).repeat(lengths), times, values[:, None])
    return batch.take(np.argsort(np.concatenate(list(map(np.arange, lengths))), kind="stable"))


def cut_up(series):
    """Many short series, from stretches of the long ones, under names like Prometheus'."""
    times = 1_700_000_000 * SECOND + MINUTE * np.arange(THEIR_READINGS)
    starts = range(0, min(ROWS.values()) - THEIR_READINGS, THEIR_READINGS)
    parts = [own[at : at + THEIR_READINGS] for at in starts for _, own in series.values()]
    name = 'service_metric_{}{{instance="host-{}.example.org:9100",job="node"}}'.format
    return {name(n % 40, n // 40): (times, own) for n, own in enumerate(parts[:MANY_SERIES])}


def write(url, batch, step_points, steps_a_checkpoint):
    """As a worker does, up to its stop. Gives the points as they were scored."""
    with open_store(url) as store:
        claim = Claim(store, MONITOR.name, 0, None)
        partition, outcomes = MonitorPartition(claim, MONITOR, Backoff(threading.Event())), []
        for step, at in enumerate(range(0, len(batch), step_points), 1):
            outcomes.append(partition.apply(batch.take(slice(at, at + step_points))))
            partition.commit()
            if step % steps_a_checkpoint == 0 or at + step_points >= len(batch):
                list(partition.checkpoint())
                vacuum(store, "VACUUM")
        store.shrink()
    return join(outcomes).points


def vacuum(store, statement):
    """PostgreSQL's autovacuum comes once a minute, which is too seldom for so short a run."""
    if not store.is_sqlite:
        with store.read() as connection:
            connection.exec_driver_sql(statement)


def as_parquet(points):
    """Bytes, for the same columns with no rounding, in order of series."""
    batch, order = points.batch, np.argsort(points.batch.codes, kind="stable")
    columns = {"series": pa.DictionaryArray.from_arrays(batch.codes, batch.names)}
    columns |= {"time": batch.times, "value": batch.values[:, 0]}
    columns |= {name: getattr(points, name) for name in ("scores", "low", "high", "fates")}
    pq.write_table(pa.table(columns).take(order), file := io.BytesIO(), compression="zstd")
    return file.tell()


def on_sqlite(job, url, batch, *steps):
    points = write(url, batch, *steps)
    with open_store(url) as store:
        state = store.value(sa.select(sa.func.sum(sa.func.length(schema.state.c.data))))
    size, peer = store.size(), as_parquet(points)
    ours = (
        f"{(size - state) / len(batch):.1f} bytes a point; {size / len(batch):.1f} with the state"
    )
    job = f"{job}: {len(batch.names):,} series, {len(batch):,} points"
    return Figure(job, ours, f"Parquet: {peer / len(batch):.1f}", peer / (size - state))


def on_postgres(job, url, batch, *steps):
    write(url, batch, *steps)
    with open_store(url) as store:
        size = sa.select(sa.func.pg_total_relation_size("blocks"))
        used = store.value(size) / len(batch)
        vacuum(store, "VACUUM FULL blocks")
        least = store.value(size) / len(batch)
    return Figure(job, f"{used:.1f} bytes a point; {least:.1f} after `VACUUM FULL`")


def reads(url, batch):
    name, end = batch.names[0], int(batch.times[batch.codes == 0].max())
    count = int((batch.codes == 0).sum())
    with open_store(url) as store:
        whole, hour = (
            best_time(lambda at=start: read_points(store, MONITOR.name, name, at), 5)[0]
            for start in (None, end - 60 * MINUTE)
        )
        seconds, _ = best_time(lambda: list(read_all_points(store, MONITOR.name)), 1)
    job = f"Reading one of {len(batch.names):,} series: its last hour, and all {count:,} points"
    yield Figure(job, f"{hour * 1000:.1f} ms and {whole * 1000:.1f} ms")
    job = f"Reading all {len(batch.names):,} series by time"
    yield Figure(job, f"{len(batch) / seconds / 1e6:.1f} million points a second")


def upgrade(url):
    """The store's own points are made plain again, as older versions kept them."""
    blocks = schema.blocks
    with open_store(url) as store, store.write() as connection:
        rows = connection.execute(blocks.select()).all()
        for row in rows:
            plain = PointBlock.unpack(row.data).to_row()
            connection.execute(blocks.update().where(blocks.c.id == row.id), plain)
        places = blocks.c["monitor", "level", "bucket"]
        firsts = sa.select(*places, sa.func.min(blocks.c.id)).group_by(*places)
        connection.execute(schema.unconverted.insert().from_select(schema.unconverted.c, firsts))
    started = time.perf_counter()
    open_store(url).close()
    rate = sum(row.points for row in rows) / (time.perf_counter() - started)
    return Figure("Packing an older store's points", f"{rate / 1e6:.1f} million points a second")


def figures(data):
    sets = {name: read_set(data, name) for name in ("kpi", "wsd", "nab", "smd", "skab")}
    batches = {name: in_turns(series) for name, series in sets.items()}
    many = in_turns(cut_up(sets["wsd"] | sets["smd"]))
    steps, trickle = (STEP_POINTS, STEPS_A_CHECKPOINT), (MANY_SERIES, STEPS_A_CHECKPOINT)
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        url = f"sqlite:///{folder}/{{}}.db".format
        for name, batch in batches.items():
            yield on_sqlite(f"SQLite, {name.upper()}", url(name), batch, *steps)
        yield on_sqlite("SQLite, one reading of each series a step", url("many"), many, *trickle)
        yield on_postgres("PostgreSQL, WSD", postgres.new_database(), batches["wsd"], *steps)
        job = "PostgreSQL, one reading of each series a step"
        yield on_postgres(job, postgres.new_database(), many, *trickle)
        yield from reads(url("kpi"), batches["kpi"])
        yield from reads(url("many"), many)
        yield upgrade(url("wsd"))
