"""Frequent Boolean formulas over items, such as "(tea or coffee) and not sugar"."""

import math
from collections.abc import Hashable, Iterable
from itertools import combinations, product
from typing import Any, NamedTuple, NoReturn

import numpy as np

from tsmon.patterns.inputs.transactions import as_baskets
from tsmon.patterns.itemsets.bitsets import bitsets_of
from tsmon.patterns.limits import at_least, least_count, stop_at_limit

FORMULA_LIMIT = 1_000_000
_MOST_WORDS = 50_000_000  # in the bitsets of all the clauses

Clause = tuple[tuple[Hashable, bool], ...]


class Formula(NamedTuple):
    """An "and" of "or"s, as `frequent_formulas` gives it. `str` puts it into words.

    Args:
        clauses: The parts that must all hold. Each holds if any of its `(item, present)` does.
        baskets: How many baskets meet the formula.

    Example:
        >>> str(Formula(((("tea", True), ("coffee", True)), (("sugar", False),)), 12))
        '(tea or coffee) and not sugar'
    """

    clauses: tuple[Clause, ...]
    baskets: int

    def __str__(self) -> str:
        parts = []
        for clause in self.clauses:
            words = " or ".join(f"{'' if present else 'not '}{item}" for item, present in clause)
            parts.append(f"({words})" if len(clause) > 1 and len(self.clauses) > 1 else words)
        return " and ".join(parts)


def frequent_formulas(
    transactions: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    items: Iterable[Hashable] | None = None,
    max_length: int = 3,
    max_alternatives: int = 2,
    negations: bool = True,
    drop_trivial: bool = False,
    limit: int = FORMULA_LIMIT,
) -> list[Formula]:
    """Find the frequent "and"s of "or"s, such as "(tea or coffee) and not sugar".

    Args:
        transactions: Lists of items, a DataFrame with a basket a row, or `Baskets`.
        min_support: The least share of the baskets that must meet a formula, above 0 and up to 1.
        min_count: The minimum as a count, in place of `min_support`.
        items: The items that formulas may name. None allows all.
        max_length: The most items in a formula. It names each only once.
        max_alternatives: The most items in one "or".
        negations: Whether a formula may say "not".
        drop_trivial: Leave out a formula that an empty basket meets, one that all baskets meet
            (unless that is the minimum support), and one whose count changes by a tenth or less
            without one of its parts.
        limit: The most formulas to find before `TooManyPatternsError` is raised.

    Returns:
        The formulas, most frequent first.

    Example:
        >>> baskets = [["tea"], ["tea"], ["tea", "sugar"]]
        >>> [str(formula) for formula in frequent_formulas(baskets, 0.6, max_alternatives=1)]
        ['tea', 'not sugar', 'tea and not sugar']
    """
    baskets = as_baskets(transactions)
    least = least_count(min_support, min_count, len(baskets))
    if items is not None:
        baskets = baskets.keep_items(np.array(baskets.codes_of(items), np.int64))
    max_length = at_least(1, max_length, "max_length")
    n_items, signs = len(baskets.items), (True, False) if negations else (True,)
    widest = min(at_least(1, max_alternatives, "max_alternatives"), max_length, n_items)
    widths = range(1, widest + 1)
    n_clauses = sum(math.comb(n_items, width) * len(signs) ** width for width in widths)
    if n_clauses > min(limit, _MOST_WORDS // (len(baskets) // 64 + 1)):
        _stop(limit)

    present = bitsets_of(baskets)
    everything = np.packbits(np.arange(present.shape[1] * 64) < len(baskets), bitorder="little")
    literals = {True: present, False: present ^ everything.view(np.uint64)}
    bits = np.zeros((n_clauses, present.shape[1]), np.uint64)
    named = np.full((n_clauses, widest), -1)
    clauses: list[Clause] = []
    for width in widths:
        for codes, chosen in product(
            combinations(range(n_items), width), product(signs, repeat=width)
        ):
            for code, sign in zip(codes, chosen, strict=True):
                bits[len(clauses)] |= literals[sign][code]
            named[len(clauses), :width] = codes
            clauses.append(tuple(zip((baskets.items[code] for code in codes), chosen, strict=True)))
    sizes = (named >= 0).sum(axis=1)

    found: list[Formula] = []
    pending: list[Any] = [((), np.arange(n_clauses), max_length)]
    while pending:
        numbers, later, room = pending.pop()
        if numbers:
            used = named[numbers[-1], : sizes[numbers[-1]]]
            later = later[(sizes[later] <= room) & ~np.isin(named[later], used).any(axis=1)]
        holding = np.bitwise_and.reduce(bits[list(numbers)])
        counts = np.bitwise_count(bits[later] & holding).sum(axis=1)
        later, counts = later[counts >= least], counts[counts >= least]
        start = tuple(clauses[number] for number in numbers)
        for place, (number, count) in enumerate(zip(later.tolist(), counts.tolist(), strict=True)):
            found.append(Formula((*start, clauses[number]), count))
            # Clauses come narrowest first, so no later one is narrower than this.
            if room >= 2 * sizes[number]:
                pending.append(((*numbers, number), later[place + 1 :], room - sizes[number]))
        if len(found) > limit:
            _stop(limit)
    if drop_trivial:
        found = _informative(found, len(baskets), least)
    return sorted(found, key=lambda formula: (-formula.baskets, len(formula.clauses)))


def _informative(found: list[Formula], total: int, least: int) -> list[Formula]:
    # A shorter formula with as high a count is frequent too, so it is among those found.
    counts = {frozenset(formula.clauses): formula.baskets for formula in found}

    def has_spare_part(clauses: frozenset[Clause], count: int) -> bool:
        for clause in clauses:
            narrower = [{clause[:at] + clause[at + 1 :]} for at in range(len(clause))]
            shorter = (counts.get(clauses - {clause} | part, 0) for part in (set(), *narrower))
            if any(abs(other - count) <= count / 10 for other in shorter):
                return True
        return False

    return [
        formula
        for formula in found
        if (formula.baskets < total or least == total)
        and any(all(present for _, present in clause) for clause in formula.clauses)
        and not has_spare_part(frozenset(formula.clauses), formula.baskets)
    ]


def _stop(limit: int) -> NoReturn:
    stop_at_limit(limit, "formulas", "Name fewer items, raise the minimum support, shorten them")
