"""Recommendations from ratings, or from plain purchases."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "base": ["BaselineRecommender"],
        "factors": ["MatrixFactorisation"],
        "holdout": ["evaluate_recommender"],
        "neighbours": ["NeighbourRecommender"],
    },
)
