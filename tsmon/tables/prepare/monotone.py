"""Monotonicity: a row that is at least as good in every column should not have a lower class."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from tsmon.arrays import Bools, Floats, as_floats
from tsmon.columns import Column, Schema, Table
from tsmon.errors import InputError
from tsmon.tables.base import TableTransformer, as_target
from tsmon.tables.prepare.rows import Rows, RowStep

MAX_ROWS = 10_000


def ranks_of(y: Any, rows: int) -> Floats:
    """A numeric, ordinal or two-class target as numbers that rise with it."""
    target = as_target(y, rows)
    column = Column.learn("target", target)
    if not column.has_order:
        raise InputError("This needs a target with an order: numeric, ordinal, or two classes.")
    return column.encode(target)


def _agreement(values: Floats, ranks: Floats) -> float:
    """Spearman's correlation, or 0 where there is none."""
    pairs = pd.DataFrame({"values": values, "ranks": ranks})
    return float(np.nan_to_num(pairs.corr("spearman").iloc[0, 1]))


def dominance(schema: Schema, matrix: Floats, ranks: Floats) -> Bools:
    """[i, j] says that row j is at least as good as row i in every column that has an order.

    A column counts as better in the direction in which the class rises. A row with a missing
    value or class is compared with none.
    """
    if len(matrix) > MAX_ROWS:
        raise InputError(f"Comparing all pairs takes at most {MAX_ROWS:,} rows. Sample them first.")
    ordered = [column.has_order for column in schema.columns]
    if not any(ordered):
        raise InputError("No column has an order. Mark some as ordinal.")
    below: Bools = np.outer(~np.isnan(ranks), ~np.isnan(ranks))
    for values in matrix.T[ordered]:
        if not np.isnan(values).all():
            values = -values if _agreement(values, ranks) < 0 else values
            below &= values[:, None] <= values
    return below


def _most_consistent(clashes: Bools) -> Bools:
    """The largest set of rows with no clash.

    Clashes are a partial order, so this is its largest antichain, which Kőnig's theorem reads
    off a maximum matching.
    """
    partners = maximum_bipartite_matching(csr_array(clashes), perm_type="row")
    reached, met = np.ones(len(clashes), np.bool_), np.zeros(len(clashes), np.bool_)
    reached[partners[partners >= 0]] = False
    frontier = np.flatnonzero(reached)
    while len(frontier):
        new = clashes[frontier].any(axis=0) & ~met
        met |= new
        frontier = partners[new]
        reached[frontier] = True
    return reached & ~met


class Relabeller(RowStep):
    """Changes the fewest classes so that no row has a lower class than a row that it dominates.

    A row dominates another if it is at least as good in every column that has an order.

    Attributes:
        changed_: The numbers, from 0, of the rows that were changed.

    Example:
        >>> table = pd.DataFrame({"score": [1, 2, 3, 4, 5, 6]})
        >>> Relabeller().fit_resample(table, [1, 1, 2, 2, 1, 3])[1].tolist()
        [1, 1, 2, 2, 2, 3]
    """

    def _change(self, frame: pd.DataFrame, target: pd.Series | None) -> Rows:
        ranks = ranks_of(target, len(frame))
        assert target is not None
        below = dominance(self.schema_, self._encode(frame), ranks)
        kept = _most_consistent(below & (ranks[:, None] > ranks))
        self.changed_, self.sample_indices_ = np.flatnonzero(~kept), np.arange(len(frame))
        sources = np.arange(len(frame))
        for row in self.changed_:  # each takes the nearest class that the settled rows allow
            lower, upper = sources[below[:, row] & kept], sources[below[row] & kept]
            if len(lower) and ranks[lower].max() > ranks[row]:
                sources[row] = lower[ranks[lower].argmax()]
            else:
                sources[row] = upper[ranks[upper].argmin()]
            kept[row] = True
        return frame, target.iloc[sources].reset_index(drop=True)


class DistanceFromBest(TableTransformer):
    """Recodes numeric columns as their distance from a best value, such as 37 for body heat.

    Args:
        best: Columns' names mapped to their best values. By default, each column gets the value
            that makes it most monotone in the target, and stays as it is if none does.

    Example:
        >>> table = pd.DataFrame({"heat": [35, 37, 40]})
        >>> DistanceFromBest({"heat": 37}).fit_transform(table)["heat"].tolist()
        [2.0, 0.0, 3.0]
    """

    best: dict[str, float] | None = None

    def fit(self, X: Table, y: Any = None) -> Self:
        matrix = self._learn_columns(X)
        if self.best is not None:
            self._numeric_columns(list(self.best))
            self.best_ = {name: float(value) for name, value in self.best.items()}
            return self
        ranks, self.best_ = ranks_of(y, len(matrix)), {}
        for at, column in self._numeric_columns():
            values = matrix[:, at]
            if np.isnan(values).all():
                continue
            centres = np.unique(np.nanquantile(values, np.linspace(0.05, 0.95, 19)))
            scores = as_floats([abs(_agreement(np.abs(values - c), ranks)) for c in centres])
            # The best of many tries gains about a standard error by luck alone.
            if scores.max() > abs(_agreement(values, ranks)) + 2 / np.sqrt(len(values)):
                self.best_[column.name] = float(centres[scores.argmax()])
        return self

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name, best in self.best_.items():
            frame[name] = np.abs(Column(name).encode(frame[name]) - best)
        return frame

    def describe(self) -> str:
        return "\n".join(f"{name}: distance from {best:g}" for name, best in self.best_.items())
