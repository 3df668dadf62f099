"""A table as plain numbers, for methods that know neither categories nor missing values."""

from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.tables.base import OneOf, TableEstimator, Within

SCALES = ("none", "range", "zscore", "mean_deviation")


def centre_and_spread(values: Floats, method: str) -> tuple[float, float]:
    """What to subtract and what to divide by, for values with none missing."""
    if method == "none" or not len(values):
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    if low == high:
        return low, 1.0
    if method == "range":
        return low, high - low
    mean = float(values.mean())
    return mean, float(values.std() if method == "zscore" else np.abs(values - mean).mean())


class TableEncoder(TransformerMixin, TableEstimator):
    """One 0/1 column for each category, ranks for ordinal columns, and means for missing values.

    A column with two categories gives one 0/1 column. A missing or unseen category gets each
    category's share. Only the `max_categories` commonest get a column. `scale` is none, range,
    zscore or mean_deviation, and leaves 0/1 columns alone. `sources_` gives the input column of
    each output column.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"sky": ["sun", "rain", "fog"], "heat": [30, None, 10]})
    >>> TableEncoder(scale="range").fit_transform(table).tolist()
    [[0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 0.5], [1.0, 0.0, 0.0, 0.0]]
    """

    scale: Annotated[str, OneOf(SCALES)] = "none"
    fill: bool = True
    max_categories: Annotated[int, Within(1)] = 100

    def fit(self, X: Table, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Floats:
        return self.expand(self._fit(X))

    def transform(self, X: Table) -> Floats:
        return self.expand(self._encode(X))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        columns = [self.schema_.columns[source] for source in self.sources_]
        names = [
            column.name if code < 0 else f"{column.name}={column.categories[code]}"
            for column, code in zip(columns, self.codes_, strict=True)
        ]
        return np.array(names, dtype=object)

    def _fit(self, X: Table) -> Floats:
        matrix = self._learn_columns(X)
        outputs: list[tuple[int, int, float, float, float]] = []
        # Gradient boosting fails on a column of nothing but NaN, so that is always filled.
        self.filled_ = np.full(matrix.shape[1], bool(self.fill))
        for source, column in enumerate(self.schema_.columns):
            values = matrix[:, source]
            total = values.sum()
            if np.isnan(total):
                values = values[~np.isnan(values)]
                total = values.sum()
            known = max(len(values), 1)
            self.filled_[source] |= not len(values)
            if column.kind == "nominal" and column.categories:
                counts = np.bincount(values.astype(np.int64), minlength=len(column.categories))
                outputs += [(source, c, counts[c] / known, 0, 1) for c in self._chosen(counts)]
            else:
                outputs.append((source, -1, total / known, *centre_and_spread(values, self.scale)))
        self.sources_, self.codes_, self.means_, self.centres_, self.spreads_ = (
            np.array(part) for part in zip(*outputs, strict=True)
        )
        return matrix

    def _chosen(self, counts: Ints) -> list[int]:
        if len(counts) == 2:
            return [1]
        return sorted(np.argsort(-counts, kind="stable")[: self.max_categories].tolist())

    def expand(self, matrix: Floats) -> Floats:
        """`transform` for a matrix that the schema has encoded, which it may overwrite."""
        in_place = bool((self.codes_ < 0).all())
        result = matrix if in_place else np.empty((len(matrix), len(self.sources_)), order="F")
        gaps = [np.flatnonzero(np.isnan(values)) for values in matrix.T]
        for at, (source, code) in enumerate(zip(self.sources_, self.codes_, strict=True)):
            output = result[:, at]
            if not in_place:
                output[:] = matrix[:, source] if code < 0 else matrix[:, source] == code
            output[gaps[source]] = self.means_[at] if self.filled_[source] else np.nan
            if code < 0 and self.scale != "none":
                output -= self.centres_[at]
                output /= self.spreads_[at]
        return result
