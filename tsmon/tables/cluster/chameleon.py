"""Chameleon (Karypis, Han and Kumar): cut a neighbour graph small, then merge alike parts."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from scipy import sparse

from tsmon.arrays import Floats, Ints
from tsmon.proximity.distances import sample
from tsmon.tables.base import Count, Within, check_range
from tsmon.tables.cluster.base import AnyDistanceClusterer, CountedClusterer, Partition
from tsmon.tables.cluster.neighbour_graph import Graph, bisect, neighbour_graph, pieces


class Chameleon(AnyDistanceClusterer, CountedClusterer):
    """Cuts a neighbour graph into small parts, and merges those that are most alike.

    A pair of parts scores its relative interconnectivity times its relative closeness to the power
    `alpha`. The first parts come from spectral cuts, where the paper uses hMETIS.

    Args:
        n_clusters: How many clusters to find. "auto" takes the count with the best silhouette.
        max_clusters: The most clusters that "auto" tries.
        n_neighbors: How many nearest rows each row is linked to.
        n_parts: About how many parts the graph is cut into before merging.
        alpha: The weight of closeness against interconnectivity.
        max_samples: The most rows to cluster. Each other row joins the nearest of those.
        metric: One of `TableDistance`'s. "auto" is euclidean for a numeric table, or else mixed.
        scale: How numbers are scaled for a euclidean, Minkowski or cosine distance: zscore, range,
            mean_deviation or none.
        p: The power of the Minkowski distance.
        weights: A weight for each column, or a mapping from some names to weights.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> Chameleon(2, 2).fit([[0], [1], [2], [3], [10], [11], [12]]).labels_.tolist()
        [0, 0, 0, 0, 1, 1, 1]
    """

    n_neighbors: Count = 10
    n_parts: Count = 30
    alpha: Annotated[float, Within(0, 100)] = 2.0
    max_samples: int = 4000

    def _prepare(self, points: Any, most: int) -> Callable[[int], Partition]:
        check_range("max_samples", self.max_samples, most, 10_000, whole=True)
        rows = sample(len(points), self.max_samples, self.random_state)
        distances = self.distances(rows, rows)
        graph = neighbour_graph(distances, self.n_neighbors)
        # A part with fewer rows than a row has neighbours says nothing about its inside.
        wanted = max(most, min(max(self.n_parts, 3 * most), len(rows) // self.n_neighbors))
        stages = _merge(graph, distances, _first_parts(graph, wanted), self.alpha)
        places = self._nearest(points, points[rows])[0]
        return lambda k: Partition(stages[k][places], points[rows], stages[k])


def _first_parts(graph: Graph, wanted: int) -> list[Ints]:
    parts = pieces(graph, np.arange(graph.shape[0]))
    while len(parts) < wanted:
        parts.sort(key=len)
        largest = parts.pop()
        side, _ = bisect(graph[largest][:, largest])
        parts += pieces(graph, largest[side]) + pieces(graph, largest[~side])
    return parts


def _inside(graph: Graph, part: Ints) -> tuple[float, float]:
    """The total and the mean weight of the edges that hold a part's two halves together."""
    cut = bisect(graph[part][:, part])[1] if len(part) > 1 else np.empty(0)
    return float(cut.sum()), float(cut.sum() / max(1, len(cut)))


def _merge(graph: Graph, distances: Floats, parts: list[Ints], alpha: float) -> dict[int, Ints]:
    """Each vertex's cluster, for each number of clusters."""
    insides, stages = [_inside(graph, part) for part in parts], {}
    while True:
        labels = stages[len(parts)] = np.empty(graph.shape[0], np.int64)
        for number, part in enumerate(parts):
            labels[part] = number
        if len(parts) == 1:
            return stages
        scores = _pair_scores(graph, labels, np.array(insides), alpha)
        if joined := bool(scores.any()):
            first, second = sorted(divmod(int(scores.argmax()), len(parts)))
        else:
            first, second = _nearest_pair(distances, parts, labels)
        parts[first] = np.concatenate([parts[first], parts.pop(second)])
        del insides[second]
        if joined:
            insides[first] = _inside(graph, parts[first])


def _pair_scores(graph: Graph, labels: Ints, insides: Floats, alpha: float) -> Floats:
    edges, count = graph.tocoo(), len(insides)
    pairs = labels[edges.row], labels[edges.col]
    joints = sparse.coo_array((edges.data, pairs), shape=(count, count)).toarray()
    links = sparse.coo_array((np.ones(edges.nnz), pairs), shape=(count, count)).toarray()
    np.fill_diagonal(joints, 0)
    sizes, (cuts, closeness) = np.bincount(labels), insides.T + 1e-3
    interconnectivity = 2 * joints / np.add.outer(cuts, cuts)
    usual = np.add.outer(sizes * closeness, sizes * closeness) / np.add.outer(sizes, sizes)
    return np.asarray(interconnectivity * (joints / np.maximum(links, 1) / usual) ** alpha)


def _nearest_pair(distances: Floats, parts: list[Ints], labels: Ints) -> tuple[int, int]:
    """With no edge left between any two parts, the smallest joins the one nearest to it."""
    smallest = min(range(len(parts)), key=lambda number: len(parts[number]))
    gaps = np.where(labels == smallest, np.inf, distances[parts[smallest]].min(axis=0))
    other = int(labels[gaps.argmin()])
    return min(smallest, other), max(smallest, other)
