"""The default outlier method."""

import numpy as np

from tsmon.arrays import Floats
from tsmon.tables.outliers.base import OutlierScorer, minority_guard
from tsmon.tables.outliers.by_column import chance_limit
from tsmon.tables.outliers.by_distance import KNNOutliers
from tsmon.tables.outliers.by_model import IsolationOutliers
from tsmon.tables.outliers.gaussian import MahalanobisOutliers
from tsmon.tables.outliers.space import centre_and_scale

_NEAR_ROWS, _WIDE_ROWS = 10_000, 500
# In each member's own units. Differences smaller than these must not be blown up into outliers.
_LEAST_SPREADS = (0.2, 0.02, 0.02, 0.2, 0.2)
_FAR_ABOVE = 4.0


class _FurthestAxis(OutlierScorer):
    """The greatest z-score, where a category's rarity counts as one."""

    def _fit(self, matrix: Floats) -> None:
        pass

    def _score(self, matrix: Floats) -> Floats:
        return np.asarray(np.nan_to_num(np.abs(self.space_.with_gaps(matrix))).max(axis=1))


class OutlierEnsemble(OutlierScorer):
    """The default: the mean of four standardised scores, each of which sees what another misses.

    The nearest rows show a lone row, even between clusters. The nearest tenth of the table shows a
    small group that lies apart. An isolation forest shows a rare mix of values, and a robust
    Mahalanobis distance a broken relation. All four dilute one wild cell among many columns, so the
    row's greatest z-score takes over where it stands far above their mean. Neighbours come from
    samples, so time grows in step with the rows.

    Args:
        n_jobs: How many threads to use. None uses every core.
        random_state: The seed of the random draws. None gives new draws at each fit.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"heat": [20, 21, 22, 23] * 10 + [95], "load": range(41)})
        >>> model = OutlierEnsemble().fit(table)
        >>> model.reasons(table[model.flags_])
        ['heat is 95 (similar rows: 22)']
    """

    n_jobs: int | None = None
    random_state: int | None = 0

    def _fit(self, matrix: Floats) -> Floats:
        seed, tenth = self.random_state, max(1, min(len(matrix), _WIDE_ROWS) // 10)
        self.members_: list[OutlierScorer] = [
            KNNOutliers(10, "mean", "robust", _NEAR_ROWS, n_jobs=self.n_jobs, random_state=seed),
            KNNOutliers(tenth, "mean", "range", _WIDE_ROWS, n_jobs=self.n_jobs, random_state=seed),
            IsolationOutliers(random_state=seed),
            MahalanobisOutliers(),
            _FurthestAxis(),
        ]
        scores = [member._learn(self.schema_, matrix) for member in self.members_]
        self.centres_, spreads = np.array([centre_and_scale(own, "robust") for own in scores]).T
        self.spreads_ = np.maximum(spreads, _LEAST_SPREADS)
        return self._combined(scores)

    def _score(self, matrix: Floats) -> Floats:
        return self._combined([member._score(matrix) for member in self.members_])

    def _threshold(self, scores: Floats) -> float:
        """About the highest score in a Gaussian table of this shape, as found by simulation."""
        covariance = np.atleast_2d(np.cov(self.space_.points(self.usual_rows_), rowvar=False))
        # Columns that move together count as one.
        varied = max(1.0, np.trace(covariance) ** 2 / ((covariance**2).sum() or 1.0))
        return max(chance_limit(len(scores)) * float(1 + 1 / varied), minority_guard(scores))

    def _combined(self, scores: list[Floats]) -> Floats:
        standard = (np.column_stack(scores) - self.centres_) / self.spreads_
        return np.asarray(np.maximum(standard[:, :-1].mean(axis=1), standard[:, -1] - _FAR_ABOVE))
