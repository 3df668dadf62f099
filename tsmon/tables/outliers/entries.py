from tsmon.tables.entry import Entry


def _entry(name: str, summary: str, stem: str, library: str = "") -> Entry:
    classes = {"outliers": f"tsmon.tables.outliers:{stem}"}
    return Entry(name, "outliers", summary, classes, library=library)


ENTRIES = [
    _entry("outlier_ensemble", "Four scores with different blind spots", "OutlierEnsemble"),
    _entry("knn_distance", "Distance to the nearest rows", "KNNOutliers"),
    _entry("db_outliers", "DB(p, d): a share p of the rows lie beyond d", "DistanceOutliers"),
    _entry("lof", "Local outlier factor", "LOFOutliers"),
    _entry("cblof", "Distance to the nearest large cluster", "ClusterOutliers"),
    _entry("one_class_svm", "One-class SVM", "SVMOutliers", "scikit-learn"),
    _entry("isolation_forest", "Isolation forest", "IsolationOutliers", "scikit-learn"),
    _entry("residuals", "Error in predicting each column from the rest", "ResidualOutliers"),
    _entry("zscore_outliers", "Standard deviations from a column's centre", "ZScoreOutliers"),
    _entry("grubbs", "Grubbs' test, repeated in each column", "GrubbsOutliers"),
    _entry("mahalanobis", "Mahalanobis distance", "MahalanobisOutliers"),
    _entry("histogram", "Rarity in each column's histogram (HBOS)", "HistogramOutliers"),
    _entry("mixture", "Density under a Gaussian mixture", "MixtureOutliers", "scikit-learn"),
]
