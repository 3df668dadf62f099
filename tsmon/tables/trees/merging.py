"""CHAID's merging of a column's values, by chi-square tests whose p-values are kept as logs."""

import math

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel


@kernel
def log_p_value(table: Floats) -> float:
    """Pearson's test of independence. SciPy's tail is zero where large tables need it ranked."""
    rows, columns, total = np.zeros(len(table)), np.zeros(table.shape[1]), 0.0
    for row in range(len(rows)):
        for column in range(len(columns)):
            rows[row] += table[row, column]
            columns[column] += table[row, column]
            total += table[row, column]
    half, freedom = 0.0, 1 - len(rows)
    for column in range(len(columns)):
        if columns[column]:
            freedom += len(rows) - 1
            for row in range(len(rows)):
                expected = rows[row] * columns[column] / total
                half += (table[row, column] - expected) ** 2 / expected / 2
    if half < 1e-12:
        return 0.0
    # With whole degrees of freedom, the tail is a finite series.
    tail = -np.inf
    if freedom % 2 and half < 600:
        tail = math.log(math.erfc(math.sqrt(half)))
    elif freedom % 2:
        tail = -half - math.log(math.pi * half) / 2
    for term in range(freedom // 2):
        power = term + freedom % 2 / 2
        tail = np.logaddexp(tail, power * math.log(half) - half - math.lgamma(power + 1))
    return min(tail, 0.0)


@kernel
def merge_alike(
    counts: Floats, ordered: bool, floating: bool, min_leaf: float, log_alpha: float
) -> tuple[Ints, int]:
    """Each value's group, and how many groups there are. Their class counts are left in `counts`.

    Groups under `min_leaf` merge first. If `ordered`, only neighbours merge, but the last value
    may be `floating`, and free to join any.
    """
    owners, groups = np.arange(len(counts)), len(counts)
    pair = np.empty((2, counts.shape[1]))
    while groups > 1:
        most_alike, small, kept, gone = -np.inf, False, 0, 1
        for a in range(groups):
            for b in range(a + 1, groups):
                if ordered and b > a + 1 and not (floating and b == groups - 1):
                    continue
                size_a = size_b = 0.0
                for label in range(counts.shape[1]):
                    pair[0, label], pair[1, label] = counts[a, label], counts[b, label]
                    size_a, size_b = size_a + counts[a, label], size_b + counts[b, label]
                too_small, alike = min(size_a, size_b) < min_leaf, log_p_value(pair)
                if (too_small and not small) or (too_small == small and alike > most_alike):
                    most_alike, small, kept, gone = alike, too_small, a, b
        if not small and (groups == 2 or most_alike <= log_alpha):
            break
        groups -= 1
        floating = floating and gone < groups
        for label in range(counts.shape[1]):
            counts[kept, label] += counts[gone, label]
            for group in range(gone, groups):
                counts[group, label] = counts[group + 1, label]
        for value in range(len(owners)):
            owners[value] = (
                kept if owners[value] == gone else owners[value] - (owners[value] > gone)
            )
    return owners, groups
