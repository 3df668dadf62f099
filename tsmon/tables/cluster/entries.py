from typing import Any

from tsmon.tables.entry import Entry

_SKLEARN = "scikit-learn"


def _entry(name: str, summary: str, stem: str, library: str = "", **defaults: Any) -> Entry:
    classes = {"cluster": f"tsmon.tables.cluster:{stem}"}
    return Entry(name, "clusters", summary, classes, defaults=defaults, library=library)


def _linkage(name: str, summary: str) -> Entry:
    return _entry(name, summary, "Hierarchical", "SciPy", linkage=name.removesuffix("_linkage"))


ENTRIES = [
    _entry("kmeans", "k-means with k-means++ starts", "KMeans", _SKLEARN),
    _entry("minibatch_kmeans", "k-means on small batches", "KMeans", _SKLEARN, variant="minibatch"),
    _entry("bisecting_kmeans", "k-means by halving", "KMeans", _SKLEARN, variant="bisecting"),
    _entry("kmedians", "k-medians for numbers, and k-modes for categories", "KMedians"),
    _entry("em", "A Gaussian mixture, fitted by EM", "GaussianClusters", _SKLEARN),
    _entry("kmedoids", "k-medoids: PAM, or CLARA on a large table", "KMedoids"),
    _entry("pam", "k-medoids that no swap improves", "KMedoids", method="pam"),
    _entry("clara", "k-medoids from samples", "KMedoids", method="clara"),
    _entry("clarans", "k-medoids by random swaps", "KMedoids", method="clarans"),
    _linkage("single_linkage", "Merge the clusters with the nearest rows"),
    _linkage("complete_linkage", "Merge the clusters whose furthest rows are nearest"),
    _linkage("average_linkage", "Merge the clusters that are nearest on average"),
    _linkage("ward", "Merge the clusters that add the least squared error"),
    _entry("birch", "BIRCH: one pass into summaries, which are then merged", "Birch", _SKLEARN),
    _entry("cure", "CURE: merge by a few scattered, shrunken points", "CURE"),
    _entry("chameleon", "Chameleon: cut a neighbour graph, and merge alike parts", "Chameleon"),
    _entry("dbscan", "DBSCAN: dense regions of any shape, and noise", "DBSCAN"),
]
