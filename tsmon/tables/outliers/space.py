"""Rows as points, laid out so that an odd cell moves a point away and an empty one does not."""

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.columns import Schema
from tsmon.tables.encoder import centre_and_spread

SCALES = ("robust", "zscore", "range", "none")
UNSEEN = -1  # the code of a category that the fitted table lacks
_COMMON_SHARE = 0.02
_PREDICTORS, _FILL_ROUNDS, _FILL_SWEEPS = 10, 3, 4


def tamed(values: Floats) -> Floats:
    """With the lowest and highest 1% pulled in, so that a wild value cannot hide the next one."""
    ordered = np.sort(values)
    wild = -(-len(values) // 100) if len(values) > 4 else 0
    low, high = ordered[wild], ordered[-1 - wild]
    return np.clip(values, low, high) if low < high else values


def centre_and_scale(values: Floats, scale: str) -> tuple[float, float]:
    """What to subtract and what to divide by. Missing values are passed over."""
    values = values[~np.isnan(values)]
    if scale == "robust" and len(values):
        return centre_and_spread(tamed(values), "zscore")
    return centre_and_spread(values, scale)


class Space:
    """A numeric or ordinal column is one scaled axis.

    A nominal column has a 0/1 axis for each common category, and one for rarity: how many standard
    deviations out a Gaussian is as thin as the category is rare. `sources` gives each axis's
    column. A missing number is predicted from its row, and a missing category is the average.
    """

    def __init__(self, schema: Schema, matrix: Floats, scale: str) -> None:
        self.scalings: list[tuple[float, float]] = []
        # For a nominal column, each code's coordinates. The last row is for UNSEEN.
        self.places: list[Floats | None] = []
        for values, nominal, size in zip(matrix.T, schema.nominal, schema.sizes, strict=True):
            self.scalings.append((0.0, 1.0) if nominal else centre_and_scale(values, scale))
            self.places.append(_category_places(values, size, scale) if nominal else None)
        widths = [1 if places is None else places.shape[1] for places in self.places]
        self.sources: Ints = np.repeat(np.arange(len(widths)), widths)
        self._learn_filling(self.with_gaps(matrix[:: len(matrix) // 20_000 + 1]))

    def points(self, matrix: Floats) -> Floats:
        return self._filled(self.with_gaps(matrix))

    def with_gaps(self, matrix: Floats) -> Floats:
        axes = []
        for values, places, (centre, spread) in zip(
            matrix.T, self.places, self.scalings, strict=True
        ):
            if places is None:
                # Squares of these must not overflow, even in the forest's single precision.
                axes.append(np.clip((values - centre) / spread, -1e18, 1e18))
            else:
                known = places[np.nan_to_num(values).astype(np.int64)]
                axes.append(np.where(np.isnan(values)[:, None], np.nan, known))
        return np.ascontiguousarray(np.column_stack(axes))

    def _learn_filling(self, points: Floats) -> None:
        gaps = np.isnan(points)
        for axis, known in zip(points.T, ~gaps.T, strict=True):
            if known.any():
                axis[known] = tamed(axis[known])
        self.means = np.nansum(points, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        most = min(_PREDICTORS, len(self.sources) - 1)
        self.predictors = np.zeros((len(self.sources), most), np.int64)
        self.slopes = np.zeros(self.predictors.shape)
        numeric = [axis for axis, column in enumerate(self.sources) if self.places[column] is None]
        for _ in range(_FILL_ROUNDS if gaps[:, numeric].any() else 1):
            centred = self._filled(points.copy()) - self.means
            covariance = centred.T @ centred / len(points)
            variances = np.diag(covariance)
            covariance = covariance + np.diag(1e-3 * variances + (variances == 0))
            for axis in numeric:
                explained = covariance[axis] ** 2 / np.diag(covariance)
                explained[axis] = -1
                best = self.predictors[axis] = np.argsort(-explained)[:most]
                among = covariance[np.ix_(best, best)]
                self.slopes[axis] = np.linalg.solve(among, covariance[best, axis])

    def _filled(self, points: Floats) -> Floats:
        """Regress each missing number on its best predictors, in turn, until they settle."""
        gaps = np.isnan(points)
        if len(rows := np.flatnonzero(gaps.any(axis=1))):
            gaps = gaps[rows]
            centred = np.where(gaps, 0.0, points[rows] - self.means)
            wanted = np.flatnonzero(gaps.any(axis=0) & self.slopes.any(axis=1))
            missing = [(axis, np.flatnonzero(gaps[:, axis])) for axis in wanted]
            for axis, holes in missing * _FILL_SWEEPS:
                known = centred[np.ix_(holes, self.predictors[axis])]
                centred[holes, axis] = (known * self.slopes[axis]).sum(axis=1)
            points[rows] = np.where(gaps, centred + self.means, points[rows])
        return points


def category_counts(codes: Floats | Ints, size: int) -> Floats:
    """Each code's count, then UNSEEN's. What never occurs counts as half a row."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=size + 1)
    return np.maximum(counts, 0.5)


def _category_places(codes: Floats, size: int, scale: str) -> Floats:
    counts = category_counts(codes, size)
    rarity = np.sqrt(2 * np.log(counts.max() / counts))
    if scale == "range":
        rarity /= rarity.max() or 1.0
    common = np.flatnonzero(counts >= max(2, _COMMON_SHARE * len(codes)))
    return np.column_stack([np.arange(len(counts))[:, None] == common, rarity])
