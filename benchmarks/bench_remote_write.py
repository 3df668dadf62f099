"""Samples stored a CPU second by remote write.

Requests are as Prometheus makes them: each shard has its own series and one request under way, and
a request has one sample of each of many series. All of the worker's CPU time counts, once its
series are past their warm-up.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import Figure
from tests.parts import free_port
from tests.servers.server import is_listening
from tests.streams.workers import Worker, accepted, write_settings
from tsmon.batch import SECOND, Batch
from tsmon.metric_names import join_name
from tsmon_streams.codecs import remote_write
from tsmon_streams.store import open_store

_INTERVAL, _WARM_UP, _SERIES_A_HOST = 15 * SECOND, 300, 500


def _name(number):
    host, own = divmod(number, _SERIES_A_HOST)
    labels = {"instance": f"host-{host:04}.example.org:9100", "job": "node", "region": "eu-west"}
    metric = f"node_subsystem_{own // 10}_" + ("seconds_total" if own // 10 % 2 else "bytes")
    return join_name(metric, labels | {"device": f"device{own % 10}"})


def _bodies(series, size, scrapes):
    """For each stretch of `size` series: a request with the warm-up, and then one a scrape."""
    random, length = np.random.default_rng(0), _WARM_UP + scrapes
    times = time.time_ns() - _INTERVAL * np.arange(length, 0, -1)
    for first in range(0, series, size):
        names = [_name(number) for number in range(first, min(first + size, series))]
        values = random.normal(100, 5, (length, len(names)))
        values = np.where(["_total" in name for name in names], values.cumsum(axis=0), values)
        codes = np.tile(np.arange(len(names)), length)
        whole = Batch(names, codes, times.repeat(len(names)), values.reshape(-1, 1))
        cuts = np.array([*range(0, _WARM_UP, 100), *range(_WARM_UP, length + 1)]) * len(names)
        bodies = [remote_write.encode(whole.take(rows)) for rows in map(slice, cuts, cuts[1:])]
        yield bodies[:-scrapes], bodies[-scrapes:]


def _send(port, stretches, shards):
    def shard(number):
        with closing(HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
            for scrape in zip(*stretches[number::shards], strict=True):
                for body in scrape:
                    connection.request("POST", "/api/v1/write", body, remote_write.HEADERS)
                    answer = connection.getresponse()
                    assert (answer.status, answer.read()) == (204, b""), answer.status

    with ThreadPoolExecutor(shards) as threads:
        list(threads.map(shard, range(shards)))


def measure(series, size, scrapes, shards):
    warm_up, timed = zip(*_bodies(series, size, scrapes), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        url, port = f"sqlite:///{folder}/store.db", free_port()
        source = {"kind": "http", "listen": f"127.0.0.1:{port}"}
        with Worker(write_settings(Path(folder, "live.toml"), url, source)) as worker:
            worker.until(lambda: is_listening(port), "the worker")
            process = psutil.Process(worker.pid)
            _send(port, warm_up, 1)
            before = sum(process.cpu_times()[:2])
            _send(port, timed, shards)
            seconds = sum(process.cpu_times()[:2]) - before
        with open_store(url) as store:
            assert accepted(store) == series * (_WARM_UP + scrapes)
    return series * scrapes / seconds


def figures(data):
    series = 10_000
    rate = measure(series, size=2000, scrapes=150, shards=5)
    job = f"Remote write of {series:,} series, scored and stored"
    yield Figure(job, f"{rate:,.0f} samples a CPU second")
