"""Frequent itemsets: the constraints, the choice of a miner, and the result."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.errors import InputError, check_choice
from tsmon.patterns.codes import Codes, owners_of
from tsmon.patterns.inputs.baskets import Baskets, ancestors_of, with_ancestors
from tsmon.patterns.inputs.transactions import as_baskets
from tsmon.patterns.itemsets.apriori import apriori
from tsmon.patterns.itemsets.eclat import eclat
from tsmon.patterns.itemsets.families import Search
from tsmon.patterns.itemsets.fpgrowth import fpgrowth
from tsmon.patterns.itemsets.levels import ItemsetLevel, Levels, without_covered
from tsmon.patterns.limits import at_least, least_count

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("all", "closed", "maximal")
MINERS = {"eclat": eclat, "apriori": apriori, "fpgrowth": fpgrowth}
ITEMSET_LIMIT = 5_000_000


@dataclass(frozen=True, eq=False)
class Itemsets:
    """What `frequent_itemsets` found. It iterates as `(items, count)`, shortest first.

    Args:
        levels: For each length, its itemsets as a matrix of item codes, and their counts.
        baskets: The baskets that were mined, which name the codes.
        kind: Whether these are all, the closed or the maximal itemsets.
        error: How far a support may be off. It is 0 unless the counts come from a sample.

    Example:
        >>> list(frequent_itemsets([["tea", "jam"], ["tea"]], 1.0))
        [(('tea',), 2)]
    """

    levels: Levels = field(repr=False)
    baskets: Baskets
    kind: str = "all"
    error: float = 0.0

    def __len__(self) -> int:
        return sum(len(level.counts) for level in self.levels.values())

    def __iter__(self) -> Iterator[tuple[tuple[Any, ...], int]]:
        names = item_names(self.baskets)
        return chain.from_iterable(
            zip(named_rows(names, codes), counts.tolist(), strict=True)
            for codes, counts in self.levels.values()
        )

    def to_frame(self, top: int | None = None) -> "pd.DataFrame":
        """Put the itemsets into a table, most frequent first.

        Args:
            top: The most rows to give. None gives all.

        Returns:
            The columns `items`, `length`, `count` and `support`.

        Example:
            >>> frequent_itemsets([["tea", "jam"], ["tea"]], 0.5).to_frame(1).to_numpy().tolist()
            [[('tea',), 1, 2, 1.0]]
        """
        import pandas as pd

        levels = {}
        for length, level in self.levels.items():
            best = level.keep(np.argsort(-level.counts, kind="stable")[:top])
            levels[length] = best.sorted()
        frame = pd.DataFrame(list(Itemsets(levels, self.baskets)), columns=["items", "count"])
        frame.insert(1, "length", frame["items"].map(len))
        frame["support"] = frame["count"] / max(1, len(self.baskets))
        return frame.sort_values("count", ascending=False, kind="stable", ignore_index=True)[:top]


def item_names(baskets: Baskets) -> NDArray[np.object_]:
    return np.fromiter(baskets.items, object, len(baskets.items))


def named_rows(names: NDArray[np.object_], codes: Codes) -> Iterator[tuple[Any, ...]]:
    """Each row as a tuple of items. Short runs of rows stay in the processor's cache."""
    runs = (codes[start : start + 512] for start in range(0, len(codes), 512))
    return chain.from_iterable(zip(*names[run.T].tolist(), strict=True) for run in runs)


def frequent_itemsets(
    transactions: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    kind: str = "all",
    algorithm: str = "eclat",
    min_length: int = 1,
    max_length: int | None = None,
    containing: Iterable[Hashable] = (),
    excluding: Iterable[Hashable] = (),
    item_supports: Mapping[Any, float] | None = None,
    hierarchy: Mapping[Any, Any] | None = None,
    limit: int = ITEMSET_LIMIT,
) -> Itemsets:
    """Find every set of items that enough baskets hold.

    Args:
        transactions: Lists of items, a DataFrame with a basket a row, or `Baskets`.
        min_support: The least share of the baskets that must hold a set, above 0 and up to 1.
        min_count: The minimum as a count, in place of `min_support`.
        kind: "all", "closed" (no superset has the same count) or "maximal" (none is frequent).
        algorithm: "eclat", "apriori" or "fpgrowth". All three find the same itemsets.
        min_length: The fewest items in a set.
        max_length: The most items in a set. None sets no bound.
        containing: Items that every set must hold.
        excluding: Items that no set may hold.
        item_supports: Minimum supports for some items. A set needs only the lowest among its items.
        hierarchy: A mapping from items and groups to their groups, which are added to the baskets.
        limit: The most itemsets to find before `TooManyPatternsError` is raised.

    Returns:
        The itemsets, with their counts.

    Example:
        >>> baskets = [["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["jam"]]
        >>> sorted((sorted(items), count) for items, count in frequent_itemsets(baskets, 0.5))
        [(['jam'], 2), (['milk'], 2), (['milk', 'tea'], 2), (['tea'], 3)]
    """
    check_choice("kind", kind, KINDS)
    check_choice("algorithm", algorithm, MINERS)
    baskets = as_baskets(transactions)
    if hierarchy:
        baskets = with_ancestors(baskets, hierarchy)
    least = np.full(len(baskets.items), least_count(min_support, min_count, len(baskets)))
    for item, support in (item_supports or {}).items():
        least[baskets.codes_of([item])] = least_count(support, None, len(baskets))
    min_length = at_least(1, min_length, "min_length")
    longest = len(baskets.items)
    if max_length is not None:
        longest = min(longest, at_least(min_length, max_length, "max_length"))
    required, excluded = baskets.codes_of(containing), baskets.codes_of(excluding)
    if set(required) & set(excluded):
        raise InputError("An item cannot be both required and excluded.")

    # Eclat tells closed and maximal sets as it goes. Otherwise their supersets must be at hand.
    direct = kind == "all" or (algorithm == "eclat" and not item_supports and not hierarchy)
    search = Search(least, min_length, longest + (not direct), at_least(1, limit, "limit"))
    levels = _mine(baskets, search, required, excluded, algorithm, kind if direct else "all")
    if hierarchy:
        levels = _without_own_ancestors(levels, baskets, hierarchy)
    if not direct:
        levels = without_covered(levels, same_count=kind == "closed")
    wanted = [length for length in sorted(levels) if min_length <= length <= longest]
    return Itemsets({k: levels[k] for k in wanted if len(levels[k].counts)}, baskets, kind)


def _mine(
    baskets: Baskets,
    search: Search,
    required: list[int],
    excluded: list[int],
    algorithm: str,
    kind: str,
) -> Levels:
    """Mine the baskets that hold the required items, and add those items to each result."""
    least, extra = search.least, len(required)
    if required:
        hits = owners_of(baskets.offsets)[np.isin(baskets.codes, required)]
        baskets = baskets.keep_baskets(np.bincount(hits, minlength=len(baskets)) == extra)
        least = np.minimum(least, least[required].min())
    usable = baskets.counts >= least.min(initial=len(baskets) + 1)
    usable[required + excluded] = False
    order: Ints = np.flatnonzero(usable)
    order = order[np.lexsort((baskets.counts[order], least[order]))]
    levels: Levels = {}
    if len(order) and search.max_length > extra:
        lengths = max(1, search.min_length - extra), search.max_length - extra
        inner, ranked = Search(least[order], *lengths, search.limit), baskets.keep_items(order)
        if kind == "all":
            levels = MINERS[algorithm](ranked, inner)
        else:
            levels = eclat(ranked, inner, KINDS.index(kind))
    if required and len(baskets) >= least[required].min():
        covering = {"all": np.inf, "closed": len(baskets), "maximal": 0}[kind]
        if not (baskets.counts[order] >= covering).any():
            levels[0] = ItemsetLevel(np.empty((1, 0), np.int32), np.array([len(baskets)]))
    for level in levels.values():
        _restore_codes(level.codes, order)
    if required:
        front = np.array(required, np.int32)
        levels = {
            length + extra: ItemsetLevel(
                np.hstack([np.tile(front, (len(counts), 1)), codes]), counts
            )
            for length, (codes, counts) in levels.items()
        }
    return levels


@kernel
def _restore_codes(ranks: Codes, order: Ints) -> None:
    flat = ranks.reshape(-1)
    for at in range(len(flat)):
        flat[at] = order[np.uint32(flat[at])]


def _without_own_ancestors(
    levels: Levels, baskets: Baskets, hierarchy: Mapping[Any, Any]
) -> Levels:
    """Drop itemsets such as cola with drinks, which say no more than cola does."""
    lines = [baskets.codes_of(ancestors_of(item, hierarchy)) for item in baskets.items]
    ancestors = np.full((max(map(len, lines), default=0), len(lines)), -1, np.int32)
    for code, line in enumerate(lines):
        ancestors[: len(line), code] = line
    kept = {}
    for length, level in levels.items():
        repeats = np.zeros(len(level.counts), bool)
        for generation in ancestors:
            for column in level.codes.T:
                repeats |= (level.codes == generation[column][:, None]).any(axis=1)
        kept[length] = level.keep(~repeats)
    return kept
