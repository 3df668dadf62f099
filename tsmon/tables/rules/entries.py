from tsmon.tables.entry import Entry

_HERE = "tsmon.tables.rules"

ENTRIES = [
    Entry(
        "zero_r",
        "rules",
        "The commonest class, or the mean",
        {"classify": "sklearn.dummy:DummyClassifier", "regress": "sklearn.dummy:DummyRegressor"},
    ),
    Entry(
        "one_r",
        "rules",
        "One rule for each value of the best column",
        {"classify": f"{_HERE}.one_r:OneRClassifier"},
    ),
    Entry(
        "decision_table",
        "rules",
        "A look-up table on columns chosen by search",
        {"classify": f"{_HERE}.decision_table:DecisionTableClassifier"},
    ),
    Entry(
        "prism",
        "rules",
        "Exact covering rules, grown by accuracy",
        {"classify": f"{_HERE}.prism:PrismClassifier"},
    ),
    Entry(
        "prism_gain",
        "rules",
        "Exact covering rules, grown by information gain",
        {"classify": f"{_HERE}.prism:PrismClassifier"},
        defaults={"criterion": "gain"},
    ),
    Entry(
        "tree_rules",
        "rules",
        "Shortened rules from a C4.5 tree",
        {"classify": f"{_HERE}.tree_rules:TreeRulesClassifier"},
    ),
    Entry(
        "cba",
        "rules",
        "The surest association rules that end in a class",
        {"classify": f"{_HERE}.cba:AssociationRuleClassifier"},
    ),
]
