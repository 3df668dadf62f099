"""Streams in which some rows are stamped ahead, and a monitor of each kind for them."""

from dataclasses import replace

import numpy as np

from tests.monitors.playing import ORIGIN
from tsmon.batch import MINUTE, SECOND, Batch

LIMIT = {"kind": "count", "window": "1m", "high": 12}  # twice what a sender does
KINDS = {
    "aggregate": {"aggregate": {"every": "1m"}, "detectors": [], "low": 2, "high": 12},
    "fleet": {"fleet": {"step": "10s", "window": 12}},
    "machine": {"machine": {"step": "10s", "learn": 100}},
    "payments": {"transactions": {"features": [LIMIT], "threshold": 2}},
}


def stream(senders, minutes=40, together=False):
    """Each sender has a row in every 10 seconds: at their start, or at any moment of them."""
    random = np.random.default_rng(senders)
    steps, codes = np.divmod(np.arange(6 * minutes * senders), senders)
    times = (
        ORIGIN
        + steps * 10 * SECOND
        + random.integers(10 * SECOND, size=len(steps)) * (not together)
    )
    values = np.sin(steps / 3) + random.normal(0, 0.1, len(steps))
    batch = Batch([f"shop{code}" for code in range(senders)], codes, times, values[:, None])
    return batch.take(np.argsort(times, kind="stable"))


def ahead(batch, rows, minutes):
    times = batch.times.copy()
    times[rows] += minutes * MINUTE
    return replace(batch, times=times)
