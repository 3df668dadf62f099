"""Whole `tsmon replay` commands, start-up and reading included, on generated exports.

`python -m benchmarks.bench_replay` runs the longer ones.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Figure
from tsmon.io import write_table

TSMON = (sys.executable, "-m", "tsmon_cli")

# What a user would write with river's simplest detector: one Gaussian a series.
PEER = """
import sys, collections, pandas as pd
from river import anomaly
frame = pd.read_csv(sys.argv[1], engine="pyarrow")
scorers = collections.defaultdict(lambda: anomaly.GaussianScorer(window_size=1000))
scores = []
for series, value in zip(frame["series"].tolist(), frame["value"].tolist()):
    scorer = scorers[series]
    scores.append(scorer.score_one(None, value))
    scorer.learn_one(None, value)
frame[pd.Series(scores) > 0.99999].to_csv(sys.argv[2])
"""

# A child inherits its parent's peak memory, so a small parent stands in between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def export(series, rows, *, irregular=False, wide=False, seed=0):
    """Minutely readings with a daily cycle, noise, and a spike in every 20,000."""
    random = np.random.default_rng(seed)
    seconds = np.arange(rows)[:, None] * 60.0 + np.zeros(series)
    if irregular:
        seconds = random.exponential(60, (rows, series)).cumsum(axis=0).round(3)
    values = 50 + 10 * np.sin(seconds * 2 * np.pi / 86_400) + random.normal(size=seconds.shape)
    values = (values + 30 * (random.random(values.shape) < 5e-5)).round(3)
    times = np.datetime64("2024-01-01") + (seconds * 1000).astype("timedelta64[ms]")
    names = [f"sensor{number}" for number in range(series)]
    if wide:
        return pd.DataFrame({"timestamp": times[:, 0], **dict(zip(names, values.T, strict=True))})
    frame = pd.DataFrame({"timestamp": times.ravel(), "value": values.ravel()})
    return frame.assign(series=np.tile(names, rows)).sort_values("timestamp", kind="stable")


def run(*command, repeats=1, environment=None):
    """The best time in seconds, and the peak memory in MB."""
    best = float("inf")
    for _ in range(repeats):
        started = time.perf_counter()
        measured = [sys.executable, "-c", PEAK, *map(str, command)]
        peak = subprocess.check_output(measured, env=environment)
        best = min(best, time.perf_counter() - started)
    return best, int(peak) / 1024


def replay(source, *options, **how):
    alerts = source.parent / "alerts.csv"
    return run(*TSMON, "replay", source, *options, "--alerts", alerts, **how)


def small_file(folder):
    write_table(export(1, 2000), path := folder / "small.csv")
    for jobs, cores in ((2, "two cores"), (1, "one core")):
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache {jobs}")}
        seconds, _ = replay(path, "--jobs", jobs, environment=empty_cache)
        yield Figure(f"2,000 readings, the first replay, compiling on {cores}", f"{seconds:.1f} s")
    seconds, _ = replay(path, repeats=3)
    yield Figure("2,000 readings, later replays", f"{seconds:.1f} s")


def against_river(folder):
    write_table(export(50, 100_000), path := folder / "long.csv")
    peer, _ = run(sys.executable, "-c", PEER, path, folder / "peer.csv")
    write_table(export(50, 1000), short := folder / "short.csv")
    for preset, jobs, cores in (
        ("default", 1, ""),
        ("default", 2, ", two cores"),
        ("light", 1, ""),
    ):
        options = "--preset", preset, "--jobs", jobs
        replay(short, *options)  # compiles
        ours, _ = replay(path, *options)
        job = f"5 million readings in 50 series, `{preset}` preset{cores}"
        yield Figure(job, f"{ours:.1f} s", f"pandas and river, one core: {peer:.1f} s", peer / ours)


def files(folder, count, rows):
    (many := folder / f"{count} files").mkdir()
    for number in range(count):
        frame = export(1, rows, seed=number).drop(columns="series")
        write_table(frame, many / f"sensor{number}.csv")
    return many


def two_jobs(source, what):
    (alone, _), (paired, _) = (replay(source, "--jobs", jobs) for jobs in (1, 2))
    ours, peer = f"{paired:.1f} s", f"tsmon, one core: {alone:.1f} s"
    return Figure(f"{what}, two cores", ours, peer, alone / paired)


def growth(folder):
    shapes = {
        "One series": lambda scale: export(1, 200_000 * scale),
        "Series of 50 readings": lambda scale: export(4000 * scale, 50),
        "100 series at irregular times": lambda scale: export(100, 2000 * scale, irregular=True),
        "Columns of 2,000 rows": lambda scale: export(100 * scale, 2000, wide=True),
    }
    for name, make in shapes.items():
        results = []
        for scale in (1, 10):
            write_table(make(scale), path := folder / "shape.csv")
            seconds, peak = replay(path, "--jobs", 1)
            results.append(f"{seconds:.1f} s and {peak:,.0f} MB")
        yield Figure(f"{name}: 200,000 readings, then 2 million", "; then ".join(results))


def figures(data):
    with tempfile.TemporaryDirectory() as name:
        yield from small_file(folder := Path(name))
        yield from against_river(folder)
        yield two_jobs(files(folder, 100, 50_000), "100 files of 50,000 readings")
        yield from growth(folder)


def longer_figures(folder):
    yield two_jobs(files(folder, 2000, 4000), "2,000 files of 4,000 readings")
    write_table(export(100, 100_000), path := folder / "long.csv")
    yield two_jobs(path, "One file of 100 series, 10 million readings")
    write_table(export(100, 20_000), path)
    seconds, _ = run(*TSMON, "tune", path, "--budget", 5, "--jobs", 1)
    once, _ = replay(path, "--jobs", 1)
    yield Figure(
        "Tune for a budget, 2 million readings", f"{seconds:.1f} s", f"replay: {once:.1f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for figure in longer_figures(Path(name)):
            print(figure.job, figure.ours, figure.peer, sep=" | ", flush=True)
