"""Table mining: scikit-learn estimators that take nominal columns and missing values."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "trees.classifiers": ["C45Classifier", "ID3Classifier", "TreeClassifier"],
        "catalogue": ["build", "entries"],
        "distances": ["TableDistance", "pairwise_distances"],
        "encoder": ["TableEncoder"],
        "evaluation.comparing": ["paired_t_test", "ranking"],
        "evaluation.runs": [
            "Trial",
            "evaluate",
            "evaluate_all",
            "evaluate_on",
            "learning_curve",
            "train",
        ],
        "evaluation.splits": ["Splits"],
        "describing": ["describe"],
        "models": ["Plan", "predict_table"],
        "preparing": ["prepare_table", "prepare_like"],
        "problem": ["Problem"],
        "profiling": ["profile"],
        "saving": ["SavedModel", "load_model", "save_model"],
    },
)
