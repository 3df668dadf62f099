"""Tests of whether two things share more baskets than chance would give them."""

import math

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel

CORRECTIONS = ("holm", "bonferroni", "fdr")


def chi_square(both: Ints, left: Ints, right: Ints, total: int) -> Floats:
    """Pearson's statistic for each 2 x 2 table, and 0 where one side is in every basket."""
    share, lefts, rights = both / total, left / total, right / total
    spread = lefts * rights * (1 - lefts) * (1 - rights)
    excess = total * (share - lefts * rights) ** 2
    return np.divide(excess, spread, out=np.zeros_like(excess), where=spread > 0)


@kernel
def _log_choices(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@kernel
def fisher(both: Ints, left: Ints, right: Ints, total: int) -> Floats:
    """The chance of sharing this many baskets or more. SciPy's takes too long for many rules."""
    result = np.empty(len(both))
    for row in range(len(both)):
        a, b = left[row], right[row]
        # Sum whichever tail leads away from the peak, so that its terms fall.
        upper = both[row] * total > a * b
        shared = both[row] if upper else both[row] - 1
        tail = term = 0.0
        if shared >= max(0, a + b - total):
            ways = _log_choices(a, shared) + _log_choices(total - a, b - shared)
            term = math.exp(ways - _log_choices(total, b))
        while term > tail * 1e-17:
            tail += term
            neither = total - a - b + shared
            if upper:
                term *= (a - shared) * (b - shared) / ((shared + 1) * (neither + 1))
            else:
                term *= shared * neither / ((a - shared + 1) * (b - shared + 1))
            shared += 1 if upper else -1
        result[row] = tail if upper else 1 - tail
    return result


def corrected(p_values: Floats, tests: int, method: str) -> Floats:
    """Adjust some of the p-values of `tests` tests. The others count as 1, which is safe."""
    order = np.argsort(p_values)
    ranked, ranks = p_values[order], np.arange(len(order))
    if method == "holm":
        ranked = np.maximum.accumulate(ranked * (tests - ranks))
    elif method == "fdr":
        ranked = np.minimum.accumulate((ranked * tests / (ranks + 1))[::-1])[::-1]
    else:
        ranked = ranked * tests
    result = np.empty_like(p_values)
    result[order] = np.minimum(ranked, 1)
    return result
