"""Sending rows down a tree. A row with no value goes down every branch, with a share of its weight.

A tree is arrays with an item a node: the `column` tested, the `threshold` (NaN for a branch a
category), the `first` of its children, which are adjacent, and their number, `width`.
"""

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.tables.trees.criteria import EPSILON

Links = tuple[Ints, Floats, Ints, Ints]


@kernel(inline="always")
def branch_of(value: float, threshold: float) -> int:
    if value != value:
        return -1
    return int(value) if threshold != threshold else int(value > threshold)


@kernel
def divide(
    values: Floats, threshold: float, width: int, labels: Ints, rows: Ints, weights: Floats,
    counts: Floats,
) -> tuple[Ints, Ints, Floats]:  # fmt: skip
    """Where each branch starts, then all branches' rows and weights. Fills in their `counts`."""
    shares, starts = np.zeros(width), np.zeros(width + 1, np.int64)
    missing, known = 0, 0.0
    for at in range(len(rows)):
        branch = branch_of(values[rows[at]], threshold)
        if branch < 0:
            missing += 1
        else:
            starts[branch + 1] += 1
            shares[branch] += weights[at]
            known += weights[at]
    cursors = np.empty(width, np.int64)
    for branch in range(width):
        if known == 0 or starts[branch + 1]:
            starts[branch + 1] += missing
        shares[branch] = shares[branch] / known if known else 1 / width
        cursors[branch] = starts[branch]
        starts[branch + 1] += starts[branch]
        for label in range(counts.shape[1]):
            counts[branch, label] = 0.0
    new_rows, new_weights = np.empty(starts[width], np.int64), np.empty(starts[width])
    for at in range(len(rows)):
        row = rows[at]
        taken = branch_of(values[row], threshold)
        for branch in range(max(taken, 0), width if taken < 0 else taken + 1):
            if starts[branch] < starts[branch + 1]:
                weight = weights[at] * shares[branch] if taken < 0 else weights[at]
                new_rows[cursors[branch]], new_weights[cursors[branch]] = row, weight
                counts[branch, labels[row]] += weight
                cursors[branch] += 1
    return starts, new_rows, new_weights


@kernel
def divide_orders(values: Floats, threshold: float, starts: Ints, count: int, orders: Ints) -> Ints:
    """Each branch's part of some sorted lists of `count` rows, still sorted, branch by branch."""
    lists, width = len(orders) // count, len(starts) - 1
    divided, cursors = np.empty(lists * starts[width], np.int64), np.empty(width, np.int64)
    for branch in range(width):
        cursors[branch] = lists * starts[branch]
    for row in orders:
        taken = branch_of(values[row], threshold)
        if taken >= 0:
            divided[cursors[taken]] = row
            cursors[taken] += 1
            continue
        for branch in range(width):
            if starts[branch] < starts[branch + 1]:
                divided[cursors[branch]] = row
                cursors[branch] += 1
    return divided


@kernel
def recount(
    columns: Floats, labels: Ints, links: Links, top: int, rows: Ints, weights: Floats,
    counts: Floats,
) -> Ints:  # fmt: skip
    """Set the counts of `top` and all below it to those of these rows. Gives the leaves."""
    column, threshold, first, width = links
    for label in range(counts.shape[1]):
        counts[top, label] = 0.0
    for at in range(len(rows)):
        counts[top, labels[rows[at]]] += weights[at]
    leaves, pending = [top][:0], [(top, rows, weights)]
    while pending:
        node, rows, weights = pending.pop()
        if not width[node]:
            leaves.append(node)
            continue
        children = counts[first[node] : first[node] + width[node]]
        starts, rows, weights = divide(
            columns[column[node]], threshold[node], width[node], labels, rows, weights, children
        )
        for branch in range(width[node]):
            start, end = starts[branch], starts[branch + 1]
            pending.append((first[node] + branch, rows[start:end], weights[start:end]))
    return np.array(leaves)


@kernel
def class_shares(columns: Floats, links: Links, counts: Floats, totals: Floats) -> Floats:
    """Each row's class probabilities. A branch that no training row took answers as its parent."""
    column, threshold, first, width = links
    result = np.zeros((columns.shape[1], counts.shape[1]))
    nodes, shares = np.zeros(len(width), np.int64), np.zeros(len(width))
    for row in range(len(result)):
        nodes[0], shares[0], pending = 0, 1.0, 1
        while pending:
            pending -= 1
            node, share, branch = nodes[pending], shares[pending], 0
            while width[node]:
                branch = branch_of(columns[column[node], row], threshold[node])
                if branch < 0 or totals[first[node] + branch] < EPSILON:
                    break
                node = first[node] + branch
            if branch >= 0:
                for label in range(counts.shape[1]):
                    result[row, label] += share * counts[node, label] / totals[node]
                continue
            for child in range(first[node], first[node] + width[node]):
                if totals[child] >= EPSILON:
                    nodes[pending], shares[pending] = child, share * totals[child] / totals[node]
                    pending += 1
    return result
