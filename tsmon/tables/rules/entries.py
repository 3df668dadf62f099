from typing import Any

from tsmon.tables.entry import Entry


def _entry(name: str, summary: str, home: str, **defaults: Any) -> Entry:
    classes = {"classify": f"tsmon.tables.rules.{home}"}
    return Entry(name, "rules", summary, classes, defaults=defaults)


_PRISM = "prism:PrismClassifier"
ENTRIES = [
    Entry(
        "zero_r",
        "rules",
        "The commonest class, or the mean",
        {"classify": "sklearn.dummy:DummyClassifier", "regress": "sklearn.dummy:DummyRegressor"},
    ),
    _entry("one_r", "One rule for each value of the best column", "one_r:OneRClassifier"),
    _entry(
        "decision_table",
        "A look-up table on columns chosen by search",
        "decision_table:DecisionTableClassifier",
    ),
    _entry("prism", "Exact covering rules, grown by accuracy", _PRISM),
    _entry(
        "prism_gain", "Exact covering rules, grown by information gain", _PRISM, criterion="gain"
    ),
    _entry("tree_rules", "Shortened rules from a C4.5 tree", "tree_rules:TreeRulesClassifier"),
    _entry(
        "cba", "The surest association rules that end in a class", "cba:AssociationRuleClassifier"
    ),
]
