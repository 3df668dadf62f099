"""Association rules, with their measures and tests."""

import math
from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError, check_choice
from tsmon.patterns.codes import Codes
from tsmon.patterns.itemsets.bitsets import count_itemsets
from tsmon.patterns.itemsets.levels import RowIndex
from tsmon.patterns.itemsets.mining import Itemsets, item_names
from tsmon.patterns.limits import at_least, fraction, stop_at_limit
from tsmon.patterns.rules.significance import CORRECTIONS, chi_square, corrected, fisher

RULE_LIMIT = 2_000_000
_TRIALS_PER_RULE = 10


class _Splits(NamedTuple):
    """Candidate rules of one shape: each row is an antecedent's codes, then a consequent's."""

    codes: Codes
    cut: int
    both: Ints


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
    counter, total = _Counter(itemsets), len(itemsets.baskets)
    allowed = None if consequents is None else itemsets.baskets.codes_of(consequents)
    names = item_names(itemsets.baskets)
    sides: dict[str, list[Any]] = {"antecedent": [], "consequent": []}
    counts, tried, general = [np.empty((3, 0), np.int64)], 0, _General()
    for codes, cut, both in _splits(counter, widest, allowed, limit):
        tried += len(both)
        left, right = counter.count(codes[:, :cut]), counter.count(codes[:, cut:])
        confidence = both / left
        keep = (confidence >= min_confidence) & (both * total / (left * right) >= min_lift)
        if drop_redundant:
            keep &= confidence > general.best(codes, cut, confidence, right / total)
        if len(sides["antecedent"]) + keep.sum() > limit:
            _stop(limit)
        sides["antecedent"] += zip(*names[codes[keep, :cut].T].tolist(), strict=True)
        sides["consequent"] += zip(*names[codes[keep, cut:].T].tolist(), strict=True)
        counts.append(np.stack([both[keep], left[keep], right[keep]]))
    rules = pd.DataFrame(sides, dtype=object).assign(**_measures(np.hstack(counts), total, test))
    rules["corrected_p"] = corrected(rules["p_value"].to_numpy(), tried, correction)
    rules = rules[rules["corrected_p"] <= alpha]
    order = ["confidence", "lift", "count"]
    return rules.sort_values(order, ascending=False, kind="stable", ignore_index=True)


def _stop(limit: int) -> NoReturn:
    stop_at_limit(limit, "rules", "Raise the minimum support or confidence, set a maximum length")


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


class _Counter:
    """Counts from the itemsets where it can. Constraints may have left some subsets out."""

    def __init__(self, itemsets: Itemsets) -> None:
        self.baskets = itemsets.baskets
        self.levels = {length: level.sorted() for length, level in itemsets.levels.items()}
        self.indexes = {length: RowIndex(level.codes) for length, level in self.levels.items()}

    def count(self, codes: Codes) -> Ints:
        length = codes.shape[1]
        if length == 1:
            return self.baskets.counts[codes[:, 0]]
        counts = np.full(len(codes), -1)
        if length in self.levels:
            places = self.indexes[length].find(codes)
            counts = np.where(places >= 0, self.levels[length].counts[places], -1)
        if (unknown := counts < 0).any():
            counts[unknown] = count_itemsets(self.baskets, codes[unknown])
        return counts


def _splits(
    counter: _Counter, widest: int, allowed: list[int] | None, limit: int
) -> Iterator[_Splits]:
    """All candidate rules, with shorter antecedents first for each size of consequent."""
    sizes = range(1, min(widest + 1, max(counter.levels, default=0)))
    shapes = [(size, length) for size in sizes for length in counter.levels if length > size]
    trials = sum(math.comb(k, size) * len(counter.levels[k].counts) for size, k in shapes)
    if trials > _TRIALS_PER_RULE * at_least(1, limit, "limit"):
        _stop(limit)
    for size, length in shapes:
        codes, counts = counter.levels[length]
        orders = [
            [place for place in range(length) if place not in chosen] + list(chosen)
            for chosen in combinations(range(length), size)
        ]
        rows, both = codes[:, orders].reshape(-1, length), np.repeat(counts, len(orders))
        if allowed is not None:
            wanted = np.isin(rows[:, -size:], allowed).all(axis=1)
            rows, both = rows[wanted], both[wanted]
        yield _Splits(rows, length - size, both)


class _General:
    """Carries the best confidence so far from each antecedent length to the next."""

    def __init__(self) -> None:
        self.shorter: dict[tuple[int, int], tuple[RowIndex, Floats]] = {}

    def best(self, codes: Codes, cut: int, confidence: Floats, base_rate: Floats) -> Floats:
        """For each rule, the highest confidence that a part of its antecedent gives."""
        best, length = base_rate, codes.shape[1]
        if known := self.shorter.get((cut - 1, length - 1)):
            index, values = known
            for place in range(cut):
                best = np.maximum(best, values[index.find(np.delete(codes, place, axis=1))])
        # The last value is for rules that are not found.
        self.shorter = {(cut, length): (RowIndex(codes), np.r_[np.maximum(best, confidence), 0])}
        return best
