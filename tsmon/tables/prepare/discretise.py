"""Numeric columns as ordered intervals."""

from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from tsmon.columns import Column, Table
from tsmon.tables.base import OneOf, TableTransformer, Within, class_codes
from tsmon.tables.prepare.cuts import METHODS, SUPERVISED, find_cuts, interval_names


class Discretiser(TableTransformer):
    """Cuts numeric columns into ordered intervals.

    Args:
        method: "width", "frequency", "pki" (equal frequency in √n intervals), "one_r" or "mdl". The
            last two need classes.
        bins: The number of intervals, for "width" and "frequency".
        min_bucket: The fewest rows of one class in an interval, for "one_r".
        columns: The columns to cut. The default is every numeric one.

    Example:
        >>> table = pd.DataFrame({"age": [10, 20, 30, 40]})
        >>> Discretiser("frequency", bins=2).fit_transform(table)["age"].tolist()
        ['<= 25', '<= 25', '> 25', '> 25']
    """

    method: Annotated[str, OneOf(METHODS)] = "frequency"
    bins: Annotated[int, Within(2, 100_000, whole=True)] = 5
    min_bucket: Annotated[int, Within(1)] = 6
    columns: Any = None

    def fit(self, X: Table, y: Any = None) -> Self:
        matrix = self._learn_columns(X)
        labels = class_codes(y, len(matrix))[0] if self.method in SUPERVISED else None
        self.cuts_ = {
            column.name: find_cuts(matrix[:, at], self.method, self.bins, labels, self.min_bucket)
            for at, column in self._numeric_columns(self.columns)
        }
        return self

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name, cuts in self.cuts_.items():
            values = Column(name).encode(frame[name])
            codes = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
            frame[name] = Column(name, "ordinal", self._names(name)).decode(codes)
        return frame

    def _plain(self, frame: pd.DataFrame) -> Any:
        codes = {name: frame[name].cat.codes.where(frame[name].notna()) for name in self.cuts_}
        return super()._plain(frame.assign(**codes))

    def _names(self, name: str) -> list[str]:
        column = self.schema_.columns[self.schema_.names.index(name)]
        return interval_names(self.cuts_[name], timed=column.timed)

    def describe(self) -> str:
        return "\n".join(f"{name}: {', '.join(self._names(name))}" for name in self.cuts_)
