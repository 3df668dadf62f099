"""Points a CPU second, and the time from a point to its alert."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.bench_service.rig import Rig
from benchmarks.timing import Figure
from tests.streams.running import readings
from tsmon.batch import Batch
from tsmon_streams.store import open_store, schema

SERIES = 2000
WARM_UP = 200  # points of each series, which are not timed
LATENCY_SECONDS = 10
LATENCY_POINTS = 50 * SERIES  # at least, since the first readings after a pause raise no alert


def throughput(broker):
    """Yields figures. Returns the rates reached, each with its points a message."""
    loads = []
    for per_message, points in ((1, 1000), (100, 2000)):
        with Rig(broker) as rig:
            rig.send(readings(SERIES, points, faults=1e-4), per_message)
            rig.producer.flush()
            rig.start_worker()
            first, last = rig.reach(SERIES * WARM_UP), rig.reach(rig.sent)
            rate = (last[0] - first[0]) / (last[1] - first[1])
            loads.append((per_message, rate))
            rig.worker.kill()
            ours = f"{rate:,.0f} points a CPU second"
            if per_message == 1:
                peer = _quix(rig)
                loads.append((1, 2 * peer))
                job = "Throughput, one point a message"
                yield Figure(job, ours, f"Quix Streams, z-score: {peer:,.0f}", rate / peer)
            else:
                yield Figure("Throughput, 100 points a message", ours)
    return loads


def _quix(rig):
    app = Path(__file__).with_name("quix_zscore.py")
    arguments = [rig.broker.address, rig.topic, rig.folder / "quix", "50000", "400000"]
    done = subprocess.run([sys.executable, app, *arguments], capture_output=True, check=True)
    return float(done.stdout)


def latency(broker, loads):
    with Rig(broker) as rig:
        rig.send(readings(SERIES, WARM_UP, time.time_ns() - 10**10, 10**7, faults=0), 100)
        rig.start_worker()
        rig.reach(rig.sent)
        # Bursts come last: after them, the gaps between single readings would look like pauses.
        for per_message, rate in sorted(loads, key=lambda load: (load[0], -load[1])):
            delays, offered = _time_alerts(rig, rate / 2, per_message)
            job = f"Time to an alert, at {offered:,.0f} points a second, {per_message} a message"
            median, worst = np.quantile(delays, [0.5, 0.99])
            ours = f"99% in {worst:.2f} s, half in {median:.2f} s ({len(delays)} alerts)"
            yield Figure(job, ours)


def _time_alerts(rig, rate, per_message):
    """Points are stamped as they are made. An alert counts once another connection sees it."""
    random = np.random.default_rng(rig.sent)
    names = [f"sensor-{number}" for number in range(SERIES)]
    messages = max(round(rate / per_message / 25), 1)
    began, before, turn, delays = time.time_ns(), rig.sent, 0, {}
    recent = sa.select(schema.alerts.c["id", "raised"]).where(schema.alerts.c.kind != "silent")

    with open_store(rig.url) as store, store.read() as connection:

        def look():
            found = connection.execute(recent.where(schema.alerts.c.raised >= began)).all()
            for id_, raised in found:
                delays.setdefault(id_, (time.time_ns() - raised) / 1e9)

        elapsed = 0
        while elapsed < LATENCY_SECONDS or rig.sent - before < LATENCY_POINTS:
            time.sleep(max((rig.sent - before) / rate - elapsed, 0))
            codes = (np.arange(turn, turn := turn + messages) % SERIES).repeat(per_message)
            values = (20 + random.normal(size=(len(codes), 1))).round(3)
            values[random.integers(len(codes))] += 100
            times = np.full(len(codes), time.time_ns() // 1000 * 1000)
            rig.send(Batch(names, codes, times + 1000 * np.arange(len(codes)), values), per_message)
            look()
            elapsed = (time.time_ns() - began) / 1e9
        while rig.sample()[0] < rig.sent:
            look()
            time.sleep(0.05)
        look()
    return list(delays.values()), (rig.sent - before) / elapsed
