"""Tests of whether two encoded columns depend on each other, over the rows that have both."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from tsmon.arrays import Floats, as_ints


class Association(NamedTuple):
    """`strength` runs from 0 to 1: Cramér's V, the correlation ratio, or the correlation's size."""

    test: str
    statistic: float = 0.0
    p_value: float = 1.0
    strength: float = 0.0


def associate(a: Floats, a_is_numeric: bool, b: Floats, b_is_numeric: bool) -> Association:
    """Chi-square for two sets of categories; else the F test of a one-way or a linear model."""
    known = ~(np.isnan(a) | np.isnan(b))
    a, b = a[known], b[known]
    test = "F" if a_is_numeric or b_is_numeric else "chi-square"
    if len(a) < 3 or not np.ptp(a) or not np.ptp(b):
        return Association(test)
    if test == "chi-square":
        return _chi_square(a, b)
    groups, values = (b, a) if a_is_numeric else (a, b)
    values = values - values.mean()
    if a_is_numeric and b_is_numeric:
        explained, freedom = np.corrcoef(groups, values)[0, 1] ** 2, 1
    else:
        sizes, sums = np.bincount(as_ints(groups)), np.bincount(as_ints(groups), values)
        explained = (sums**2 / np.maximum(sizes, 1)).sum() / (values @ values)
        freedom = int(np.count_nonzero(sizes)) - 1
    if not (rest := len(a) - freedom - 1):
        return Association(test)
    statistic = explained / freedom / ((1 - explained) / rest) if explained < 1 else np.inf
    return Association(
        test, statistic, stats.f.sf(statistic, freedom, rest), min(explained, 1) ** 0.5
    )


def _chi_square(a: Floats, b: Floats) -> Association:
    """From the cells that occur only, since two columns of names would make a vast table."""
    cells = sparse.coo_array((np.ones(len(a)), (as_ints(a), as_ints(b)))).tocsr().tocoo()
    rows, columns = np.bincount(as_ints(a)), np.bincount(as_ints(b))
    phi = max((cells.data**2 / rows[cells.row] / columns[cells.col]).sum() - 1, 0.0)
    tall, wide = np.count_nonzero(rows) - 1, np.count_nonzero(columns) - 1
    p_value = stats.chi2.sf(phi * len(a), tall * wide)
    return Association("chi-square", phi * len(a), p_value, (phi / min(tall, wide)) ** 0.5)
