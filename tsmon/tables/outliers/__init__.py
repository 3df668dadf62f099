"""Odd rows, and the columns that make them odd."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "by_column": ["GrubbsOutliers", "HistogramOutliers", "ZScoreOutliers"],
        "by_distance": ["ClusterOutliers", "DistanceOutliers", "KNNOutliers", "LOFOutliers"],
        "by_model": ["IsolationOutliers", "ResidualOutliers", "SVMOutliers"],
        "ensemble": ["OutlierEnsemble"],
        "gaussian": ["MahalanobisOutliers", "MixtureOutliers"],
    },
)
