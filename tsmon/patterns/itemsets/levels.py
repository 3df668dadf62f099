"""Itemsets of one length as the rows of a matrix, and exact look-ups among such rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Bools, Ints
from tsmon.patterns.codes import Codes


class ItemsetLevel(NamedTuple):
    codes: Codes
    counts: Ints

    def keep(self, chosen: Bools | Ints) -> "ItemsetLevel":
        return ItemsetLevel(self.codes[chosen], self.counts[chosen])

    def sorted(self) -> "ItemsetLevel":
        """With each row's codes in order, and the rows in order too."""
        codes = np.sort(self.codes, axis=1)
        return ItemsetLevel(codes, self.counts).keep(np.argsort(_keys(codes)))


Levels = dict[int, ItemsetLevel]


class RowIndex:
    """Finds rows in a matrix of codes."""

    def __init__(self, rows: Codes) -> None:
        keys = _keys(rows)
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    def find(self, rows: Codes) -> Ints:
        """The place of each row, or -1."""
        if not len(self._keys):
            return np.full(len(rows), -1)
        keys = _keys(rows)
        places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._order[places], -1)


def _keys(rows: Codes) -> NDArray[Any]:
    """Each row as one string of bytes, which sorts as the row does."""
    return np.ascontiguousarray(rows, ">i4").view(f"S{4 * rows.shape[1]}").ravel()


def without_covered(levels: Levels, same_count: bool) -> Levels:
    """The itemsets with no superset, or with none of the same count."""
    levels = {length: level.sorted() for length, level in levels.items()}
    kept = {}
    for length, level in levels.items():
        keep = np.ones(len(level.counts), bool)
        if above := levels.get(length + 1):
            index = RowIndex(level.codes)
            for place in range(length + 1):
                subsets = index.find(np.delete(above.codes, place, axis=1))
                covers = subsets >= 0
                if same_count:
                    covers[covers] = level.counts[subsets[covers]] == above.counts[covers]
                keep[subsets[covers]] = False
        kept[length] = level.keep(keep)
    return kept
