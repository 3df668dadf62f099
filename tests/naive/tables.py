"""Slow, obvious versions of the table methods."""

from itertools import combinations, product

import numpy as np
from scipy import stats


def split_merit(table, criterion, power=2 / 3):
    """A split's score from the textbook formulas. `table` has a row a branch, a column a class."""
    joint = table / table.sum()
    branches, classes = joint.sum(axis=1), joint.sum(axis=0)
    impurities = {
        "entropy": lambda p: stats.entropy(p, base=2),
        "gini": lambda p: 1 - (p**2).sum(),
        "dkm": lambda p: np.sqrt(p * (1 - p)).sum(),
    }
    if criterion in impurities:
        impurity = impurities[criterion]
        return impurity(classes) - sum(
            w * impurity(row / w) for row, w in zip(joint, branches, strict=True)
        )
    if criterion == "mantaras":
        return split_merit(table, "entropy") / stats.entropy(joint.ravel(), base=2)
    expected = np.outer(branches, classes)
    if criterion == "power_divergence":
        return stats.power_divergence(joint.ravel(), expected.ravel(), lambda_=power).statistic
    return (branches[:, None] * (joint - expected) ** 2 / expected).sum() / 2


def violations(X, y):
    return sum((X[i] <= X[j]).all() and y[i] > y[j] for i, j in product(range(len(y)), repeat=2))


def fewest_relabelled(X, y):
    """As many as must be left out for the rest to be monotone."""
    for kept in range(len(y), 0, -1):
        for rows in map(list, combinations(range(len(y)), kept)):
            if not violations(X[rows], y[rows]):
                return len(y) - kept
    return len(y)


def network_shares(network, row, target):
    """The target's distribution, by summing the joint over every value of what is unknown (-1)."""
    sizes = [table.shape[-1] for _, table in network]
    shares = np.zeros(sizes[target])
    for values in product(*(range(n) if v < 0 else [v] for n, v in zip(sizes, row, strict=True))):
        factors = [table[tuple(values[v] for v in family)] for family, table in network]
        shares[values[target]] += np.prod(factors)
    return shares / shares.sum()
