"""The search for one node's best split."""

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.tables.trees.criteria import ENTROPY, EPSILON, GAIN_RATIO, bits, merit

# Each function scores a column into `found`: its merit, its split information and its threshold.
MERIT, INFORMATION, THRESHOLD = range(3)
NO_SPLIT = -1.0


@kernel
def score_categories(
    values: Floats,
    labels: Ints,
    rows: Ints,
    weights: Floats,
    total: float,
    table: Floats,
    slots: Ints,
    rule: tuple[int, float, float],
    found: Floats,
) -> None:
    """Score a branch for each category. `table` and `slots` are scratch space, left clean.

    Only the categories that are present get a row of the table, so that a column of
    identifiers costs no more than another.
    """
    criterion, power, min_leaf = rule
    present = 0
    for row in rows:
        if values[row] == values[row]:
            code = np.uint64(values[row])
            if slots[code] == 0:
                present += 1
                slots[code] = present
                slots[len(slots) - present] = code
            table[slots[code] - 1, labels[row]] += weights[row]
    classes = np.zeros(table.shape[1])
    known = information = 0.0
    large = 0
    for branch in range(present):
        size = 0.0
        for label in range(len(classes)):
            classes[label] += table[branch, label]
            size += table[branch, label]
        known += size
        information += bits(size)
        large += size > min_leaf - EPSILON
    if large >= 2:
        found[MERIT] = max(merit(table[:present], classes, criterion, power) * known / total, 0.0)
        found[INFORMATION] = (bits(total) - information - bits(total - known)) / total
    for branch in range(present):
        slots[slots[len(slots) - 1 - branch]] = 0
        for label in range(len(classes)):
            table[branch, label] = 0.0


@kernel
def score_thresholds(
    values: Floats,
    labels: Ints,
    ordered: Ints,
    weights: Floats,
    total: float,
    n_classes: int,
    resolution: float,
    rule: tuple[int, float, float],
    found: Floats,
) -> None:
    """Score the best cut of rows `ordered` by value, with missing values last."""
    criterion, power, min_leaf = rule
    count = len(ordered)
    while count and np.isnan(values[ordered[count - 1]]):
        count -= 1
    table, terms, classes = np.zeros((2, n_classes)), np.zeros((2, n_classes)), np.zeros(n_classes)
    for at in range(count):
        classes[labels[ordered[at]]] += weights[ordered[at]]
    known = sum_of_terms = 0.0
    for label in range(n_classes):
        table[1, label], terms[1, label] = classes[label], bits(classes[label])
        known += classes[label]
        sum_of_terms += terms[1, label]
    before = bits(known) - sum_of_terms
    if criterion == GAIN_RATIO:  # C4.5 keeps a cut away from the ends of a large node
        share = 0.1 * known / n_classes
        min_leaf = min_leaf if share < min_leaf + EPSILON else min(share, 25.0)

    left = best = best_left = 0.0
    cuts, best_at = 0, -1
    for at in range(count - 1):
        row = ordered[at]
        label, weight = labels[row], weights[row]
        left += weight
        table[0, label] += weight
        table[1, label] -= weight
        if criterion <= ENTROPY:  # a row changes only two terms of the entropy
            sum_of_terms -= terms[0, label] + terms[1, label]
            terms[0, label], terms[1, label] = bits(table[0, label]), bits(table[1, label])
            sum_of_terms += terms[0, label] + terms[1, label]
        apart = values[row] + resolution < values[ordered[at + 1]]
        if apart and min(left, known - left) > min_leaf - EPSILON:
            cuts += 1
            if criterion <= ENTROPY:
                score = (before - bits(left) - bits(known - left) + sum_of_terms) / total
            else:
                score = merit(table, classes, criterion, power) * known / total
            if score > best + EPSILON:
                best, best_at, best_left = score, at, left
    if best_at >= 0 and criterion == GAIN_RATIO:
        best -= np.log2(cuts) / total  # the cost of saying which cut was chosen
    if best >= EPSILON:
        below, above = values[ordered[best_at]], values[ordered[best_at + 1]]
        middle = below / 2 + above / 2
        parts = bits(best_left) + bits(known - best_left) + bits(total - known)
        found[MERIT], found[INFORMATION] = best, (bits(total) - parts) / total
        found[THRESHOLD] = middle if middle < above else below


@kernel
def best_split(
    columns: Floats,
    sizes: Ints,
    resolutions: Floats,
    averaged: Floats,
    labels: Ints,
    rule: tuple[int, float, float],
    weight_of: Floats,
    table: Floats,
    slots: Ints,
    rows: Ints,
    weights: Floats,
    orders: Ints,
) -> tuple[int, float]:
    """The column to split on (or -1) and its threshold (NaN for categories).

    `orders` lists the rows once for each numeric column, sorted by it. Gain ratio favours
    lopsided splits, so it chooses only among columns whose gain is at least the mean gain of
    the `averaged` ones.
    """
    total = 0.0
    for at in range(len(rows)):
        weight_of[rows[at]] = weights[at]
        total += weights[at]
    scores = np.empty((len(sizes), 3))
    start, gains, counted = 0, 0.0, 0.0
    for column in range(len(sizes)):
        values, found = columns[column], scores[column]
        found[MERIT], found[THRESHOLD] = NO_SPLIT, np.nan
        if sizes[column]:
            score_categories(values, labels, rows, weight_of, total, table, slots, rule, found)
        else:
            ordered, step = orders[start : start + len(rows)], resolutions[column]
            n_classes = table.shape[1]
            score_thresholds(
                values, labels, ordered, weight_of, total, n_classes, step, rule, found
            )
            start += len(rows)
        if found[MERIT] != NO_SPLIT:
            gains += averaged[column] * found[MERIT]
            counted += averaged[column]

    best, chosen, threshold = 0.0, -1, np.nan
    for column in range(len(sizes)):
        score = scores[column, MERIT]
        if score == NO_SPLIT:
            continue
        if rule[0] == GAIN_RATIO:
            if counted == 0 or score < gains / counted - 1e-3:
                continue
            score /= max(scores[column, INFORMATION], EPSILON / total)
        if score > best + EPSILON:
            best, chosen, threshold = score, column, scores[column, THRESHOLD]
    return chosen, threshold
