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
    """Work out how large a sample puts every itemset's support within an error.

    This is Hoeffding's bound, shared among all the itemsets that occur in some basket.

    Args:
        transactions: Lists of items, a DataFrame with a basket a row, or `Baskets`.
        error: How far a support may be off, as a share of the baskets.
        confidence: The probability that no support is further off than that.

    Returns:
        The number of baskets to draw, which may be more than there are.

    Example:
        >>> sample_size([["tea", "jam"], ["tea"]], error=0.05)
        1337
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
    """Find frequent itemsets in a random sample, which is mined at `min_support - error`.

    Data no larger than the sample would be is mined whole.

    Args:
        transactions: Lists of items, a DataFrame with a basket a row, or `Baskets`.
        min_support: The least share of the baskets that must hold a set, above 0 and up to 1.
        error: How far a support may be off, as a share of the baskets.
        confidence: The probability that no frequent itemset is missed, and that every support is
            within `error`.
        recount: Count the itemsets again in all the baskets, and drop those that fall short.
        seed: The seed of the sample.
        **options: Those of `frequent_itemsets`, except for `kind` and `item_supports`.

    Returns:
        The itemsets. Their counts are the sample's, unless `recount` is set.

    Example:
        >>> list(sampled_itemsets([["tea"], ["tea"], ["jam"]] * 500, 0.6, 0.1, recount=True))
        [(('tea',), 1000)]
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
