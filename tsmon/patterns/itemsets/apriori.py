"""Apriori: join the frequent itemsets of one length into candidates for the next, and count."""

from collections.abc import Iterator

import numpy as np

from tsmon.patterns.codes import Codes, offsets_of
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.itemsets.bitsets import bitsets_of, count_rows
from tsmon.patterns.itemsets.families import Search
from tsmon.patterns.itemsets.levels import ItemsetLevel, Levels, RowIndex, all_but_one

_CANDIDATES_AT_ONCE = 500_000


def apriori(baskets: Baskets, search: Search) -> Levels:
    bits = bitsets_of(baskets)
    singles = ItemsetLevel(np.arange(len(bits), dtype=np.int32)[:, None], baskets.counts)
    levels = {1: singles.keep(singles.counts >= search.least)}
    # An item below its own minimum can still join one whose minimum is lower.
    level, found = singles, len(levels[1].counts)
    for length in range(2, search.max_length + 1):
        index, parts = RowIndex(level.codes), []
        # The subset without the first item may have a higher minimum, so it proves nothing.
        subsets = all_but_one(length)[int(np.ptp(search.least) > 0) : length - 2]
        for joined in _joins(level.codes):
            candidates = joined[(index.find(joined, subsets) >= 0).all(axis=1)]
            counts = count_rows(bits, candidates)
            parts.append(
                ItemsetLevel(candidates, counts).keep(counts >= search.least[candidates[:, 0]])
            )
            found += len(parts[-1].counts)
            if found > search.limit:
                search.stop()
        if not parts:
            break
        level = levels[length] = ItemsetLevel(*map(np.concatenate, zip(*parts, strict=True)))
    return levels


def _joins(rows: Codes) -> Iterator[Codes]:
    """Each pair of sorted rows that differ only in their last code, merged, in order."""
    groups = np.cumsum(np.r_[0, (rows[1:, :-1] != rows[:-1, :-1]).any(axis=1)])[: len(rows)]
    partners = np.searchsorted(groups, groups, side="right") - np.arange(len(rows)) - 1
    starts = offsets_of(partners)
    for start in range(0, starts[-1], _CANDIDATES_AT_ONCE):
        pairs = np.arange(start, min(start + _CANDIDATES_AT_ONCE, starts[-1]))
        left = np.searchsorted(starts, pairs, side="right") - 1
        yield np.column_stack([rows[left], rows[left + 1 + pairs - starts[left], -1]])
