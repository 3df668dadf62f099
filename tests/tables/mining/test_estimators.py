"""One contract, over every clusterer, outlier method and recommender of the catalogue."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from tsmon.errors import InputError
from tsmon.tables import build, entries
from tsmon.tables.saving import dump_model, parse_model

TASKS = ("cluster", "outliers", "recommend")
METHODS = [entry.name for task in TASKS for entry in entries(task)]
ONE_A_CLASS = {next(iter(e.classes.values())): e.name for task in TASKS for e in entries(task)}
QUICK = {"n_clusters": 3, "n_init": 1, "n_estimators": 5, "n_components": 2, "contamination": 0.1}


def mixed_table(rows=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "plant": rng.choice(["north", "south", None], rows),
            "doors": rng.integers(0, 9, rows),
            "heat": rng.normal(size=rows),
            "grade": pd.Categorical(rng.choice(list("abc"), rows), ordered=True),
            "flat": 7.0,
            "empty": np.nan,
        }
    )
    table.loc[::7, "heat"], table.loc[3, "heat"] = np.nan, np.inf
    return table


@pytest.mark.parametrize("name", ONE_A_CLASS.values())
def test_passes_scikit_learns_checks(name, monkeypatch):
    # Five trees in place of a hundred, since the checks fit the ensemble about a hundred times.
    forest = type(build("isolation_forest")).__init__
    monkeypatch.setattr(forest, "__defaults__", (5, *forest.__defaults__[1:]))
    model = build(name)
    model.set_params(**{key: QUICK[key] for key in QUICK.keys() & model.get_params()})
    for estimator, check in estimator_checks_generator(model, mark=None):
        if "array_api" not in str(check):
            check(estimator)


@pytest.mark.parametrize("name", METHODS)
def test_takes_a_mixed_table_and_survives_saving(name):
    table = mixed_table()
    model = build(name).fit(table)
    later = table[:9].assign(plant="west")
    loaded = parse_model(dump_model(model)).estimator
    for rows in (table, later):
        assert np.isfinite(model.predict(rows)).all()
        assert (loaded.predict(rows) == model.predict(rows)).all()


@pytest.mark.parametrize("name", [e.name for task in TASKS[:2] for e in entries(task)])
def test_equal_rows_are_one_cluster_with_no_outlier(name):
    model = build(name).fit(pd.DataFrame({"heat": [0.1] * 30, "sky": "fog"}))
    assert not (model.flags_ if hasattr(model, "flags_") else model.labels_).any()


@pytest.mark.parametrize("name", METHODS)
def test_every_bad_setting_is_named(name):
    table = mixed_table(20)
    others = {"random_state", "n_jobs", "weights", "scale", "weighted", "robust"}
    for setting in build(name).get_params().keys() - others:
        with pytest.raises(InputError, match=f"{setting}|nonsense"):
            build(name, **{setting: "nonsense"}).fit(table)
