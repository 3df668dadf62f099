import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from tests.naive.tables import split_merit
from tests.tables.samples import mixed
from tsmon.tables import C45Classifier, build
from tsmon.tables.trees.cart import _held_out_losses
from tsmon.tables.trees.criteria import CRITERIA, merit
from tsmon.tables.trees.merging import log_p_value


@pytest.mark.parametrize(
    ("seed", "gaps", "leaves", "size"), [(0, 0, 60, 113), (1, 0.05, 28, 51), (2, 0.3, 10, 15)]
)
def test_c45_has_the_shape_that_weka_gave_for_the_same_rows(seed, gaps, leaves, size):
    tree = C45Classifier().fit(*mixed(1500, seed, gaps, noise=0.35))
    assert (tree.get_n_leaves(), tree.get_n_nodes()) == (leaves, size)


@pytest.mark.parametrize("criterion", CRITERIA[1:])
def test_each_criterion_is_its_formula(criterion):
    table = np.random.default_rng(0).uniform(0.5, 30, (4, 3))
    found = merit(table, table.sum(axis=0), CRITERIA.index(criterion), 2 / 3)
    assert found == pytest.approx(split_merit(table, criterion))


@pytest.mark.parametrize(
    "method",
    [*(f"tree(criterion={name})" for name in CRITERIA), "rep_tree", "cart", "chaid", "tree_rules"],
)
def test_the_rule_behind_noisy_rows_is_found(method):
    model = build(method).fit(*mixed(1500, gaps=0.02))
    assert model.score(*mixed(500, seed=1, gaps=0, noise=0)) > 0.94


@pytest.mark.parametrize("method", ["c45", "rep_tree", "cart", "chaid"])
def test_pruning_leaves_far_fewer_leaves_than_id3(method):
    X, y = mixed(1500, gaps=0, noise=0.15)
    full = build("id3").fit(X, y)
    assert full.score(X, y) > 0.99
    assert build(method).fit(X, y).get_n_leaves() < full.get_n_leaves() / 6


def test_a_missing_or_unseen_value_goes_down_every_branch():
    X = pd.DataFrame({"sky": ["sun"] * 6 + ["rain"] * 2})
    tree = C45Classifier().fit(X, ["walk"] * 6 + ["stay"] * 2)
    shares = tree.predict_proba(pd.DataFrame({"sky": [None, "snow", "rain"]}))
    assert shares.tolist() == [[0.25, 0.75], [0.25, 0.75], [1, 0]]


@pytest.mark.parametrize("method", ["c45", "cart", "chaid", "one_r", "naive_bayes"])
def test_the_units_of_a_column_do_not_matter(method):
    X, y = mixed(400)
    found = [
        build(method).fit(X.assign(size=size), y).predict(X.assign(size=size))
        for size in (X["size"], X["size"] * 1e-9, X["size"] + 1e9)
    ]
    assert (found[0] == found[1]).mean() > 0.99
    assert (found[0] == found[2]).mean() > 0.99


def test_carts_shortcut_equals_refitting_with_each_penalty():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 3))
    y = (X[:, 0] + random.normal(size=400) > 0).astype(int)
    penalties = np.array([0.05, 0.011, 0.0047, 0.0001])

    def fitted(penalty):
        return DecisionTreeClassifier(ccp_alpha=penalty, random_state=0).fit(X[:300], y[:300])

    slow = [(fitted(penalty).predict(X[300:]) != y[300:]).sum() for penalty in penalties]
    assert _held_out_losses(fitted(0), X[300:], y[300:], penalties).tolist() == slow


def test_chaid_merges_categories_that_behave_alike():
    X, _ = mixed(600, gaps=0)
    text = build("chaid").fit(X, X["colour"].isin(["red", "blue"])).describe()
    assert "colour = blue or red: True" in text
    assert "Leaves: 2." in text


@pytest.mark.parametrize("shape", [(2, 2), (2, 3), (4, 4), (5, 3)])
def test_chaids_p_values_are_scipys_and_go_on_where_those_end(shape):
    table = np.random.default_rng(0).uniform(1, 30, shape)
    theirs = stats.chi2_contingency(table, correction=False).pvalue
    assert log_p_value(table) == pytest.approx(np.log(theirs))
    assert -np.inf < log_p_value(table * 2e5) < log_p_value(table * 1e5) < -800


def test_m5_follows_two_lines_and_a_category():
    X, _ = mixed(800, gaps=0)
    y = np.where(X["side"] == "left", 3 * X["size"] + 20, -2 * X["size"])
    assert build("m5").fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.99
