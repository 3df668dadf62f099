"""Learning which columns depend on which. The class, the last variable, is a parent of all."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, permutations
from math import prod
from typing import Any

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.tables.prepare.cuts import information

MAX_TABLE_CELLS = 1_000_000


def family_counts(codes: Ints, family: Sequence[int], sizes: Sequence[int]) -> Floats:
    """The joint counts of some variables, over the rows that have them all."""
    part, shape = codes[:, list(family)], [sizes[variable] for variable in family]
    cells = np.ravel_multi_index(tuple(part[(part >= 0).all(axis=1)].T), shape)
    return as_floats(np.bincount(cells, minlength=prod(shape)).reshape(shape))


def _bits_saved(codes: Ints, sizes: Sequence[int], child: int, parents: Any, extra: int) -> float:
    """The information that one more parent gives about a child, beyond its others and the class."""
    family = (extra, *parents, len(sizes) - 1, child)
    if prod(sizes[variable] for variable in family) > MAX_TABLE_CELLS:
        return 0.0
    counts = family_counts(codes, family, sizes)
    return float(information(counts.sum(axis=0)).sum() - information(counts).sum())


def tree_augmented(codes: Ints, sizes: Sequence[int]) -> list[list[int]]:
    """Friedman's TAN: the tree of columns with the most mutual information, given the class."""
    count = len(sizes) - 1
    lengths = np.zeros((count, count))
    for a, b in combinations(range(count), 2):
        lengths[a, b] = -1 - _bits_saved(codes, sizes, a, (), b)  # zero would mean no edge
    parents = breadth_first_order(minimum_spanning_tree(lengths), 0, directed=False)[1]
    return [[int(parent)] if parent >= 0 else [] for parent in parents]


def greedy_search(codes: Ints, sizes: Sequence[int], max_parents: int) -> list[list[int]]:
    """Add the arc that most improves the Bayesian information criterion, while one does."""
    count, bits_a_parameter = len(sizes) - 1, np.log2(len(codes)) / 2
    parents: list[list[int]] = [[] for _ in range(count)]
    reaches = np.eye(count, dtype=np.bool_)

    @cache
    def gain(child: int, others: tuple[int, ...], extra: int) -> float:
        added = (sizes[child] - 1) * (sizes[extra] - 1) * prod(sizes[v] for v in (*others, -1))
        return float(_bits_saved(codes, sizes, child, others, extra) - bits_a_parameter * added)

    while True:
        arcs = [
            (gain(child, tuple(parents[child]), extra), child, extra)
            for child, extra in permutations(range(count), 2)
            if len(parents[child]) < max_parents
            and extra not in parents[child]
            and not reaches[child, extra]
        ]
        best, child, extra = max(arcs, default=(0.0, 0, 0))
        if best <= 1e-9:
            return parents
        parents[child].append(extra)
        reaches |= np.outer(reaches[:, extra], reaches[child])
