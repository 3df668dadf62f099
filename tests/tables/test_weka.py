"""Agreement with the models and the ten-fold results that Weka 3.6.14 printed."""

import re

import numpy as np
import pandas as pd
import pytest

from tsmon.io import read_table
from tsmon.tables import C45Classifier, build

TABLES = [
    "weather.nominal",
    "weather.numeric",
    "contact-lenses",
    "iris",
    "vote",
    "soybean",
    "labor",
    "credit-g",
    "diabetes",
    "glass",
    "segment-challenge",
    "breast-cancer",
]


@pytest.fixture
def weka(public_data):
    def load(name, method):
        table = read_table(public_data / "weka" / f"{name}.arff")
        printed = (public_data / "weka" / "reference" / f"{name}.{method}.txt").read_text()
        return table.iloc[:, :-1], table.iloc[:, -1], printed

    return load


class JavaRandom:
    def __init__(self, seed):
        self.state = seed ^ 0x5DEECE66D

    def below(self, limit):
        self.state = (self.state * 0x5DEECE66D + 11) % 2**48
        bits = self.state >> 17
        return limit * bits >> 31 if limit & (limit - 1) == 0 else bits % limit


def wekas_folds(y):
    """The same ten folds as Weka makes with its default seed."""
    random, rows = JavaRandom(1), list(range(len(y)))
    for at in range(len(rows) - 1, 0, -1):
        other = random.below(at + 1)
        rows[at], rows[other] = rows[other], rows[at]
    if y.dtype != "category":
        return np.array_split(rows, 10)
    labels, at = y.tolist(), 1
    while at < len(rows):
        wanted = labels[rows[at - 1]]
        for other in range(at, len(rows)):
            if labels[rows[other]] == wanted:
                rows[at], rows[other] = rows[other], rows[at]
                at += 1
        at += 1
    return [rows[fold::10] for fold in range(10)]


def cross_predict(method, X, y):
    parts = []
    for test in wekas_folds(y):
        model = build(method).fit(X.drop(test), y.drop(test))
        parts.append(pd.Series(model.predict(X.loc[test]), test))
    return pd.concat(parts).sort_index()


def figure(printed, name):
    return float(re.search(rf"{name}\s*:?\s+([\d.]+)", printed)[1])


@pytest.mark.parametrize("name", TABLES)
def test_c45_builds_j48s_tree(weka, name):
    X, y, printed = weka(name, "trees.J48")
    theirs = printed.split("---\n")[1].split("Number of Leaves")[0].strip()
    ours = C45Classifier().fit(X, y).describe().split("\n\nLeaves")[0]
    number = r"-?\d+(?:\.\d+)?"
    assert re.split(number, ours) == re.split(number, theirs)
    ours, theirs = ([float(n) for n in re.findall(number, text)] for text in (ours, theirs))
    assert ours == pytest.approx(theirs, abs=1.1e-6)  # Weka prints six decimals


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    ("method", "theirs"),
    [("c45", "trees.J48"), ("one_r", "rules.OneR"), ("naive_bayes", "bayes.NaiveBayes")],
)
def test_as_many_rows_are_right_in_cross_validation(weka, name, method, theirs):
    X, y, printed = weka(name, theirs)
    right = (cross_predict(method, X, y) == y.astype(str)).sum()
    # Weka rounds the far upper tail of a normal curve to zero, but not the lower one.
    gained = (name, method) == ("segment-challenge", "naive_bayes")
    assert right - gained == figure(printed, "Correctly Classified Instances")


@pytest.mark.parametrize("name", TABLES)
def test_one_r_chooses_the_same_rule(weka, name):
    X, y, printed = weka(name, "rules.OneR")
    model = build("one_r").fit(X, y)
    assert X.columns[model.column_] == printed.split(":")[0].strip()
    assert f"({(model.predict(X) == y).sum()}/{len(y)} instances correct)" in printed


@pytest.mark.parametrize("name", ["weather.nominal", "contact-lenses"])
def test_prism_finds_the_same_rules(weka, name):
    X, y, printed = weka(name, "rules.Prism")
    theirs = re.findall("If .* then .*", printed.replace("\n   and", " and"))
    assert re.findall(r"(If .*) \(", build("prism").fit(X, y).describe()) == theirs


def test_m5_builds_the_same_tree_and_models(weka):
    X, y, printed = weka("cpu", "trees.M5P")
    model = build("m5").fit(X, y)
    tests = re.findall(r"(\w+ [<>]=?) +([\d.]+) :", printed)
    assert [line.test for line in model.outline()[1:]] == [" ".join(test) for test in tests]
    texts = printed.split("Number of Rules")[0].split("class =")[1:]
    for ours, text in zip(model.models_.values(), texts, strict=True):
        theirs = [float(n.replace(" ", "")) for n in re.findall(r"[-+]? ?\d+\.\d+", text)]
        assert ours[ours != 0] == pytest.approx(theirs, abs=1e-4)
    error = np.sqrt(((cross_predict("m5", X, y) - y) ** 2).mean())
    assert error == pytest.approx(figure(printed, "Root mean squared error"), abs=0.01)
