from typing import Any

from tsmon.tables.entry import Entry


def _entry(name: str, summary: str, home: str, **defaults: Any) -> Entry:
    return Entry(
        name, "bayes", summary, {"classify": f"tsmon.tables.bayes.{home}"}, defaults=defaults
    )


_NAIVE, _NETWORK = "naive:NaiveBayesClassifier", "network:BayesianNetworkClassifier"
ENTRIES = [
    _entry("naive_bayes", "Naive Bayes on mixed columns, with Laplace smoothing", _NAIVE),
    _entry(
        "bayes_net", "A network with a learnt or given structure, and hidden variables", _NETWORK
    ),
    _entry(
        "tan", "Naive Bayes with a tree of dependencies between columns", _NETWORK, structure="tan"
    ),
]
