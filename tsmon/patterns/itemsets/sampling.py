"""Itemsets from a random sample of the baskets, with a bound on the error."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tsmon.errors import InputError
from tsmon.patterns.inputs.baskets import Baskets, with_ancestors
from tsmon.patterns.inputs.transactions import as_baskets
from tsmon.patterns.itemsets.bitsets import count_itemsets
from tsmon.patterns.itemsets.levels import ItemsetLevel
from tsmon.patterns.itemsets.mining import Itemsets, frequent_itemsets
from tsmon.patterns.limits import least_count


def sample_size(transactions: Any, error: float, confidence: float = 0.99) -> int:
    """How many baskets put every itemset's support within `error`, with this probability.

    This is Hoeffding's bound, shared among all the itemsets that occur in some basket.
    """
    if not (0 < error < 1 and 0 < confidence < 1):
        raise InputError("The error and the confidence are fractions between 0 and 1.")
    baskets = as_baskets(transactions)
    subsets = np.logaddexp2.reduce(np.diff(baskets.offsets), initial=0)
    log_itemsets = min(float(subsets), len(baskets.items)) * math.log(2)
    return math.ceil((log_itemsets + math.log(2 / (1 - confidence))) / (2 * error**2))


def sampled_itemsets(
    transactions: Any,
    min_support: float,
    error: float,
    *,
    confidence: float = 0.99,
    recount: bool = False,
    seed: int = 0,
    **options: Any,
) -> Itemsets:
    """Mine a sample at `min_support - error`, taking the options of `frequent_itemsets`.

    With probability `confidence`, no frequent itemset is missed and every support is within
    `error`. Counts are the sample's. `recount` counts the finds in all the baskets instead, and
    drops those that fall short. Data no larger than the sample would be is mined whole.
    """
    baskets = as_baskets(transactions)
    least = least_count(min_support, None, len(baskets))
    if error >= min_support:
        raise InputError(f"The error, {error}, must be below the minimum support, {min_support}.")
    if options.get("kind", "all") != "all" or options.get("item_supports"):
        raise InputError("A sample cannot give closed or maximal itemsets, or supports by item.")
    if options.get("hierarchy"):
        baskets = with_ancestors(baskets, options["hierarchy"])
    size = sample_size(baskets, error, confidence)
    if size >= len(baskets):
        return frequent_itemsets(baskets, min_support, **options)
    chosen = np.zeros(len(baskets), bool)
    chosen[np.random.default_rng(seed).choice(len(baskets), size, replace=False)] = True
    found = frequent_itemsets(baskets.keep_baskets(chosen), min_support - error, **options)
    return _recounted(found, baskets, least) if recount else replace(found, error=error)


def _recounted(found: Itemsets, baskets: Baskets, least: int) -> Itemsets:
    levels = {}
    for length, level in found.levels.items():
        codes = level.sorted().codes
        counts = count_itemsets(baskets, codes)
        if (counts >= least).any():
            levels[length] = ItemsetLevel(codes, counts).keep(counts >= least)
    return Itemsets(levels, baskets)
