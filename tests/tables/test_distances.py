import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from tests.tables.samples import mixed
from tsmon.errors import InputError
from tsmon.tables import TableDistance, build, pairwise_distances
from tsmon.tables.predict.neighbours import nearest_rows

NUMBERS = np.random.default_rng(0).normal(size=(12, 4))
FLAGS = np.random.default_rng(1).random((12, 9)) < 0.5


@pytest.mark.parametrize(
    ("X", "metric", "options", "theirs"),
    [
        (NUMBERS, "euclidean", {}, {}),
        (NUMBERS, "chebyshev", {}, {}),
        (NUMBERS, "minkowski", {"p": 3, "weights": [1, 2, 0, 4]}, {"p": 3, "w": [1, 2, 0, 4]}),
        (NUMBERS, "cosine", {"weights": [1, 2, 3, 4]}, {"w": [1, 2, 3, 4]}),
        (FLAGS, "jaccard", {}, {}),
        (FLAGS, "matching", {}, {"metric": "hamming"}),
    ],
)
def test_plain_tables_give_scipys_distances(X, metric, options, theirs):
    expected = cdist(X[:5], X, **{"metric": metric} | theirs)
    assert pairwise_distances(X[:5], X, metric, **options) == pytest.approx(expected, abs=1e-12)


def test_mixed_columns_count_alike_and_gaps_are_skipped():
    grade = pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True)
    table = pd.DataFrame({"size": [0, 10, None], "sky": ["sun", "sun", "fog"], "grade": grade})
    assert pairwise_distances(table)[0] == pytest.approx([0, 2 / 3, 0.75])
    assert pairwise_distances(table, weights={"sky": 0})[0] == pytest.approx([0, 1, 0.5])


def test_ordinal_distance_goes_by_rank():
    assert pairwise_distances([[1], [2], [1000]], metric="ordinal")[0].tolist() == [0, 0.5, 1]


def test_edit_distance_adds_up_over_columns():
    assert pairwise_distances([["kitten", "a"], ["sitting", "ab"]], metric="edit")[0, 1] == 4


def test_minhash_estimates_jaccard():
    signatures = build("minhash(n_hashes=2000)").fit_transform(FLAGS)
    assert cdist(signatures, signatures, "hamming") == pytest.approx(
        cdist(FLAGS, FLAGS, "jaccard"), abs=0.05
    )


def test_mds_keeps_distances_for_rows_that_it_never_saw():
    placed = build("mds(n_components=4, metric=euclidean)").fit(NUMBERS[:8]).transform(NUMBERS)
    assert cdist(placed, placed) == pytest.approx(cdist(NUMBERS, NUMBERS))


@pytest.mark.parametrize(
    "options", [{"weights": "text"}, {"weights": [1, -1, 1, 1]}, {"scale": "z"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        TableDistance(**options).fit(NUMBERS)


@pytest.mark.parametrize("weights", [None, {"size": 9, "colour": 0.5}])
def test_euclidean_neighbours_are_those_of_the_whole_table(weights):
    X, new = mixed(300)[0], mixed(40, seed=1)[0]
    distance = TableDistance("euclidean", weights=weights, scale="range").fit(X)
    among = distance.transform(X) + np.diag(np.full(300, np.inf))
    for points, table in ((distance.points(new), distance.transform(new)), (None, among)):
        found, gaps = nearest_rows(distance, 4, points)
        assert gaps == pytest.approx(np.sort(table, axis=1)[:, :4])
        assert gaps == pytest.approx(np.take_along_axis(table, found, axis=1))
