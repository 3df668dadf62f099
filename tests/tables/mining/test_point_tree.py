import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

from tsmon.tables.cluster.point_tree import PointTree


@pytest.mark.parametrize("rows", [1, 32, 33, 129, 700])
@pytest.mark.parametrize("columns", [1, 3, 9, 30])
@pytest.mark.parametrize("tied", [False, True])
def test_neighbours_equal_brute_force(rows, columns, tied):
    rng = np.random.default_rng(rows)
    points = 1e6 + rng.normal(size=(rows + 50, columns))
    points = points.round() if tied else points
    queries, points = points[:100], points[50:]
    every = cdist(queries, points)
    for k in {1, min(rows, 7), rows}:
        distances, found = PointTree(points).nearest(queries, k)
        assert np.allclose(distances, np.sort(every)[:, :k])
        assert np.allclose(np.take_along_axis(every, found, axis=1), distances)
        assert (np.diff(np.sort(found)) > 0).all()


def test_threads_change_nothing():
    points = np.random.default_rng(0).normal(size=(9000, 2))
    tree = PointTree(points)
    assert np.array_equal(tree.nearest(points, 3, n_jobs=1), tree.nearest(points, 3, n_jobs=3))


@pytest.mark.parametrize(("columns", "eps"), [(1, 0.01), (2, 0.15), (6, 1.2)])
def test_flood_equals_scikit_learns_dbscan(columns, eps):
    points = np.random.default_rng(0).normal(size=(900, columns))
    theirs = DBSCAN(eps).fit(points)
    is_core = np.isin(np.arange(900), theirs.core_sample_indices_)
    assert (PointTree(points).flood(is_core, eps) == theirs.labels_).all()
