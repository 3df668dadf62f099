"""Getting series ready: z-normalising, resampling and filling gaps."""

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.series.checks import numbers, series_or_batch, whole
from tsmon.series.moments import checked_flat
from tsmon.series.window_kernels import paa_into, znormalise_into


def znormalise(x: ArrayLike, flat: float = 0.0) -> Floats:
    """A series less its mean, and divided by its standard deviation.

    Args:
        x: One series, or an array of them with time as the last axis.
        flat: A series whose standard deviation is at most this becomes zeros.

    Example:
        >>> znormalise([[1, 3], [7, 7]]).tolist()
        [[-1.0, 1.0], [0.0, 0.0]]
    """
    values = series_or_batch(x)
    rows = values.reshape(-1, values.shape[-1])
    out = np.empty_like(rows)
    _znormalise_rows(rows, checked_flat(flat), out)
    return out.reshape(values.shape)


def segment_means(values: Floats, segments: int) -> Floats:
    rows = np.ascontiguousarray(values.reshape(-1, values.shape[-1]))
    out = np.empty((len(rows), segments))
    _average_rows(rows, out)
    return out.reshape(*values.shape[:-1], segments)


def resample(x: ArrayLike, length: int) -> Floats:
    """A series at another length: stretched by linear interpolation, or shrunk by averaging.

    Args:
        x: One series, or an array of them with time as the last axis.
        length: The new number of points.

    Example:
        >>> resample([0, 2, 4], 5).tolist(), resample([0, 2, 4, 6], 2).tolist()
        ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 5.0])
    """
    values, length = series_or_batch(x), whole(length, "length")
    known = values.shape[-1]
    if length < known:
        return segment_means(values, length)
    places = np.linspace(0, known - 1, length)
    return np.apply_along_axis(lambda row: np.interp(places, np.arange(known), row), -1, values)


def fill_gaps(x: ArrayLike) -> Floats:
    """A series with NaN and infinity replaced by a line between the nearest known values.

    Args:
        x: One series, or an array of them with time as the last axis.

    Example:
        >>> fill_gaps([np.nan, 1, np.nan, 3]).tolist()
        [1.0, 1.0, 2.0, 3.0]
    """

    def fill(row: Floats) -> Floats:
        known = np.flatnonzero(~np.isnan(row))
        if len(known) == len(row):
            return row
        if len(known) == 0:
            raise InputError("A series has only missing values.")
        return np.interp(np.arange(len(row)), known, row[known])

    return np.apply_along_axis(fill, -1, np.atleast_1d(numbers(x, "x", missing=True)))


def without_wild_values(values: Floats) -> Floats:
    """NaN for rare readings, such as -9999, that lie ten ranges outside the range of the rest.

    They stay if they come at a steady pace, or last to the end, where they may be a new level.
    """
    known = np.sort(values[~np.isnan(values)][:: len(values) // 20_000 + 1])
    if len(known) < 20:
        return values
    rare = len(known) // 50 + 1
    low, high = known[rare], known[-1 - rare]
    wild = np.abs(values - (low + high) / 2) > 10.5 * (high - low)
    wild[len(wild) - int(np.argmin(wild[::-1])) :] = False
    pauses = np.diff(np.flatnonzero(wild[1:] & ~wild[:-1]))
    steady = len(pauses) > 1 and np.mean(np.abs(pauses / np.median(pauses) - 1) < 0.05) > 0.5
    return values if steady or low == high else np.where(wild, np.nan, values)


@kernel
def _znormalise_rows(rows: Floats, flat: float, out: Floats) -> None:
    for i in range(len(rows)):
        znormalise_into(rows[i], flat, out[i])


@kernel
def _average_rows(rows: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        paa_into(rows[i], out[i])
