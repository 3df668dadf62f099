import csv

import numpy as np
import pytest
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from tests.naive import series as naive
from tsmon.errors import InputError
from tsmon.series import (
    DBSCAN,
    BagOfWordsClassifier,
    Hierarchical,
    KMeans,
    KMedoids,
    KShape,
    NearestCentroidClassifier,
    NearestNeighborClassifier,
    barycentre,
    pairwise_distances,
    silhouette,
    znormalise,
)
from tsmon.series.classify import neighbours
from tsmon.series.cluster import centres

CLASSIFIERS = [
    NearestNeighborClassifier(),
    NearestNeighborClassifier(3, radius="learn", weights="hubness"),
    NearestNeighborClassifier(3, "sbd", weights="distance"),
    NearestNeighborClassifier(representation="paa"),
    NearestCentroidClassifier(),
    NearestCentroidClassifier("sbd"),
    BagOfWordsClassifier(),
]
CLUSTERERS = [KMeans(), KShape(), KMedoids(), Hierarchical(), DBSCAN(1.5)]


def shapes(count=45, length=48, seed=0, noise=0.05):
    """A hump, a dip and a ripple, each at random places."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 3
    places = (np.arange(length) / length - random.uniform(0.35, 0.65, (count, 1))) * 12
    kinds = np.array([np.ones(places.shape), -np.ones(places.shape), np.sin(4 * places)])
    X = 2 * np.exp(-(places**2)) * kinds[labels, np.arange(count)]
    return X + random.normal(0, noise, X.shape), labels


def walks(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=1)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("channels", [1, 2])
def test_classifiers_tell_shifted_shapes_apart(model, channels):
    (X, y), (new, truth) = shapes(), shapes(seed=1)
    if channels == 2:
        X, new = np.dstack([X, -X]), np.dstack([new, -new])
    names = np.array(["hump", "dip", "ripple"])
    model.fit(X, names[y])
    X[:] = 0  # the model keeps no view of its input
    assert model.score(new, names[truth]) >= 0.9


@pytest.mark.parametrize(
    "model", [NearestNeighborClassifier(), NearestCentroidClassifier(), BagOfWordsClassifier()]
)
def test_classifiers_take_unequal_lengths(model):
    X, y = shapes(60)
    ragged = [x[i % 5 : 48 - i % 7] for i, x in enumerate(X)]
    assert model.fit(ragged[:30], y[:30]).score(ragged[30:], y[30:]) >= 0.9


@pytest.mark.parametrize("radius", [0, 2, None])
def test_pruning_changes_no_neighbour(radius):
    X, new = walks(150, 20).round(), walks(20, 20, seed=1).round()
    X[100:] = X[:50]  # exact ties
    model = NearestNeighborClassifier(4, radius=radius).fit(X, np.arange(150) % 2)
    own = pairwise_distances(X, radius=radius) + np.diag(np.full(150, np.inf))
    for queries, table in ((new, pairwise_distances(new, X, radius=radius)), (None, own)):
        gaps, found = model.kneighbors(queries)
        assert (found == np.argsort(table, axis=1, kind="stable")[:, :4]).all()
        assert (gaps == np.sort(table, axis=1)[:, :4]).all()


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_votes_equal_scikit_learns(weights):
    X, y, new = walks(60, 10), np.arange(60) % 3, walks(30, 10, seed=1)
    ours = NearestNeighborClassifier(5, "euclidean", weights=weights).fit(X, y)
    theirs = KNeighborsClassifier(5, weights=weights).fit(X, y)
    assert ours.predict_proba(new) == pytest.approx(theirs.predict_proba(new), abs=1e-9)


@pytest.mark.parametrize(("count", "seed"), [(18, 0), (150, 1), (150, 3)])
def test_the_learnt_band_is_the_narrowest_with_fewest_errors(count, seed):
    X, y = shapes(count, seed=seed, noise=0.5 if count < 100 else 1)
    errors = []
    for radius in [*range(11), 15, 24, 48]:
        table = pairwise_distances(X, radius=radius) + np.diag(np.full(count, np.inf))
        errors.append(((y[table.argmin(axis=1)] != y).sum(), radius))
    assert NearestNeighborClassifier(radius="learn").fit(X, y).radius_ == min(errors)[1] > 0


def test_a_few_wrong_labels_do_not_send_every_series_through_every_band(monkeypatch):
    X, y = shapes(2000, 24)
    y[:40], asked, search = (y[:40] + 1) % 3, [], neighbours.nearest_neighbours

    def counted(measure, known, queries, *rest):
        asked.append(len(queries))
        return search(measure, known, queries, *rest)

    monkeypatch.setattr(neighbours, "nearest_neighbours", counted)
    model = NearestNeighborClassifier(radius="learn").fit(X, y)
    assert sum(asked) < 5000  # all of them in all nine bands would be 18,000
    assert model.score(*shapes(90, 24, seed=1)) > 0.9


@pytest.mark.parametrize("channels", [1, 3])
def test_euclidean_neighbours_have_the_bits_of_the_table(channels):
    X, new = walks(300, 20, channels).round(1), walks(20, 20, channels, seed=1).round(1)
    gaps, found = NearestNeighborClassifier(4, "euclidean").fit(X, [0, 1] * 150).kneighbors(new)
    table = pairwise_distances(new, X, "euclidean")
    assert (found == np.argsort(table, axis=1, kind="stable")[:, :4]).all()
    assert (gaps == np.sort(table, axis=1)[:, :4]).all()


def test_the_published_errors_are_reproduced(public_data):
    folder = public_data / "ucr_classification"
    for row in csv.DictReader((folder / "published.csv").read_text().splitlines()):
        name = row["dataset"]
        train, test = (np.loadtxt(folder / name / f"{name}_{p}.tsv.gz") for p in ("TRAIN", "TEST"))
        band = int(row["best_band_percent"]) / 100
        radii = {"euclidean_error": 0, "dtw_best_band_error": band, "dtw_full_error": None}
        for column, radius in radii.items():
            model = NearestNeighborClassifier(radius=radius).fit(train[:, 1:], train[:, 0])
            error = 1 - model.score(test[:, 1:], test[:, 0])
            assert error == pytest.approx(float(row[column]), abs=1e-4), (name, column)


def test_telling_words_name_the_shape_of_each_class():
    ramps = np.linspace(0, 1, 24) + np.random.default_rng(0).normal(0, 0.01, (10, 24))
    model = BagOfWordsClassifier(12, size=4).fit([*ramps, *-ramps], ["up"] * 10 + ["down"] * 10)
    best = {label: words[0].letters for label, words in model.telling_words().items()}
    assert best == {"up": "abcd", "down": "dcba"}


@pytest.mark.parametrize("radius", [None, 2])
@pytest.mark.parametrize("largest_table", [0, 10**6])
def test_a_barycentre_step_equals_its_naive_twin(radius, largest_table, monkeypatch):
    monkeypatch.setattr(centres, "_LARGEST_TABLE", largest_table)
    X = [x[: 12 - (i % 9 == 0) * 4].round() for i, x in enumerate(walks(40, 12, 2))]
    found = barycentre(X, radius, start=X[1], max_iter=1)
    assert found == pytest.approx(naive.barycentre_step(X[1], X, radius))


def test_a_barycentre_is_nearer_than_any_member_or_the_mean():
    X = shapes()[0][::3]
    costs = np.square(pairwise_distances([barycentre(X), X.mean(axis=0), *X], X)).sum(axis=1)
    assert costs.argmin() == 0
    assert barycentre(X, radius=0) == pytest.approx(X.mean(axis=0))


@pytest.mark.parametrize("model", CLUSTERERS, ids=repr)
def test_clusterers_find_the_shapes_and_their_number(model):
    (X, y), (new, truth), shares = shapes(length=96), shapes(12, 96, seed=1), []
    labels = model.fit(X, progress=shares.append).labels_
    assert model.n_clusters_ == len(model.cluster_centers_) == 3
    assert adjusted_rand_score([*y, *truth], [*labels, *model.predict(new)]) == 1
    assert model.predict(model.cluster_centers_).tolist() == [0, 1, 2]
    assert max(shares) == 1


@pytest.mark.parametrize(
    "model",
    [KMeans(3), KMeans(3, "euclidean"), KShape(3), KMedoids(3), Hierarchical(3), DBSCAN()],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_clusterers_survive_equal_and_flat_series(model):
    model.fit(np.ones((6, 8)))
    assert np.isfinite(model.cluster_centers_).all() and len(model.labels_) == 6


@pytest.mark.parametrize(("metric", "radius"), [("dtw", 3), ("euclidean", None)])
def test_inertia_and_labels_belong_to_the_centres(metric, radius):
    X = walks(50, 16, 2)
    model = KMeans(4, metric, radius).fit(X)
    table = pairwise_distances(X, model.cluster_centers_, metric, radius)
    assert model.transform(X) == pytest.approx(table)
    assert (model.labels_ == table.argmin(axis=1)).all()
    assert model.inertia_ == pytest.approx(np.square(table.min(axis=1)).sum())


def test_a_k_shape_centre_is_the_main_eigenvector():
    X = znormalise(
        np.sin(np.arange(30) / 2) ** 3 + np.random.default_rng(0).normal(0, 0.1, (9, 30))
    )
    expected = znormalise(np.linalg.eigh(X.T @ X)[1][:, -1])
    centre = KShape(1).fit(X).cluster_centers_[0]
    assert centre == pytest.approx(expected * np.sign(expected @ X[0]), abs=1e-6)


@pytest.mark.parametrize("largest_table", [0, 100])
def test_distance_clusterers_equal_scikit_learns(largest_table, monkeypatch):
    monkeypatch.setattr(DBSCAN.__base__, "_largest_table", largest_table)
    X = [x[: 10 + i % 4] for i, x in enumerate(walks(60, 14))]
    table = pairwise_distances(X)
    theirs = cluster.DBSCAN(2.5, min_samples=4, metric="precomputed").fit(table).labels_
    assert (DBSCAN(2.5, min_samples=4).fit(X).labels_ == theirs).all() and theirs.min() == -1
    tree = cluster.AgglomerativeClustering(4, metric="precomputed", linkage="average").fit(table)
    assert adjusted_rand_score(Hierarchical(4).fit(X).labels_, tree.labels_) == 1
    expected = silhouette_score(table, tree.labels_, metric="precomputed")
    assert silhouette(X, tree.labels_) == pytest.approx(expected)


def test_dbscan_may_find_only_noise():
    model = DBSCAN(0.01).fit(walks(8, 10))
    assert model.n_clusters_ == 0
    assert {*model.labels_, *model.predict(walks(8, 10))} == {-1}


def test_a_grid_search_takes_series_of_several_channels():
    X, y = shapes(24)
    search = GridSearchCV(NearestCentroidClassifier(), {"radius": [0, None]}, cv=2)
    assert search.fit(np.dstack([X, X]), y).best_params_ == {"radius": None}


ANY_LENGTH = "series of any length are welcome"
OWN_WORDING = "bad input is an InputError, in the words of series"
DEPARTURES = {
    "check_n_features_in_after_fitting": ANY_LENGTH,
    "check_classifiers_train": ANY_LENGTH,
    "check_transformer_general": ANY_LENGTH,
    "check_transformer_data_not_an_array": ANY_LENGTH,
    "check_complex_data": OWN_WORDING,
    "check_dtype_object": OWN_WORDING,
    "check_estimators_empty_data_messages": OWN_WORDING,
}


@pytest.mark.parametrize(
    "model",
    [NearestNeighborClassifier(), NearestCentroidClassifier(), KMeans(2, n_init=1), KMedoids(2)],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_estimators_keep_scikit_learns_contract(model):
    check_estimator(model, expected_failed_checks=DEPARTURES, on_skip=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NearestNeighborClassifier(3).fit([[1], [2]], [0, 1]), "only n_samples=2"),
        (lambda: NearestNeighborClassifier().fit([[1], [2]], [0]), "2 series, but 1 classes"),
        (lambda: NearestNeighborClassifier().fit([[1, np.nan]], [0]), r"X\[0, 1\] is NaN"),
        (lambda: NearestCentroidClassifier("edit").fit([[1]], [0]), "centroid metric"),
        (lambda: BagOfWordsClassifier(20).fit(walks(2, 9), [0, 1]), "longer than the series"),
        (lambda: KMeans(3).fit([[1], [2]]), "from 1 to n_samples=2"),
        (lambda: KMeans("many").fit([[1], [2]]), "auto"),
        (lambda: KMeans().fit([[1], [2]]), "more items than clusters"),
        (lambda: KShape(1).fit([[1, 2], [1, 2, 3]]), "one length"),
        (lambda: silhouette([[1], [2]], [0]), "each of 2 series"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
