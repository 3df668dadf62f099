"""Outliers found by classifiers and regressors."""

from typing import Annotated, Any, Literal

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from tsmon.arrays import Floats
from tsmon.proximity.distances import blocks
from tsmon.tables.base import Count, Within, check_range
from tsmon.tables.outliers.base import OutlierScorer, fence
from tsmon.tables.outliers.by_column import chance_limit, numeric_part
from tsmon.tables.outliers.space import centre_and_scale, tamed


class IsolationOutliers(OutlierScorer):
    """scikit-learn's isolation forest: scores a row by how few random cuts isolate it.

    Usual rows score about 0.5 or less, and odd ones near 1.

    Args:
        n_estimators: How many trees to grow.
        max_samples: How many rows each tree is grown on.
        random_state: The seed of the random draws. None gives new draws at each fit.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> int(IsolationOutliers(10).fit([[20], [21], [22]] * 10 + [[95]]).scores_.argmax())
        30
    """

    n_estimators: Count = 100
    max_samples: Annotated[int, Within(2, whole=True)] = 256
    random_state: int | None = 0

    def _fit(self, matrix: Floats) -> None:
        from sklearn.ensemble import IsolationForest

        self.model_ = IsolationForest(
            n_estimators=self.n_estimators,
            max_samples=min(self.max_samples, len(matrix)),
            random_state=self.random_state,
        ).fit(self.space_.points(matrix))

    def _score(self, matrix: Floats) -> Floats:
        return np.asarray(-self.model_.score_samples(self.space_.points(matrix)))

    def _threshold(self, scores: Floats) -> float:
        return min(fence(scores), 0.7)  # scores end at 1, so they have no long tail


class SVMOutliers(OutlierScorer):
    """scikit-learn's one-class SVM, with a Gaussian kernel.

    The score is minus the log of its kernel sum, which ranks rows as its decision function does,
    and goes on rising where that has levelled off.

    Args:
        nu: The least share of the rows that become support vectors.
        gamma: The kernel is exp(-gamma x squared distance). If None it is 1 / (4 x total variance).
        scale: How numbers are scaled first: robust, zscore, range or none.
        max_samples: The most rows to fit on.
        random_state: The seed of the random draws. None gives new draws at each fit.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> int(SVMOutliers().fit([[20], [21], [22]] * 10 + [[95]]).scores_.argmax())
        30
    """

    nu: Annotated[float, Within(1e-6, 0.99)] = 0.5
    gamma: float | None = None
    scale: str = "robust"
    max_samples: int = 2000
    random_state: int | None = 0

    def _fit(self, matrix: Floats) -> None:
        from sklearn.svm import OneClassSVM

        points = self._sampled_points(matrix, self.max_samples, self.random_state)
        variance = sum(tamed(axis).var() for axis in points.T) or 1.0
        self.gamma_ = 1 / (4 * variance) if self.gamma is None else self.gamma
        check_range("gamma", self.gamma_, 0)
        model = OneClassSVM(nu=self.nu, gamma=self.gamma_).fit(points)
        self.vectors_, self.weights_ = model.support_vectors_, model.dual_coef_[0]

    def _score(self, matrix: Floats) -> Floats:
        points, scores = self.space_.points(matrix), np.empty(len(matrix))
        for rows in blocks(np.arange(len(points)), len(self.vectors_)):
            exponents = -self.gamma_ * cdist(points[rows], self.vectors_, "sqeuclidean")
            scores[rows] = -logsumexp(exponents + np.log(self.weights_ / self.weights_.sum()), 1)
        return scores


class ResidualOutliers(OutlierScorer):
    """Predicts numeric columns from the rest, and scores a row by its greatest error's z-score.

    Args:
        target: The column, or columns, to predict. None predicts every numeric one.
        model: "linear" or "boosting".
        random_state: The seed of the random draws. None gives new draws at each fit.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> rows = [[load, 2 * load] for load in range(40)] + [[5, 70]]
        >>> int(ResidualOutliers().fit(rows).scores_.argmax())
        40
    """

    target: Any = None
    model: Literal["linear", "boosting"] = "linear"
    random_state: int | None = 0

    def _fit(self, matrix: Floats) -> None:
        numeric_part(self.schema_, matrix)
        self.columns_ = np.array([at for at, _ in self._numeric_columns(self.target)])
        points = self._sampled_points(matrix, 20_000, self.random_state)
        # Wild rows would bend the fit towards themselves.
        sizes = np.abs(points).max(axis=1)
        points = points[sizes <= max(6, np.quantile(sizes, 0.9))]
        self.models_ = [
            self._regressor().fit(self._others(points, column), points[:, self._axis(column)])
            for column in self.columns_
        ]
        scalings = [centre_and_scale(errors, "robust") for errors in self._errors(matrix).T]
        self.centres_, spreads = np.array(scalings).T
        self.spreads_ = np.maximum(spreads, 1e-3)  # an exact relation leaves only rounding

    def _regressor(self) -> Any:
        from sklearn.ensemble import HistGradientBoostingRegressor
        from sklearn.linear_model import Ridge

        if self.model == "linear":
            return Ridge(alpha=1e-3)
        return HistGradientBoostingRegressor(max_iter=50, random_state=self.random_state)

    def _axis(self, column: int) -> int:
        return int(np.searchsorted(self.space_.sources, column))

    def _others(self, points: Floats, column: int) -> Floats:
        return np.where(self.space_.sources == column, 0.0, points)

    def _errors(self, matrix: Floats) -> Floats:
        points = self.space_.points(matrix)
        errors = [
            points[:, self._axis(column)] - model.predict(self._others(points, column))
            for column, model in zip(self.columns_, self.models_, strict=True)
        ]
        return np.where(np.isnan(matrix[:, self.columns_]), np.nan, np.column_stack(errors))

    def _score(self, matrix: Floats) -> Floats:
        scaled = np.abs(self._errors(matrix) - self.centres_) / self.spreads_
        return np.asarray(np.nan_to_num(scaled).max(axis=1))

    def _threshold(self, scores: Floats) -> float:
        return max(3.0, chance_limit(len(scores) * len(self.columns_)))
