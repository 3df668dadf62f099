from itertools import combinations

import numpy as np
import pytest

from tests.naive import patterns as naive
from tsmon.errors import InputError
from tsmon.patterns import (
    Graph,
    TooManyPatternsError,
    frequent_subgraphs,
    frequent_subtrees,
    read_graphs,
)
from tsmon.patterns.structures import graphs, trees


def random_graph(rng, kinds):
    pairs = rng.permutation(list(combinations(range(5), 2)))[: rng.integers(0, 8)].tolist()
    edges = [(a, b, int(rng.integers(kinds))) for a, b in pairs]
    return Graph(rng.choice(list("CON")[:kinds], 5).tolist(), edges)


def random_tree(rng, size):
    children, room = [], size - 1
    while room:
        children.append(random_tree(rng, share := int(rng.integers(1, room + 1))))
        room -= share
    return (str(rng.choice(list("aab"))), *children)


@pytest.mark.parametrize("induced", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_subgraphs_equal_brute_force(induced, seed):
    rng, least = np.random.default_rng(seed), 1 + seed % 2
    given = [random_graph(rng, 1 + seed % 3) for _ in range(5)]
    counts = naive.subgraph_counts(given, induced)
    found = frequent_subgraphs(given, min_count=least, induced=induced)
    spelt = [(naive.canonical_graph(dict(enumerate(g.labels)), g.edges), n) for g, n in found]
    assert sorted(spelt) == sorted((graph, n) for graph, n in counts.items() if n >= least)
    bounded = frequent_subgraphs(given, min_count=least, induced=induced, min_edges=2, max_edges=3)
    assert bounded == [(graph, n) for graph, n in found if 2 <= len(graph.edges) <= 3]


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize("ordered", [False, True])
def test_subtrees_equal_brute_force(embedded, ordered):
    for seed in range(10):
        rng, least = np.random.default_rng(seed), 1 + seed % 3
        given = [random_tree(rng, size) for size in rng.integers(1, 9, 6)]
        counts = naive.subtree_counts(given, embedded, ordered)
        found = frequent_subtrees(given, min_count=least, embedded=embedded, ordered=ordered)
        spelt = [(tree if ordered else naive.sorted_tree(tree), n) for tree, n in found]
        assert sorted(spelt) == sorted((tree, n) for tree, n in counts.items() if n >= least)


def test_known_counts(public_data):
    molecules = read_graphs(public_data / "graphs" / "Compound_422")
    # gBolt rounds the support down, and counts single vertices only where they have an edge.
    for number, (labels, edges) in enumerate(molecules):
        linked = {vertex for edge in edges for vertex in edge[:2]}
        for vertex in set(range(len(labels))) - linked:
            labels[vertex] = f"lone in {number}"
    counts = np.array([n for _, n in frequent_subgraphs(molecules, min_count=42)])
    found = [(counts >= 422 * tenths // 10).sum() for tenths in (5, 4, 3, 2, 1)]
    assert found == [32, 60, 124, 936, 15972]


def test_empty_input():
    assert frequent_subgraphs([], 0.5) == frequent_subgraphs([([], [])], 0.5) == []
    assert frequent_subtrees([], 0.5) == []


def test_limits(monkeypatch):
    star = Graph(list(range(30)), [(0, leaf, "") for leaf in range(1, 30)])
    with pytest.raises(TooManyPatternsError, match="100 subgraphs"):
        frequent_subgraphs([star], 1.0, limit=100)
    with pytest.raises(TooManyPatternsError, match="100 subtrees"):
        frequent_subtrees([tuple(range(30))], 1.0, limit=100)
    monkeypatch.setattr(graphs, "_MOST_NUMBERS", 10_000)
    monkeypatch.setattr(trees, "_MOST_MATCHED_NODES", 10_000)
    with pytest.raises(InputError, match="too many ways"):
        frequent_subgraphs([Graph([0] * 30, star.edges)], 1.0)
    with pytest.raises(InputError, match="too many ways"):
        frequent_subtrees([(0,) * 30], 1.0, ordered=False)


@pytest.mark.parametrize(
    ("edges", "message"),
    [([(0, 2, 0)], "not there"), ([(1, 1, 0)], "itself"), ([(0, 1, 0), (1, 0, 1)], "two labels")],
)
def test_bad_edges(edges, message):
    with pytest.raises(InputError, match=f"graph 1.*{message}"):
        frequent_subgraphs([(["a", "b"], edges)], 1.0)
