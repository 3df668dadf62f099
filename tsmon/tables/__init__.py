"""Table mining: scikit-learn estimators that take nominal columns and missing values."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "trees.classifiers": ["C45Classifier", "ID3Classifier", "TreeClassifier"],
        "catalogue": ["build", "entries"],
        "distances": ["TableDistance", "pairwise_distances"],
        "encoder": ["TableEncoder"],
        "saving": ["SavedModel", "load_model", "save_model"],
    },
)
