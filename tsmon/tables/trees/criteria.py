"""How good a split is, from its table of weights: a row a branch, a column a class."""

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel

CRITERIA = ("gain_ratio", "entropy", "gini", "dkm", "mantaras", "power_divergence", "mpi")
GAIN_RATIO, ENTROPY, GINI, DKM, MANTARAS, POWER_DIVERGENCE, MPI = range(len(CRITERIA))

# Weights and scores closer than this are equal, so that rounding decides no tie.
EPSILON = 1e-6

_WHOLE = np.arange(4096.0)
_WHOLE_BITS = _WHOLE * np.log2(np.maximum(_WHOLE, 1))


@kernel(inline="always")
def bits(weight: float) -> float:
    """weight * log2(weight). Most weights are small counts, which are looked up."""
    if weight < EPSILON:
        return 0.0
    whole = np.uint64(weight)
    if whole == weight and weight < len(_WHOLE_BITS):
        return _WHOLE_BITS[whole]  # type: ignore[no-any-return]
    return weight * np.log2(weight)  # type: ignore[no-any-return]


@kernel
def _impurity(weights: Floats, criterion: int) -> float:
    """The impurity of one set of class weights, times their sum."""
    total = terms = 0.0
    for weight in weights:
        total += weight
    if total < EPSILON:
        return 0.0
    for weight in weights:
        if criterion == GINI:
            terms += weight * (total - weight) / total
        elif criterion == DKM:  # 2 * sqrt(p * q) for two classes
            terms += np.sqrt(max(weight * (total - weight), 0.0))
        else:
            terms -= bits(weight)
    return terms if criterion in (GINI, DKM) else terms + bits(total)


@kernel
def merit(table: Floats, classes: Floats, criterion: int, power: float) -> float:
    """A split's score, or its information gain under GAIN_RATIO. `classes` sums the branches."""
    total = 0.0
    for weight in classes:
        total += weight
    score = joint = 0.0
    for branch in range(len(table)):
        if criterion < POWER_DIVERGENCE:
            score -= _impurity(table[branch], criterion)
        if criterion < MANTARAS:
            continue
        size = 0.0
        for weight in table[branch]:
            size += weight
        for label in range(len(classes)):
            weight = table[branch, label]
            if weight < EPSILON:
                continue
            lift = weight * total / (size * classes[label])
            if criterion == MANTARAS:
                joint += bits(weight)
            elif criterion == MPI:
                score += weight * size / total * (lift - 1) / 2
            elif power == 0:
                score += 2 * weight * np.log(lift)
            else:
                score += 2 * weight * (lift**power - 1) / (power * (power + 1))
    if criterion < POWER_DIVERGENCE:
        score += _impurity(classes, criterion)
    if criterion == MANTARAS:
        joint = bits(total) - joint
        return score / joint if joint > EPSILON else 0.0
    return score / total
