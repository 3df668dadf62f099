import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from tsmon.errors import InputError
from tsmon.tables import build, entries
from tsmon.tables.outliers import (
    ClusterOutliers,
    DistanceOutliers,
    GrubbsOutliers,
    HistogramOutliers,
    KNNOutliers,
    LOFOutliers,
    MahalanobisOutliers,
    OutlierEnsemble,
    ResidualOutliers,
    SVMOutliers,
    ZScoreOutliers,
)

METHODS = [entry.name for entry in entries("outliers")]
CLOUD = np.random.default_rng(0).normal(size=(300, 4))


def readings():
    rng = np.random.default_rng(1)
    load = rng.normal(50, 10, 500)
    return pd.DataFrame(
        {
            "load": load,
            "power": 2 * load + rng.normal(0, 1, 500),
            "heat": rng.normal(20, 1, 500),
            "line": rng.choice(["a", "b", "c"], 500),
        }
    )


@pytest.mark.parametrize("name", METHODS)
def test_a_wild_value_hides_nothing_and_each_is_explained(name):
    table = readings()
    table.loc[[7, 8], "heat"] = -9999, 40
    model = build(name).fit(table)
    # These two see only that a value is apart, not how far.
    bounded = name in ("isolation_forest", "histogram")
    assert (stats.rankdata(-model.scores_)[[7, 8]] <= (50 if bounded else 2)).all()
    assert bounded or (model.flags_[[7, 8]].all() and model.flags_.sum() <= 8)
    assert np.allclose(model.outlier_scores(table), model.scores_)
    first, second = model.reasons(table.loc[[7, 8]])
    assert first.startswith("heat is -9999 (similar rows: ")
    assert second.startswith("heat is 40 (similar rows: ")


@pytest.mark.parametrize("name", METHODS)
def test_units_change_nothing(name):
    moved = CLOUD * [1e-9, 1, 1e6, 1] + [0, 1e6, 0, 0]
    assert np.allclose(build(name).fit(moved).scores_, build(name).fit(CLOUD).scores_, atol=1e-3)


@pytest.mark.parametrize("columns", [1, 3, 20])
def test_the_default_is_quiet_on_clean_tables(columns):
    rng = np.random.default_rng(columns)
    gaussian = rng.normal(size=(1000, columns))
    two_groups = gaussian + 9 * (rng.random((1000, 1)) < 0.15)
    for table in (gaussian, two_groups, rng.random((1000, columns))):
        assert OutlierEnsemble().fit(table).flags_.sum() <= 1
    gaussian[0, 0] = 10
    assert OutlierEnsemble().fit(gaussian).flags_[0]


@pytest.mark.parametrize("method", [OutlierEnsemble, MahalanobisOutliers, ResidualOutliers])
def test_a_broken_relation_is_odd_and_an_empty_cell_is_not(method):
    table = readings()
    table.loc[0, ["load", "power"]] = 30, 140
    table.loc[1, ["load", "power"]] = 70, np.nan
    model = method().fit(table)
    assert model.flags_[:2].tolist() == [True, False]
    assert model.contributions(table[:1])[["load", "power"]].sum(axis=None) > 0.8


def test_rare_and_unseen_categories_are_odd_and_identifiers_are_not():
    table = readings().assign(serial=[f"s{row}" for row in range(500)])
    model = OutlierEnsemble().fit(table)
    assert np.allclose(model.scores_, OutlierEnsemble().fit(readings()).scores_, atol=0.5)
    usual = table.iloc[[model.scores_.argmin()]]
    unseen = usual.assign(line="z")
    assert model.outlier_scores(unseen)[0] > np.quantile(model.scores_, 0.95)
    assert model.reasons(unseen)[0].startswith("line is z (similar rows: ")


def test_knn_and_db_equal_brute_force():
    every = np.sort(cdist(CLOUD, CLOUD))[:, 1:]
    assert np.allclose(KNNOutliers(scale="none").fit(CLOUD).scores_, every[:, 4])
    assert np.allclose(KNNOutliers(9, "mean", "none").fit(CLOUD).scores_, every[:, :9].mean(axis=1))
    for p, d in [(0.9, 2.0), (1.0, 1.0), (0.5, 3.5)]:
        expected = (every > d).mean(axis=1) >= p
        assert expected.any()
        assert (DistanceOutliers(p, d, "none").fit(CLOUD).flags_ == expected).all()


def test_lof_equals_scikit_learn_and_bears_repeats():
    theirs = LocalOutlierFactor(novelty=True).fit(CLOUD)
    ours = LOFOutliers(scale="none").fit(CLOUD)
    assert np.allclose(ours.scores_, -theirs.negative_outlier_factor_)
    assert np.allclose(ours.score_samples(2 * CLOUD), theirs.score_samples(2 * CLOUD))
    assert LOFOutliers().fit(np.vstack([CLOUD, np.zeros((40, 4))])).scores_.max() < 20


def test_statistics_equal_scipy():
    z = np.abs(stats.zscore(CLOUD)).max(axis=1)
    assert (ZScoreOutliers(2.5, "zscore").fit(CLOUD).flags_ == (z > 2.5)).all()
    distances = cdist(CLOUD, [CLOUD.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(CLOUD.T)))
    assert np.allclose(MahalanobisOutliers(robust=False).fit(CLOUD).scores_, distances[:, 0])
    counts, edges = np.histogram(CLOUD[:, 0], 10)
    bars = counts[np.digitize(CLOUD[:, 0], edges[1:-1])]
    assert np.allclose(HistogramOutliers().fit(CLOUD[:, :1]).scores_, np.log(counts.max() / bars))


@pytest.mark.parametrize("seed", range(8))
def test_grubbs_equals_the_plain_test_repeated(seed):
    values = np.random.default_rng(seed).standard_t(2, 60)
    kept = np.ones(60, bool)
    while True:
        n, gaps = kept.sum(), np.abs(values - values[kept].mean()) * kept
        t = stats.t.isf(0.05 / (2 * n), n - 2)
        if gaps.max() / values[kept].std(ddof=1) <= (n - 1) * t / np.sqrt(n * (n - 2 + t * t)):
            break
        kept[gaps.argmax()] = False
    assert (GrubbsOutliers().fit(values[:, None]).flags_ == ~kept).all()


def test_svm_ranks_as_scikit_learns():
    theirs = OneClassSVM(gamma=0.2).fit(CLOUD).score_samples(CLOUD)
    ours = SVMOutliers(gamma=0.2, scale="none").fit(CLOUD).scores_
    assert np.ptp(ours + np.log(theirs)) < 1e-6


@pytest.mark.parametrize("method", [ClusterOutliers, MahalanobisOutliers, OutlierEnsemble])
def test_a_small_group_cannot_hide_in_its_own_company(method):
    points = np.vstack([CLOUD, 6 + 0.05 * CLOUD[:15]])
    assert roc_auc_score(np.arange(315) >= 300, method().fit(points).scores_) > 0.99


def test_boosted_residuals_follow_a_curve():
    x = np.linspace(-3, 3, 400)
    table = pd.DataFrame({"x": x, "y": x**2 + 0.2 * np.resize(CLOUD, 400)})
    table.loc[200, "y"] = 4
    assert ResidualOutliers("y", "boosting").fit(table).scores_.argmax() == 200


def test_refusals():
    with pytest.raises(InputError, match="needs a numeric column"):
        GrubbsOutliers().fit(readings()[["line"]])
    with pytest.raises(InputError, match="three rows"):
        OutlierEnsemble().fit(CLOUD[:2])


def test_the_default_ranks_public_outliers_well(public_data):
    for name in ("38_thyroid", "40_vowels", "4_breastw"):
        table = np.load(public_data / "adbench" / f"{name}.npz")
        assert roc_auc_score(table["y"], OutlierEnsemble().fit(table["X"]).scores_) > 0.9
