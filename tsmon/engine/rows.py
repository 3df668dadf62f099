"""Small jobs on a batch's rows that the engine and the kinds of monitor share."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.batch import Batch
from tsmon.errors import InputError, suggest

NEVER = int(np.iinfo(np.int64).min)


def compact(batch: Batch) -> Batch:
    """Only the names that have a row, in the order of their first rows."""
    if len(batch.names) == 1 and len(batch):
        return batch
    firsts = np.full(len(batch.names), len(batch))
    np.minimum.at(firsts, batch.codes, np.arange(len(batch)))
    used = batch.codes[np.sort(firsts[firsts < len(batch)])]
    codes = np.empty(len(batch.names), np.int64)
    codes[used] = np.arange(len(used))
    names = [batch.names[code] for code in used.tolist()]
    return replace(batch, names=names, codes=codes[batch.codes])


def numbered(batch: Batch, number: Callable[[str], int]) -> Ints:
    """The number of each row's name. It is asked for once a name, in the order of arrival."""
    batch = compact(batch)
    return as_ints([number(name) for name in batch.names])[batch.codes]


def groups_of(numbers: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct number, with the places that hold it."""
    order = np.argsort(numbers, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        if len(rows):
            yield int(numbers[rows[0]]), rows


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


def require_times(batch: Batch, kind: str) -> None:
    if not batch.timed:
        raise InputError(f"{kind} need times, and this input has none. Set `fields.time`.")
