from tsmon.tables.entry import Entry

_NETWORK = {"classify": "tsmon.tables.bayes.network:BayesianNetworkClassifier"}

ENTRIES = [
    Entry(
        "naive_bayes",
        "bayes",
        "Naive Bayes on mixed columns, with Laplace smoothing",
        {"classify": "tsmon.tables.bayes.naive:NaiveBayesClassifier"},
    ),
    Entry(
        "bayes_net",
        "bayes",
        "A network with a learnt or given structure, and hidden variables",
        _NETWORK,
    ),
    Entry(
        "tan",
        "bayes",
        "Naive Bayes with a tree of dependencies between columns",
        _NETWORK,
        defaults={"structure": "tan"},
    ),
]
