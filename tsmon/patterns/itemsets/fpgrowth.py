"""FP-growth: merge the baskets into a prefix tree, and grow a smaller tree for each item."""

from collections.abc import Iterator

import numpy as np

from tsmon.arrays import Bools, Ints
from tsmon.compiled import kernel
from tsmon.patterns.codes import Codes, owners_of
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.itemsets.families import Search, expand, family_cost
from tsmon.patterns.itemsets.levels import Levels
from tsmon.patterns.limits import STEPS_PER_RESULT

# A tree has a row for each node, and row 0 is its root. A link leads to the item's previous node.
_ITEM, _PARENT, _COUNT, _LINK = range(4)

Family = tuple[list[int], list[int], int]


def fpgrowth(baskets: Baskets, search: Search) -> Levels:
    # Each path runs from its lowest code up, and enters the tree from its other end.
    codes = baskets.codes[np.lexsort((baskets.codes, owners_of(baskets.offsets)))]
    weights, everything = np.ones(len(baskets), np.int64), np.ones(len(baskets.items), bool)
    tree, heads = _grow(baskets.offsets, codes, weights, everything)
    items = np.arange(len(heads))
    streams, budget = [], float(search.limit)
    for first in np.flatnonzero(baskets.counts >= search.least).tolist():
        stream: list[int] = []
        start: Family = ([first], [], int(baskets.counts[first]))
        least = int(search.least[first])
        for base, always, count in _families(tree, heads, items, first, start, least, search):
            cost = family_cost(len(base), len(always), search.min_length, search.max_length)
            budget -= cost or 1 / STEPS_PER_RESULT
            if budget < 0:
                search.stop()
            if cost:
                stream += (count, len(base), len(always), *base, *always)
        streams.append(np.array(stream, np.int32))
    return expand(streams, search)


def _families(
    tree: Ints, heads: Ints, items: Ints, last: int, family: Family, least: int, search: Search
) -> Iterator[Family]:
    """The family whose base ends with the tree's item `last`, and all that extend it."""
    pending = [(tree, heads, items, last, family)]
    while pending:
        tree, heads, items, last, (base, always, count) = pending.pop()
        if len(base) < search.max_length:
            offsets, paths, weights, counts = _paths_above(tree, heads[last], len(heads))
            always = always + items[counts == count].tolist()
            frequent = (counts >= least) & (counts < count)
            tree, heads = _grow(offsets, paths, weights, frequent)
            items = items[frequent]
            children = zip(items.tolist(), counts[frequent].tolist(), strict=True)
            for place, (item, shared) in enumerate(children):
                pending.append((tree, heads, items, place, ([*base, item], always, shared)))
        yield base, always, count


@kernel
def _grow(offsets: Ints, paths: Codes, weights: Ints, keep: Bools) -> tuple[Ints, Ints]:
    """The tree of these paths, with the kept items numbered again, and each item's last node."""
    numbers = np.cumsum(keep) - 1
    heads = np.zeros(keep.sum(), np.int64)
    tree = np.zeros((len(paths) + 1, 4), np.int64)
    children = np.zeros(2 * len(paths) + 1, np.int64)  # hashed by parent and item
    nodes = 1
    for path in range(len(weights)):
        parent = 0
        for at in range(offsets[path + 1] - 1, offsets[path] - 1, -1):
            if not keep[paths[at]]:
                continue
            item = numbers[paths[at]]
            slot = (parent * 1_000_003 + item * 7_919) % len(children)
            node = children[slot]
            while node and (tree[node, _PARENT] != parent or tree[node, _ITEM] != item):
                slot = (slot + 1) % len(children)
                node = children[slot]
            if not node:
                node = children[slot] = nodes
                nodes += 1
                tree[node, _ITEM], tree[node, _PARENT] = item, parent
                tree[node, _LINK], heads[item] = heads[item], node
            tree[node, _COUNT] += weights[path]
            parent = node
    return tree, heads


@kernel
def _paths_above(tree: Ints, node: int, n_items: int) -> tuple[Ints, Codes, Ints, Ints]:
    """The paths to the root from a node and all it links to, and each item's count in them."""
    offsets, paths = [0], [np.int32(0) for _ in range(0)]
    weights, counts = [0 for _ in range(0)], np.zeros(n_items, np.int64)
    while node:
        above = tree[node, _PARENT]
        while above:
            paths.append(np.int32(tree[above, _ITEM]))
            counts[tree[above, _ITEM]] += tree[node, _COUNT]
            above = tree[above, _PARENT]
        offsets.append(len(paths))
        weights.append(tree[node, _COUNT])
        node = tree[node, _LINK]
    return np.array(offsets), np.array(paths), np.array(weights), counts
