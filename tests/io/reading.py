"""Shorthand for the readers' tests."""

import numpy as np

from tsmon.io import Fields, SeriesReader, Upload


def reader(content, name="data.csv", **fields):
    data = content.encode() if isinstance(content, str) else content
    return SeriesReader(Upload(name, data), Fields(**fields))


def points(batch):
    """Each series' readings that are not missing, as (ISO time or row number, value), by time."""
    batch, found = batch.by_column(), {}
    times = batch.times.astype("M8[ns]").astype("M8[s]").astype(str) if batch.timed else batch.times
    for row in np.argsort(batch.times, kind="stable"):
        if not np.isnan(value := batch.values[row, 0]):
            found.setdefault(batch.names[batch.codes[row]], []).append((times[row].item(), value))
    return found


def read(content, name="data.csv", **fields):
    return points(reader(content, name, **fields).read())
