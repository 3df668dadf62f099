"""Distances between two series, each shaped (length,) or (length, channels)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.series.checks import LARGEST, band_radius, one_series, points
from tsmon.series.collection import unequal_lengths
from tsmon.series.distances.warping import (
    envelope_into,
    squared_dtw,
    squared_dtw_of_channels,
    warping_path,
)
from tsmon.series.preparation import znormalise

_PLAIN = np.dtype(np.float64)
_NO_BAND = 2**60


class Warping(NamedTuple):
    path: Ints  # a row (i, j) for each pair of points matched, from (0, 0) to both ends
    distance: float


def dtw(a: ArrayLike, b: ArrayLike, radius: float | None = None, limit: float = math.inf) -> float:
    """The dynamic time warping distance between two series.

    It is the square root of the summed squared differences along the best warping path. The path
    keeps |i - j| <= `radius`, widened by the difference in length.

    Args:
        a: A series shaped (length,) or (length, channels).
        b: Another, of any length.
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        limit: Give infinity as soon as the distance must exceed this, which saves time.

    Example:
        >>> dtw([0, 1, 0, 0], [0, 0, 1, 0], radius=1), dtw([0, 3, 0], [0, 0, 4], radius=0)
        (0.0, 5.0)
    """
    # For a short pair, the general checks, or even a call to one, would outlast the warping.
    if (
        type(a) is np.ndarray is type(b)
        and a.dtype is _PLAIN is b.dtype
        and a.ndim == 1 == b.ndim
        and a.flags.carray
        and b.flags.carray
    ):
        reach = _NO_BAND if radius is None else band_radius(radius, max(len(a), len(b)))
        if (distance := _dtw_if_valid(a, b, 1, reach, float(limit))) >= 0:
            return distance
    if not limit >= 0:
        raise InputError(f"limit must be at least 0, not {limit}.")
    return _dtw_if_valid(*_flat_pair(a, b, radius), float(limit))


def dtw_path(a: ArrayLike, b: ArrayLike, radius: float | None = None) -> Warping:
    """Which points DTW matches with which. Where steps tie, the diagonal one is taken.

    Args:
        a: A series shaped (length,) or (length, channels).
        b: Another, of any length.
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.

    Returns:
        `path`, with a row (i, j) for each pair of matched points, and `distance`.

    Example:
        >>> dtw_path([0, 1, 2], [0, 1, 1, 2]).path.tolist()
        [[0, 0], [1, 1], [1, 2], [2, 3]]
    """
    first, second, channels, reach = _flat_pair(a, b, radius)
    path = np.empty(((len(first) + len(second)) // channels, 2), np.int64)
    start, cost = warping_path(first, second, channels, reach, path)
    return Warping(path[start:], math.sqrt(cost))


def euclidean(a: ArrayLike, b: ArrayLike, normalise: bool = False) -> float:
    """The Euclidean distance between two series of one length.

    Args:
        a: A series shaped (length,) or (length, channels).
        b: Another, of the same shape.
        normalise: Z-normalise each channel first, so that level and scale do not count.

    Example:
        >>> euclidean([0, 0], [3, 4]), euclidean([1, 3], [10, 50], normalise=True)
        (5.0, 0.0)
    """
    first, second = _pair(a, b)
    if len(first) != len(second):
        raise unequal_lengths("Euclidean distance", np.array([len(first), len(second)]))
    gaps = znormalise(first.T) - znormalise(second.T) if normalise else first - second
    return math.sqrt(np.square(gaps).sum())


def lb_kim(a: ArrayLike, b: ArrayLike) -> float:
    """A lower bound on DTW with any band, from the first, last, greatest and least points.

    Args:
        a: A series shaped (length,) or (length, channels).
        b: Another, of any length.

    Example:
        >>> lb_kim([0, 1, 0], [3, 1, 4])
        5.0
    """
    first, second = _pair(a, b)
    ends = np.square(first[0] - second[0]).sum()
    if len(first) > 1 or len(second) > 1:
        ends += np.square(first[-1] - second[-1]).sum()
    extremes = np.abs([first.max(0) - second.max(0), first.min(0) - second.min(0)]).max()
    return max(math.sqrt(ends), float(extremes))


def envelope(x: ArrayLike, radius: float | None) -> tuple[Floats, Floats]:
    """The least and the greatest value near each point, as LB_Keogh uses them.

    Args:
        x: A series of one channel.
        radius: How near, in points, or as a share of the length if under 1. None is no limit.

    Returns:
        The lower and the upper envelope, each as long as x.

    Example:
        >>> [side.tolist() for side in envelope([0, 3, 1, 1], radius=1)]
        [[0.0, 0.0, 1.0, 1.0], [3.0, 3.0, 3.0, 1.0]]
    """
    values = one_series(x)
    lower, upper = np.empty_like(values), np.empty_like(values)
    envelope_into(values, band_radius(radius, len(values)), lower, upper)
    return lower, upper


def lb_keogh(a: ArrayLike, b: ArrayLike, radius: float | None = None) -> float:
    """A lower bound on DTW with this band: how far `a` strays outside the envelope of `b`.

    Args:
        a: A series shaped (length,) or (length, channels).
        b: Another, of the same shape.
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.

    Example:
        >>> lb_keogh([0, 5, 0, 0], [0, 0, 3, 0], radius=1)
        2.0
    """
    first, second = _pair(a, b)
    if len(first) != len(second):
        raise unequal_lengths("LB_Keogh", np.array([len(first), len(second)]))
    channels = zip(first.T, second.T, strict=True)
    return math.sqrt(sum(np.square(x - x.clip(*envelope(y, radius))).sum() for x, y in channels))


def _pair(a: ArrayLike, b: ArrayLike) -> tuple[Floats, Floats]:
    first, second = points(a, "a"), points(b, "b")
    if first.shape[1] != second.shape[1]:
        raise InputError(
            f"a has {first.shape[1]} channels and b has {second.shape[1]}. "
            "A series is shaped (length, channels)."
        )
    return first, second


def _flat_pair(a: ArrayLike, b: ArrayLike, radius: float | None) -> tuple[Floats, Floats, int, int]:
    first, second = _pair(a, b)
    reach = band_radius(radius, max(len(first), len(second)))
    return first.reshape(-1), second.reshape(-1), first.shape[1], reach


@kernel
def _dtw_if_valid(a: Floats, b: Floats, channels: int, radius: int, limit: float) -> float:
    """The distance, or NaN for input that the checks would refuse."""
    valid = len(a) > 0 and len(b) > 0 and limit >= 0
    for series in (a, b):
        for i in range(len(series)):
            valid &= abs(series[i]) <= LARGEST
    if not valid:
        return math.nan
    # The square of a limit may round below a cost whose root equals it.
    bound = limit * limit * (1 + 1e-15)
    if channels == 1:
        distance = math.sqrt(squared_dtw(a, b, radius, bound, np.empty(len(b) + 1)))
    else:
        distance = math.sqrt(squared_dtw_of_channels(a, b, channels, radius, bound))
    return distance if distance <= limit else math.inf
