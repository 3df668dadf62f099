from tsmon.tables.entry import Entry

_HERE = "tsmon.tables.trees"

ENTRIES = [
    Entry(
        "c45", "trees", "C4.5, as Weka's J48", {"classify": f"{_HERE}.classifiers:C45Classifier"}
    ),
    Entry(
        "id3",
        "trees",
        "Information gain, with no pruning",
        {"classify": f"{_HERE}.classifiers:ID3Classifier"},
    ),
    Entry(
        "tree",
        "trees",
        "A multiway tree with any of seven criteria, and any pruning",
        {"classify": f"{_HERE}.classifiers:TreeClassifier"},
    ),
    Entry(
        "rep_tree",
        "trees",
        "Information gain, with reduced-error pruning",
        {"classify": f"{_HERE}.classifiers:TreeClassifier"},
        defaults={"criterion": "entropy", "pruning": "reduced_error"},
    ),
    Entry(
        "cart",
        "trees",
        "A binary classification or regression tree, pruned by cost-complexity",
        {"classify": f"{_HERE}.cart:CartClassifier", "regress": f"{_HERE}.cart:CartRegressor"},
        library="scikit-learn",
    ),
    Entry(
        "chaid",
        "trees",
        "Splits on merged categories, by chi-square tests",
        {"classify": f"{_HERE}.chaid:ChaidClassifier"},
    ),
    Entry(
        "m5",
        "trees",
        "A model tree, with a linear model in each leaf",
        {"regress": f"{_HERE}.m5:M5Regressor"},
    ),
]
