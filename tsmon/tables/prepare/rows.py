"""Steps that change a table's rows. In a model, they act on the training rows only."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from tsmon.arrays import Ints
from tsmon.columns import Column, Table, require_columns
from tsmon.errors import InputError
from tsmon.tables.base import TableEstimator, Within, as_names, as_target

Rows = tuple[pd.DataFrame, pd.Series | None]


class RowStep(TableEstimator):
    """A sampler in imbalanced-learn's sense. `sample_indices_` gives each result's source row."""

    def _change(self, frame: pd.DataFrame, target: pd.Series | None) -> Rows:
        raise NotImplementedError

    def fit(self, X: Table, y: Any = None) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Table, y: Any = None) -> tuple[Any, Any]:
        frame = self._learn_schema(X).select(X).reset_index(drop=True)
        frame, target = self._change(frame, None if y is None else as_target(y, len(frame)))
        if frame.empty:
            raise InputError(f"{type(self).__name__} leaves nothing of the table.")
        return frame if isinstance(X, pd.DataFrame) else frame.to_numpy(), target

    def _take(self, frame: pd.DataFrame, target: pd.Series | None, rows: Ints) -> Rows:
        self.sample_indices_ = rows
        frame = frame.iloc[rows].reset_index(drop=True)
        return frame, None if target is None else target.iloc[rows].reset_index(drop=True)


class DropMissing(RowStep):
    """Drops rows that have missing values.

    Args:
        max_share: The share of a row's cells, from 0 to 1, that may be missing.
        columns: The columns to look at. The default is all of them.

    Example:
        >>> DropMissing().fit_resample(pd.DataFrame({"age": [10, None, 30]}))[0]["age"].tolist()
        [10.0, 30.0]
    """

    max_share: Annotated[float, Within(0, 1)] = 0.0
    columns: Any = None

    def _change(self, frame: pd.DataFrame, target: pd.Series | None) -> Rows:
        names = self.schema_.names if self.columns is None else as_names(self.columns)
        require_columns(frame, names)
        gaps = np.isnan(self._encode(frame))[:, frame.columns.get_indexer(names)]
        return self._take(frame, target, np.flatnonzero(gaps.mean(axis=1) <= self.max_share))


class Noise(RowStep):
    """Adds noise to a table, to see how well a method stands it.

    Args:
        level: From 0 to 1. Numbers get normal noise of this many standard deviations, and this
            share of categories is changed.
        target_level: The same, for the target.
        random_state: The seed of its random choices.

    Example:
        >>> Noise(level=1).fit_resample(pd.DataFrame({"sky": ["sun", "fog"]}))[0]["sky"].tolist()
        ['fog', 'sun']
    """

    level: Annotated[float, Within(0, 1)] = 0.1
    target_level: Annotated[float, Within(0, 1)] = 0.0
    random_state: Any = 0

    def _change(self, frame: pd.DataFrame, target: pd.Series | None) -> Rows:
        random = check_random_state(self.random_state)
        self.sample_indices_ = np.arange(len(frame))
        for name in frame.columns:
            frame[name] = self._noisy(frame[name], self.level, random)
        return frame, None if target is None else self._noisy(target, self.target_level, random)

    @staticmethod
    def _noisy(values: pd.Series, level: float, random: Any) -> pd.Series:
        if not level or values.dtype.kind in "mM" or values.isna().all():
            return values
        if (column := Column.learn("", values)).is_numeric:
            numbers = pd.Series(column.encode(values), name=values.name)
            return numbers + level * numbers.std(ddof=0) * random.normal(size=len(values))
        codes, distinct = pd.factorize(values)
        changed = (codes >= 0) & (random.random(len(codes)) < level)
        others = (codes + random.randint(1, max(len(distinct), 2), len(codes))) % len(distinct)
        return values.mask(changed, pd.Series(distinct.take(others)))


class Aggregator(RowStep):
    """Makes one row of each group of rows.

    Args:
        by: The column or columns whose values make a group.
        how: How numbers are combined: "mean", "median", "sum", "min", "max" or "std". Categories
            give their mode.
        count: The name of a new column for each group's number of rows.

    Example:
        >>> table = pd.DataFrame({"shop": ["a", "b", "a"], "sold": [1, 5, 3]})
        >>> Aggregator("shop", "sum").fit_resample(table)[0].to_numpy().tolist()
        [['a', 4], ['b', 5]]
    """

    by: Any = None
    how: Literal["mean", "median", "sum", "min", "max", "std"] = "mean"
    count: str | None = None

    def _change(self, frame: pd.DataFrame, target: pd.Series | None) -> Rows:
        if self.by is None:
            raise InputError("aggregate needs the columns to group by, as in by=[shop, day].")
        require_columns(frame, keys := as_names(self.by))
        groups = frame.groupby(keys, dropna=False, sort=False, observed=True).ngroup().to_numpy()
        firsts = np.unique(groups, return_index=True)[1]
        result = frame.iloc[firsts].reset_index(drop=True)
        for name in frame.columns.difference(keys):
            result[name] = self._combine(frame[name], groups)
        if self.count:
            result[self.count] = np.bincount(groups)
        return result, None if target is None else self._combine(target, groups)

    def _combine(self, values: pd.Series, groups: Ints) -> pd.Series:
        if values.dtype.kind == "M":
            return values.groupby(groups).agg("min" if self.how in ("sum", "std") else self.how)
        if values.dtype.kind in "iufm":
            grouped = values.groupby(groups)
            return grouped.sum(min_count=1) if self.how == "sum" else grouped.agg(self.how)
        often = values.groupby([groups, values], observed=True).transform("size").fillna(0)
        return values.iloc[often.groupby(groups).idxmax()].reset_index(drop=True)
