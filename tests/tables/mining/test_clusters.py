from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster as sklearn_cluster
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from tsmon.errors import InputError
from tsmon.proximity.distances import sample
from tsmon.tables import build, entries, pairwise_distances
from tsmon.tables.cluster import (
    CURE,
    DBSCAN,
    Birch,
    Chameleon,
    Hierarchical,
    KMeans,
    KMedians,
    KMedoids,
    agreement,
    by_centres,
    cluster_quality,
    describe_clusters,
    map_rows,
    quality,
    stability,
    usefulness,
)

METHODS = [entry.name for entry in entries("cluster")]
BLOBS, GROUPS = make_blobs([120, 80, 50], centers=[[0, 0], [12, 0], [6, 12]], random_state=0)
CLOUD = np.random.default_rng(0).normal(size=(80, 3))


def customers():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1], [70, 50])
    table = pd.DataFrame(
        {
            "spend": 1000 * (rng.normal(size=120) + 10 * group),
            "plan": np.array(["basic", "gold"])[group],
            "town": np.array(["Ely", "Rye"])[group],
        }
    )
    table.loc[::15, "spend"] = np.nan
    return table, group


@pytest.mark.parametrize("name", METHODS)
def test_finds_plain_groups_and_their_number_at_any_scale(name):
    points = BLOBS * [1e-6, 1e4] + [0, 1e9]
    model = build(name).fit(points)
    clustered = model.labels_ >= 0
    assert clustered.mean() > 0.95
    assert (model.labels_ == GROUPS)[clustered].all()  # both go from the largest down
    assert (model.predict(points) == model.labels_).all()


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"dbscan"}))
def test_mixed_columns(name):
    table, group = customers()
    assert (build(name, n_clusters=2).fit(table).labels_ == group).all()


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward"])
def test_linkages_equal_scipy(linkage):
    merges = hierarchy.linkage(CLOUD, linkage)
    model = Hierarchical(5, linkage, scale="none").fit(CLOUD)
    assert np.allclose(model.merges_, merges)
    assert adjusted_rand_score(hierarchy.fcluster(merges, 5, "maxclust"), model.labels_) == 1
    cut = Hierarchical(linkage=linkage, height=0.9, scale="none").fit(CLOUD)
    assert adjusted_rand_score(hierarchy.fcluster(merges, 0.9, "distance"), cut.labels_) == 1


@pytest.mark.parametrize("method", [Hierarchical, CURE, Chameleon])
def test_a_sample_places_every_row(method):
    assert (method(3, max_samples=100).fit(BLOBS).labels_ == GROUPS).all()


def test_kmeans_on_a_large_table_gives_centres_in_its_units():
    points, _ = make_blobs([20_000, 10_000], centers=[[0, 100], [30, 50]], random_state=0)
    assert np.allclose(KMeans(2).fit(points).cluster_centers_, [[0, 100], [30, 50]], atol=0.05)


def test_birch_finds_a_few_far_rows_that_its_sample_misses(monkeypatch):
    monkeypatch.setattr(by_centres, "_TREE_ROWS", 300)
    points, groups = make_blobs(
        [3000, 2000, 2], centers=[[0, 0], [15, 0], [0, 300]], random_state=0
    )
    assert 2 not in groups[sample(len(points), 300, 0)]
    assert (Birch(3, scale="none").fit(points).labels_ == groups).all()


def test_birch_with_a_threshold_is_scikit_learns_and_one_step_of_kmeans():
    first = sklearn_cluster.Birch(threshold=0.4, n_clusters=4).fit_predict(CLOUD)
    means = [CLOUD[first == cluster].mean(axis=0) for cluster in range(4)]
    found = Birch(4, 0.4, scale="none").fit(CLOUD).labels_
    assert adjusted_rand_score(cdist(CLOUD, means).argmin(axis=1), found) == 1


def test_medoids_equal_brute_force():
    table = customers()[0][::8]
    matrix = pairwise_distances(table)
    best = min(matrix[list(chosen)].min(axis=0).sum() for chosen in combinations(range(15), 3))
    medoids = KMedoids(3).fit(table).medoid_indices_
    assert matrix[medoids].min(axis=0).sum() == pytest.approx(best)


def test_a_wild_value_does_not_move_a_median():
    table = pd.DataFrame({"a": [0, 1, 2, 3, 30, 100, 101, 102], "b": list("xxxxxyyy")})
    assert KMedians(2).fit(table).anchors_[:, 0].min() == pytest.approx(2 / 102)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_dbscan_equals_scikit_learn(metric):
    theirs = sklearn_cluster.DBSCAN(0.9, min_samples=4, metric=metric).fit_predict(CLOUD)
    model = DBSCAN(0.9, 4, metric=metric, scale="none").fit(CLOUD)
    assert adjusted_rand_score(theirs, model.labels_) == 1
    assert ((theirs < 0) == (model.predict(CLOUD) < 0)).all()
    assert (DBSCAN(1e-9, metric=metric).fit(CLOUD).predict(CLOUD) == -1).all()


def test_cure_equals_its_definition():
    """With every point a representative, and too few points for any cluster to be dropped."""
    points, groups = CLOUD[:12], [[row] for row in range(12)]
    while len(groups) > 4:
        shrunk = [0.7 * points[rows] + 0.3 * points[rows].mean(axis=0) for rows in groups]
        pairs = combinations(range(len(groups)), 2)
        a, b = min(pairs, key=lambda pair: cdist(shrunk[pair[0]], shrunk[pair[1]]).min())
        groups[a] += groups.pop(b)
    labels = CURE(4, 12, scale="none").fit(points).labels_
    assert sorted(map(sorted, groups)) == sorted(
        np.flatnonzero(labels == c).tolist() for c in range(4)
    )


def test_cure_follows_long_clusters_among_stray_rows():
    rng = np.random.default_rng(0)
    side = np.repeat([0, 1], 300)
    bars = np.column_stack([rng.uniform(0, 10, 600), 3 * side + rng.normal(0, 0.2, 600)])
    points = np.vstack([bars, rng.uniform(-8, 18, (15, 2))])
    assert adjusted_rand_score(side, CURE(2, scale="none").fit(points).labels_[:600]) == 1
    assert adjusted_rand_score(side, KMeans(2, scale="none").fit(points).labels_[:600]) < 0.1


@pytest.mark.parametrize("seed", range(2))
def test_chameleon_follows_curves_that_touch(seed):
    moons = make_moons(800, noise=0.09, random_state=seed)
    rings = make_circles(800, noise=0.07, factor=0.5, random_state=seed)
    for points, truth in (moons, rings):
        assert adjusted_rand_score(truth, Chameleon(2).fit(points).labels_) > 0.95


def test_quality_equals_its_definitions(monkeypatch):
    model = KMeans(3, scale="none").fit(CLOUD)
    found, own = cluster_quality(model), silhouette_samples(CLOUD, model.labels_)
    for cluster, row in found.iterrows():
        points = CLOUD[model.labels_ == cluster]
        assert row["squared_error"] == pytest.approx(((points - points.mean(axis=0)) ** 2).sum())
        assert row["diameter"] == pytest.approx(pdist(points).max())
        assert row["silhouette"] == pytest.approx(own[model.labels_ == cluster].mean())
    assert found["conductance"].between(0.05, 0.5).all()
    apart = KMeans(3).fit(BLOBS)
    exact = cluster_quality(apart)
    assert not exact["conductance"].any()
    monkeypatch.setattr(quality, "_LARGEST_EXACT", 40)
    assert np.allclose(cluster_quality(apart), exact, rtol=0.3)


def test_agreement():
    found = agreement([0, 0, 0, 1, 1, 1], ["a", "a", "b", "b", "b", None])
    assert (found["purity"], found["rand"], found["jaccard"]) == pytest.approx((0.8, 0.6, 2 / 6))


def test_real_groups_are_stable_and_useful():
    assert (stability(KMeans().fit(BLOBS), BLOBS, 3) == 1).all()
    assert stability(KMeans(6).fit(CLOUD), CLOUD, 3).mean() < 0.75
    corners, corner = make_blobs(200, centers=[[0, 0], [9, 9], [0, 9], [9, 0]], random_state=0)
    for target in (corner < 2, 1.5 * (corner < 2)):
        scores = usefulness(KMeans(4, n_init=1), corners, target)
        assert min(scores["both"], scores["clusters"]) > 0.95
        assert max(scores["columns"], scores["guessing"]) < 0.7


def test_portrait():
    table, _ = customers()
    typical, traits = describe_clusters(KMeans(2).fit(table), table)
    assert typical["plan"].tolist() == ["basic", "gold"]
    assert traits[1] == "plan is gold (100%), town is Rye (100%), high spend"
    places = map_rows(KMeans(3, scale="none").fit(BLOBS))
    assert np.allclose(pdist(places[["x", "y"]]), pdist(BLOBS))


def test_refusals():
    with pytest.raises(InputError, match="from 1 to n_samples=80"):
        KMeans(81).fit(CLOUD)
    with pytest.raises(InputError, match="Use clara"):
        KMedoids(2, "pam").fit(np.zeros((20_001, 1)))
    with pytest.raises(InputError, match="not both"):
        Hierarchical(2, height=1).fit(CLOUD)
