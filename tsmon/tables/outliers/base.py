"""What every outlier method shares: the threshold, scikit-learn's interface, and reasons."""

from dataclasses import field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OutlierMixin

from tsmon.arrays import Floats, Ints
from tsmon.columns import Schema, Table
from tsmon.errors import InputError, check_choice
from tsmon.proximity.distances import sample
from tsmon.tables.base import TableEstimator, check_range
from tsmon.tables.outliers.reasons import blame, sentences
from tsmon.tables.outliers.space import SCALES, UNSEEN, Space, tamed

_ROWS_AT_ONCE = 50_000
_MOST_USUAL_ROWS = 20_000


def fence(scores: Floats) -> float:
    """The score that one row of these would reach by chance, if their tail were exponential.

    It is at least Tukey's far fence, and at least `minority_guard`.
    """
    low, high = np.quantile(scores, [0.25, 0.75])
    reach = max(3.0, np.log(len(scores) / 4) / np.log(3))
    return max(float(high + reach * (high - low)), minority_guard(scores))


def minority_guard(scores: Floats) -> float:
    """Three standard deviations up, which no group holding a tenth of the rows can pass."""
    usual = tamed(scores)
    return float(usual.mean() + 3 * usual.std() + 1e-9 * np.abs(usual).max())


class OutlierScorer(OutlierMixin, TableEstimator):
    """`scores_` is higher for odder rows, and `flags_` marks those above `threshold_`.

    `contamination` is the share of rows to flag. With "auto" only rows that stand clear of the rest
    are flagged, which may be none. A new row that equals a fitted one gets that row's score.
    """

    contamination: float | str = field(default="auto", kw_only=True)
    scale = "robust"

    def fit(self, X: Table, y: Any = None) -> Self:
        """Score the rows in `scores_`, and mark those above `threshold_` in `flags_`.

        Args:
            X: A DataFrame, an array or a list of rows. It may have categories and empty cells.
            y: Ignored.

        Returns:
            The fitted model.
        """
        if self.contamination != "auto":
            check_range("contamination", self.contamination, 0, 0.5)
        self._learn_schema(X)
        matrix = self._cells(X)
        if len(matrix) < 3:
            raise InputError(f"Finding outliers needs three rows, but n_samples={len(matrix)}.")
        self.scores_ = self._learn(self.schema_, matrix)
        usual = np.flatnonzero(self.scores_ <= np.quantile(self.scores_, 0.75))
        self.usual_rows_ = matrix[usual[sample(len(usual), _MOST_USUAL_ROWS, 0)]]
        if self.contamination == "auto":
            self.threshold_ = self._threshold(self.scores_)
        else:
            self.threshold_ = float(np.quantile(self.scores_, 1 - float(self.contamination)))
        self.offset_, self.flags_ = -self.threshold_, self.scores_ > self.threshold_
        return self

    def outlier_scores(self, X: Table) -> Floats:
        """Score rows against the fitted table.

        Args:
            X: A table with the fitted columns.

        Returns:
            A score for each row, higher for odder rows.
        """
        return self._scores(self._cells(X))

    def score_samples(self, X: Table) -> Floats:
        """Score rows with scikit-learn's sign.

        Args:
            X: A table with the fitted columns.

        Returns:
            A score for each row, higher for more usual rows.
        """
        return -self.outlier_scores(X)

    def decision_function(self, X: Table) -> Floats:
        """Measure how far each row is from being flagged.

        Args:
            X: A table with the fitted columns.

        Returns:
            The threshold minus each row's outlier score, which is negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Table) -> Ints:
        """Flag rows against the fitted table.

        Args:
            X: A table with the fitted columns.

        Returns:
            -1 for each outlier, and 1 for any other row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Table, y: Any = None) -> Ints:
        """Fit a table, and flag its own rows.

        Args:
            X: A DataFrame, an array or a list of rows. It may have categories and empty cells.
            y: Ignored.

        Returns:
            -1 for each outlier, and 1 for any other row.
        """
        return np.where(self.fit(X).flags_, -1, 1)

    def contributions(self, X: Table) -> pd.DataFrame:
        """Find which columns set each row apart from the usual rows near it.

        Args:
            X: A table with the fitted columns.

        Returns:
            A table of the same shape, with each column's share of the blame.
        """
        shares, _ = self._blame(self._cells(X))
        return pd.DataFrame(shares, self._select(X).index, self.schema_.names)

    def reasons(self, X: Table) -> list[str]:
        """Say in words what sets each row apart from the usual rows near it.

        Args:
            X: A table with the fitted columns.

        Returns:
            For each row, words such as "heat is 95 (similar rows: 21)".
        """
        return sentences(self.schema_, self._select(X), *self._blame(self._cells(X)))

    def _blame(self, matrix: Floats) -> tuple[Floats, Floats]:
        return blame(self.schema_, self.usual_rows_, matrix, self._scores)

    def _cells(self, X: Table) -> Floats:
        """The schema's matrix, with unseen categories told apart from empty cells."""
        frame = self._select(X)
        matrix = self._encode(frame)
        for at in np.flatnonzero(self.schema_.nominal):
            matrix[np.isnan(matrix[:, at]) & frame.iloc[:, at].notna().to_numpy(), at] = UNSEEN
        return matrix

    def _learn(self, schema: Schema, matrix: Floats) -> Floats:
        """Fit the method to encoded rows, and give their scores."""
        check_choice("scale", self.scale, SCALES)
        self.schema_, self.space_ = schema, Space(schema, matrix, self.scale)
        known = self._fit(matrix)
        return self._scores(matrix) if known is None else known

    def _scores(self, matrix: Floats) -> Floats:
        starts = range(0, len(matrix), _ROWS_AT_ONCE)
        return np.concatenate([self._score(matrix[at : at + _ROWS_AT_ONCE]) for at in starts])

    def _fit(self, matrix: Floats) -> Floats | None:
        """May give the rows' scores, where fitting has found them anyway."""
        raise NotImplementedError

    def _score(self, matrix: Floats) -> Floats:
        raise NotImplementedError

    def _threshold(self, scores: Floats) -> float:
        return fence(scores)

    def _sampled_points(self, matrix: Floats, most: int | None, seed: Any) -> Floats:
        if most is not None:
            check_range("max_samples", most, 3, whole=True)
            matrix = matrix[sample(len(matrix), most, seed)]
        return self.space_.points(matrix)
