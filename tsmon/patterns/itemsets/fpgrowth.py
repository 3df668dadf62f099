"""FP-growth: merge the baskets into a prefix tree, and grow a smaller tree for each item.

A tree is built an item at a time, commonest first, and not a path at a time. So no path is sorted,
no child is searched for, and an item's nodes lie side by side, which spares the links between them.
"""

from typing import Any

import numpy as np

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.patterns.codes import Codes, owners_of
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.itemsets.families import Search, expand, note_family, shell_sort
from tsmon.patterns.itemsets.levels import Levels
from tsmon.patterns.limits import STEPS_PER_RESULT

# A tree is its header table, its nodes and their counts. Node 0 is the root.
Tree = tuple[Codes, Codes, Codes]
_ITEM, _PARENT = range(2)  # of a node
_COUNT, _START, _END = range(1, 4)  # of a header row, after its item: its nodes are a range

# Weighted paths: the item and the path of each cell, in any order, and the weight of each path.
Paths = tuple[Codes, Codes, Codes]
# A tally has a row for each item: its count, how many paths hold it, and where to list the next.
_WEIGHT, _CELLS, _CURSOR = range(3)


def fpgrowth(baskets: Baskets, search: Search) -> Levels:
    owners = owners_of(baskets.offsets).astype(np.int32)
    tally = np.zeros((len(baskets.items), 3), np.int32)
    tally[:, _WEIGHT] = tally[:, _CELLS] = baskets.counts
    # Lower codes are rarer, or have a lower minimum, and must lie further from the root.
    items = np.arange(len(tally), dtype=np.int32)[::-1].copy()
    tree = _grow((baskets.codes, owners, np.ones(len(baskets), np.int32)), items, tally)
    tally[:] = 0
    # No item's prefix paths take more room than the baskets do.
    room = np.empty_like(owners), owners, np.empty(len(baskets), np.int32)
    lengths = search.min_length, search.max_length
    stream, budget = _descend(tree, search.least, lengths, float(search.limit), room, tally)
    if budget < 0:
        search.stop()
    return expand(stream, search)


@kernel
def _descend(
    whole: Tree, minimums: Ints, lengths: tuple[int, int], budget: float, room: Paths, tally: Codes
) -> tuple[Codes, float]:
    """The stream of families, and what is left of the budget."""
    stream = [np.int32(0) for _ in range(0)]
    base, always = np.empty(len(tally), np.int32), np.empty(len(tally), np.int32)
    met, frequent = np.empty(len(tally) + 1, np.int32), np.empty(len(tally), np.int64)
    pending = [(whole, row, 0, 0) for row in range(len(tally))]
    while pending and budget >= 0:
        tree, row, depth, n_always = pending.pop()
        base[depth], count = tree[0][row, _ITEM], tree[0][row, _COUNT]
        depth, least = depth + 1, minimums[base[0]]
        if count < least:
            continue
        if row and depth < lengths[1]:
            n_cells, n_paths, n_met = _prefix_paths(tree, row, room, tally, met)
            n_frequent = 0
            for item in met[:n_met]:
                shared = tally[item, _WEIGHT]
                if shared == count:
                    always[n_always] = item
                    n_always += 1
                elif shared >= least:
                    # The high half sorts the commonest first, and the low half is the item.
                    frequent[n_frequent] = np.int64(count - shared) << 32 | item
                    n_frequent += 1
            if n_frequent:
                paths = room[0][:n_cells], room[1][:n_cells], room[2][:n_paths]
                shell_sort(frequent[:n_frequent])
                conditional = _grow(paths, frequent[:n_frequent].astype(np.int32), tally)
                for child in range(max(0, lengths[0] - depth - n_always - 1), n_frequent):
                    pending.append((conditional, child, depth, n_always))
            for item in met[:n_met]:
                tally[item, _WEIGHT] = tally[item, _CELLS] = tally[item, _CURSOR] = 0
        cost = note_family(stream, count, base[:depth], always[:n_always], depth, lengths)
        budget -= cost or 1 / STEPS_PER_RESULT
    return np.array(stream), budget


@kernel(allocates=False)
def _prefix_paths(
    tree: Tree, row: int, room: Paths, tally: Codes, met: Codes
) -> tuple[int, int, int]:
    """Write the paths above an item's nodes into `room`, tally them, and list their items.

    Gives the numbers of cells, of paths and of items.
    """
    (header, nodes, counts), (items, owners, weights) = tree, room
    start, n_paths = header[row, _START], header[row, _END] - header[row, _START]
    n_cells = n_met = 0
    for path in range(n_paths):
        weight = weights[np.uint32(path)] = counts[np.uint32(start + path)]
        node = np.uint32(nodes[np.uint32(start + path), _PARENT])
        while node:
            item = np.uint32(nodes[node, _ITEM])
            items[np.uint64(n_cells)], owners[np.uint64(n_cells)] = item, path
            met[np.uint64(n_met)] = item
            n_cells += 1
            n_met += tally[item, _CELLS] == 0
            tally[item, _WEIGHT] += weight
            tally[item, _CELLS] += 1
            node = np.uint32(nodes[node, _PARENT])
    return n_cells, n_paths, n_met


@kernel
def _grow(paths: Paths, kept: Codes, tally: Codes) -> Tree:
    """The tree of these paths, with only the kept items, the first of them nearest to the root."""
    items, owners, weights = paths
    # List the paths that hold each kept item. Place 0 takes the rest, which spares a branch.
    size = 1
    for item in kept:
        tally[item, _CURSOR] = size
        size += tally[item, _CELLS]
    holders = np.empty(size, np.int32)
    for cell in range(len(items)):
        cursor = np.uint32(tally[np.uint32(items[cell]), _CURSOR])
        holders[cursor] = owners[cell]
        tally[np.uint32(items[cell]), _CURSOR] += cursor > 0

    header, nodes = np.empty((len(kept), 4), np.int32), np.empty((size, 2), np.int32)
    counts, last_child = np.empty(size, np.int32), np.empty(size, np.int32)
    reached = np.zeros(len(weights), np.int32)
    fresh: Any = np.uint32(1)
    last_child[0] = 0
    for row, item in enumerate(kept):
        start, end = fresh, tally[item, _CURSOR]
        for at in range(end - tally[item, _CELLS], end):
            path = np.uint32(holders[np.uint32(at)])
            parent = np.uint32(reached[path])
            # The fresh node is always made ready, and is kept if the parent lacks this item.
            nodes[fresh, _ITEM], nodes[fresh, _PARENT] = item, parent
            counts[fresh] = last_child[fresh] = 0
            known = np.uint32(last_child[parent])
            node = fresh if known < start else known
            fresh = np.uint32(fresh + (known < start))
            last_child[parent] = reached[path] = node
            counts[node] += weights[path]
        header[row, _ITEM], header[row, _COUNT] = item, tally[item, _WEIGHT]
        header[row, _START], header[row, _END] = start, fresh
    return header, nodes, counts
