from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from tsmon.errors import InputError
from tsmon.proximity import distances as distances_module
from tsmon.proximity.density import dbscan
from tsmon.proximity.distances import from_matrix
from tsmon.proximity.hierarchy import LINKAGES, agglomerate
from tsmon.proximity.medoids import k_medoids, pam
from tsmon.proximity.silhouette import choose_k, silhouette
from tsmon.proximity.votes import bad_occurrences, hubness_weights, occurrences, vote_shares

POINTS, TRUTH = make_blobs(700, centers=[[0, 0], [12, 0], [0, 12], [12, 12]], random_state=0)
BLOBS = from_matrix(cdist(POINTS, POINTS))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(distances_module, "BLOCK_CELLS", 2**13)


def scattered(count, seed):
    points = np.random.default_rng(seed).normal(size=(count, 2))
    return points, cdist(points, points)


@pytest.mark.parametrize("k", [1, 2, 3, 12])
@pytest.mark.parametrize("seed", range(3))
def test_pam_finds_the_best_medoids_of_a_small_set(k, seed):
    _, matrix = scattered(12, seed)
    best = min(matrix[list(chosen)].min(axis=0).sum() for chosen in combinations(range(12), k))
    result = pam(matrix, k)
    assert result.cost == pytest.approx(best)
    assert matrix[np.arange(12), result.medoids[result.labels]].sum() == pytest.approx(best)


@pytest.mark.parametrize("method", ["clara", "clarans"])
def test_sampled_medoids_come_close_to_pam(method):
    result = k_medoids(BLOBS, 700, 4, method)
    assert adjusted_rand_score(TRUTH, result.labels) == 1
    assert result.cost <= 1.02 * k_medoids(BLOBS, 700, 4).cost


@pytest.mark.parametrize("method", ["pam", "clara", "clarans"])
def test_equal_items_still_fill_every_cluster(method):
    same = from_matrix(np.zeros((6, 6)))
    assert set(k_medoids(same, 6, 3, method).labels) == {0, 1, 2}
    assert set(agglomerate(same, 6).cut(3)) == {0, 1, 2}


@pytest.mark.parametrize("method", LINKAGES)
def test_trees_equal_scipys(method):
    points, matrix = scattered(60, 0)
    tree, expected = agglomerate(from_matrix(matrix), 60, method), linkage(pdist(points), method)
    assert tree.merges == pytest.approx(expected)
    for k in (1, 5, 59, 60):
        assert (tree.cut(k) == cut_tree(expected, k)[:, 0]).all()
    assert (tree.cut_at(expected[-3, 2] + 1e-9) == tree.cut(3)).all()


def test_a_tree_of_a_sample_places_every_item():
    assert adjusted_rand_score(TRUTH, agglomerate(BLOBS, 700, most=80).cut(4)) == 1


@pytest.mark.parametrize("eps", [0.05, 0.2, 0.3, 9.0])
def test_dbscan_equals_scikit_learns(eps):
    points, matrix = scattered(300, 1)
    labels, cores, _ = dbscan(from_matrix(matrix), 300, eps, 4)
    expected = DBSCAN(eps, min_samples=4).fit(points)
    assert labels.tolist() == expected.labels_.tolist()
    assert cores.tolist() == expected.core_sample_indices_.tolist()


def test_dbscan_chooses_a_radius():
    assert adjusted_rand_score(TRUTH, dbscan(BLOBS, 700)[0]) > 0.9


def test_the_silhouette_chooses_the_true_k():
    labels, scores = choose_k(agglomerate(BLOBS, 700).cut, lambda labels: labels, BLOBS, 700)
    assert len(set(labels)) == 4
    assert scores[4] == silhouette(BLOBS, labels) == pytest.approx(silhouette_score(POINTS, TRUTH))
    assert np.isnan(silhouette(BLOBS, np.zeros(700, int)))


def test_the_silhouette_of_lone_and_equal_items_is_scikit_learns():
    points = np.random.default_rng(0).integers(3, size=(150, 2)).astype(float)
    labels = np.r_[9, 7, 7, np.arange(147) % 3]
    ours = silhouette(lambda rows, columns: cdist(points[rows], points[columns]), labels)
    assert ours == pytest.approx(silhouette_score(points, labels))
    assert silhouette(from_matrix(np.zeros((150, 150))), labels) == 0
    assert np.isnan(silhouette(BLOBS, np.full(700, -1)))


def test_a_bad_hub_counts_least():
    neighbours, labels = np.array([[3], [3], [3], [0]]), np.array([0, 0, 1, 1])
    assert occurrences(neighbours).tolist() == [1, 0, 0, 3]
    assert bad_occurrences(neighbours, labels).tolist() == [1, 0, 0, 2]
    z = (np.array([1, 0, 0, 2]) - 0.75) / np.std([1, 0, 0, 2])
    assert hubness_weights(neighbours, labels) == pytest.approx(np.exp(-z))
    assert vote_shares(np.array([[0, 2, 2]]), np.ones((1, 3)), 3) * 3 == pytest.approx(
        np.array([[1, 0, 2]])
    )


def test_too_many_clusters_are_refused():
    with pytest.raises(InputError, match="from 1 to n_samples=700"):
        k_medoids(BLOBS, 700, 701)
