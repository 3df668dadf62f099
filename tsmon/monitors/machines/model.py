"""The relations between a machine's sensors, fitted on its healthy rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, special

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.compiled import kernel

LINEAR = ("mahalanobis", "pca")
METHODS = (*LINEAR, "nearest")

_CHANCE = 1e-6  # that a healthy, normally distributed row scores 1
_MARGIN = 1.25  # over the healthy rows' own distances, where their tails are heavier than that
_NEAREST_MARGIN = 2.5
_FLOOR = 1e-4  # of a variance in standard units, so that an exact relation has a finite distance
_EXPLAINED = 0.9  # the share of variance that principal components must hold
_WILD = 10  # times the range of the middle 98%
_REFERENCES = 512
_STRETCHES = 8


class Model(NamedTuple):
    """Distances are scaled so that 1 is the limit. A method that is not used has no rows."""

    columns: Ints
    centre: Floats
    scale: Floats
    projections: Floats  # linear methods by directions by sensors
    references: Floats  # healthy rows in standard units
    reach: float  # the limit on the distance to them

    @classmethod
    def none(cls) -> "Model":
        return cls(
            as_ints([]), np.zeros(0), np.zeros(0), np.zeros((2, 0, 0)), np.zeros((0, 0)), 1.0
        )


def fit(rows: Floats, columns: Ints, methods: Sequence[str], smooth: int) -> Model:
    """`rows` holds the given columns, with no gaps, oldest first."""
    low, middle, high = np.quantile(rows, [0.01, 0.5, 0.99], axis=0)
    wild = (np.abs(rows - middle) > _WILD * (high - low)) & (high > low)
    if 2 * wild.any(axis=1).sum() < len(rows):
        rows = rows[~wild.any(axis=1)]
    smoothed = sliding_window_view(rows - middle, smooth, axis=0).mean(axis=2)
    centre, scale = smoothed.mean(axis=0), smoothed.std(axis=0)
    scale = np.where(scale > 0, scale, 1e-6 * np.where(middle, np.abs(middle), 1))
    standard = (smoothed - centre) / scale
    width = len(columns)
    projections = np.zeros((len(LINEAR), width, width))
    if "mahalanobis" in methods:
        projections[0] = _whitening(standard, smooth)
    if "pca" in methods:
        minor = _minor_axes(standard)
        projections[1, : minor.shape[1]] = _whitening(standard @ minor, smooth) @ minor.T
    references, reach = _references(standard) if "nearest" in methods else (np.zeros((0, 0)), 1.0)
    return Model(as_ints(columns), middle + centre, scale, projections, references, reach)


def _whitening(rows: Floats, lag: int) -> Floats:
    """The Mahalanobis transform, with more room along directions that wander slowly.

    A temperature that crept all through the healthy rows has shown only a part of its range, and
    would soon leave it. Such a direction varies far more overall than from row to row.
    """
    count, width = rows.shape
    steps, floor = rows[lag:] - rows[:-lag], _FLOOR * np.eye(width)
    overall, stepwise = rows.T @ rows / count, steps.T @ steps / (2 * len(steps))
    slowness, axes = linalg.eigh(overall + floor, stepwise + floor)
    matrix = (axes / np.sqrt(slowness * (1 + np.maximum(slowness - 1, 0) ** 2))).T
    seen = np.quantile(np.linalg.norm(rows @ matrix.T, axis=1), 0.995)
    return as_floats(matrix / max(_hotelling_limit(count / lag, width), _MARGIN * seen))


def _hotelling_limit(count: float, width: int) -> float:
    """The distance that a new row passes by chance, where `count` rows gave the covariance."""
    count = max(count, 2 * width + 10)
    ratio = special.fdtri(width, count - width, 1 - _CHANCE)
    return float(np.sqrt(ratio * width * (count**2 - 1) / (count * (count - width))))


def _minor_axes(standard: Floats) -> Floats:
    """The directions that the principal components leave out: at least one."""
    variances, axes = np.linalg.eigh(standard.T @ standard)
    left_out = np.count_nonzero(variances.cumsum() <= (1 - _EXPLAINED) * variances.sum())
    return as_floats(axes[:, : max(left_out, 1)])


def _references(standard: Floats) -> tuple[Floats, float]:
    """The reach comes from each stretch's distance to the others: next-door rows are too alike."""
    from scipy.spatial.distance import cdist

    references = as_floats(standard[:: -(-len(standard) // _REFERENCES)])
    stretch = np.arange(len(references)) * _STRETCHES // len(references)
    gaps = np.where(stretch[:, None] == stretch, np.inf, cdist(references, references))
    return references, float(_NEAREST_MARGIN * np.quantile(gaps.min(axis=1), 0.95) + _FLOOR**0.5)


@kernel(inline="always")
def measure(model: Model, standard: Floats, distances: Floats) -> int:
    """Write each method's distance of a row in standard units. Gives its nearest reference."""
    width = len(standard)
    for method in range(len(model.projections)):
        total = 0.0
        for direction in range(width):
            along = 0.0
            for column in range(width):
                along += model.projections[method, direction, column] * standard[column]
            total += along * along
        distances[method] = np.sqrt(total)
    least, nearest = np.inf if len(model.references) else 0.0, 0
    for row in range(len(model.references)):
        total = 0.0
        for column in range(width):
            total += (model.references[row, column] - standard[column]) ** 2
        if total < least:
            least, nearest = total, row
    distances[-1] = np.sqrt(least) / model.reach
    return nearest


class Blame(NamedTuple):
    method: str
    shares: Floats  # of each sensor; they sum to 1
    expected: Floats  # what each should have read, given the others
    reach: Floats  # how far from that it could have been


def blame(model: Model, standard: Floats) -> Blame:
    """A sensor is to blame as far as correcting it alone would mend the row."""
    distances = np.empty(len(METHODS))
    nearest = measure(model, standard, distances)
    method = int(distances.argmax())
    if method < len(LINEAR):
        precision = model.projections[method].T @ model.projections[method]
        weights = np.maximum(precision.diagonal(), 1e-12)
        errors = precision @ standard / weights
    else:
        errors, weights = (
            standard - model.references[nearest],
            np.full(len(standard), model.reach**-2),
        )
    gains = errors**2 * weights
    expected = model.centre + (standard - errors) * model.scale
    return Blame(METHODS[method], gains / gains.sum(), expected, model.scale / np.sqrt(weights))
