"""Families of itemsets: a base, with any choice of the items that always come with it.

Such items change no count, so a search notes them once and never branches on them. A stream of
families is flat: for each, its count, the sizes of its two parts, and then their codes.
"""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.patterns.codes import Codes, offsets_of
from tsmon.patterns.itemsets.levels import ItemsetLevel, Levels
from tsmon.patterns.limits import ITEMS_PER_RESULT, stop_at_limit


@dataclass(frozen=True)
class Search:
    """What to find. An itemset needs the count in `least` for the lowest code that it holds."""

    least: Ints
    min_length: int
    max_length: int
    limit: int

    def stop(self) -> NoReturn:
        stop_at_limit(
            self.limit,
            "itemsets",
            "Raise the minimum support, set a maximum length, ask for closed or maximal itemsets",
        )


@kernel
def note_family(
    stream: list[np.int32],
    count: int,
    base: Codes,
    always: Codes,
    fixed: int,
    lengths: tuple[int, int],
) -> float:
    """Add a family whose first `fixed` items are not optional, if any of its itemsets has an
    allowed length. Gives what those take from the limit."""
    optional = len(base) + len(always) - fixed
    cost, choices = 0.0, 1.0
    for extra in range(min(optional, lengths[1] - fixed) + 1):
        if fixed + extra >= lengths[0]:
            cost += choices * max(1.0, (fixed + extra) / ITEMS_PER_RESULT)
        choices = choices * (optional - extra) / (extra + 1)
    if cost > 0:
        for value in (np.int32(count), np.int32(fixed), np.int32(optional)):
            stream.append(value)
        for part in (base, always):
            for item in part:
                stream.append(item)
    return cost


@kernel(allocates=False)
def shell_sort(keys: Ints | Codes) -> None:
    """For the searches, as Numba's own sort takes seconds to compile."""
    gap = len(keys)
    while gap > 1:
        gap = gap // 3 | 1
        for end in range(gap, len(keys)):
            at, key = end, keys[end]
            while at >= gap and keys[at - gap] > key:
                keys[at] = keys[at - gap]
                at -= gap
            keys[at] = key


def expand(stream: Codes, search: Search) -> Levels:
    sizes = _level_sizes(stream, search.min_length, search.max_length)
    rows, cells = offsets_of(sizes), offsets_of(sizes * np.arange(len(sizes)))
    codes, counts = np.empty(cells[-1], np.int32), np.empty(rows[-1], np.int64)
    _write(stream, search.min_length, search.max_length, rows.copy(), cells.copy(), codes, counts)
    return {
        length: ItemsetLevel(
            codes[cells[length] : cells[length + 1]].reshape(-1, length),
            counts[rows[length] : rows[length + 1]],
        )
        for length in np.flatnonzero(sizes).tolist()
    }


@kernel
def _level_sizes(stream: Codes, min_length: int, max_length: int) -> Ints:
    sizes = np.zeros(max_length + 1, np.int64)
    at = 0
    while at < len(stream):
        base, optional = stream[at + 1], stream[at + 2]
        choices = 1.0
        for extra in range(min(optional, max_length - base) + 1):
            if base + extra >= min_length:
                sizes[base + extra] += int(choices + 0.5)
            choices = choices * (optional - extra) / (extra + 1)
        at += 3 + base + optional
    return sizes


@kernel
def _write(
    stream: Codes, shortest: int, longest: int, rows: Ints, cells: Ints, codes: Codes, counts: Ints
) -> None:
    itemset = np.empty(longest + 1, np.int32)
    resume = np.empty(longest + 1, np.int64)
    at = 0
    while at < len(stream):
        count, base = stream[at], np.int64(stream[at + 1])
        following = at + 3 + base
        end = following + stream[at + 2]
        for place in range(base):
            itemset[place] = stream[at + 3 + place]
        length = base
        while length >= base:
            if length >= shortest:
                counts[rows[length]] = count
                start = np.uint64(cells[length])
                for place in range(np.uint64(length)):
                    codes[start + place] = itemset[place]
                rows[length] += 1
                cells[length] += length
            # Step back until one more optional item fits and can still lead to a long enough set.
            while length >= base and (
                length == longest or end - following < max(1, shortest - length)
            ):
                length -= 1
                following = resume[length]
            if length >= base:
                itemset[length] = stream[following]
                following += 1
                resume[length] = following
                length += 1
        at = end
