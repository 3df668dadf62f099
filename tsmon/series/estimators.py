"""What the series estimators share: reading scikit-learn's X and y."""

from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, column_or_1d

from tsmon.arrays import Ints
from tsmon.errors import InputError
from tsmon.estimator import Estimator
from tsmon.series.collection import Collection


def generator(random_state: Any) -> np.random.Generator:
    """From anything that scikit-learn takes as a `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


class SeriesEstimator(Estimator):
    """X is shaped (series, length) or (series, length, channels), or is a list of series."""

    n_jobs: int | None = field(default=None, kw_only=True)

    def _training_series(self, X: Any) -> Collection:
        series = Collection.of(X)
        self.n_features_in_ = int(series.lengths.max())
        self.n_channels_ = series.channels
        return series

    def _new_series(self, X: Any) -> Collection:
        check_is_fitted(self)
        series = Collection.of(X)
        if series.channels != self.n_channels_:
            raise InputError(f"X has {series.channels} channels, not {self.n_channels_}.")
        return series

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class SeriesClassifier(ClassifierMixin, SeriesEstimator):
    def _learn_classes(self, y: ArrayLike, count: int) -> Ints:
        """Each series' position in `classes_`."""
        try:
            labels = column_or_1d(y, warn=True)
            check_classification_targets(labels)
            self.classes_, numbers = np.unique(labels, return_inverse=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"y must hold one class for each series. {error}") from None
        if len(labels) != count:
            raise InputError(f"There are {count} series, but {len(labels)} classes in y.")
        return numbers
