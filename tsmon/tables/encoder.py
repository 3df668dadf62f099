"""A table as plain numbers, for methods that know neither categories nor missing values."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.columns import Table
from tsmon.tables.base import OneOf, TableEstimator, Within

SCALES = ("none", "range", "zscore", "mean_deviation")
_MOST_CELLS = 40_000_000  # in the 0/1 columns of one nominal column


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


class Output(NamedTuple):
    """One column of the result: a category's `code` as 0/1; or, for -1, a number."""

    source: int
    code: int
    mean: float
    centre: float = 0.0
    spread: float = 1.0
    lookup: Floats | None = None  # the number that each category stands for
    meaning: str = ""  # of that number


class _LaterAttributes:
    """What a model that 0.1.0 saved has in place of these attributes."""

    lookups_: Mapping[int, tuple[Floats, str]] = {}
    mixing_: Any = None


class TableEncoder(_LaterAttributes, TransformerMixin, TableEstimator):
    """A table as plain numbers: 0/1 columns for categories, and ranks for ordinal columns.

    A column with two categories gives one 0/1 column.

    Args:
        scale: "none", "range", "zscore" or "mean_deviation". It leaves 0/1 columns alone.
        fill: Give a missing number the mean, and a missing or unseen category each category's
            share. Otherwise they are NaN.
        max_categories: Only this many of a column's commonest categories get a 0/1 column, and a
            warning says so. The default is 1,000, or fewer in a long table.
        whiten: Take out all correlation too, so that Euclidean distance is Mahalanobis's.

    Attributes:
        sources_: The number of the input column behind each output column.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"sky": ["sun", "rain", "fog"], "heat": [30, None, 10]})
        >>> TableEncoder(scale="range").fit_transform(table).tolist()
        [[0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 0.5], [1.0, 0.0, 0.0, 0.0]]
    """

    scale: Annotated[str, OneOf(SCALES)] = "none"
    fill: bool = True
    max_categories: Annotated[int | None, Within(1)] = None
    whiten: bool = False

    def fit(self, X: Table, y: Any = None) -> Self:
        matrix = self._learn_columns(X)
        self._keep(self._plain_outputs(matrix))
        if self.whiten:
            self._learn_mixing(self._unmixed(matrix))
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Floats:
        matrix = self._learn_columns(X)
        self._keep(self._plain_outputs(matrix))
        return self._learn_mixing(self._unmixed(matrix))

    def transform(self, X: Table) -> Floats:
        return self.expand(self._encode(X))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        columns = [self.schema_.columns[source] for source in self.sources_]
        names = [
            column.name if code < 0 else f"{column.name}={column.categories[code]}"
            for column, code in zip(columns, self.codes_, strict=True)
        ]
        for at, (_, meaning) in self.lookups_.items():
            names[at] = f"({meaning} by {names[at]})"
        return np.array(names, dtype=object)

    def expand(self, matrix: Floats) -> Floats:
        """`transform` for a matrix that the schema has encoded, which it may overwrite."""
        numbers = self._unmixed(matrix)
        return numbers if self.mixing_ is None else numbers @ self.mixing_

    def _plain_outputs(self, matrix: Floats) -> list[list[Output]]:
        outputs = []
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
                chosen = self._chosen(counts, len(matrix), column.name)
                outputs.append([Output(source, code, counts[code] / known) for code in chosen])
            else:
                scaling = centre_and_spread(values, self.scale)
                outputs.append([Output(source, -1, total / known, *scaling)])
        return outputs

    def _chosen(self, counts: Ints, rows: int, name: str) -> list[int]:
        most = self.max_categories or min(max(_MOST_CELLS // rows, 100), 1000)
        if (merged := np.count_nonzero(counts) - most) > 0 and len(counts) > 2:
            warnings.warn(
                f"{name}: only the {most:,} commonest categories are told apart, "
                f"and the other {merged:,} count as one.",
                stacklevel=1,
            )
        return self._commonest(counts, most)

    @staticmethod
    def _commonest(counts: Ints, most: int) -> list[int]:
        if len(counts) == 2:
            return [1]
        return sorted(np.argsort(-counts, kind="stable")[:most].tolist())

    def _keep(self, by_source: list[list[Output]]) -> list[Output]:
        outputs = [output for each in by_source for output in each]
        self.sources_, self.codes_, self.means_, self.centres_, self.spreads_ = (
            np.array(part) for part in list(zip(*outputs, strict=True))[:5]
        )
        self.lookups_ = {
            at: (each.lookup, each.meaning)
            for at, each in enumerate(outputs)
            if each.lookup is not None
        }
        return outputs

    def _learn_mixing(self, numbers: Floats) -> Floats:
        self.mixing_ = None
        if not self.whiten:
            return numbers
        # A direction in which no row varies, as among a column's 0/1 columns, is left out.
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(numbers.T, ddof=len(numbers) > 1)))
        varied = variances > 1e-10 * variances.max()
        self.mixing_ = axes[:, varied] / np.sqrt(variances[varied]) @ axes[:, varied].T
        return as_floats(numbers @ self.mixing_)

    def _unmixed(self, matrix: Floats) -> Floats:
        in_place = len(self.codes_) == matrix.shape[1] and bool((self.codes_ < 0).all())
        result = matrix if in_place else np.empty((len(matrix), len(self.sources_)), order="F")
        gaps = [np.flatnonzero(np.isnan(values)) for values in matrix.T]
        for at, (source, code) in enumerate(zip(self.sources_, self.codes_, strict=True)):
            output = result[:, at]
            if at in self.lookups_:
                output[:] = self.lookups_[at][0][np.nan_to_num(matrix[:, source]).astype(np.int64)]
            elif not in_place:
                output[:] = matrix[:, source] if code < 0 else matrix[:, source] == code
            output[gaps[source]] = self.means_[at] if self.filled_[source] else np.nan
            if code < 0 and (self.scale != "none" or at in self.lookups_):
                output -= self.centres_[at]
                output /= self.spreads_[at]
        return result
