"""The ways to split frequent itemsets into an antecedent and a consequent."""

import math
from itertools import combinations
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Floats, Ints
from tsmon.patterns.codes import Codes
from tsmon.patterns.itemsets.bitsets import count_itemsets
from tsmon.patterns.itemsets.levels import ItemsetLevel, RowIndex, all_but_one
from tsmon.patterns.itemsets.mining import Itemsets, item_names, named_rows
from tsmon.patterns.limits import stop_at_limit

_TRIALS_PER_RULE = 10


class RuleSearch(NamedTuple):
    """What to keep. A consequent has up to `widest` items, all among the `allowed` codes."""

    min_confidence: float
    min_lift: float
    widest: int
    allowed: list[int] | None
    drop_redundant: bool
    limit: int

    def stop(self) -> NoReturn:
        advice = "Raise the minimum support or confidence, set a maximum length"
        stop_at_limit(self.limit, "rules", advice)


class Splits(NamedTuple):
    """Rules, a row each, and how many were tried.

    `sides` holds the antecedent and the consequent, as numbers of `Subsets`. `counts` holds the
    counts of the whole itemset, of the antecedent and of the consequent.
    """

    sides: Codes
    counts: Codes
    tried: int


class Subsets:
    """Numbers the itemsets and their parts, so that each is counted and named only once."""

    def __init__(self, itemsets: Itemsets) -> None:
        self.baskets = baskets = itemsets.baskets
        self.levels = {k: level.sorted() for k, level in itemsets.levels.items() if k > 1}
        self.counts = np.empty(0, np.int64)
        self._blocks: list[tuple[int, Codes]] = []
        singles = np.arange(len(baskets.items), dtype=np.int32)[:, None]
        self._add(ItemsetLevel(singles, baskets.counts))
        self._indexes = {
            length: (self._add(level), RowIndex(level.codes))
            for length, level in self.levels.items()
        }

    def _add(self, level: ItemsetLevel) -> int:
        """Gives the number of the level's first row."""
        self._blocks.append((len(self.counts), level.codes))
        self.counts = np.concatenate([self.counts, level.counts])
        return self._blocks[-1][0]

    def numbers(self, codes: Codes, choices: Ints) -> Ints:
        """The number of each choice of columns from each row, row by row."""
        if (length := choices.shape[1]) == 1:
            return codes.take(choices[:, 0], axis=1).ravel().astype(np.int64)
        if length in self._indexes:
            start, index = self._indexes[length]
            numbers = index.find(codes, choices).ravel()
        else:
            start, numbers = 0, np.full(len(codes) * len(choices), -1)
        unknown = np.flatnonzero(numbers < 0)
        numbers += start
        if len(unknown):  # constraints left these out, so they are counted in the baskets
            rows, chosen = np.divmod(unknown, len(choices))
            parts = RowIndex(codes[rows[:, None], choices[chosen]])
            counts = count_itemsets(self.baskets, parts.distinct)
            numbers[unknown] = self._add(ItemsetLevel(parts.distinct, counts)) + parts.numbers
        return numbers

    def tuples(self, numbers: Ints) -> NDArray[np.object_]:
        """The items of each subset with one of these numbers, and None for the others."""
        used, tuples = np.zeros(len(self.counts), bool), np.empty(len(self.counts), object)
        used[numbers] = True
        names = item_names(self.baskets)
        for start, codes in self._blocks:
            rows = np.flatnonzero(used[start : start + len(codes)])
            named = named_rows(names, codes.take(rows, axis=0))
            tuples[start + rows] = np.fromiter(named, object, len(rows))
        return tuples


def find_splits(subsets: Subsets, search: RuleSearch) -> Splits:
    """The rules that pass, with shorter antecedents first for each size of consequent."""
    levels, total = subsets.levels, len(subsets.baskets)
    sizes = range(1, min(search.widest + 1, max(levels, default=0)))
    shapes = [(size, length) for size in sizes for length in levels if length > size]
    trials = sum(math.comb(length, size) * len(levels[length].counts) for size, length in shapes)
    if trials > _TRIALS_PER_RULE * search.limit:
        search.stop()
    sides, tables = (np.empty((min(trials, search.limit), width), np.int32) for width in (2, 3))
    tried, kept, general = 0, 0, _General()
    for size, length in shapes:
        codes, counts = levels[length]
        # The first choice of a consequent leaves the last choice of an antecedent, and so on.
        fronts = np.array(list(combinations(range(length), length - size)))[::-1]
        backs = np.array(list(combinations(range(length), size)))
        antecedents, consequents = subsets.numbers(codes, fronts), subsets.numbers(codes, backs)
        both = np.repeat(counts, len(backs))
        left, right = subsets.counts.take(antecedents), subsets.counts.take(consequents)
        confidence, keep = both / left, np.ones(len(both), bool)
        if search.allowed is not None:
            keep = np.isin(codes, search.allowed)[:, backs].all(axis=2).ravel()
        tried += int(np.count_nonzero(keep))
        if search.drop_redundant:
            rules = codes[:, np.hstack([fronts, backs])].reshape(-1, length)
            keep &= confidence > general.best(rules, length - size, confidence, right / total)
        if search.min_lift:
            keep &= both * total / (left * right) >= search.min_lift
        rows = np.flatnonzero(keep & (confidence >= search.min_confidence))
        start, kept = kept, kept + len(rows)
        if kept > search.limit:
            search.stop()
        columns = *sides[start:kept].T, *tables[start:kept].T
        for out, values in zip(columns, (antecedents, consequents, both, left, right), strict=True):
            out[:] = values[rows]
    return Splits(sides[:kept], tables[:kept], tried)


class _General:
    """Carries the best confidence so far from each antecedent length to the next."""

    def __init__(self) -> None:
        self.shorter: dict[tuple[int, int], tuple[RowIndex, Floats]] = {}

    def best(self, rules: Codes, cut: int, confidence: Floats, base_rate: Floats) -> Floats:
        """For each rule, the highest confidence that a part of its first `cut` items gives."""
        best, length = base_rate, rules.shape[1]
        if known := self.shorter.get((cut - 1, length - 1)):
            index, values = known
            for columns in all_but_one(length)[:cut]:
                best = np.maximum(best, values[index.find(rules, [columns])[:, 0]])
        # The last value is for rules that are not found.
        self.shorter = {(cut, length): (RowIndex(rules), np.r_[np.maximum(best, confidence), 0])}
        return best
