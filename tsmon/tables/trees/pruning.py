"""Ways to cut a grown tree back. Each changes the tree in place."""

from statistics import NormalDist

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.tables.trees.builder import Tree
from tsmon.tables.trees.criteria import EPSILON
from tsmon.tables.trees.routing import divide, recount

# C4.5 takes the simpler tree unless the other saves more estimated errors than this.
_MARGIN = 0.1 + EPSILON


@kernel
def upper_errors(total: float, wrong: float, confidence: float, z: float) -> float:
    """The upper confidence limit of the errors of a leaf that got `wrong` of `total` rows wrong."""
    if total < EPSILON:
        return 0.0
    at_least_one = max(wrong, 1.0)
    if at_least_one + 0.5 >= total:
        limit = max(total, at_least_one)
    else:  # Wilson's limit, with a continuity correction
        rate = (at_least_one + 0.5) / total
        spread = z * np.sqrt(rate * (1 - rate) / total + z * z / (4 * total * total))
        limit = total * (rate + z * z / (2 * total) + spread) / (1 + z * z / total)
    if wrong >= 1:
        return limit
    flawless = total * (1 - confidence ** (1 / total))  # the binomial limit is exact here
    return flawless + wrong * (limit - flawless)  # type: ignore[no-any-return]


@kernel
def _errors_as_leaves(counts: Floats, nodes: Ints, confidence: float, z: float) -> float:
    errors = 0.0
    for node in nodes:
        total = largest = 0.0
        for weight in counts[node]:
            total += weight
            largest = max(largest, weight)
        errors += upper_errors(total, total - largest, confidence, z)
    return errors


def normal_limit(confidence: float) -> float:
    return NormalDist().inv_cdf(1 - confidence)


def _cut_useless(tree: Tree, errors: Floats, slack: float, keep_best: bool) -> None:
    """Make a leaf of each node whose own errors are no more than its leaves'."""
    below = errors.tolist()
    for node in np.flatnonzero(tree.width)[::-1].tolist():
        leaves = sum(below[child] for child in tree.children(node))
        if useless := leaves >= below[node] - slack:
            tree.width[node] = 0
        if not (useless and keep_best):
            below[node] = leaves


def collapse(tree: Tree) -> None:
    """Drop subtrees that get no more training rows right than a leaf would."""
    _cut_useless(tree, tree.counts.sum(axis=1) - tree.counts.max(axis=1), 1e-3, keep_best=False)


def prune_by_holdout(tree: Tree, columns: Floats, labels: Ints, weights: Floats) -> None:
    """Reduced-error pruning: drop subtrees that do not help on rows kept out of growing."""
    held = np.zeros_like(tree.counts)
    recount(columns, labels, tree.links, 0, np.arange(len(labels)), weights, held)
    answers = tree.counts.argmax(axis=1)
    for node in np.flatnonzero(tree.width).tolist():
        for child in tree.children(node):
            if not tree.counts[child].any():
                answers[child] = answers[node]
    errors = held.sum(axis=1) - held[np.arange(len(held)), answers]
    _cut_useless(tree, errors, EPSILON, keep_best=True)


def prune_pessimistically(
    tree: Tree, columns: Floats, labels: Ints, weights: Floats, confidence: float, raising: bool
) -> None:
    """From the leaves up, replace a subtree by a leaf, or by its largest branch, if no worse."""
    limits = confidence, normal_limit(confidence)
    links, counts, trial = tree.links, tree.counts, np.zeros_like(tree.counts)
    numbers = np.arange(len(counts))
    errors: dict[int, float] = {}
    pending = [(0, np.arange(len(labels)), weights, False)]
    while pending:
        node, rows, weights, children_done = pending.pop()
        if not (width := int(tree.width[node])):
            continue
        first = int(tree.first[node])
        below = slice(first, first + width)
        inner = np.flatnonzero(tree.width[below]).tolist()
        if inner and not children_done:
            pending.append((node, rows, weights, True))
            test = columns[tree.column[node]], tree.threshold[node], width
            starts, rows, weights = divide(*test, labels, rows, weights, trial[below])
            for branch in inner:
                part = slice(starts[branch], starts[branch + 1])
                pending.append((first + branch, rows[part], weights[part], False))
            continue

        as_leaf = _errors_as_leaves(counts, numbers[node : node + 1], *limits)
        as_tree = _errors_as_leaves(counts, numbers[below][tree.width[below] == 0], *limits)
        as_tree += sum(errors[first + branch] for branch in inner)
        sizes = counts[below].sum(axis=1)
        largest = first + int(np.flatnonzero(sizes > sizes.max() - EPSILON)[-1])
        as_branch = np.inf
        if raising and tree.width[largest]:
            leaves = recount(columns, labels, links, largest, rows, weights, trial)
            as_branch = _errors_as_leaves(trial, leaves, *limits)
        if as_leaf < min(as_tree, as_branch) + _MARGIN:
            tree.width[node] = 0
        elif as_branch < as_tree + _MARGIN:
            for array in links:
                array[node] = array[largest]
            recount(columns, labels, links, node, rows, weights, counts)
            pending.append((node, rows, weights, False))
        else:
            errors[node] = as_tree
