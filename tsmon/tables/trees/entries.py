from typing import Any

from tsmon.tables.entry import Entry

_HERE, _TREE = "tsmon.tables.trees", "classifiers:TreeClassifier"
_REDUCED: dict[str, Any] = {"criterion": "entropy", "pruning": "reduced_error"}


def _entry(name: str, summary: str, home: str, task: str = "classify", **defaults: Any) -> Entry:
    return Entry(name, "trees", summary, {task: f"{_HERE}.{home}"}, defaults=defaults)


ENTRIES = [
    _entry("c45", "C4.5, as Weka's J48", "classifiers:C45Classifier"),
    _entry("id3", "Information gain, with no pruning", "classifiers:ID3Classifier"),
    _entry("tree", "A multiway tree with any of seven criteria, and any pruning", _TREE),
    _entry("rep_tree", "Information gain, with reduced-error pruning", _TREE, **_REDUCED),
    Entry(
        "cart",
        "trees",
        "A binary classification or regression tree, pruned by cost-complexity",
        {"classify": f"{_HERE}.cart:CartClassifier", "regress": f"{_HERE}.cart:CartRegressor"},
        library="scikit-learn",
    ),
    _entry("chaid", "Splits on merged categories, by chi-square tests", "chaid:ChaidClassifier"),
    _entry("m5", "A model tree, with a linear model in each leaf", "m5:M5Regressor", "regress"),
]
