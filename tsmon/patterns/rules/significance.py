"""Tests of whether two things share more baskets than chance would give them."""

import math

import numpy as np

from tsmon.arrays import Floats, Ints, as_ints
from tsmon.compiled import inlined, kernel

CORRECTIONS = ("holm", "bonferroni", "fdr")


def chi_square(both: Ints, left: Ints, right: Ints, total: int) -> Floats:
    """Pearson's statistic for each 2 x 2 table, and 0 where one side is in every basket."""
    share, lefts, rights = both / total, left / total, right / total
    spread = lefts * rights * (1 - lefts) * (1 - rights)
    excess = total * (share - lefts * rights) ** 2
    return np.divide(excess, spread, out=np.zeros_like(excess), where=spread > 0)


def fisher(both: Ints, left: Ints, right: Ints, total: int) -> Floats:
    """The chance of sharing this many baskets or more. SciPy's takes too long for many rules."""
    result = np.empty(len(both))
    _sum_tails(as_ints(both), as_ints(left), as_ints(right), np.zeros(total + 1), result)
    return result


@inlined
def _log_choices(n: int, k: int, logs: Floats) -> float:
    """`logs` remembers the logarithms of factorials."""
    for number in (n, k, n - k):
        if logs[number] == 0:
            logs[number] = math.lgamma(number + 1)
    return float(logs[n] - logs[k] - logs[n - k])


@kernel(allocates=False)
def _sum_tails(both: Ints, left: Ints, right: Ints, logs: Floats, result: Floats) -> None:
    total = len(logs) - 1
    for row in range(len(both)):
        a, b = left[row], right[row]
        # Sum whichever tail leads away from the peak, so that its terms fall.
        upper = both[row] * total > a * b
        shared = both[row] if upper else both[row] - 1
        tail = term = 0.0
        if shared >= max(0, a + b - total):
            ways = _log_choices(a, shared, logs) + _log_choices(total - a, b - shared, logs)
            term = math.exp(ways - _log_choices(total, b, logs))
        # Each step takes one from two cells of the 2 x 2 table, and adds one to the other two.
        agree = float(shared), float(total - a - b + shared)
        differ = float(a - shared), float(b - shared)
        (p, q), (r, s) = (differ, agree) if upper else (agree, differ)
        while term > tail * 1e-15:
            tail += term
            r, s = r + 1, s + 1
            term *= p * q / (r * s)
            p, q = p - 1, q - 1
        result[row] = tail if upper else 1 - tail


def corrected(p_values: Floats, tests: int, method: str, repeats: Ints | None = None) -> Floats:
    """Adjust some of the p-values of `tests` tests. The others count as 1, which is safe.

    `repeats` says how many of the tests gave each p-value.
    """
    order = np.argsort(p_values)
    sizes = np.ones(len(order), np.int64) if repeats is None else repeats[order]
    ranked, ranks = p_values[order], np.cumsum(sizes)
    if method == "holm":
        ranked = np.maximum.accumulate(ranked * (tests - ranks + sizes))
    elif method == "fdr":
        ranked = np.minimum.accumulate((ranked * tests / ranks)[::-1])[::-1]
    else:
        ranked = ranked * tests
    result = np.empty_like(p_values)
    result[order] = np.minimum(ranked, 1)
    return result
