"""Rows picked out of scored points."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Ints
from tsmon.batch import Batch
from tsmon.engine.processor import Outcome, Points, join


def take(points: Points, rows: NDArray[Any]) -> Points:
    columns = (points.scores, points.low, points.high, points.fates)
    scores, low, high, fates = (column[rows] for column in columns)
    return Points(points.batch.take(rows), scores, low, high, fates)


def joined(parts: list[Points]) -> Points:
    return join([Outcome(part) for part in parts]).points


def rows_by_series(batch: Batch) -> Iterator[tuple[str, Ints]]:
    """Each series that has rows, and those rows in order."""
    order = np.argsort(batch.codes, kind="stable")
    stops = np.bincount(batch.codes, minlength=len(batch.names)).cumsum().tolist()
    for name, start, stop in zip(batch.names, [0, *stops], stops, strict=False):
        if stop > start:
            yield name, order[start:stop]
