"""A service on a thread, readings to give it, and what its store then holds."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from tests.parts import wait_for
from tsmon.alerts.alert import to_plain
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import join
from tsmon.monitors.build import build_processor
from tsmon.settings import load_settings
from tsmon_streams.service import Service
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.store import open_store
from tsmon_streams.store.alerts import read_alerts
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.store.notices import read_notices, read_rejected
from tsmon_streams.store.points import read_all_points
from tsmon_streams.store.queries_incidents import IncidentFilter, find_incidents

ORIGIN = 1_700_000_000 * SECOND
MINUTE = 60 * SECOND


def settings_for(url, source=None, service=None, notify=None, **monitor):
    return load_settings(
        {
            "store": url,
            "monitors": [{"name": "plant", "source": source, **monitor}],
            "service": {"listen": "", **(service or {})},
            "notify": notify or {},
        }
    )


def kafka_source(broker, topic, **more):
    source = {"kind": "kafka", "servers": [broker.address], "topic": topic, "group": topic}
    return source | {"session_timeout": "3s", **more}


class Running:
    def __init__(self, service, result):
        self.service, self._result = service, result

    def until(self, condition, what):
        """Wait for something, unless the service fails first."""
        return wait_for(
            lambda: (self._result.done() and self._result.result()) or condition(), what
        )


def run_through(settings, *batches):
    source = MemorySource(len(batches) + 1)
    for batch in batches:
        source.put(batch)
    source.end()
    Service(settings, {"plant": source}).run()


@contextmanager
def running(settings, source=None):
    open_store(settings.store).close()
    service, stop = Service(settings, source and {"plant": source}), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(service.run, stop)
        try:
            yield Running(service, result)
        finally:
            stop.set()
        result.result()


def catch_up(settings):
    Service(settings).run(until_caught_up=True)


def readings(series=3, points=400, start=ORIGIN, step=MINUTE, faults=0.004, seed=0):
    """Noise about 20, by time, with blatant faults that last a few points."""
    random = np.random.default_rng(seed)
    values = 20 + random.normal(size=(points, series))
    for row, column in np.argwhere(random.random((points, series)) < faults):
        values[row : row + random.integers(1, 20), column] += 100
    return Batch(
        [f"sensor-{number}" for number in range(series)],
        np.tile(np.arange(series), points),
        start + step * np.arange(points).repeat(series),
        values.round(3).reshape(-1, 1),
    )


def reading(name, time, value):
    return Batch([name], np.array([0]), np.array([time]), np.array([[value]], float))


def message(name, time, value):
    written = f"{np.datetime64(int(time), 'ns')}Z"
    return json.dumps({"series": name, "timestamp": written, "value": value}).encode()


def messages(batch):
    rows = zip(batch.codes, batch.times, batch.values[:, 0].tolist(), strict=True)
    return [message(batch.names[code], time, value) for code, time, value in rows]


def as_rows(all_points):
    """Series, time, value and score, in an order that does not depend on arrival."""
    return sorted(
        row
        for points in all_points
        for row in zip(
            np.array(points.batch.names, object)[points.batch.codes],
            points.batch.times.tolist(),
            np.nan_to_num(points.batch.values[:, 0], nan=-1).tolist(),
            np.nan_to_num(points.scores, nan=-1).tolist(),
            strict=True,
        )
    )


def as_texts(alerts):
    return {alert.id: json.dumps(to_plain(alert), sort_keys=True) for alert in alerts}


def unbroken(settings, *batches):
    """The points and alerts that the engine alone gives, at the precision of a store."""
    processor = build_processor(settings.monitors[0])
    outcome = join([processor.process(batch) for batch in batches])
    return as_rows([PointBlock.of(outcome.points).to_points()]), as_texts(outcome.alerts)


class Stored:
    def __init__(self, url):
        self.url = url

    def _read(self, query, *arguments):
        with open_store(self.url) as store:
            return list(query(store, *arguments))

    def points(self):
        return as_rows(self._read(read_all_points, "plant"))

    def alerts(self):
        return self._read(read_alerts)

    def incidents(self):
        """In the order of a replay's."""
        found = (one.incident for one in self._read(find_incidents, IncidentFilter(), None))
        return sorted(found, key=lambda one: (one.raised, one.entity, one.id))

    def rejected(self):
        return self._read(read_rejected)

    def notices(self):
        return [row["message"] for row in self._read(read_notices)]

    def results(self):
        return self.points(), as_texts(self.alerts())
