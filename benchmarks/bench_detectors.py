"""How well scores rank, and the presets' speed. `python -m training` judges their alerts."""

import time

import numpy as np
import pandas as pd

import tsmon
from benchmarks.timing import Figure, best_time
from tsmon.evaluate import vus_pr

START = np.datetime64("2026-01-05T00:00", "ns")
MINUTE = np.timedelta64(60, "s")


def figures(data):
    live, hindsight = (f"{mean_vus(data / 'tsb_ad', each):.3f}" for each in (False, True))
    yield Figure("VUS-PR on TSB-AD, from earlier readings only", live)
    yield Figure("VUS-PR on TSB-AD, with hindsight", hindsight, "TSPulse, as published: 0.472")
    yield from speed()


def mean_vus(folder, hindsight):
    areas = []
    for row in pd.read_csv(folder / "published.csv").itertuples():
        table = pd.read_csv(folder / "series" / f"{row.series}.csv.gz")
        scores = np.nan_to_num(tsmon.score(table.iloc[:, 0], hindsight=hindsight))
        areas.append(vus_pr(table["Label"], scores, row.vus_buffer))
    return np.mean(areas)


def points_a_second(preset, series, warm, timed, batch=100_000):
    """Series take turns, and are warm before the clock starts. Also gives one series' state."""
    monitor, rounds = tsmon.Monitor({"preset": preset}), max(batch // series, 1)
    names = np.tile([f"sensor-{number}" for number in range(series)], rounds)
    random, spent = np.random.default_rng(0), []
    for first in range(0, warm + timed, rounds):
        steps = np.arange(first, first + rounds).repeat(series)
        values = 10 * np.sin(steps / 30) + random.normal(size=len(steps))
        times = START + steps * MINUTE
        started = time.process_time()
        monitor.process(names, times, values)
        if first >= warm:
            spent.append(time.process_time() - started)
    state = len(monitor.snapshot()["series/sensor-0"]) if series == 1 else None
    return len(names) / np.median(spent), state


def peers(length=20_000):
    from krcf import RandomCutForest
    from river import anomaly

    values = 10 * np.sin(np.arange(length) / 30) + np.random.default_rng(0).normal(size=length)
    values = values.tolist()

    def forest():
        model = RandomCutForest({"dimensions": 1, "shingle_size": 4, "num_trees": 30})
        for value in values:
            model.score([value])
            model.update([value])
        return model

    def trees():
        model = anomaly.HalfSpaceTrees(seed=0, limits={"x": (-15, 15)})
        for value in values:
            model.score_one({"x": value})
            model.learn_one({"x": value})

    def gaussian():
        model = anomaly.GaussianScorer()
        for value in values:
            model.score_one(None, value)
            model.learn_one(None, value)

    timings = [best_time(job, 2, time.process_time) for job in (forest, trees, gaussian)]
    return [length / seconds for seconds, _ in timings], len(timings[0][1].to_msgpack())


def speed():
    (forest, trees, gaussian), forest_state = peers()
    rivals = {
        "default": (f"krcf: {forest:,.0f} (river's HalfSpaceTrees: {trees:,.0f})", forest),
        "light": (f"river's GaussianScorer: {gaussian:,.0f}", gaussian),
    }
    for preset, (peer, peer_rate) in rivals.items():
        one, state = points_a_second(preset, 1, 100_000, 1_000_000)
        many, _ = points_a_second(preset, 10_000, 800, 200)
        for job, rate in (("one series", one), ("10,000 interleaved series", many)):
            job = f"Points a CPU second, `{preset}` preset, {job}"
            yield Figure(job, f"{rate:,.0f}", peer, rate / peer_rate)
        peer = f"krcf: {forest_state / 1024:.0f} KiB" if preset == "default" else ""
        yield Figure(f"State of one series, `{preset}` preset", f"{state / 1024:.1f} KiB", peer)
