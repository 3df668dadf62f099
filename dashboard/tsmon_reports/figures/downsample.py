"""Fewer points for a chart, with every spike kept."""

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, Ints

CHART_POINTS = 3000  # about two for each pixel of a wide chart


def extremes(values: ArrayLike, limit: int = CHART_POINTS) -> Ints:
    """At most `limit` rising indices: both ends, and the lowest and highest of each stretch.

    A stretch with no reading at all keeps one NaN, so that the line breaks there.

    >>> extremes([0, 1, 0, 9, 0, 1, 0, -9, 0, 1], limit=6).tolist()
    [0, 3, 5, 7, 9]
    """
    readings = np.asarray(values, np.float64)
    count = len(readings)
    if count <= limit:
        return np.arange(count)
    width = -(-count // max(1, (limit - 2) // 2))
    stretches = np.pad(readings, (0, -count % width), constant_values=np.nan).reshape(-1, width)
    absent = ~np.isfinite(stretches)
    starts = np.arange(0, count, width)
    lowest = starts + np.where(absent, np.inf, stretches).argmin(axis=1)
    highest = starts + np.where(absent, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.concatenate([[0, count - 1], lowest, highest]))


def envelope(low: Floats, high: Floats, limit: int = CHART_POINTS) -> tuple[Ints, Floats, Floats]:
    """A range in at most `limit` steps: where each starts, and the widest it gets in each."""
    starts = np.arange(0, len(low), max(1, -(-len(low) // limit)))
    if len(starts) == len(low):
        return starts, low, high
    return starts, np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)
