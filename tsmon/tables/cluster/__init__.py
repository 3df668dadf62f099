"""Clusters of rows, and measures of how good they are."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "by_centres": ["Birch", "GaussianClusters", "KMeans", "KMedians"],
        "by_distances": ["DBSCAN", "Hierarchical", "KMedoids"],
        "chameleon": ["Chameleon"],
        "cure": ["CURE"],
        "portrait": ["describe_clusters", "map_rows"],
        "quality": ["agreement", "cluster_quality", "stability", "usefulness"],
    },
)
