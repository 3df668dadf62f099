from tsmon.tables.entry import Entry


def _both(stem: str) -> dict[str, str]:
    return {"classify": f"{stem}Classifier", "regress": f"{stem}Regressor"}


ENTRIES = [
    Entry(
        "logistic",
        "linear",
        "Logistic regression",
        {"classify": "sklearn.linear_model:LogisticRegression"},
        "scaled",
        {"max_iter": 1000},
    ),
    Entry(
        "random_forest",
        "ensembles",
        "Random forest",
        _both("sklearn.ensemble:RandomForest"),
        "gappy",
    ),
    Entry(
        "gradient_boosting",
        "ensembles",
        "Gradient-boosted trees on binned columns",
        _both("sklearn.ensemble:HistGradientBoosting"),
        "gappy",
    ),
]
