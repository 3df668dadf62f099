"""Outliers that one Gaussian, or a mixture of them, finds unlikely."""

import numpy as np
from scipy.special import chdtri

from tsmon.arrays import Floats
from tsmon.tables.base import check_range
from tsmon.tables.cluster.centres import fit_quietly
from tsmon.tables.outliers.base import OutlierScorer, minority_guard
from tsmon.tables.outliers.by_column import FALSE_ALARM

_CORE_SHARE, _CORE_STEPS = 0.75, 6
# Added to each variance, in scaled units, since a core or a component may be flat on some axis.
_SLACK = 0.01
_MOST_ROWS = 20_000


class MahalanobisOutliers(OutlierScorer):
    """Scores a row by its distance from the centre, allowing for how the columns vary together.

    Args:
        robust: Take the centre and covariance from the tightest three quarters of the rows, as the
            minimum covariance determinant does, so that outliers cannot mask each other.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> rows = [[load, 2 * load] for load in range(40)] + [[5, 70]]
        >>> int(MahalanobisOutliers().fit(rows).scores_.argmax())
        40
    """

    robust: bool = True

    def _fit(self, matrix: Floats) -> None:
        if not self.robust:
            self._describe(self.space_.points(matrix), 1e-10)
            return
        points = self._sampled_points(matrix, 5 * _MOST_ROWS, 0)
        # The first core leaves out only wild rows, whose size would spoil the arithmetic.
        sizes = np.abs(points).max(axis=1)
        core = sizes <= max(100, np.quantile(sizes, _CORE_SHARE))
        for _ in range(_CORE_STEPS):
            self._describe(points[core], _SLACK)
            distances = self._distances(points)
            core = distances <= np.quantile(distances, _CORE_SHARE)

    def _describe(self, points: Floats, slack: float) -> None:
        self.centre_ = points.mean(axis=0)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points, rowvar=False)))
        self.whitening_ = axes / np.sqrt(np.maximum(variances, 0) + slack)

    def _distances(self, points: Floats) -> Floats:
        return np.asarray(np.linalg.norm((points - self.centre_) @ self.whitening_, axis=1))

    def _score(self, matrix: Floats) -> Floats:
        return self._distances(self.space_.points(matrix))

    def _threshold(self, scores: Floats) -> float:
        """The chi-square limit for the whole table, scaled so that the upper quartiles agree."""
        quartile, limit = chdtri(len(self.centre_), [0.25, FALSE_ALARM / len(scores)])
        by_chance = np.quantile(scores, 0.75) * np.sqrt(limit / quartile)
        return max(float(by_chance), minority_guard(scores))


class MixtureOutliers(OutlierScorer):
    """Scores a row by minus its log density under a Gaussian mixture.

    The rows that one robust Gaussian finds oddest are left out of the fit, or they would be given a
    tight component of their own, and look usual.

    Args:
        n_components: How many Gaussians to mix. "auto" picks from 1 to 8 by BIC.
        random_state: The seed of the random draws. None gives new draws at each fit.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> int(MixtureOutliers(1).fit([[20], [21], [22]] * 10 + [[95]]).scores_.argmax())
        30
    """

    n_components: int | str = "auto"
    random_state: int | None = 0

    def _fit(self, matrix: Floats) -> None:
        from sklearn.mixture import GaussianMixture

        distances = MahalanobisOutliers()._learn(self.schema_, matrix)
        usual = matrix[distances <= np.quantile(distances, 0.98)]
        points = self._sampled_points(usual, _MOST_ROWS, self.random_state)
        counts = [count for count in (1, 2, 3, 5, 8) if count <= len(points)]
        if self.n_components != "auto":
            check_range("n_components", self.n_components, 1, len(points), whole=True)
            counts = [int(self.n_components)]
        options = {"reg_covar": _SLACK, "random_state": self.random_state}
        models = (fit_quietly(GaussianMixture(count, **options), points) for count in counts)
        self.model_ = min(models, key=lambda model: model.bic(points))

    def _score(self, matrix: Floats) -> Floats:
        return np.asarray(-self.model_.score_samples(self.space_.points(matrix)))
