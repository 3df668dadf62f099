"""A name for each row, turned into distinct names and a code for each row."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsmon.arrays import Ints, as_ints
from tsmon.compiled import kernel
from tsmon.errors import InputError


def factorise(series: ArrayLike) -> tuple[list[str], Ints]:
    """
    >>> factorise(["b", "a", "b"])
    (['b', 'a'], array([0, 1, 0]))
    """
    if isinstance(series, np.ndarray) and series.dtype.kind == "U" and series.ndim == 1:
        # pandas would first make a Python string of every row.
        letters = np.require(series, None, ["C", "W"]).view(np.uint32)
        codes, firsts = np.empty((2, len(series)), np.int64)
        distinct = _number_rows(letters.reshape(len(series), series.itemsize // 4), codes, firsts)
        return series[firsts[:distinct]].tolist(), codes
    import pandas as pd

    codes, names = pd.factorize(series if hasattr(series, "dtype") else np.array(series, object))
    if (codes < 0).any():
        raise InputError(f"series[{codes.argmin()}] has no name")
    return list(map(str, names.tolist())), as_ints(codes)


@kernel
def _number_rows(letters: NDArray[Any], codes: Ints, firsts: Ints) -> int:
    """Open addressing in a table that starts again, four times larger, when a quarter full."""
    size, distinct = 1024, -1
    while distinct < 0:
        distinct = _try_numbering(letters, codes, firsts, np.zeros(size, np.int64))
        size *= 4
    return distinct


@kernel
def _try_numbering(letters: NDArray[Any], codes: Ints, firsts: Ints, table: Ints) -> int:
    distinct, mask = 0, len(table) - 1
    for row in range(len(letters)):
        digest = 0
        for column in range(letters.shape[1]):
            digest = (digest + letters[row, column]) * 0x5851F42D4C957F2D
        place = (digest >> 32) & mask
        while table[place] and not _same(letters, row, firsts[table[place] - 1]):
            place = (place + 1) & mask
        if not table[place]:
            firsts[distinct] = row
            table[place] = distinct = distinct + 1
            if 4 * distinct > len(table):
                return -1
        codes[row] = table[place] - 1
    return distinct


@kernel
def _same(letters: NDArray[Any], row: int, other: int) -> bool:
    difference = 0
    for column in range(letters.shape[1]):
        difference |= letters[row, column] ^ letters[other, column]
    return difference == 0
