import io
import json
import zipfile
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer

from tests.tables.samples import diabetes, estimators, wine
from tsmon.errors import InputError
from tsmon.tables import (
    Plan,
    Problem,
    describe,
    entries,
    load_model,
    predict_table,
    save_model,
    train,
)
from tsmon.tables.catalogue import parameters
from tsmon.tables.saving import FORMAT_VERSION, MOVED_CLASSES, dump_model, parse_model

FIXTURES = Path(__file__).parent / "saved"
PLANS = {
    "c45": Plan("c45"),
    "cba": Plan("cba"),
    "logistic": Plan("logistic", ["fill_median", "equal_width"]),
    "cart": Plan("cart"),
    "m5": Plan("m5"),
    "forest": Plan("random_forest(n_estimators=2, max_depth=3)"),
    "boosting": Plan("gradient_boosting(max_iter=2, max_depth=2)"),
    "jaccard": Plan("knn_mixed(metric=jaccard)"),
    "minhash": Plan("naive_bayes", ["minhash(n_hashes=3)"]),
}
# Every path by which a model file of any release may name one of our classes. It only grows.
SAVED_CLASSES = (FIXTURES / "classes.txt").read_text().split()


def table_for(name):
    """0.1.0 took F for false in a Jaccard distance, and its models must go on doing so."""
    table = wine()
    return table.replace({"yes": "F", "no": "M"}) if name in ("jaccard", "minhash") else table


def write_fixtures():
    """Run `python -m tests.tables.test_saving` when the format changes, and keep the old files."""
    for name, plan in PLANS.items():
        if (FIXTURES / f"{name}-{FORMAT_VERSION}.tsmon").exists():
            continue
        model = train(Problem.of(table_for(name), "proline" if name == "m5" else None), plan)
        save_model(model, FIXTURES / f"{name}-{FORMAT_VERSION}.tsmon")
        predict_table(model, table_for(name)[::15]).to_csv(
            FIXTURES / f"{name}-{FORMAT_VERSION}.csv", index=False
        )


def with_member(content, name, change):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(changed, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return changed.getvalue()


@pytest.fixture(scope="module")
def content():
    return dump_model(train(Problem.of(wine()), Plan()))


@pytest.mark.parametrize("name", PLANS)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_every_format_still_predicts_the_same(name, version):
    model = load_model(FIXTURES / f"{name}-{version}.tsmon")
    found = predict_table(model, table_for(name)[::15])
    assert isinstance(describe(model.estimator), str)
    expected = pd.read_csv(FIXTURES / f"{name}-{version}.csv")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_dtype=False)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:y contains no")
@pytest.mark.parametrize(
    ("entry", "classes"),
    [
        pytest.param(entry, classes, id=f"{entry.name}-{classes or 'numbers'}")
        for classes in (2, 3, None)
        for entry in entries("classify" if classes else "regress")
        if (entry.name, classes) != ("threshold", 3)
    ],
)
def test_every_model_predicts_the_same_once_saved(entry, classes):
    table = {2: wine().replace("three", "two"), 3: wine(), None: diabetes()}[classes][::3]
    few = [f"{name}=2" for name in ("n_estimators", "max_iter") if name in parameters(entry)]
    model = train(Problem.of(table), Plan(f"{entry.name}({', '.join(few)})"))
    assert predict_table(parse_model(dump_model(model)), table).equals(predict_table(model, table))


def test_boosting_that_scikit_learn_1_8_saved_opens_on_any_version():
    def shorten(schema):
        assert b'"sklearn._loss._loss"' in schema
        return schema.replace(b'"sklearn._loss._loss"', b'"_loss"')

    model = train(Problem.of(wine()), PLANS["boosting"])
    old = with_member(
        dump_model(model), "estimator.skops", lambda old: with_member(old, "schema.json", shorten)
    )
    assert predict_table(parse_model(old), wine()).equals(predict_table(model, wine()))


def test_each_class_that_a_file_may_name_is_in_place_or_listed_as_moved():
    assert set(MOVED_CLASSES) <= set(SAVED_CLASSES)
    for saved in SAVED_CLASSES:
        path = MOVED_CLASSES.get(saved, saved)
        found = resolve_name(path)
        assert f"{found.__module__}.{found.__name__}" == path


def test_the_list_of_saved_classes_covers_the_catalogue():
    listed = {resolve_name(MOVED_CLASSES.get(path, path)) for path in SAVED_CLASSES}
    assert {kind for kind in estimators() if kind not in listed} == set()


def test_the_columns_and_the_recipe_are_kept(content):
    model = parse_model(content)
    assert (model.schema.names, model.targets) == (list(wine())[:-1], ["grower"])
    assert model.recipe == {"task": "classify", "method": "c45", "steps": []}


def test_a_newer_format_is_named(content):
    newer = with_member(
        content, "manifest.json", lambda old: json.dumps(json.loads(old) | {"format": 99})
    )
    with pytest.raises(InputError, match="has format 99"):
        parse_model(newer)


@pytest.mark.parametrize("function", [json.dumps, partial(json.dumps)])
def test_a_function_is_neither_saved_nor_loaded(content, function):
    with pytest.raises(InputError, match="does not load"):
        dump_model(FunctionTransformer(function))
    packed = skops.io.dumps(FunctionTransformer(function))
    with pytest.raises(InputError, match=r"does not load: json\.dumps"):
        parse_model(with_member(content, "estimator.skops", lambda _: packed))


@pytest.mark.parametrize("size", [0, 40, -30])
def test_a_file_cut_short_is_called_damaged(content, size):
    with pytest.raises(InputError, match="damaged"):
        parse_model(content[:size])


if __name__ == "__main__":
    write_fixtures()
