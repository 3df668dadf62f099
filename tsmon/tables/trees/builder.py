"""The one tree builder. Numeric columns are sorted once, and each split keeps them sorted."""

from dataclasses import dataclass

import numpy as np

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.tables.trees.criteria import EPSILON, GAIN_RATIO
from tsmon.tables.trees.routing import Links, divide, divide_orders
from tsmon.tables.trees.splits import best_split

# C4.5 cuts only between values further apart than this...
_RESOLUTION = 1e-5
# ...which would hide a column in very small units, so one with a smaller range is exempt.
_SMALL_RANGE = 1e-2


@dataclass
class Tree:
    """Arrays with an item a node, as `routing` describes, and each node's class weights."""

    column: Ints
    threshold: Floats
    first: Ints
    width: Ints
    counts: Floats

    @property
    def links(self) -> Links:
        return self.column, self.threshold, self.first, self.width

    def children(self, node: int) -> range:
        return range(self.first[node], self.first[node] + self.width[node])

    def compact(self) -> "Tree":
        """The nodes that pruning left in reach, with every parent before its children."""
        kept, first = [0], []
        for node in kept:
            first.append(len(kept))
            kept.extend(self.children(node))
        arrays = self.column[kept], self.threshold[kept], as_ints(first), self.width[kept]
        return Tree(*arrays, self.counts[kept])


def grow(
    columns: Floats,
    sizes: Ints,
    labels: Ints,
    weights: Floats,
    n_classes: int,
    rule: tuple[int, float, float],
    max_depth: float,
) -> Tree:
    """A full tree. `rule` is the criterion, its power, and the least weight of two branches."""
    criterion, _, min_leaf = rule
    orders, distinct = {}, {}
    resolutions = np.zeros(len(sizes))
    for at in np.flatnonzero(sizes == 0).tolist():
        orders[at] = np.argsort(columns[at])
        distinct[at] = values = columns[at][orders[at]][: np.count_nonzero(~np.isnan(columns[at]))]
        if criterion == GAIN_RATIO and len(values) and values[-1] - values[0] >= _SMALL_RANGE:
            resolutions[at] = _RESOLUTION
    # A column of identifiers has a huge gain, which would lift the mean above all others.
    modest = sizes < 0.3 * weights.sum() - EPSILON
    averaged = (modest | ~modest.any()).astype(np.float64)
    widest = int(sizes.max())
    scratch = np.empty(len(labels)), np.zeros((widest, n_classes)), np.zeros(2 * widest, np.int64)
    fixed = (columns, sizes, resolutions, averaged, labels, rule, *scratch)

    counts = [as_floats(np.bincount(labels, weights, n_classes)[None])]
    splits, size = [], 1
    all_orders = np.concatenate([np.empty(0, np.int64), *orders.values()])
    pending = [(0, 0, np.arange(len(labels)), weights, all_orders)]
    del all_orders
    lists = len(orders)
    orders.clear()
    while pending:
        node, depth, rows, weights, ordered = pending.pop()
        column, threshold = best_split(*fixed, rows, weights, ordered)
        if column < 0:
            continue
        values, width = columns[column], int(sizes[column]) or 2
        if criterion == GAIN_RATIO and not sizes[column]:  # C4.5 names a value that occurs
            limit = threshold + resolutions[column] / 10
            threshold = distinct[column][distinct[column].searchsorted(limit, "right") - 1]
        counts.append(np.empty((width, n_classes)))
        count = len(rows)
        starts, rows, weights = divide(values, threshold, width, labels, rows, weights, counts[-1])
        splits.append((node, column, threshold, size, width))
        growing = [
            branch
            for branch, row in enumerate(counts[-1].tolist())
            if (total := sum(row)) > 2 * min_leaf - EPSILON and total - max(row) >= EPSILON
        ]
        if growing and depth + 1 < max_depth:
            ordered = divide_orders(values, threshold, starts, count, ordered)
            for branch in growing:
                start, end = starts[branch], starts[branch + 1]
                part = rows[start:end], weights[start:end], ordered[lists * start : lists * end]
                pending.append((size + branch, depth + 1, *part))
        size += width

    column_, first, width_ = (np.zeros(size, np.int64) for _ in range(3))
    tree = Tree(column_, np.full(size, np.nan), first, width_, np.concatenate(counts))
    for node, *split in splits:
        tree.column[node], tree.threshold[node], tree.first[node], tree.width[node] = split
    return tree
