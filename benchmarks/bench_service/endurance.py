"""Fifty kills, a million series, and twenty minutes of series that come and go."""

import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import sqlalchemy as sa

from benchmarks.bench_service.rig import Rig
from benchmarks.timing import Figure
from tests.servers.postgres import Postgres
from tests.servers.webhook import Webhook
from tests.streams.running import MINUTE, ORIGIN
from tests.streams.workers import RoughDay, told
from tsmon.batch import SECOND, Batch
from tsmon_streams.store import open_store, schema

KILLS = 50
SOAK_MINUTES = 20


def kills(broker):
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres() as postgres,
        Webhook() as webhook,
        RoughDay(Path(folder), broker, postgres, 200, 40_000, 4000, webhook) as day,
    ):
        day.begin()
        for number in range(KILLS):
            day.kill()
            if number % 20 == 5:
                day.join_freeze_and_leave()
            if number in (15, 35):
                day.restart(broker if number == 15 else postgres)
        (points, alerts, incidents), (all_points, all_alerts, all_incidents) = day.finish()
        due = day.due()
        day.worker.until(lambda: told(webhook) >= due, "the notifications")
    job = f"{KILLS} kills, 3 freezes, joins and leaves, and a restart of Kafka and of PostgreSQL"
    yield Figure(job, "survived")
    for what, found, expected in (
        ("Points and scores", Counter(points), Counter(all_points)),
        ("Alerts", Counter(alerts.values()), Counter(all_alerts.values())),
        ("Incidents", Counter(incidents), Counter(all_incidents)),
        ("Raisings and escalations notified, by idempotency key", told(webhook), due),
    ):
        lost, extra = (expected - found).total(), (found - expected).total()
        yield Figure(
            what, f"{expected.total():,} expected, {lost} lost, {extra} doubled or changed"
        )


def scale(broker):
    """Gateways of 100 sensors report once a minute."""
    random = np.random.default_rng(0)
    for series, preset, minutes in ((100_000, "default", 45), (1_000_000, "light", 5)):
        with Rig(broker, partitions=16) as rig:
            rig.start_worker(preset=preset)
            for minute in range(minutes):
                stamp = (ORIGIN + minute * MINUTE) // SECOND
                values = (20 + random.normal(size=series)).round(2).tolist()
                for first in range(0, series, 100):
                    points = [
                        {"series": f"sensor-{n}", "timestamp": stamp, "value": values[n]}
                        for n in range(first, first + 100)
                    ]
                    rig.producer.produce(rig.topic, msgspec.json.encode(points), str(first))
                rig.producer.flush()
            rig.reach(series * minutes)
            with open_store(rig.url) as store:
                rig.worker.until(lambda: _is_saved(store), "a checkpoint of everything", 1800)
                size, seconds = store.size(), rig.sample()[1]
            status = Path(f"/proc/{rig.worker.pid}/status").read_text()
            peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 2**20
        ours = f"{peak:.2f} GiB at most, {seconds:.0f} CPU s, a store of {size / 2**30:.1f} GiB"
        yield Figure(f"{series:,} series, {preset}, {minutes} readings each", ours)


def _is_saved(store):
    time.sleep(1)
    with store.read() as connection:
        return connection.scalar(sa.select(sa.func.min(schema.partitions.c.checkpoint)))


def soak(broker, series=2000, born_a_second=8):
    """Each series reports every second for about four minutes, falls silent and is forgotten."""
    random = np.random.default_rng(0)
    with Rig(broker) as rig, Webhook() as webhook:
        notify = {"receivers": [{"name": "hook", "kind": "webhook", "url": webhook.url}]}
        rig.start_worker({"retention": "5m"}, notify, forget_after="90s")
        began, memory = time.monotonic(), []
        for second in range(1, 60 * SOAK_MINUTES + 1):
            names = [f"sensor-{second * born_a_second + number}" for number in range(series)]
            values = (
                20 + random.normal(size=(series, 1)) + 100 * (random.random((series, 1)) < 1e-4)
            )
            rig.send(Batch(names, np.arange(series), np.full(series, time.time_ns()), values))
            time.sleep(max(began + second - time.monotonic(), 0))
            if second % 10 == 0:
                memory.append(rig.sample()[2] / 2**20)
        rig.producer.flush()
        rig.reach(rig.sent)
    by_minute = np.reshape(memory, (SOAK_MINUTES, -1)).max(axis=1)
    job = f"{rig.sent:,} points of {series + born_a_second * second:,} series; MiB, by minute"
    yield Figure(job, " ".join(f"{most:.0f}" for most in by_minute))
