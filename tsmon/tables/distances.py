"""Distances between the rows of tables."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist
from sklearn.base import TransformerMixin

from tsmon.arrays import Bools, Floats, as_floats
from tsmon.columns import Column, Table, label, require_columns
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.tables.base import OneOf, TableEstimator, Within
from tsmon.tables.encoder import SCALES, TableEncoder

_POWERS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": np.inf}
_BY_COLUMN = ("mixed", "ordinal", "matching")
METRICS = (*_BY_COLUMN, *_POWERS, "minkowski", "mahalanobis", "cosine", "jaccard", "edit")
_NO_AND_YES = {"false": "true", "no": "yes", "off": "on", "0": "1", "n": "y", "f": "t"}


def absent_words(categories: list[str]) -> set[str]:
    """The categories that say that a row lacks something. F beside M, or N beside S, does not.

    >>> absent_words(["N", "Y"]), absent_words(["F", "M"]), absent_words(["no", "maybe", "yes"])
    ({'N'}, set(), {'no'})
    """
    words = {text.lower() for text in categories}
    absent = {
        no
        for no, yes in _NO_AND_YES.items()
        if (words <= {no, yes} and (yes in words or not no.isalpha() or len(no) > 1))
        or (len(no) > 1 and yes in words)
    }
    return {text for text in categories if text.lower() in absent}


def fitted_absent(model: Any, column: Column) -> set[str]:
    """A model that 0.1.0 saved has no `absent_`, and its stored rows follow that release's rule."""
    if hasattr(model, "absent_"):
        return set(model.absent_[column.name])
    return {text for text in column.categories if text.lower() in ("false", "f", "no", "n", "0")}


@kernel
def mean_differences(left: Floats, right_columns: Floats, equal: Bools, weights: Floats) -> Floats:
    """The weighted mean difference over the columns that both rows have, or 1 with none.

    A column marked `equal` differs by 0 or 1.
    """
    result = np.zeros((left.shape[0], right_columns.shape[1]))
    shared = np.empty(right_columns.shape[1])
    for row in range(left.shape[0]):
        total = result[row]
        for other in range(len(shared)):
            shared[other] = 0.0
        for column in range(left.shape[1]):
            value, others, weight = left[row, column], right_columns[column], weights[column]
            by_equality = equal[column]
            for other in range(len(shared)):
                gap = abs(value - others[other])
                known = gap == gap
                if by_equality:
                    gap = 1.0 if gap > 0 else 0.0
                total[other] += weight * gap if known else 0.0
                shared[other] += weight if known else 0.0
        for other in range(len(shared)):
            total[other] = total[other] / shared[other] if shared[other] > 0 else 1.0
    return result


class TableDistance(TransformerMixin, TableEstimator):
    """A distance between rows, whose ranges and categories are learnt from one table.

    `transform` gives each row's distance to the fitted rows. For repeated use, `points` encodes
    rows once, and `between` takes any selections of those.

    Args:
        metric: "mixed" (Gower's), "ordinal", "matching", "euclidean", "manhattan", "chebyshev",
            "minkowski", "mahalanobis", "cosine", "jaccard" or "edit".
        p: The power, for "minkowski".
        weights: A number for each column, or a mapping from some columns' names to numbers.
        scale: "none", "range", "zscore" or "mean_deviation". It applies to the Minkowski family and
            to "cosine", which see each category as a 0/1 column.

    Example:
        >>> TableDistance().fit([[0], [10]]).transform([[2]]).tolist()
        [[0.2, 0.8]]
    """

    metric: Annotated[str, OneOf(METRICS)] = "mixed"
    p: Annotated[float, Within(1)] = 2.0
    weights: Any = None
    scale: Annotated[str, OneOf(SCALES)] = "none"

    def fit(self, X: Table, y: Any = None) -> Self:
        matrix = self._learn_columns(X)
        self.weights_ = self._column_weights(self._select(X))
        if self.metric in _BY_COLUMN:
            self.levels_ = [self._levels(at, values) for at, values in enumerate(matrix.T)]
        elif self.metric not in ("edit", "jaccard"):
            whiten = self.metric == "mahalanobis"
            if whiten and self.weights is not None:
                raise InputError("The Mahalanobis distance takes no weights.")
            self.encoder_ = TableEncoder("zscore" if whiten else self.scale, whiten=whiten).fit(X)
        self.absent_ = {c.name: sorted(absent_words(c.categories)) for c in self.schema_.columns}
        self.points_ = self.points(X)
        return self

    def transform(self, X: Table) -> Floats:
        return self.between(self.points(X), self.points_)

    def points(self, X: Table) -> Any:
        """An array with one row for each of the table's, in the form that `between` takes."""
        if self.metric == "edit":
            texts = self._select(X).astype(object).map(label, na_action="ignore")
            return texts.fillna("").to_numpy(object)
        matrix = self._encode(X)
        if self.metric not in (*_BY_COLUMN, "jaccard"):
            return as_floats(self.encoder_.expand(matrix))
        frame = self._select(X)
        for at, column in enumerate(self.schema_.columns):
            values = matrix[:, at]
            if column.kind == "nominal":
                # An unseen category is known, and differs from every fitted one.
                values[np.isnan(values) & frame[column.name].notna().to_numpy()] = -1
            if self.metric == "jaccard":
                absent = column.codes_of(list(fitted_absent(self, column)))
                values[np.isin(values, [0] if column.is_numeric else absent)] = np.nan
                if column.is_numeric:
                    values[~np.isnan(values)] = 1
            elif self.metric != "matching" and column.kind != "nominal":
                values[:] = self._position(values, self.levels_[at])
        return as_floats(matrix)

    def between(self, left: Any, right: Any) -> Floats:
        """The distance from each of some points to each of some others."""
        if self.metric in _BY_COLUMN:
            equal = self.schema_.nominal | (self.metric == "matching")
            return mean_differences(as_floats(left), as_floats(right.T), equal, self.weights_)
        if self.metric == "edit":
            total = np.zeros((len(left), len(right)))
            for ours, theirs, weight in zip(left.T, right.T, self.weights_, strict=True):
                total += weight * process.cdist(ours, theirs, scorer=Levenshtein.distance)
            return total
        if self.metric == "jaccard":
            return self._jaccard(left, right)
        weights = self.weights_[self.encoder_.sources_]
        if self.metric == "cosine":
            from sklearn.metrics.pairwise import cosine_distances

            return as_floats(cosine_distances(left * weights**0.5, right * weights**0.5))
        power = 2.0 if self.metric == "mahalanobis" else _POWERS.get(self.metric, self.p)
        options = {} if self.weights is None else {"w": weights}
        return as_floats(cdist(left, right, "minkowski", p=power, **options))

    @property
    def is_euclidean(self) -> bool:
        return self.metric in ("euclidean", "mahalanobis")

    def weighted(self, points: Floats) -> Floats:
        """If it `is_euclidean`, the points between which this is the plain Euclidean distance."""
        weights = self.weights_[self.encoder_.sources_]
        return as_floats(points if self.weights is None else points * weights**0.5)

    def _jaccard(self, left: Floats, right: Floats) -> Floats:
        """Rows are sets of column=value items. Zero, false, no and missing are no item."""
        common = np.zeros((len(left), len(right)))
        for ours, theirs, weight in zip(left.T, right.T, self.weights_, strict=True):
            common += weight * (ours[:, None] == theirs)
        sizes = [~np.isnan(side) @ self.weights_ for side in (left, right)]
        either = sizes[0][:, None] + sizes[1] - common
        return np.divide(either - common, either, out=np.zeros_like(either), where=either > 0)

    def _levels(self, at: int, values: Floats) -> Floats:
        """Values that are evenly spaced from 0 to 1 once scaled."""
        if size := len(self.schema_.columns[at].categories):
            return np.array([0.0, size - 1])
        distinct = np.unique(values[~np.isnan(values)])
        return distinct if self.metric == "ordinal" or not len(distinct) else distinct[[0, -1]]

    @staticmethod
    def _position(values: Floats, levels: Floats) -> Floats:
        if len(levels) > 2:
            return as_floats(np.interp(values, levels, np.linspace(0, 1, len(levels))))
        if not len(levels):
            return np.full_like(values, np.nan)
        return as_floats((values - levels[0]) / ((levels[-1] - levels[0]) or 1.0))

    def _column_weights(self, frame: pd.DataFrame) -> Floats:
        weights = {} if self.weights is None else self.weights
        if isinstance(weights, Mapping):
            require_columns(frame, list(weights))
            weights = [weights.get(name, 1.0) for name in frame.columns]
        result = as_floats(pd.to_numeric(np.ravel(weights), errors="coerce"))
        if result.shape != (frame.shape[1],) or not (np.isfinite(result) & (result >= 0)).all():
            raise InputError(f"weights needs {frame.shape[1]} numbers, none of them negative.")
        return result


def pairwise_distances(X: Table, Y: Table = None, metric: str = "mixed", **options: Any) -> Floats:
    """The distance from each row of one table to each row of another, with ranges from both.

    Args:
        X: A table.
        Y: A table with the same columns. The default is X itself.
        metric: Any metric of `TableDistance`.
        **options: `p`, `weights` and `scale`, as for `TableDistance`.

    Returns:
        An array with a row for each row of X, and a column for each row of Y.

    Example:
        >>> table = pd.DataFrame({"sky": ["sun", "sun", "fog"], "heat": [30, 20, None]})
        >>> pairwise_distances(table)[0].tolist()
        [0.0, 0.5, 1.0]
    """
    distance = TableDistance(metric, **options).fit(X)
    if Y is None:
        return distance.between(distance.points_, distance.points_)
    left, right = distance._select(X), distance._select(Y)
    for name, values in left.items():
        if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
            right = right.astype({name: values.dtype})
    points = distance.fit(pd.concat([left, right])).points_
    return distance.between(points[: len(left)], points[len(left) :])
