"""A store that the real worker is writing to, and alerts made to order."""

import time
from contextlib import contextmanager

import numpy as np

from tests.streams.running import running, settings_for
from tsmon.alerts.alert import Alert, instant
from tsmon.batch import SECOND, Batch
from tsmon_streams.sources.memory import MemorySource

# Each would fetch /trap, run a script or grow a link, if a page took it for more than text.
HOSTILE = (
    "<img src=/trap onerror=alert(1)>",
    "![x](/trap) [y](/trap) :red[z] $a$ `b` **c**",
    "<a href='/trap'>%{x}</a> \"; DROP TABLE alerts; -- &id=1#",
)


@contextmanager
def running_worker(url, **monitor):
    """The source of a monitor named "plant". A failure of the worker fails the caller."""
    source = MemorySource()
    with running(settings_for(url, service={"checkpoint_every": "1s"}, **monitor), source):
        yield source


class Sensors:
    """Steady series, a reading a second, from some hours ago."""

    def __init__(self, source, names):
        self.source, self.names = source, list(names)
        self.time = (time.time_ns() // SECOND - 20_000) * SECOND
        self.random = np.random.default_rng(0)

    def send(self, seconds, faulty=None, fault=()):
        values = self.random.normal(50, 0.5, (seconds, len(self.names)))
        if faulty is not None:
            values[: len(fault), self.names.index(faulty)] += fault
        times = np.repeat(self.time + SECOND * np.arange(seconds), len(self.names))
        codes = np.tile(np.arange(len(self.names)), seconds)
        self.source.put(Batch(self.names, codes, times, values.reshape(-1, 1)))
        self.time += seconds * SECOND


def made_alert(second, **facts):
    moment = instant(second * SECOND)
    usual = {"id": f"at-{second}", "monitor": "plant", "series": "pump", "kind": "spike"}
    usual |= {"severity": "warning", "score": 1.0, "detector": "forecast", "summary": "It rose."}
    return Alert(**usual | {"start": moment, "raised": moment} | facts)
