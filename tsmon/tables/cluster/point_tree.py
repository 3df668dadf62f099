"""Exact Euclidean neighbours, from a k-d tree whose leaves are scanned with vector instructions.

Node `n` has the children `2n` and `2n + 1`, the root is 1, and leaf `l` is node `leaves + l`.
"""

import numpy as np

from tsmon.arrays import Bools, Floats, Ints, as_floats, as_ints
from tsmon.compiled import kernel
from tsmon.proximity.density import NOISE
from tsmon.proximity.distances import blocks
from tsmon.threads import map_threads

# With more columns than this a tree prunes little, and matrix products are faster.
_WIDEST = 24
_QUERIES_AT_ONCE = 4096


class PointTree:
    """`cells[leaf, column]` holds a leaf's points, and `members[leaf]` their row numbers.

    Spare places hold infinity and -1. `boxes[node]` holds the least and the greatest corner.
    """

    def __init__(self, points: Floats) -> None:
        self.points = points = as_floats(points)
        count, width = points.shape
        size = 32 if width < 5 else 128
        groups = [np.arange(count)]
        while len(groups) * size < count:
            groups = [half for rows in groups for half in _halves(points, rows, size)]
        leaves = len(groups)
        self.members = np.full((leaves, size), -1)
        self.boxes = np.empty((2 * leaves, 2, width))
        for leaf, rows in enumerate(groups):
            self.members[leaf, : len(rows)] = rows
        cells = np.vstack([points, np.full(width, np.inf)])[self.members]
        self.cells = as_floats(cells.transpose(0, 2, 1))
        self.boxes[leaves:, 0] = cells.min(axis=1)
        self.boxes[leaves:, 1] = np.where(np.isinf(cells), -np.inf, cells).max(axis=1)
        while leaves := leaves // 2:
            children = self.boxes[2 * leaves : 4 * leaves].reshape(leaves, 2, 2, width)
            self.boxes[leaves : 2 * leaves, 0] = children[:, :, 0].min(axis=1)
            self.boxes[leaves : 2 * leaves, 1] = children[:, :, 1].max(axis=1)
        self.boxes[0] = 0

    def nearest(self, queries: Floats, k: int, n_jobs: int | None = None) -> tuple[Floats, Ints]:
        """Each query's distances to its k nearest points, ascending, and their row numbers."""
        queries = as_floats(queries)
        if self.points.shape[1] > _WIDEST:
            squares, found = self._by_products(queries, k)
        else:
            squares, found = np.full((len(queries), k), np.inf), np.zeros((len(queries), k), int)
            # Queries from one leaf read the same leaves, which then stay in the cache.
            order = np.argsort(_home_leaves(self.boxes, queries), kind="stable")
            tree = self.boxes, self.cells, self.members
            map_threads(
                lambda rows: _search(*tree, queries, rows, squares, found),
                np.split(order, range(_QUERIES_AT_ONCE, len(order), _QUERIES_AT_ONCE)),
                n_jobs,
            )
        ranks = np.argsort(squares, axis=1)
        return np.sqrt(np.take_along_axis(squares, ranks, 1)), np.take_along_axis(found, ranks, 1)

    def flood(self, is_core: Bools, eps: float) -> Ints:
        """DBSCAN's labels. A labelled point leaves the tree, so no neighbourhood is ever listed."""
        waiting = [(self.members >= 0).sum(axis=1)]
        while len(waiting[0]) > 1:
            waiting.insert(0, waiting[0].reshape(-1, 2).sum(axis=1))
        counts = as_ints(np.concatenate([[0], *waiting]))
        return _flood(self.boxes, self.cells, self.members, self.points, counts, is_core, eps)

    def _by_products(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        from sklearn.neighbors import NearestNeighbors

        # Products lose the low digits, so they see centred points, and only choose the neighbours.
        centre = np.median(self.points, axis=0)
        search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(self.points - centre)
        found = search.kneighbors(queries - centre, return_distance=False)
        squares = np.empty(found.shape)
        for rows in blocks(np.arange(len(queries)), k * queries.shape[1]):
            gaps = self.points[found[rows]] - queries[rows, None]
            squares[rows] = np.einsum("qkc,qkc->qk", gaps, gaps)
        return squares, found


def _halves(points: Floats, rows: Ints, size: int) -> tuple[Ints, Ints]:
    """Split on the widest column, near the middle, so that the first half fills whole leaves."""
    cut = -(-len(rows) // (2 * size)) * size
    if cut >= len(rows):
        return rows, rows[:0]
    column = points[rows[:: len(rows) // 64 + 1]].var(axis=0).argmax()
    rows = rows[np.argpartition(points[rows, column], cut)]
    return rows[:cut], rows[cut:]


@kernel(fastmath={"reassoc", "contract"}, forceinline=True)
def _to_box(boxes: Floats, node: int, points: Floats, row: int) -> float:
    total = 0.0
    for column in range(np.uint64(points.shape[1])):
        value = points[np.uint64(row), column]
        below = boxes[np.uint64(node), 0, column] - value
        above = value - boxes[np.uint64(node), 1, column]
        gap = below if below > above else above
        total += gap * gap if gap > 0 else 0.0
    return total


@kernel(forceinline=True)
def _to_leaf(cells: Floats, leaf: int, points: Floats, row: int, squares: Floats) -> None:
    for place in range(np.uint64(len(squares))):
        squares[place] = 0.0
    for column in range(np.uint64(points.shape[1])):
        value = points[np.uint64(row), column]
        for place in range(np.uint64(len(squares))):
            gap = cells[np.uint64(leaf), column, place] - value
            squares[place] += gap * gap


@kernel
def _home_leaves(boxes: Floats, queries: Floats) -> Ints:
    homes = np.empty(len(queries), np.int64)
    for row in range(len(queries)):
        node = 1
        while 2 * node < len(boxes):
            node *= 2
            node += _to_box(boxes, node + 1, queries, row) < _to_box(boxes, node, queries, row)
        homes[row] = node
    return homes


@kernel
def _search(
    boxes: Floats,
    cells: Floats,
    members: Ints,
    queries: Floats,
    rows: Ints,
    heaps: Floats,
    found: Ints,
) -> None:
    """Fill these rows of `heaps`, each with its greatest squared distance first, and of `found`."""
    leaves, k = len(cells), heaps.shape[1]
    squares = np.empty(cells.shape[2])
    nodes, gaps = np.empty(64, np.int64), np.empty(64)
    for row in rows:
        nodes[0], gaps[0], top, worst = 1, 0.0, 1, np.inf
        while top:
            top -= 1
            node = nodes[top]
            if gaps[top] >= worst:
                continue
            if node < leaves:
                left = _to_box(boxes, 2 * node, queries, row)
                right = _to_box(boxes, 2 * node + 1, queries, row)
                nodes[top], gaps[top] = 2 * node + (left <= right), max(left, right)
                nodes[top + 1], gaps[top + 1] = 2 * node + (left > right), min(left, right)
                top += 2
                continue
            _to_leaf(cells, node - leaves, queries, row, squares)
            closer = 0
            for place in range(np.uint64(len(squares))):
                closer += squares[place] < worst
            for slot in range(len(squares) if closer else 0):
                square = squares[np.uint64(slot)]
                if square < worst:
                    at, child = 0, 1
                    while child < k:
                        child += child + 1 < k and heaps[row, child + 1] > heaps[row, child]
                        if heaps[row, child] <= square:
                            break
                        heaps[row, at], found[row, at] = heaps[row, child], found[row, child]
                        at, child = child, 2 * child + 1
                    heaps[row, at], found[row, at] = square, members[node - leaves, slot]
                    worst = heaps[row, 0]


@kernel
def _flood(
    boxes: Floats,
    cells: Floats,
    members: Ints,
    points: Floats,
    waiting: Ints,
    is_core: Bools,
    eps: float,
) -> Ints:
    """`waiting` counts the points under each node that have no label yet."""
    labels, frontier = np.full(len(points), NOISE), np.empty(len(points) + 1, np.int64)
    squares, nodes = np.empty(cells.shape[2]), np.empty(64, np.int64)
    leaves, cluster, reach = len(cells), 0, eps * eps * (1 + 1e-12)
    for seed in range(len(points)):
        if labels[seed] != NOISE or not is_core[seed]:
            continue
        frontier[0], pending = seed, 1
        while pending:
            pending -= 1
            row, nodes[0], top = frontier[pending], 1, 1
            while top:
                top -= 1
                node = nodes[top]
                if not waiting[node] or _to_box(boxes, node, points, row) > reach:
                    continue
                if node < leaves:
                    nodes[top], nodes[top + 1] = 2 * node, 2 * node + 1
                    top += 2
                    continue
                _to_leaf(cells, node - leaves, points, row, squares)
                taken = 0
                for slot in range(len(squares)):
                    other = members[node - leaves, slot]
                    if squares[slot] <= reach and labels[other] == NOISE:
                        labels[other], frontier[pending] = cluster, other
                        pending += is_core[other]
                        taken += 1
                while node and taken:
                    waiting[node] -= taken
                    node //= 2
        cluster += 1
    return labels
