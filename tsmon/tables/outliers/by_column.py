"""Outliers that show in single columns."""

from typing import Annotated

import numpy as np
from scipy.special import ndtri, stdtrit

from tsmon.arrays import Floats
from tsmon.columns import Schema
from tsmon.errors import InputError
from tsmon.tables.base import Within
from tsmon.tables.outliers.base import OutlierScorer
from tsmon.tables.outliers.space import category_counts, centre_and_scale, tamed

FALSE_ALARM = 0.05  # the chance that a table of Gaussian columns has any row flagged


def numeric_part(schema: Schema, matrix: Floats) -> Floats:
    if not schema.numeric.any():
        raise InputError("This method needs a numeric column. Try histogram or outlier_ensemble.")
    return matrix[:, schema.numeric]


def chance_limit(cells: int) -> float:
    """The z-score that so many Gaussian cells pass only with the chance FALSE_ALARM."""
    return float(-ndtri(FALSE_ALARM / 2 / cells))


def _greatest(values: Floats, centres: Floats, spreads: Floats) -> Floats:
    return np.asarray(np.nan_to_num(np.abs(values - centres) / spreads).max(axis=1))


class ZScoreOutliers(OutlierScorer):
    """Scores a row by the greatest z-score among its numeric cells.

    Args:
        limit: The z-score to flag above. If None it is 3, or more in a table so large that chance
            alone would pass 3.
        scale: "robust" takes the mean and standard deviation with the extreme 1% pulled in, and
            "zscore" the plain ones. "range" and "none" are also allowed.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> int(ZScoreOutliers().fit([[20], [21], [22]] * 10 + [[95]]).scores_.argmax())
        30
    """

    limit: Annotated[float | None, Within(0)] = None
    scale: str = "robust"

    def _fit(self, matrix: Floats) -> None:
        columns = numeric_part(self.schema_, matrix).T
        self.centres_, self.spreads_ = np.array(
            [centre_and_scale(c, self.scale) for c in columns]
        ).T

    def _score(self, matrix: Floats) -> Floats:
        return _greatest(numeric_part(self.schema_, matrix), self.centres_, self.spreads_)

    def _threshold(self, scores: Floats) -> float:
        by_chance = max(3.0, chance_limit(len(scores) * len(self.centres_)))
        return by_chance if self.limit is None else float(self.limit)


class GrubbsOutliers(OutlierScorer):
    """Grubbs' test, repeated in each numeric column until it removes no more values.

    The score is a cell's distance from the mean of the values that were kept, as a multiple of the
    furthest that the test allows.

    Args:
        alpha: The test's significance level, which is shared among the columns.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> int(GrubbsOutliers().fit([[20], [21], [22]] * 10 + [[95]]).scores_.argmax())
        30
    """

    alpha: Annotated[float, Within(1e-12, 0.5)] = FALSE_ALARM

    def _fit(self, matrix: Floats) -> None:
        columns = numeric_part(self.schema_, matrix).T
        tests = [
            _grubbs(values[~np.isnan(values)], self.alpha / len(columns)) for values in columns
        ]
        self.centres_, self.reaches_ = np.array(tests).T

    def _score(self, matrix: Floats) -> Floats:
        return _greatest(numeric_part(self.schema_, matrix), self.centres_, self.reaches_)

    def _threshold(self, scores: Floats) -> float:
        return 1.0


def _grubbs(values: Floats, alpha: float) -> tuple[float, float]:
    """The mean of the values that pass, and a distance from it that parts them from the rest."""
    if len(values) < 3:
        return 0.0, np.inf
    ordered, middle = np.sort(values), len(values) // 2
    median, ordered = ordered[middle], ordered - ordered[middle]
    # Sums run outwards from the median, so that a removed wild value leaves no rounding behind.
    powers = np.stack([ordered, ordered**2], axis=1)
    below, above = powers[middle::-1].cumsum(axis=0), powers[middle:].cumsum(axis=0)
    low, high = 0, len(ordered) - 1
    while True:
        count = high - low + 1
        total, squares = below[middle - low] + above[high - middle]
        mean = total / count
        spread = np.sqrt(max(squares - total * mean, 0) / (count - 1))
        t = stdtrit(count - 2, alpha / (2 * count))
        reach = spread * (count - 1) / np.sqrt(count * (1 + (count - 2) / t**2))
        furthest = max(mean - ordered[low], ordered[high] - mean)
        if furthest <= reach or count == 3 or middle in (low, high):
            break
        low, high = (low + 1, high) if furthest > ordered[high] - mean else (low, high - 1)
    removed = np.abs(np.r_[ordered[:low], ordered[high + 1 :]] - mean)
    return median + mean, reach or removed.min(initial=np.inf) / 2


class HistogramOutliers(OutlierScorer):
    """HBOS: scores a row by the sum over columns of log(tallest bar / this row's bar).

    Args:
        n_bins: How many bars span a column's usual values. Wild values get more bars of that width.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> int(HistogramOutliers().fit([[20], [21], [22]] * 10 + [[95]]).scores_.argmax())
        30
    """

    n_bins: Annotated[int, Within(1, 1e6, whole=True)] = 10

    def _fit(self, matrix: Floats) -> None:
        self.grids_, self.bars_, self.surprises_, self.typical_ = [], [], [], []
        for column, values in zip(self.schema_.columns, matrix.T, strict=True):
            values, grid = values[~np.isnan(values)], (0.0, 1.0)
            if column.is_numeric and len(values):
                usual = tamed(values)
                usual = values[np.abs(values - np.median(usual)) <= 1.5 * np.ptp(usual)]
                grid = usual.min(), np.ptp(usual) / self.n_bins * (1 + 1e-9) or 1.0
            bars, places = np.unique(np.floor((values - grid[0]) / grid[1]), return_inverse=True)
            counts = category_counts(places, len(bars))
            surprises = np.log(counts.max() / counts)
            self.grids_.append(grid)
            self.bars_.append(np.append(bars, np.inf))
            self.surprises_.append(surprises)
            self.typical_.append(np.average(surprises, weights=counts))

    def _score(self, matrix: Floats) -> Floats:
        total = np.zeros(len(matrix))
        for at, values in enumerate(matrix.T):
            (start, width), bars = self.grids_[at], self.bars_[at]
            wanted = np.floor((values - start) / width)
            places = np.searchsorted(bars[:-1], wanted)
            surprise = self.surprises_[at][np.where(bars[places] == wanted, places, -1)]
            total += np.where(np.isnan(values), self.typical_[at], surprise)
        return total
