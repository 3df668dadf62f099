"""Frequent connected subgraphs of undirected graphs with labelled vertices and edges."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from tsmon.arrays import Ints
from tsmon.errors import InputError
from tsmon.patterns.codes import encode_lists, owners_of
from tsmon.patterns.limits import ITEMS_PER_RESULT, at_least, least_count, stop_at_limit
from tsmon.patterns.structures.gspan import (
    MOST_LABELS,
    MOST_VERTICES,
    adjacency_of,
    decode,
    extended,
    extensions,
    induced_rows,
    is_minimal,
)

GRAPH_LIMIT = 500_000
_MOST_NUMBERS = 100_000_000  # in the embeddings and their extensions that are held at once
_NUMBERS_PER_EXTENSION = 8
_ADVICE = "Raise the minimum support, set a maximum number of edges"


class Graph(NamedTuple):
    """An undirected graph with labelled vertices and edges.

    Args:
        labels: Each vertex's label.
        edges: Each edge, as two positions in `labels` and its own label.

    Example:
        >>> print(Graph(["O", "H"], [(0, 1, "single")]))
        O#0 -single- H#1
    """

    labels: list[Hashable]
    edges: list[tuple[int, int, Hashable]]

    def __str__(self) -> str:
        names = [f"{label}#{vertex}" for vertex, label in enumerate(self.labels)]
        edges = (f"{names[a]} -{label}- {names[b]}" for a, b, label in self.edges)
        return ", ".join(edges if self.edges else names)


def frequent_subgraphs(
    graphs: Iterable[Any],
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    induced: bool = False,
    min_edges: int = 0,
    max_edges: int | None = None,
    limit: int = GRAPH_LIMIT,
) -> list[tuple[Graph, int]]:
    """Find the connected subgraphs that many graphs hold, by gSpan.

    Args:
        graphs: Each a `Graph`, or a pair of its labels and its edges.
        min_support: The least share of the graphs that must hold a subgraph, above 0 and up to 1.
        min_count: The minimum as a count, in place of `min_support`.
        induced: Count a match only if the graph has no further edge among its vertices.
        min_edges: The fewest edges in a subgraph.
        max_edges: The most edges in a subgraph. None sets no bound.
        limit: The most subgraphs to find before `TooManyPatternsError` is raised.

    Returns:
        Each subgraph with the number of graphs that hold it, most frequent first.

    Example:
        >>> water = Graph(["H", "O", "H"], [(0, 1, 1), (1, 2, 1)])
        >>> hydroxyl = Graph(["O", "H"], [(0, 1, 1)])
        >>> [(str(g), n) for g, n in frequent_subgraphs([water, hydroxyl], 1.0, min_edges=1)]
        [('O#0 -1- H#1', 2)]
    """
    data = _Database([Graph(*graph) for graph in graphs])
    least = least_count(min_support, min_count, data.total)
    min_edges = at_least(0, min_edges, "min_edges")
    most_edges = np.inf if max_edges is None else at_least(min_edges, max_edges, "max_edges")
    found, budget = [], float(at_least(1, limit, "limit"))
    pending = data.roots(least)
    while pending:
        root, code, embeddings, count, held = pending.pop()
        labels, edges = decode(root, code)
        if induced:
            exact = induced_rows(data.graph, embeddings, len(edges))
            count = len(np.unique(data.owners[embeddings[exact, 0]]))
        if count >= least and len(edges) >= min_edges:
            found.append((labels, edges, count))
        budget -= max(1, len(edges) / ITEMS_PER_RESULT)
        if budget < 0 or len(labels) == MOST_VERTICES:
            stop_at_limit(limit, "subgraphs", _ADVICE)
        if len(edges) < most_edges:
            pending += data.children(root, code, edges, embeddings, least, held)
    found.sort(key=lambda pattern: (-pattern[2], len(pattern[1])))
    return [(data.named(labels, edges), count) for labels, edges, count in found]


class _Database:
    """All the graphs as one, with rarer labels first, which keeps the embeddings few."""

    def __init__(self, graphs: list[Graph]) -> None:
        self.total = len(graphs)
        offsets, codes, names = encode_lists([graph.labels for graph in graphs], "graph")
        if len(codes) < sum(len(graph.labels) for graph in graphs):
            raise InputError("A vertex has no label.")
        order = np.argsort(np.bincount(codes), kind="stable")
        self.names = [names[code] for code in order]
        self.owners = owners_of(offsets)
        kinds: dict[Hashable, int] = {}
        edges = [
            (first + start, first + end, kinds.setdefault(label, len(kinds)))
            for number, (graph, first) in enumerate(zip(graphs, offsets.tolist(), strict=False), 1)
            for (start, end), label in _checked_edges(graph, number).items()
        ]
        self.edge_names = list(kinds)
        if max(len(names), len(kinds)) > MOST_LABELS:
            raise InputError(f"The graphs have over {MOST_LABELS:,} different labels.")
        table = np.array(edges, np.int64).reshape(-1, 3)
        self.graph = adjacency_of(np.argsort(order)[codes], table)

    def roots(self, least: int) -> list[Any]:
        no_edges = np.empty(0, np.int64)
        return [
            (label, no_edges, vertices.astype(np.int32)[:, None].copy(), count, 0)
            for label, vertices, count in _frequent(self.graph.labels, self.owners, least)
        ]

    def children(
        self, root: int, code: Ints, edges: Ints, embeddings: Any, least: int, held: int
    ) -> list[Any]:
        room = _MOST_NUMBERS + 20 * len(self.graph.neighbours) - held
        most = room // (_NUMBERS_PER_EXTENSION + embeddings.shape[1])
        keys, rows, reached = extensions(self.graph, root, edges, embeddings, most)
        if len(keys) > most:
            raise InputError(f"The subgraphs match in too many ways to hold. {_ADVICE}.")
        children = []
        for key, chosen, count in _frequent(keys, self.owners[reached], least):
            if is_minimal(root, longer := np.append(code, key)):
                grown = extended(embeddings, key, rows[chosen], reached[chosen])
                children.append((root, longer, grown, count))
                held += grown.size
        return [(*child, held) for child in children]

    def named(self, labels: Ints, edges: Ints) -> Graph:
        links = [(start, end, self.edge_names[label]) for start, end, label in edges.tolist()]
        return Graph([self.names[label] for label in labels.tolist()], links)


def _frequent(keys: Ints, owners: Ints, least: int) -> list[tuple[int, Ints, int]]:
    """Each key that enough graphs hold, with its places and that count. Owners are in order."""
    order = np.argsort(keys, kind="stable")
    keys, owners = keys[order], owners[order]
    new_key = np.ones(len(keys) + 1, bool)
    new_key[1:-1] = keys[1:] != keys[:-1]
    new_graph = new_key[:-1].copy()
    new_graph[1:] |= owners[1:] != owners[:-1]
    starts = np.flatnonzero(new_key)
    counts = np.add.reduceat(new_graph, starts[:-1])
    return [
        (int(keys[starts[group]]), order[starts[group] : starts[group + 1]], int(counts[group]))
        for group in np.flatnonzero(counts >= least)
    ]


def _checked_edges(graph: Graph, number: int) -> dict[tuple[int, int], Hashable]:
    """Each edge once, though it may be listed in both directions."""
    edges: dict[tuple[int, int], Hashable] = {}
    for start, end, label in graph.edges:
        low, high = sorted((start, end))
        if low < 0 or high >= len(graph.labels):
            problem = "names a vertex that is not there"
        elif low == high:
            problem = "joins a vertex to itself"
        elif edges.setdefault((low, high), label) != label:
            problem = "has two labels"
        else:
            continue
        raise InputError(f"In graph {number}, the edge from {start} to {end} {problem}.")
    return edges
