"""The graph that joins each row to its nearest, and cuts of it."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigsh

from tsmon.arrays import Bools, Floats, Ints

Graph = Any  # a symmetric SciPy sparse array of similarities

_LARGEST_DENSE = 200


def neighbour_graph(distances: Floats, k: int) -> Graph:
    """An edge has the weight 1 / (1 + its length over the mean length)."""
    count, k = len(distances), min(k, len(distances) - 1)
    others = np.where(np.eye(count, dtype=np.bool_), np.inf, distances)
    ends = np.argpartition(others, max(k - 1, 0), axis=1)[:, :k].ravel()
    starts = np.repeat(np.arange(count), k)
    lengths = distances[starts, ends]
    weights = 1 / (1 + lengths / (lengths.sum() / max(1, len(lengths)) or 1.0))
    graph = sparse.csr_array((weights, (starts, ends)), shape=(count, count))
    return graph.maximum(graph.T)


def pieces(graph: Graph, vertices: Ints) -> list[Ints]:
    """The connected pieces among these vertices."""
    count, labels = csgraph.connected_components(graph[vertices][:, vertices], directed=False)
    return [vertices[labels == piece] for piece in range(count)]


def bisect(graph: Graph) -> tuple[Bools, Floats]:
    """One side of a light cut that leaves a quarter or more on each, and the cut edges' weights.

    The vertices are put in the order of the Fiedler vector, and that line is cut at its best place.
    """
    count, laplacian = graph.shape[0], csgraph.laplacian(graph)
    if count <= _LARGEST_DENSE:
        fiedler = np.linalg.eigh(laplacian.toarray())[1][:, 1]
    else:
        start = np.random.default_rng(0).normal(size=count)
        values, vectors = eigsh(laplacian.tocsc(), 2, sigma=-1e-3, v0=start, tol=1e-4)
        fiedler = vectors[:, values.argmax()]
    ranks, edges = np.argsort(np.argsort(fiedler)), sparse.triu(graph).tocoo()
    low, high = np.sort([ranks[edges.row], ranks[edges.col]], axis=0)
    crossing = np.cumsum(np.bincount(low, edges.data, count) - np.bincount(high, edges.data, count))
    least = max(1, count // 4)
    last = least - 1 + crossing[least - 1 : count - least].argmin()
    return ranks <= last, edges.data[(low <= last) & (high > last)]
