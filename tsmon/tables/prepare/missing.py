"""Filling in missing values. A value that is there is never changed."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tsmon.arrays import Bools, Floats
from tsmon.columns import Column, Table, label
from tsmon.errors import check_choice
from tsmon.proximity.distances import blocks, sample
from tsmon.tables.base import Count, TableTransformer, class_codes
from tsmon.tables.distances import TableDistance
from tsmon.tables.encoder import TableEncoder

# Models and donors come from a sample, so that time grows in step with the table.
MAX_EXAMPLES = 10_000


def _centre(values: Floats, column: Column, method: str) -> float:
    """The typical one of some encoded values, or NaN if all are missing."""
    values = values[~np.isnan(values)]
    if not len(values):
        return np.nan
    if column.is_numeric and method != "mode":
        return float(values.mean() if method == "mean" else np.median(values))
    if column.kind == "ordinal" and method != "mode":
        return float(np.quantile(values, 0.5, method="lower"))
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


class _Filler(TableTransformer):
    def _filled(self, frame: pd.DataFrame, matrix: Floats, gaps: Bools) -> Floats:
        """The encoded rows, with a value wherever `gaps` is set."""
        raise NotImplementedError

    def _change(self, frame: pd.DataFrame, fill: Any = None) -> pd.DataFrame:
        matrix = self._encode(frame)
        # An unseen category encodes as NaN too, but it is a value.
        gaps = np.isnan(matrix) & (frame.isna().to_numpy() | self.schema_.numeric)
        matrix = (fill or self._filled)(frame, matrix, gaps)
        for at in np.flatnonzero(gaps.any(axis=0)).tolist():
            column = self.schema_.columns[at]
            frame[column.name] = _in_kind(frame[column.name], column, matrix[:, at], gaps[:, at])
        return frame


def _in_kind(old: pd.Series, column: Column, encoded: Floats, gaps: Bools) -> Any:
    if old.dtype.kind == "M":
        times = pd.Series(pd.to_datetime(encoded, unit="s", utc=True), old.index)
        return old.mask(gaps, times.dt.tz_convert(old.dt.tz).astype(old.dtype))
    unseen = np.isnan(encoded) & ~gaps
    if not unseen.any():
        return column.decode(encoded)
    return np.where(unseen, old.map(label), np.asarray(column.decode(encoded), object))


class Imputer(_Filler):
    """Fills missing values with their column's typical one.

    Args:
        method: "mean", "median" or "mode", for numbers. Nominal columns always get their mode.
        by_class: Give a training row its own class's value. New rows have no class, and get the
            whole table's.

    Example:
        >>> table = pd.DataFrame({"age": [10, None, 20], "sky": ["sun", "sun", None]})
        >>> Imputer().fit_transform(table).to_numpy().tolist()
        [[10.0, 'sun'], [15.0, 'sun'], [20.0, 'sun']]
    """

    method: Literal["mean", "median", "mode"] = "mean"
    by_class: bool = False

    def fit(self, X: Table, y: Any = None) -> Self:
        self.fills_ = self._centres(self._learn_columns(X))
        return self

    def fit_transform(self, X: Table, y: Any = None) -> Any:
        self.fit(X)
        if not self.by_class:
            return self.transform(X)
        frame = self._select(X).copy(deep=False)
        labels = class_codes(y, len(frame))[0]

        def fill(frame: pd.DataFrame, matrix: Floats, gaps: Bools) -> Floats:
            for code in np.unique(labels[gaps.any(axis=1) & (labels >= 0)]):
                rows = labels == code
                matrix[rows] = np.where(gaps[rows], self._centres(matrix[rows]), matrix[rows])
            return self._filled(frame, matrix, np.isnan(matrix))

        return self._like(X, self._change(frame, fill))

    def _centres(self, matrix: Floats) -> Floats:
        pairs = zip(matrix.T, self.schema_.columns, strict=True)
        return np.array([_centre(values, column, self.method) for values, column in pairs])

    def _filled(self, frame: pd.DataFrame, matrix: Floats, gaps: Bools) -> Floats:
        return np.where(gaps, self.fills_, matrix)


class ModelImputer(Imputer):
    """Fills missing values by predicting them from the other columns.

    A column that had no gaps in training, or has over 50 categories, gets its mean or mode.

    Args:
        model: "tree" or "boosting".
        random_state: The seed of its random choices.

    Example:
        >>> table = pd.DataFrame({"sky": ["sun", "fog"] * 6, "heat": [30, 10] * 5 + [30, None]})
        >>> ModelImputer().fit_transform(table)["heat"].round().tolist()[-1]
        10.0
    """

    def __init__(self, model: str = "tree", random_state: Any = 0) -> None:
        self.model = model
        self.random_state = random_state

    def fit(self, X: Table, y: Any = None) -> Self:
        check_choice("model", self.model, ("tree", "boosting"))
        matrix = super().fit(X)._encode(X)
        self.encoder_ = TableEncoder("zscore", fill=False).fit(X)
        numbers, self.models_ = self.encoder_.transform(X), {}
        kinds = (DecisionTreeRegressor, DecisionTreeClassifier)
        if self.model == "boosting":
            kinds = (HistGradientBoostingRegressor, HistGradientBoostingClassifier)
        models = [
            kind(max_depth=7, min_samples_leaf=5, random_state=self.random_state) for kind in kinds
        ]
        for at, size in enumerate(self.schema_.sizes.tolist()):
            known, others = ~np.isnan(matrix[:, at]), self.encoder_.sources_ != at
            if known.any() and not known.all() and others.any() and size <= 50:
                rows = np.flatnonzero(known)[sample(int(known.sum()), MAX_EXAMPLES, seed=0)]
                target = matrix[rows, at] - (0 if size else self.fills_[at])
                inputs = numbers[rows][:, others]
                inputs[:, np.isnan(inputs).all(axis=0)] = 0
                self.models_[at] = clone(models[size > 0]).fit(inputs, target)
        return self

    def _filled(self, frame: pd.DataFrame, matrix: Floats, gaps: Bools) -> Floats:
        numbers, result = self.encoder_.expand(matrix.copy()), super()._filled(frame, matrix, gaps)
        for at, model in self.models_.items():
            if len(rows := np.flatnonzero(gaps[:, at])):
                guesses = model.predict(numbers[rows][:, self.encoder_.sources_ != at])
                result[rows, at] = guesses + (self.fills_[at] if self.schema_.numeric[at] else 0)
        return result


class DonorImputer(_Filler):
    """Fills a row's missing values from the nearest training row that has them all (hot-deck).

    With no such donor, the values come from several.

    Args:
        max_uses: The most rows that one donor serves in one call, unless every suitable donor is
            used up.

    Example:
        >>> table = pd.DataFrame({"age": [20, 60, 58], "pay": [100, 300, None]})
        >>> DonorImputer().fit_transform(table)["pay"].tolist()
        [100.0, 300.0, 300.0]
    """

    max_uses: Count = 3

    def fit(self, X: Table, y: Any = None) -> Self:
        matrix = self._learn_columns(X)
        rows = sample(len(matrix), MAX_EXAMPLES, seed=0)
        self.donors_ = matrix[rows]
        self.distance_ = TableDistance().fit(self._select(X).iloc[rows])
        return self

    def _filled(self, frame: pd.DataFrame, matrix: Floats, gaps: Bools) -> Floats:
        has = ~np.isnan(self.donors_)
        gaps, uses = gaps & has.any(axis=0), np.zeros(len(has))
        points, has = self.distance_.points(frame), np.ascontiguousarray(has.T)
        for block in blocks(np.flatnonzero(gaps.any(axis=1)), len(uses)):
            table = self.distance_.between(points[block], self.distance_.points_)
            for row, distances in zip(block, table, strict=True):
                wanted = np.flatnonzero(gaps[row])
                while len(wanted):
                    offered = has[wanted].sum(axis=0)
                    able = np.flatnonzero(offered == offered.max())
                    rounds = uses[able] // self.max_uses
                    able = able[rounds == rounds.min()]
                    donor = able[distances[able].argmin()]
                    uses[donor] += 1
                    matrix[row, wanted] = self.donors_[donor, wanted]
                    wanted = wanted[~has[wanted, donor]]
        return matrix
