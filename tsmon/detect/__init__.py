"""Streaming detectors, their calibration and the ensemble."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "checks": ["check_detector"],
        "clusters": ["MicroClusters"],
        "contract": ["Detector"],
        "density.histogram": ["Histogram"],
        "density.lof": ["LocalOutlierFactor"],
        "distance.db_outliers": ["DistanceOutliers"],
        "distance.discords": ["Discords"],
        "distance.neighbours": ["Neighbours"],
        "plugins": ["Plugin", "River"],
        "regression.autoregression": ["Autoregression"],
        "regression.periodic": ["Periodic"],
        "regression.seasonal": ["Seasonal"],
        "statistical.changes": ["Activity", "LevelChange", "SpreadChange", "TrendChange"],
        "statistical.counts": ["Counts"],
        "statistical.mahalanobis": ["Mahalanobis"],
        "statistical.spectrum": ["SpectralChange"],
        "statistical.tails": ["ExtremeValue", "Quantile"],
        "statistical.words": ["RareWords"],
        "statistical.zscore": ["ZScore"],
    },
)
