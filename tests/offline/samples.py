"""Small, seeded exports with faults in known rows."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-03-01", tz="UTC")
# Only the limit speaks, so that a test of replay does not hang on what the detectors make of it.
LIMIT_ONLY = {"high": 50, "min_deviation": 1e9}


def at(row):
    return START + pd.Timedelta(minutes=row)


def readings(series=None, rows=1500, spikes=(1000,), first=0, seed=0):
    values = np.random.default_rng(seed).normal(20, 1, rows).round(3)
    values[list(spikes)] = 90
    times = pd.date_range(at(first), periods=rows, freq="min", unit="ns")
    frame = pd.DataFrame({"timestamp": times, "value": values})
    return frame if series is None else frame.assign(series=series)


def long(*frames):
    return pd.concat(frames).sort_values("timestamp", kind="stable", ignore_index=True)


def save(frame, path):
    frame.to_csv(path, index=False)
    return path


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.alerts, second.alerts)
    pd.testing.assert_frame_equal(first.scores, second.scores)
