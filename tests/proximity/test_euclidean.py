import numpy as np
import pytest

from tsmon.proximity.euclidean import EuclideanSearch

# Each of these strains the float32 bounds in its own way.
KINDS = {
    "plain": lambda x: x,
    "ties": lambda x: x.round(),
    "all equal": lambda x: 0 * x,
    "far from zero": lambda x: x + 1e9,
    "tight clusters far apart": lambda x: x + 1e4 * (np.arange(len(x)) % 3)[:, None],
    "tiny": lambda x: x * 1e-22,
    "tinier than float32": lambda x: x * 1e-60,
    "huge": lambda x: x * 1e60,
    "one wild row": lambda x: np.where(np.arange(len(x))[:, None] == 5, 1e40, x),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("count", "width", "queries", "k"),
    [(2200, 20, 30, 3), (900, 2, 1000, 3), (200, 9, 1, 1), (6, 1, 6, 5)],
    ids=["two tiles", "tree", "one query", "every other point"],
)
def test_neighbours_are_those_of_the_whole_table(kind, count, width, queries, k):
    points = KINDS[kind](np.random.default_rng(0).normal(size=(count, width)))
    own = np.arange(queries) % count
    squares = sum(np.square(column[own, None] - column) for column in points.T)
    squares[np.arange(queries), own] = np.inf
    gaps, found = np.empty((queries, k)), np.empty((queries, k), np.int64)
    EuclideanSearch(points, queries).fill(points[own], own, gaps, found)
    expected = np.argsort(np.sqrt(squares), axis=1, kind="stable")[:, :k]
    assert (found == expected).all()
    assert (gaps == np.sqrt(np.take_along_axis(squares, expected, axis=1))).all()
