"""gSpan's two steps: extending a pattern along its rightmost path, and telling a minimal code.

A code lists a pattern's edges in depth-first order. Each edge is one integer, whose order is
gSpan's: backward edges by target, then forward edges from the deepest vertex, then by labels.
An embedding is a row that gives the graph's vertex for each of the pattern's.
"""

from typing import Any, NamedTuple

import numpy as np

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.patterns.codes import Codes

MOST_VERTICES = 1 << 12
MOST_LABELS = 1 << 25
FORWARD = 1 << 62


class Adjacency(NamedTuple):
    """Vertex `v` has the neighbours and edge labels at `starts[v]:starts[v + 1]`.

    `marks` is room to work in, and holds -1 between calls.
    """

    labels: Ints
    starts: Ints
    neighbours: Ints
    edge_labels: Ints
    marks: Ints


@kernel
def adjacency_of(labels: Ints, edges: Ints) -> Adjacency:
    starts = np.zeros(len(labels) + 2, np.int64)
    for edge in range(len(edges)):
        starts[edges[edge, 0] + 2] += 1
        starts[edges[edge, 1] + 2] += 1
    for vertex in range(len(labels)):
        starts[vertex + 2] += starts[vertex + 1]
    neighbours, edge_labels = np.empty(2 * len(edges), np.int64), np.empty(2 * len(edges), np.int64)
    for edge in range(len(edges)):
        for side in range(2):
            at = starts[edges[edge, side] + 1]
            neighbours[at], edge_labels[at] = edges[edge, 1 - side], edges[edge, 2]
            starts[edges[edge, side] + 1] += 1
    return Adjacency(labels, starts[:-1], neighbours, edge_labels, np.full(len(labels), -1))


@kernel
def decode(root: int, code: Ints) -> tuple[Ints, Ints]:
    """The pattern's vertex labels, and its edges as rows of two vertices and a label."""
    labels, edges = np.full(len(code) + 1, root), np.empty((len(code), 3), np.int64)
    last = 0
    for at in range(len(code)):
        vertex = code[at] // MOST_LABELS**2 % MOST_VERTICES
        edges[at, 0], edges[at, 1] = last, vertex
        edges[at, 2] = code[at] // MOST_LABELS % MOST_LABELS
        if code[at] >= FORWARD:
            last += 1
            edges[at, 0], edges[at, 1] = MOST_VERTICES - 1 - vertex, last
            labels[last] = code[at] % MOST_LABELS
    return labels[: last + 1], edges


@kernel
def extensions(
    graph: Adjacency, root: int, edges: Ints, embeddings: Codes, most: int
) -> tuple[Ints, Ints, Ints]:
    """Each way to add an edge: its code, the embedding's row, and the vertex that it reaches.

    It gives up soon after finding `most`.
    """
    labels, starts, neighbours, edge_labels, marks = graph
    size = embeddings.shape[1]
    last = top = size - 1
    on_path, can_close = np.zeros(size, np.bool_), np.ones(size, np.bool_)
    on_path[last] = True
    for at in range(len(edges) - 1, -1, -1):
        start, end = edges[at, 0], edges[at, 1]
        if start < end == top:
            on_path[start], top = True, start
        if max(start, end) == last:
            can_close[min(start, end)] = False
    keys, rows, reached = [0 for _ in range(0)], [0 for _ in range(0)], [0 for _ in range(0)]
    for row in range(len(embeddings)):
        if len(keys) > most:
            break
        for place in range(size):
            marks[embeddings[row, place]] = place
        for place in range(size):
            if not on_path[place]:
                continue
            vertex = embeddings[row, place]
            for at in range(starts[vertex], starts[vertex + 1]):
                other = neighbours[at]
                mark, key = marks[other], edge_labels[at] * MOST_LABELS
                if mark < 0 and labels[other] >= root:
                    key += FORWARD + (MOST_VERTICES - 1 - place) * MOST_LABELS**2 + labels[other]
                elif mark >= 0 and place == last and on_path[mark] and can_close[mark]:
                    key += mark * MOST_LABELS**2
                else:
                    continue
                keys.append(key)
                rows.append(row)
                reached.append(other)
        for place in range(size):
            marks[embeddings[row, place]] = -1
    return np.array(keys), np.array(rows), np.array(reached)


@kernel
def extended(embeddings: Codes, key: int, rows: Ints, reached: Ints) -> Codes:
    size = embeddings.shape[1]
    longer = np.empty((len(rows), size + (key >= FORWARD)), np.int32)
    for at in range(len(rows)):
        longer[at, -1] = reached[at]
        for place in range(size):
            longer[at, place] = embeddings[rows[at], place]
    return longer


@kernel
def is_minimal(root: int, code: Ints) -> bool:
    """Whether no other walk of the pattern has a lower code, so that each is reported once."""
    labels, edges = decode(root, code)
    pattern = adjacency_of(labels, edges)
    embeddings, count = np.empty((len(labels), 1), np.int32), 0
    for vertex in range(len(labels)):
        embeddings[count, 0] = vertex
        count += labels[vertex] == root
    embeddings = embeddings[:count]
    unbounded: Any = np.int64(2**62)  # a plain literal would compile `extensions` a second time
    for step in range(len(code)):
        keys, rows, reached = extensions(pattern, root, edges[:step], embeddings, unbounded)
        count = 0
        for at in range(len(keys)):
            if keys[at] < code[step]:
                return False
            rows[count], reached[count] = rows[at], reached[at]
            count += keys[at] == code[step]
        embeddings = extended(embeddings, code[step], rows[:count], reached[:count])
    return True


@kernel
def induced_rows(graph: Adjacency, embeddings: Codes, n_edges: int) -> Ints:
    """The embeddings whose vertices have no edges between them but the pattern's."""
    found = [0 for _ in range(0)]
    for row in range(len(embeddings)):
        for vertex in embeddings[row]:
            graph.marks[vertex] = 0
        ends = 0
        for vertex in embeddings[row]:
            for at in range(graph.starts[vertex], graph.starts[vertex + 1]):
                ends += graph.marks[graph.neighbours[at]] == 0
        for vertex in embeddings[row]:
            graph.marks[vertex] = -1
        if ends == 2 * n_edges:
            found.append(row)
    return np.array(found)
