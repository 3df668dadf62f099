import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.preprocessing import minmax_scale, scale

from tests.naive.tables import fewest_relabelled, violations
from tests.tables.samples import mixed, wine
from tsmon.errors import InputError
from tsmon.tables import build, prepare_like, prepare_table, profile
from tsmon.tables.prepare.derive import compute
from tsmon.tables.prepare.sampling import sample_size

FILLERS = [
    "fill_mean",
    "fill_median",
    "fill_mode",
    "fill_by_class",
    "fill_by_model",
    "fill_by_donor",
]


def prepared(table, step, target=None, **options):
    return prepare_table(pd.DataFrame(table), [step], target, **options)[0]


@pytest.mark.parametrize("step", FILLERS)
def test_filling_closes_every_gap_and_changes_nothing_else(step):
    table = wine().assign(
        day=pd.date_range("2024-01-01", periods=178, tz="UTC"), ok=[True, False] * 89
    )
    table.loc[5, "day"] = None
    found, model = prepare_table(table, [step], "grower")
    assert not found.isna().any(axis=None)
    assert ((found[table.columns].astype(object) == table) | table.isna()).all(axis=None)
    later = prepare_like(model, table.assign(colour=["amber", None] * 89))
    assert (later.colour[::2] == "amber").all()
    assert later.colour[1::2].isin(["pale", "ruby", "deep"]).all()


@pytest.mark.parametrize(
    ("step", "filled"),
    [("fill_mean", 5), ("fill_median", 3), ("fill_mode", 1), ("fill_by_class", 9)],
)
def test_each_centre(step, filled):
    assert prepared({"x": [1, 1, 5, 13, None], "y": list("aabbb")}, step, "y").x[4] == filled


@pytest.mark.parametrize("model", ["tree", "boosting"])
def test_a_model_fills_from_the_other_columns(model):
    table = pd.DataFrame({"x": np.arange(200.0), "twice": np.arange(200.0) * 2})
    found = prepared(
        table.assign(twice=table.twice.mask(table.x % 10 == 5)), f"fill_by_model(model={model})"
    )
    assert (found.twice - table.twice).abs().max() < 15


def test_a_donor_is_used_only_so_often():
    table = {"x": [0, 5, 9, 0, 0, 0, 0, 0], "y": [1, 2, 3] + [None] * 5}
    assert prepared(table, "fill_by_donor(max_uses=2)").y[3:].tolist() == [1, 1, 2, 2, 3]


def test_scaling_is_scikit_learns_and_leaves_categories():
    table = wine()
    for step, theirs in {"min_max": minmax_scale, "z_score": scale}.items():
        found = prepared(table, step)
        assert found.alcohol.to_numpy() == pytest.approx(theirs(table.alcohol), nan_ok=True)
        assert found.colour.equals(table.colour)
    assert prepared({"x": [0, 2, 2, 4]}, "mean_deviation").x.tolist() == [-2, 0, 0, 2]


@pytest.mark.parametrize(
    ("step", "sizes"),
    [
        ("equal_width(bins=2)", [25, 11]),
        ("equal_frequency(bins=3)", [12] * 3),
        ("pki", [6] * 6),
        ("mdl", [10, 26]),
        ("one_r_bins", [10, 26]),
    ],
)
def test_intervals(step, sizes):
    found = prepared({"x": np.arange(36) ** 2, "y": ["a"] * 10 + ["b"] * 26}, step, "y")
    assert found.x.value_counts(sort=False).tolist() == sizes


def test_mdl_does_not_cut_noise():
    X, y = mixed(500)
    assert set(prepared(X.assign(y=y), "mdl", "y").luck.dropna()) == {"any"}


@pytest.mark.parametrize(
    "formula", ["x.real", "open('x')", "x[0]", "x +", "sqrt(x, x)", "x @ x", "z"]
)
def test_a_formula_is_only_arithmetic(formula):
    with pytest.raises(InputError):
        compute(formula, pd.DataFrame({"x": [1.0]}))


def test_a_formula_with_no_finite_result_is_missing():
    found = compute("(1 / x > 0) + 9 ** 9 ** 9 ** (x - 1)", pd.DataFrame({"x": [None, 5.0]}))
    assert np.isnan(found).all()


def test_noise_has_the_level_asked_for():
    X, y = mixed(4000, gaps=0)
    found = prepared(X.assign(y=y), "noise(level=0.2)", "y")
    assert (found["size"] - X["size"]).std() == pytest.approx(0.2, rel=0.1)
    assert (found.colour != X.colour).mean() == pytest.approx(0.2, rel=0.1)
    assert (found.y == y).all()


def test_aggregation_keeps_the_group_with_no_key():
    table = {
        "shop": ["a", None, "a", "a"],
        "sold": [1, None, 3, 5],
        "sky": ["sun", "fog", "ice", "ice"],
    }
    found = prepared(table, "aggregate(by=shop, how=sum, count=days)").astype(object).fillna("")
    assert found.to_numpy().tolist() == [["a", 9, "ice", 3], ["", "", "fog", 1]]


def test_the_sizes_of_samples_keep_their_promise():
    sizes = [sample_size(0.05, 0.9, b, 800) for b in ("chernoff", "binomial", "hypergeometric")]
    assert sizes == sorted(sizes, reverse=True)
    random = np.random.default_rng(0)
    draws = (
        random.binomial(sizes[1], 0.5, 50_000),
        random.hypergeometric(400, 400, sizes[2], 50_000),
    )
    for size, hits in zip(sizes[1:], draws, strict=True):
        assert 0.9 <= (np.abs(hits / size - 0.5) <= 0.05 + 1e-12).mean() < 0.93


def test_a_stratified_sample_keeps_shares_and_rows_whole():
    table = pd.DataFrame({"id": range(1000), "x": range(1000), "y": ["a"] * 950 + ["b"] * 50})
    found = prepared(table, "stratified_sample(size=0.1)", "y", keep=["id"])
    assert found.y.value_counts().tolist() == [95, 5]
    assert (found.id == found.x).all()
    assert prepared(table, "oversample", "y", keep=["id"]).y.value_counts().tolist() == [950, 950]


@pytest.mark.parametrize("seed", range(8))
def test_relabelling_changes_the_fewest_rows(seed):
    random = np.random.default_rng(seed)
    X = random.integers(4, size=(10, 2))
    y = X.sum(axis=1) // 2 + random.integers(3, size=10)
    X = X * np.sign([stats.spearmanr(column, y).statistic for column in X.T])
    new = build("relabel").fit_resample(X, y)[1].to_numpy()
    assert violations(X, new) == 0
    assert (new != y).sum() == fewest_relabelled(X, y)
    assert profile(np.c_[X, y], "x2").facts["pairs that break monotonicity"] == violations(X, y)


def test_the_best_value_is_found_only_where_there_is_one():
    heat = np.linspace(34, 40, 201)
    table = {"heat": heat, "age": np.abs(heat - 37) + 1, "ill": np.abs(heat - 37)}
    found = prepared(table, "distance_from_best", "ill")
    assert found.heat.to_numpy() == pytest.approx(found.ill)
    assert found.age.tolist() == table["age"].tolist()


@pytest.mark.parametrize(
    "step",
    [
        *(f"select(k=2, by={by})" for by in ("gain", "gain_ratio", "test")),
        "select_forward(k=2, folds=2)",
        "select_backward(k=2, folds=2)",
    ],
)
def test_selection_keeps_the_columns_that_matter(step):
    X, _ = mixed(300, gaps=0.02)
    table = X.assign(y=(X["size"] > 0) & (X["side"] == "left"))
    assert list(prepared(table, step, "y")) == ["size", "side", "y"]


def people(count=150):
    """Each person twice, the second time with a slip at the start of the name or of the street."""
    random = np.random.default_rng(0)
    words = ["".join(w) for w in random.choice(list("abcdefghijklmnop"), (2 * count, 9))]
    first = pd.DataFrame({"name": words[:count], "street": words[count:], "who": range(count)})
    second = first.copy()
    second.loc[::2, "name"] = "Z" + first.name.str.upper()
    second.loc[1::2, "street"] = first.street.str[1:]
    return pd.concat([first, second], ignore_index=True)


def test_several_keys_find_what_one_misses():
    table = people()
    assert len(prepared(table, "near_duplicates(keys=[name])", keep=["who"])) > 200
    found = prepared(table, "near_duplicates(keys=[name, street])", keep=["who"])
    assert found.who.tolist() == list(range(150))


def test_a_matcher_learns_from_a_few_known_people():
    table = people()
    found = prepared(
        table.assign(who=table.who.where(table.who < 25)),
        "learnt_duplicates(entity=who, mark=group)",
    )
    assert (found.group == table.who + 1).all()


def test_exact_duplicates_take_gaps_as_equal_and_look_at_the_target():
    table = {"x": [1, None, 1, None, 1], "y": list("aaaab")}
    assert prepared(table, "duplicates(mark=group)", "y").group.tolist() == [1, 2, 1, 2, 3]


def test_the_profile_is_scipys():
    table = wine()
    found = profile(table, "grower")
    assert found.columns["type"].tolist() == ["numeric"] * 3 + ["nominal", "binary", "nominal"]
    assert found.columns.entropy.iloc[-1] == pytest.approx(stats.entropy([59, 71, 48], base=2))
    proline, pairs = found.numbers.iloc[-1], found.pairs.set_index(["column", "with"])
    assert proline.skewness == pytest.approx(stats.skew(table.proline, bias=False))
    assert proline["kurtosis"] == pytest.approx(stats.kurtosis(table.proline, bias=False))
    theirs = {
        ("proline", "grower"): stats.f_oneway(*(g for _, g in table.proline.groupby(table.grower))),
        ("colour", "grower"): stats.chi2_contingency(pd.crosstab(table.colour, table.grower)),
        ("flavanoids", "proline"): stats.pearsonr(table.flavanoids, table.proline),
    }
    for pair, test in theirs.items():
        assert pairs.p[pair] == pytest.approx(test.pvalue, rel=1e-6, abs=0)


def test_hubness_grows_with_the_number_of_columns():
    few, many = (profile(np.random.default_rng(0).normal(size=(400, n))) for n in (2, 30))
    assert few.facts["hubness"] < 0.5 < 1.2 < many.facts["hubness"]
