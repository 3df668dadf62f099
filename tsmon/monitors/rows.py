"""Small jobs on a batch's rows that several kinds of monitor share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Bytes, Floats, Ints, as_floats
from tsmon.batch import Batch
from tsmon.engine.processor import Fate, Points
from tsmon.errors import InputError, suggest

NEVER = int(np.iinfo(np.int64).min)


def by_key(batch: Batch) -> Iterator[tuple[str, Ints]]:
    """Each key that has rows, with their numbers in arrival order."""
    order = np.argsort(batch.codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(batch.codes[order])) + 1):
        if len(rows):
            yield batch.names[batch.codes[rows[0]]], rows


def column_of(batch: Batch, name: str | None) -> Floats:
    """A value column by name, or else the first. Events may have none."""
    if name is None:
        return as_floats(batch.values[:, 0] if batch.columns else np.full(len(batch), np.nan))
    if name not in batch.columns:
        raise InputError(f"There is no value column {name!r}. {suggest(name, batch.columns)}")
    return as_floats(batch.values[:, batch.columns.index(name)])


def tag_of(batch: Batch, name: str) -> NDArray[Any]:
    if name not in batch.tags:
        raise InputError(f"The events have no field {name!r}; list it under `fields.tags`.")
    return batch.tags[name]


def readings_of(values: Floats, sentinels: Sequence[float] | None) -> Floats:
    """The values, with NaN for each that is missing."""
    return np.where(np.isfinite(values) & ~np.isin(values, sentinels or ()), values, np.nan)


def require_times(batch: Batch, kind: str) -> None:
    if not batch.timed:
        raise InputError(f"{kind} need times, and this input has none. Set `fields.time`.")


def fates_of(times: Ints, readings: Floats, last: int, sealed: int) -> Bytes:
    """What becomes of one series' readings, given the time of its last one."""
    missing = np.isnan(readings)
    newest = np.maximum(np.maximum.accumulate(np.where(missing, NEVER, times)), last)
    fates = np.zeros(len(times), np.uint8)
    fates[times < newest] = Fate.LATE
    fates[times <= sealed] = Fate.OVERLAP
    fates[missing] = Fate.MISSING
    return fates


def with_fates(batch: Batch, fates: Bytes) -> Points:
    return replace(Points.unscored(batch), fates=fates)


def scored(name: str, times: Ints, values: Floats, scores: Floats, timed: bool = True) -> Points:
    """Points of a series that the monitor itself makes."""
    batch = Batch([name], np.zeros(len(times), np.int64), times, values[:, None], timed=timed)
    return replace(Points.unscored(batch), scores=scores)
