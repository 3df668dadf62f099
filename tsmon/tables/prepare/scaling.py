"""Numeric columns on a common scale, with every other column left as it is."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tsmon.columns import Column, Table
from tsmon.tables.base import TableTransformer
from tsmon.tables.encoder import centre_and_spread


class ColumnScaler(TableTransformer):
    """Puts numeric columns on a common scale. Missing values stay missing.

    Args:
        method: "range" (0 to 1), "zscore", or "mean_deviation" (as zscore, but divided by the mean
            absolute deviation).
        columns: The columns to scale. The default is every numeric one.

    Example:
        >>> ColumnScaler("range").fit_transform(pd.DataFrame({"age": [10, 20, 50]}))["age"].tolist()
        [0.0, 0.25, 1.0]
    """

    method: Literal["range", "zscore", "mean_deviation"] = "zscore"
    columns: Any = None

    def fit(self, X: Table, y: Any = None) -> Self:
        matrix = self._learn_columns(X)
        self.scales_ = {
            column.name: centre_and_spread(matrix[~np.isnan(matrix[:, at]), at], self.method)
            for at, column in self._numeric_columns(self.columns)
        }
        return self

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name, (centre, spread) in self.scales_.items():
            frame[name] = (Column(name).encode(frame[name]) - centre) / spread
        return frame
