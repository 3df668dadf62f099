"""Association rules, with their measures and tests."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from tsmon.arrays import Ints, as_ints
from tsmon.compiled import kernel
from tsmon.errors import InputError, check_choice
from tsmon.patterns.codes import Codes
from tsmon.patterns.itemsets.levels import RowIndex, order_by
from tsmon.patterns.itemsets.mining import Itemsets
from tsmon.patterns.limits import at_least, fraction
from tsmon.patterns.rules.significance import CORRECTIONS, chi_square, corrected, fisher
from tsmon.patterns.rules.splits import RuleSearch, Subsets, find_splits

RULE_LIMIT = 2_000_000


def association_rules(
    itemsets: Itemsets,
    min_confidence: float = 0.5,
    *,
    min_lift: float = 0.0,
    max_consequent: int = 1,
    consequents: Iterable[Hashable] | None = None,
    drop_redundant: bool = False,
    test: str = "fisher",
    correction: str = "holm",
    alpha: float = 1.0,
    limit: int = RULE_LIMIT,
) -> pd.DataFrame:
    """Find the rules "baskets with these items tend to hold those", by splitting each itemset.

    Args:
        itemsets: What `frequent_itemsets` gave, with `kind="all"`.
        min_confidence: The least share of the antecedent's baskets that also hold the consequent.
        min_lift: The least ratio of the confidence to the consequent's support.
        max_consequent: The most items in a consequent.
        consequents: The items that a consequent may hold. None allows all.
        drop_redundant: Leave out a rule if its consequent is as likely with only some, or none, of
            its antecedent.
        test: What gives `p_value`: "fisher" (one-sided and exact) or "chi_square".
        correction: How `corrected_p` allows for every split that was tried: "holm", "bonferroni" or
            "fdr".
        alpha: The highest `corrected_p` to keep. 1 keeps every rule.
        limit: The most rules to find before `TooManyPatternsError` is raised.

    Returns:
        A row for each rule, highest confidence first: `antecedent`, `consequent`, `count`,
        `support`, `confidence`, `lift`, `leverage`, `conviction`, `chi_square`, `p_value` and
        `corrected_p`.

    Example:
        >>> from tsmon.patterns import frequent_itemsets
        >>> baskets = [["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]]
        >>> rules = association_rules(frequent_itemsets(baskets, 0.5), 0.9)
        >>> rules[["antecedent", "consequent", "confidence"]].to_numpy().tolist()
        [[('milk',), ('tea',), 1.0]]
    """
    if not isinstance(itemsets, Itemsets) or itemsets.kind != "all":
        raise InputError("Rules are made from what frequent_itemsets gives with kind='all'.")
    fraction(min_confidence, "min_confidence")
    fraction(alpha, "alpha")
    check_choice("test", test, ("fisher", "chi_square"))
    check_choice("correction", correction, CORRECTIONS)
    widest = at_least(1, max_consequent, "max_consequent")
    allowed = None if consequents is None else itemsets.baskets.codes_of(consequents)
    limit = at_least(1, limit, "limit")
    search = RuleSearch(min_confidence, min_lift, widest, allowed, drop_redundant, limit)
    subsets = Subsets(itemsets)
    found = find_splits(subsets, search)

    # Many rules have the same three counts. Each such table is measured, tested and ranked once.
    tables = RowIndex(found.counts)
    both, left, right = tables.distinct.T
    # Positive floats sort as their bits do. At equal confidence, a rarer consequent has more lift.
    doubt = np.float64(1).view(np.int64) - (both / left).view(np.int64)
    ranking = order_by([doubt, right, both.max(initial=0) - both])
    repeats = np.bincount(tables.numbers)[ranking]
    measures = _measures(as_ints(tables.distinct.take(ranking, 0).T), len(itemsets.baskets), test)
    measures["corrected_p"] = corrected(measures["p_value"], found.tried, correction, repeats)
    repeats[measures["corrected_p"] > alpha] = 0

    sides, ranks = _in_order(found.sides, tables.numbers, ranking, repeats)
    columns = dict(zip(("antecedent", "consequent"), subsets.tuples(sides)[sides], strict=True))
    columns["count"] = measures.pop("count")[ranks]
    # Fresh memory is the main cost here, and one large block is cheaper than many columns.
    columns |= zip(measures, np.stack([*measures.values()]).take(ranks, axis=1), strict=True)
    return pd.DataFrame(columns, copy=False)


@kernel
def _in_order(sides: Codes, tables: Ints, ranking: Ints, repeats: Ints) -> tuple[Ints, Ints]:
    """The rules' sides by their tables' ranks, and those ranks. No repeats leaves a table out."""
    cursors, end = np.empty(len(ranking), np.int64), 0
    ranks = np.empty(len(sides), np.int64)
    for rank, table in enumerate(ranking):
        cursors[table] = end if repeats[rank] else -1
        for _ in range(repeats[rank]):
            ranks[end] = rank
            end += 1
    ordered = np.empty((2, end), np.int64)
    for rule, table in enumerate(tables):
        at = cursors[table]
        if at >= 0:
            ordered[0, at], ordered[1, at] = sides[rule, 0], sides[rule, 1]
            cursors[table] += 1
    return ordered, ranks[:end]


def _measures(counts: Ints, total: int, test: str) -> dict[str, Any]:
    both, left, right = counts
    statistic = chi_square(both, left, right, total)
    with np.errstate(divide="ignore", invalid="ignore"):
        conviction = left * (total - right) / (total * (left - both))
    return {
        "count": both,
        "support": both / total,
        "confidence": both / left,
        "lift": both * total / (left * right),
        "leverage": both / total - (left / total) * (right / total),
        "conviction": np.where(right == total, 1.0, conviction),
        "chi_square": statistic,
        "p_value": fisher(both, left, right, total) if test == "fisher" else chdtrc(1, statistic),
    }
