"""Generated readings, as a table of times by series."""

import time

import numpy as np
import pandas as pd

from tsmon.batch import MINUTE, Batch


def noise(length, series):
    return np.random.default_rng(0).normal(50, 1, (length, series)).round(3)


def storm(length, series):
    """Every series jumps for ten readings, shortly before the end."""
    values = noise(length, series)
    values[-40:-30] += 100
    return values


def host_names(series, width=10):
    return [f"host-{number // width}/metric-{number % width}" for number in range(series)]


def batch_of(values, names, step=MINUTE):
    """It ends about now, so that nothing in it is too old to be told."""
    times = time.time_ns() // step * step - step * np.arange(len(values), 0, -1)
    codes = np.tile(np.arange(len(names)), len(values))
    return Batch(names, codes, times.repeat(len(names)), values.reshape(-1, 1))


def pieces(batch, size):
    return [batch.take(slice(at, at + size)) for at in range(0, len(batch), size)]


def frame_of(batch):
    series = pd.Categorical.from_codes(batch.codes, batch.names)
    times = batch.times.view("datetime64[ns]")
    return pd.DataFrame({"series": series, "timestamp": times, "value": batch.values[:, 0]})
