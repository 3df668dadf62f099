import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier

from tests.naive.tables import network_shares
from tests.tables.samples import mixed
from tsmon.errors import InputError
from tsmon.tables import build, describe, entries
from tsmon.tables.rules.cba import AssociationRuleClassifier


def coins(rows, columns, seed=0):
    flips = np.random.default_rng(seed).integers(2, size=(rows, columns))
    return pd.DataFrame(flips).add_prefix("c")


def test_naive_bayes_on_categories_is_scikit_learns():
    X = coins(200, 4)
    y = X.c0 | X.c1 & X.c2
    prior = (np.bincount(y) + 1) / 202
    theirs = CategoricalNB(class_prior=prior).fit(X, y).predict_proba(X)
    ours = build("naive_bayes").fit(X.astype(str), y).predict_proba(X.astype(str))
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("method", ["tan", "bayes_net", "bayes_net(hidden={h: 2}, em_steps=3)"])
def test_a_network_sums_out_what_is_unknown(method):
    X, y = mixed(300, gaps=0.25)
    model = build(method).fit(X, y)
    rows = model._codes(model._encode(X[:25]), -1)
    slow = [network_shares(model.network_, row, X.shape[1]) for row in rows]
    assert model.predict_proba(X[:25]) == pytest.approx(np.array(slow))


@pytest.mark.parametrize(
    "method",
    [
        "bayes_net",
        "bayes_net(structure={class: [c0, c1]})",
        "bayes_net(structure=naive, hidden={h: 4}, em_steps=200)",
        "decision_table",
        "prism",
        "prism_gain",
    ],
)
def test_exclusive_or_is_learnt(method):
    X = coins(400, 3)
    assert build(method).fit(X.astype(str), (X.c0 ^ X.c1).to_numpy()).score(X, X.c0 ^ X.c1) == 1


def test_a_cycle_in_a_given_network_is_named():
    with pytest.raises(InputError, match="cycle"):
        build("bayes_net(structure={c0: [c1], c1: [c0]})").fit(coins(9, 2), [0, 1, 0] * 3)


@pytest.mark.parametrize("method", ["winnow", "balanced_winnow"])
def test_winnow_finds_three_columns_among_eighty(method):
    X = coins(900, 80)
    y = X.c3 | X.c40 | X.c77
    assert build(method).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


def test_rocchio_subtracts_the_other_classes():
    model = build("rocchio(beta=1, gamma=0.75, scale='none')").fit([[1, 0], [0, 2]], ["a", "b"])
    assert model.prototypes_ == pytest.approx(np.array([[0.8, -0.6], [-0.6, 0.8]]))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbours_on_numbers_are_scikit_learns(weights):
    random = np.random.default_rng(0)
    X, y = np.r_[[[0] * 3, [1] * 3], random.random((98, 3))], random.integers(3, size=100)
    ours = build("knn_mixed", metric="manhattan", weights=weights).fit(X[:80], y[:80])
    theirs = KNeighborsClassifier(weights=weights, p=1).fit(X[:80], y[:80])
    assert ours.predict_proba(X[80:]) == pytest.approx(theirs.predict_proba(X[80:]))


def test_a_misleading_neighbour_counts_less():
    X, y = [[0], [1.1], [2], [10], [11]], ["a", "b", "a", "b", "b"]
    bad = np.array([1, 2, 0, 0, 0])[[2, 1, 0, 3, 4]]
    model = build("knn_hubness(n_neighbors=1)").fit(X, y)
    assert model.votes_ == pytest.approx(np.exp(-(bad - bad.mean()) / bad.std()))


def rare_class(rows=1500):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=rows)})
    return X, np.where(X.x + random.normal(size=rows) > 2.2, "fraud", "fine")


@pytest.mark.parametrize(
    "method",
    [
        "costs(costs={fraud: 15})",
        "costs(costs={fraud: {fine: 15}})",
        "class_weights(estimator=logistic)",
        "class_weights(estimator=c45, weights={fraud: 15})",
    ],
)
def test_costs_and_weights_catch_the_rare_class(method):
    X, y = rare_class()
    assert (build("logistic").fit(X, y).predict(X[y == "fraud"]) == "fraud").mean() < 0.4
    assert (build(method).fit(X, y).predict(X[y == "fraud"]) == "fraud").mean() > 0.7


def test_a_cost_for_no_class_is_refused():
    with pytest.raises(InputError, match="Did you mean 'fraud'"):
        build("costs(costs={frauds: 5})").fit(*rare_class())


def test_self_training_spreads_two_labels_along_two_clusters():
    X = np.r_[np.linspace(0, 10, 50), np.linspace(13, 14, 50)][:, None]
    y = pd.Series(["a"] * 3 + [None] * 94 + ["b"] * 3)
    model = build("self_training(estimator=naive_bayes)").fit(X, y)
    assert model.classes_.tolist() == ["a", "b"]
    assert (model.model_.transduction_ >= 0).sum() > 50


def test_active_learning_asks_about_the_border():
    X = np.linspace(-1, 1, 401)[:, None]
    y = pd.Series(np.where(X[:, 0] > 0.3, "high", "low"))
    model = build("active_learning(estimator=logistic(C=1e4), budget=20, batch=2)").fit(X, y)
    assert len(model.used_) == 20
    assert model.score(X, y) > 0.99
    sparse = build("active_learning").fit(X, y.where(y.index % 20 == 0))
    assert np.abs(X[sparse.ask_] - 0.3).max() < 0.15
    assert f"Label these rows next: {sparse.ask_[0] + 1}," in describe(sparse)


@pytest.mark.parametrize("related", [True, False])
def test_transfer_uses_a_source_only_if_it_helps(related):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 10))).add_prefix("x")
    y = X.sum(axis=1) > 0
    X["site"] = np.where(X.index < 470, "old", "new")
    y[:470] ^= not related
    model = build("transfer(domain=site, target=new)").fit(X[:500], y[:500])
    assert (model.source_weight_ > 0) == related
    assert model.score(X[500:], y[500:]) > (0.93 if related else 0.75)


def test_linear_weights_are_shown_in_the_columns_own_units():
    X, _ = mixed(100, gaps=0)
    text = describe(build("linear").fit(X, 7 + 2 * X["size"] - 300 * (X["side"] == "right")))
    assert text.startswith("prediction = 7\n  + 2 * size\n")
    assert "- 300 * side=right" in text


@pytest.mark.parametrize(
    "name", [e.name for e in entries("classify") if e.classes["classify"].startswith("tsmon.")]
)
def test_awkward_columns_do_no_harm(name):
    X, y = mixed(60)
    X = X.assign(
        empty=np.nan,
        constant=1.0,
        no_text=pd.Series([None] * 60, dtype="str"),
        identity=[f"row {row}" for row in range(60)],
        when=pd.date_range("2024-01-01", periods=60, tz="Europe/Berlin"),
        flag=pd.array([True, None, False] * 20, "boolean"),
        luck=X["luck"].replace(X["luck"][3], np.inf),
    )
    model = build(name).fit(X, y.mask(y.index % 9 == 0))
    shares = model.predict_proba(X.assign(colour="new", empty=5.0, extra=1).iloc[:, ::-1])
    assert shares.sum(axis=1) == pytest.approx(np.ones(60))


def test_classification_by_rules():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"heat": rng.integers(0, 100, 400), "sky": rng.choice(list("ab"), 400)})
    state = np.where((table["heat"] >= 60) & (table["sky"] == "a"), "hot", "ok")
    model = AssociationRuleClassifier().fit(table[:300], state[:300])
    assert model.score(table[300:], state[300:]) > 0.97
    assert "sky = b then ok" in str(model)
    assert str(model).splitlines()[-1].startswith("otherwise")
