"""Where a short query occurs in a long series."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.errors import check_choice
from tsmon.series.checks import band_radius, one_series, whole, window_size
from tsmon.series.distances.lane_warping import (
    BOUND_SLACK,
    ONE_CHANNEL,
    outside,
    pinned_envelope,
    warp_block,
)
from tsmon.series.jobs import Progress, run_pieces, slices, stage
from tsmon.series.lanes import LANES, add, aligned, fill, load, multiply, store, subtract
from tsmon.series.moments import sliding_moments
from tsmon.series.preparation import znormalise

# From this length of query on, the FFT beats summing each window.
_LONG_QUERY = 1024
_Windows = tuple[Floats, Floats, Floats]


class Match(NamedTuple):
    start: int
    distance: float


def search(
    query: ArrayLike,
    series: ArrayLike,
    k: int = 1,
    metric: str = "euclidean",
    radius: float | None = None,
    *,
    normalise: bool = True,
    apart: int | None = None,
    flat: float | None = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> list[Match]:
    """The windows of a long series that are most like a short one.

    Args:
        query: The short series.
        series: The long one. Windows with a missing value are passed over.
        k: The most matches to give.
        metric: "euclidean" or "dtw".
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        normalise: Z-normalise the query and each window, so that level and scale do not count.
        apart: The fewest points between the starts of two matches. The default is half the query.
        flat: The standard deviation, in the series' unit, up to which a window counts as flat. The
            default is a ten-thousandth of the usual one.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.
        progress: Called now and then with the share done, from 0 to 1.

    Returns:
        The matches, best first, each with its `start` and `distance`.

    Example:
        >>> [match.start for match in search([0, 1, 0], [5, 5, 9, 5, 4, 3, 4, 2], k=2)]
        [1, 5]
    """
    check_choice("metric", metric, ("euclidean", "dtw"))
    scan = _Scan(query, series, normalise, flat, n_jobs)
    k, size = whole(k, "k"), len(scan.query)
    apart = -(-size // 2) if apart is None else whole(apart, "apart")
    reach = band_radius(radius, size) if metric == "dtw" else 0
    squares = scan.warped(reach, k, apart, progress) if reach else scan.euclidean(progress)
    return [Match(start, math.sqrt(squares[start])) for start in least_apart(squares, k, apart)]


def distance_profile(
    query: ArrayLike,
    series: ArrayLike,
    *,
    normalise: bool = True,
    flat: float | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """The Euclidean distance from a short series to every window of a long one.

    Args:
        query: The short series.
        series: The long one. A window with a missing value is at infinite distance.
        normalise: Z-normalise the query and each window, so that level and scale do not count.
        flat: The standard deviation, in the series' unit, up to which a window counts as flat. The
            default is a ten-thousandth of the usual one.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Example:
        >>> distance_profile([0, 0], [3, 4, 0, 0], normalise=False).tolist()
        [5.0, 4.0, 0.0]
    """
    return np.sqrt(_Scan(query, series, normalise, flat, n_jobs).euclidean(None))


def least_apart(scores: Floats, k: int, apart: int) -> list[int]:
    """The places of up to k finite scores, least first, each `apart` or more from those before."""
    places = np.flatnonzero(np.isfinite(scores))
    # Each choice rules out fewer than 2 * apart places, so only that many need sorting.
    if (enough := 2 * apart * k) < len(places):
        finite = scores[places]
        places = places[finite <= np.partition(finite, enough)[enough]]
    free, chosen = np.ones(len(scores), np.bool_), list[int]()
    for place in places[np.argsort(scores[places], kind="stable")][:enough].tolist():
        if free[place] and len(chosen) < k:
            chosen.append(place)
            free[max(0, place - apart + 1) : place + apart] = False
    return chosen


class _Scan:
    """Squared distances from one query to the windows of one series."""

    def __init__(
        self,
        query: ArrayLike,
        series: ArrayLike,
        normalise: bool,
        flat: float | None,
        n_jobs: int | None,
    ) -> None:
        self.query, values = one_series(query, "query"), one_series(series, "series", missing=True)
        self.count = len(values) - window_size(len(self.query), len(values)) + 1
        self.normalise, self.n_jobs = normalise, n_jobs
        if normalise:
            self.query = znormalise(self.query, flat or 0.0)
            values, means, scales, _ = sliding_moments(values, len(self.query), flat)
        else:
            means, scales = np.zeros(self.count), np.ones(self.count)
        values, means, scales = (np.append(x, np.zeros(LANES)) for x in (values, means, scales))
        self.windows = values, means, scales

    def euclidean(self, progress: Progress) -> Floats:
        if self.normalise and len(self.query) >= _LONG_QUERY:
            return self._by_fft()
        return self._bounds(0, progress)

    def warped(self, radius: int, k: int, apart: int, progress: Progress) -> Floats:
        """Exact for every window that can be among the k best, and infinite for most others."""
        bounds = self._bounds(radius, stage(progress, 0, 2)) * BOUND_SLACK
        squares, limit = np.full(self.count, np.inf), math.inf
        batch = np.array(least_apart(bounds, k + LANES, 2 * apart), np.int64)
        waiting, size, done = None, 8 * LANES, 0
        while len(batch):
            squares[batch] = self._exact(batch, radius, limit)
            # One choice can rule out only one of these, so the k-th choice is no worse than theirs.
            if len(spaced := least_apart(squares, k, 2 * apart)) == k:
                limit = min(limit, squares[spaced[-1]])
            if waiting is None:
                waiting = np.flatnonzero(np.isfinite(bounds) & (bounds <= limit))
                waiting = waiting[np.argsort(bounds[waiting])]
            waiting = waiting[bounds[waiting] <= limit]
            batch, waiting = waiting[:size], waiting[size:]
            if progress:
                progress(0.5 + 0.5 * done / max(1, done + len(batch) + len(waiting)))
            size, done = min(4 * size, max(size, self.count // 16)), done + len(batch)
        return squares

    def _bounds(self, radius: int, progress: Progress) -> Floats:
        lower, upper = np.empty((2, len(self.query)))
        pinned_envelope(self.query, radius, lower, upper)
        padded = np.empty(self.count + LANES)

        def bound(part: slice) -> None:
            _bound_windows(self.windows, lower, upper, part.start, part.stop, padded)

        parts = slices(-(-self.count // LANES), LANES * len(lower))
        run_pieces(bound, parts, self.n_jobs, progress)
        return _infinite_at_gaps(padded[: self.count])

    def _exact(self, starts: Ints, radius: int, limit: float) -> Floats:
        def warp(part: slice) -> Floats:
            members = starts[part.start * LANES : part.stop * LANES]
            return _warp_windows(self.windows, self.query, members, radius, limit)

        cells = LANES * len(self.query) * min(len(self.query), 2 * radius + 1)
        parts = slices(-(-len(starts) // LANES), cells)
        return np.concatenate(run_pieces(warp, parts, self.n_jobs, None))

    def _by_fft(self) -> Floats:
        """Windows whose result the FFT's rounding could spoil are summed directly."""
        values, _, scales = self.windows
        window = len(self.query)
        size = 1 << (4 * window).bit_length()
        pattern, energy = np.fft.rfft(self.query, size).conj(), np.square(self.query).sum()
        squares, doubtful = np.empty(self.count), np.empty(self.count, np.bool_)
        for start in range(0, self.count, size - window + 1):
            part = slice(start, min(self.count, start + size - window + 1))
            stretch = values[start : part.stop + window - 1]
            stretch = stretch - stretch.mean()
            products = np.fft.irfft(np.fft.rfft(stretch, size) * pattern)[: part.stop - start]
            squares[part] = energy + (window * (scales[part] > 0) - 2 * products * scales[part])
            rounding = 1e-15 * (window + np.linalg.norm(stretch) * math.sqrt(energy) * scales[part])
            doubtful[part] = (squares[part] < 1e8 * rounding) & (scales[part] > 0)
        if doubtful.any():
            squares[doubtful] = self._exact(np.flatnonzero(doubtful), 0, math.inf)
        return _infinite_at_gaps(squares)


def _infinite_at_gaps(squares: Floats) -> Floats:
    squares[np.isnan(squares)] = np.inf
    return squares


@kernel
def _bound_windows(
    windows: _Windows, lower: Floats, upper: Floats, first: int, stop: int, out: Floats
) -> None:
    values, means, scales = windows
    for start in range(first * LANES, stop * LANES, LANES):
        mean, scale, total = load(means, start), load(scales, start), fill(0.0)
        for j in range(len(lower)):
            shape = multiply(subtract(load(values, start + j), mean), scale)
            total = add(total, outside(shape, lower[j], upper[j]))
        store(out, start, total)


@kernel
def _warp_windows(
    windows: _Windows, query: Floats, starts: Ints, radius: int, limit: float
) -> Floats:
    values, means, scales = windows
    block, row, out = aligned(len(query)), aligned(len(query) + 1), np.empty(len(starts))
    for first in range(0, len(starts), LANES):
        for lane in range(LANES):
            start = starts[min(first + lane, len(starts) - 1)]
            window, mean, scale = values[start:], means[start], scales[start]
            for j in range(len(query)):
                block[j * LANES + lane] = (window[j] - mean) * scale
        warp_block(query, block, ONE_CHANNEL, radius, limit, row)
        for lane in range(min(LANES, len(starts) - first)):
            out[first + lane] = row[lane]
    return out
