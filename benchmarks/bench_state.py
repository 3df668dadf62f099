"""What a series' state costs: names that are seen only a few times, and warm series."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import Figure, best_time

MIB = 1 << 20
NAMES = 50_000


def write_readings(path, names, each):
    """Each name is a request id, and has `each` readings a second apart."""
    random, start = np.random.default_rng(0), int(time.time()) - 3600
    with path.open("w") as file:
        for _ in range(names):
            name = f"request-{random.bytes(8).hex()}"
            for second, value in enumerate(random.lognormal(3, 1, each), start):
                file.write(f'{{"series":"{name}","timestamp":{second},"value":{value:.2f}}}\n')


def run_worker(folder):
    """The peak memory of `tsmon run` with default settings, and then the size of its store."""
    (folder / "settings.toml").write_text(
        '[service]\nlisten = ""\n[[monitors]]\nsource = { kind = "file", path = "in.jsonl" }\n'
    )
    command = [sys.executable, "-m", "tsmon_cli", "run", "settings.toml", "--until-caught-up"]
    with (folder / "log").open("w") as log:
        worker = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    _, worker.returncode, usage = os.wait4(worker.pid, 0)
    if worker.returncode or "refused" in (folder / "log").read_text():
        raise RuntimeError((folder / "log").read_text())
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    store = sum(path.stat().st_size for path in folder.glob("tsmon.db*"))
    return f"{memory / MIB:,.0f} MiB of memory, {store / MIB:,.1f} MiB of store"


def young_series():
    for names, each in ((1, 20), (NAMES, 1), (NAMES, 10), (10 * NAMES, 1)):
        with tempfile.TemporaryDirectory() as name:
            write_readings((folder := Path(name)) / "in.jsonl", names, each)
            cost = run_worker(folder)
            if names == 1:  # that run may have compiled kernels
                yield Figure("A worker with one series", run_worker(folder))
                continue
            readings = "one reading" if each == 1 else f"{each} readings"
            yield Figure(f"A worker with {names:,} names of {readings} each", cost)
            if (names, each) == (NAMES, 1):
                yield Figure("The same worker, started again", run_worker(folder))


def warm_series(data):
    import pandas as pd  # only now, as a child's peak memory starts from its parent's

    import tsmon
    from tsmon.engine.snapshots import unpack

    tables = {path.stem: pd.read_csv(path, parse_dates=[0]) for path in data.glob("nab/series/*")}
    for preset in ("default", "light"):
        monitor = tsmon.Monitor({"preset": preset})
        for name, table in tables.items():
            monitor.process(name, table.iloc[:, 0], table.iloc[:, 1])
        seconds, snapshot = best_time(monitor.snapshot, 5, time.process_time)
        saved = [snapshot[f"series/{name}"] for name in tables]
        size = np.mean([len(one) for one in saved])
        whole = np.mean([sum(map(len, unpack(one).values())) for one in saved])
        yield Figure(
            f"Saved state of a warm series, `{preset}` preset, mean over NAB",
            f"{size / 1024:.1f} KiB ({whole / 1024:.1f} KiB before compression), "
            f"copied in {seconds / len(saved) * 1e6:.0f} µs",
        )


def figures(data):
    yield from young_series()
    yield from warm_series(data)
