"""Files beside bare pyarrow and pandas, and messages beside a plain loop over orjson.

`python -m benchmarks.bench_readers` measures the memory that a replay of 50 million rows takes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from pyarrow import json as arrow_json

from benchmarks.timing import Figure, best_time
from tsmon.io import SeriesReader, TableWriter, read_table
from tsmon_streams.codecs import build_codec

START = np.datetime64("2026-01-01", "s")


def write_readings(path, rows, series=100):
    """Noise from some sensors, in time order."""
    rng, names = np.random.default_rng(0), pa.array([f"sensor-{n}" for n in range(series)])
    with TableWriter(path) as writer:
        for first in range(0, rows, 1_000_000):
            row = np.arange(first, min(first + 1_000_000, rows))
            values = rng.normal(20, 1, len(row)).round(3)
            times = START + row // series * 10
            writer.write({"series": names.take(row % series), "timestamp": times, "value": values})


def count_rows(path):
    return sum(map(len, SeriesReader(path)))


def compare(job, rows, ours, peer_name, peer):
    clock = time.process_time
    (our_time, count), (peer_time, _) = best_time(ours, 2, clock), best_time(peer, 2, clock)
    assert count == rows
    rates = f"{rows / our_time / 1e6:.2f}M", f"{peer_name}: {rows / peer_time / 1e6:.2f}M"
    return Figure(job, *rates, peer_time / our_time)


def clean_files(folder):
    write_readings(path := folder / "long.csv", rows := 10_000_000)
    bare = "pyarrow", lambda: csv.read_csv(path)
    yield compare("CSV of 10 million rows, as series", rows, lambda: count_rows(path), *bare)
    yield compare("The same, through `read_table`", rows, lambda: len(read_table(path)), *bare)


def write_mixed_lines(path, rows):
    """Lines that differ in their fields, and in the order of those, as from several producers."""
    rng, times = np.random.default_rng(0), (START + np.arange(rows) // 100 * 10).astype(str)
    values, kinds = rng.normal(20, 1, rows).round(3).tolist(), rng.integers(4, size=rows).tolist()
    with path.open("w") as file:
        for row, (at, value, kind) in enumerate(zip(times, values, kinds, strict=True)):
            fields = [("series", f"sensor-{row % 100}"), ("timestamp", f"{at}Z"), ("value", value)]
            fields += [("battery", row % 97)] * (kind > 1)
            print(json.dumps(dict(fields[:: -1 if kind % 2 else 1])), file=file)


def json_lines(folder, rows=1_000_000):
    path = folder / "long.jsonl"
    jobs = lambda: count_rows(path), "pyarrow", lambda: arrow_json.read_json(path).num_rows
    write_readings(path, rows)
    yield compare("JSON Lines of a million rows, all with the same keys", rows, *jobs)
    write_mixed_lines(path, rows)
    yield compare("The same, with keys that differ and change their order", rows, *jobs)


def german_file(folder, rows=300_000):
    path, pattern = folder / "german.csv", "%d.%m.%Y %H:%M:%S"
    values = np.random.default_rng(0).normal(20, 1, (rows, 3)).round(2)
    frame = pd.DataFrame(values, pd.Index(START + np.arange(rows) * 10, name="Zeit"), list("abc"))
    frame.to_csv(path, sep=";", decimal=",", date_format=pattern)

    def told():
        return pd.read_csv(path, sep=";", decimal=",", parse_dates=["Zeit"], date_format=pattern)

    job = "CSV with day-first dates and decimal commas"
    return compare(job, rows, lambda: count_rows(path), "pandas, told the layout", told)


def messages(points_each, count=200_000):
    import orjson

    times = (START + np.arange(count)).astype(str)
    points = [
        {"series": f"sensor-{row // points_each % 2000}", "timestamp": f"{at}Z", "value": row / 7}
        for row, at in enumerate(times)
    ]
    groups = [points[at : at + points_each] for at in range(0, count, points_each)]
    values = [json.dumps(group if points_each > 1 else group[0]).encode() for group in groups]
    step = 10_000 // points_each
    polls = [values[at : at + step] for at in range(0, len(values), step)]
    codec = build_codec()

    def ours():
        return sum(len(codec.decode(poll).batch) for poll in polls)

    def plain():
        for poll in polls:
            rows = list(map(orjson.loads, poll))
            frame = pd.DataFrame(
                [row for group in rows for row in group] if points_each > 1 else rows
            )
            pd.factorize(frame["series"]), pd.to_datetime(frame["timestamp"], format="ISO8601")

    job = f"Points in JSON messages, {points_each} to a message"
    return compare(job, count, ours, "orjson and pandas", plain)


def figures(data):
    with tempfile.TemporaryDirectory() as folder:
        yield from clean_files(Path(folder))
        yield from json_lines(Path(folder))
        yield german_file(Path(folder))
    yield messages(1)
    yield messages(100)


def replay_memory(rows=50_000_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.csv"
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(write_readings, path, rows).result()
        command = [sys.executable, "-m", "tsmon_cli", "replay", path, "--alerts", f"{folder}/a.csv"]
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        assert status == 0
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        seconds = usage.ru_utime + usage.ru_stime
        print(f"{path.stat().st_size / 1e9:.1f} GB: peak {peak:.0f} MiB, {seconds:.0f} CPU seconds")


if __name__ == "__main__":
    replay_memory()
