"""Itemsets of one length as the rows of a matrix, and exact look-ups among such rows."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tsmon.arrays import Bools, Ints, as_ints
from tsmon.compiled import inlined, kernel
from tsmon.patterns.codes import Codes

_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class ItemsetLevel(NamedTuple):
    codes: Codes
    counts: Ints

    def keep(self, chosen: Bools | Ints) -> "ItemsetLevel":
        return ItemsetLevel(self.codes[chosen], self.counts[chosen])

    def sorted(self) -> "ItemsetLevel":
        """With each row's codes in order, and the rows in order too."""
        codes = np.sort(self.codes, axis=1)
        return ItemsetLevel(codes, self.counts).keep(order_by(codes.T))


Levels = dict[int, ItemsetLevel]


def order_by(keys: Iterable[Any]) -> Ints:
    """The stable order by the first key, then the second, and so on. No key is negative."""
    # NumPy sorts 16-bit numbers by radix, several times faster than wider ones.
    digits = [
        (key >> shift).astype(np.uint16)
        for key in keys
        for shift in reversed(range(0, int(key.max(initial=1)).bit_length(), 16))
    ]
    return np.lexsort(digits[::-1])


def all_but_one(length: int) -> Ints:
    """A row for each of `length` places, which lists the others."""
    return np.nonzero(~np.eye(length, dtype=bool))[1].reshape(length, length - 1)


class RowIndex:
    """A hash table of the rows of a matrix of codes.

    `distinct` holds each different row once, and `numbers` gives each row's place there.
    """

    def __init__(self, rows: Codes) -> None:
        self._slots = np.zeros(2 << len(rows).bit_length(), np.int32)
        self.distinct, self.numbers = np.empty(rows.shape, np.int32), np.empty(len(rows), np.int64)
        found = _add_rows(self._slots, self.distinct, np.ascontiguousarray(rows), self.numbers)
        self.distinct = self.distinct[:found]

    def find(self, rows: Codes, choices: Any) -> Ints:
        """For each row, and each choice of its columns, the place in `distinct`, or -1."""
        places = np.empty((len(rows), len(choices)), np.int64)
        _find_rows(self._slots, self.distinct, np.ascontiguousarray(rows), as_ints(choices), places)
        return places


@inlined
def _slot(slots: Codes, known: Codes, rows: Codes, row: int, columns: Ints) -> np.uint64:
    """Where these columns of a row are filed, or would be. A slot holds a place plus 1, or 0."""
    key, wrap = np.uint64(0), np.uint64(len(slots) - 1)
    for column in columns:
        key = (key + np.uint64(rows[np.uint64(row), np.uint64(column)])) * _SPREAD
    slot = key >> np.uint64(32) & wrap
    while slots[slot]:
        differences, place = 0, np.uint32(slots[slot] - 1)
        for at, column in enumerate(columns):
            differences |= known[place, np.uint64(at)] ^ rows[np.uint64(row), np.uint64(column)]
        if not differences:
            break
        slot = (slot + np.uint64(1)) & wrap
    return slot


@kernel
def _add_rows(slots: Codes, known: Codes, rows: Codes, numbers: Ints) -> int:
    found, columns = 0, np.arange(rows.shape[1])
    for row in range(len(rows)):
        slot = _slot(slots, known, rows, row, columns)
        if not slots[slot]:
            for column in range(rows.shape[1]):
                known[found, column] = rows[row, column]
            found += 1
            slots[slot] = found
        numbers[row] = slots[slot] - 1
    return found


@kernel(allocates=False)
def _find_rows(slots: Codes, known: Codes, rows: Codes, choices: Ints, places: Ints) -> None:
    for row in range(len(rows)):
        for choice in range(len(choices)):
            places[row, choice] = slots[_slot(slots, known, rows, row, choices[choice])] - 1


def without_covered(levels: Levels, same_count: bool) -> Levels:
    """The itemsets with no superset, or with none of the same count."""
    levels = {length: level.sorted() for length, level in levels.items()}
    kept = {}
    for length, level in levels.items():
        keep = np.ones(len(level.counts), bool)
        if above := levels.get(length + 1):
            subsets = RowIndex(level.codes).find(above.codes, all_but_one(length + 1))
            if same_count:
                subsets[np.append(level.counts, 0)[subsets] != above.counts[:, None]] = -1
            keep[subsets[subsets >= 0]] = False
        kept[length] = level.keep(keep)
    return kept
