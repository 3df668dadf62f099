"""The matrix profile: each window's z-normalised distance to its nearest other window."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.series.checks import one_series, window_size
from tsmon.series.jobs import Progress, run_pieces, slices, stage
from tsmon.series.lanes import LANES
from tsmon.series.moments import Moments, sliding_moments
from tsmon.series.subsequences.profile_kernels import (
    AGE,
    CHANGE,
    CORRELATION,
    FLAT,
    INDEX,
    MEAN,
    SCALE,
    SWING,
    TRACK_ROWS,
    VALUE,
    walk_diagonals,
)
from tsmon.series.window_kernels import dot
from tsmon.threads import map_threads, thread_count

# Each thread does about this many cells between reports of progress.
_ROUND_CELLS = 2**30


@dataclass(frozen=True)
class MatrixProfile:
    """Each window's nearest match, as `matrix_profile` gives it.

    Args:
        distances: For each window, the z-normalised distance to its match. It is infinite for a
            window with no match, or with a missing value.
        indices: For each window, the start of its match, or -1.
        window: The window's length in points.

    Example:
        >>> profile = matrix_profile([0, 2, 1, 9, 5, 7, 6, 3], window=3)
        >>> int(profile.indices[0]), round(float(profile.distances[0]), 6)
        (4, 0.0)
    """

    distances: Floats
    indices: Ints
    window: int


def exclusion(window: int) -> int:
    """Windows that start no further apart than this are the same stretch, not a match."""
    return math.ceil(window / 4)


def matrix_profile(
    x: ArrayLike,
    window: int,
    other: ArrayLike | None = None,
    *,
    flat: float | None = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> MatrixProfile:
    """For each window of a series, the nearest other window by z-normalised distance.

    Args:
        x: A series of one channel.
        window: The window's length in points, at least 2.
        other: A series in which to look for matches. By default they are sought in x itself, more
            than a quarter of a window away.
        flat: The standard deviation, in the series' unit, up to which a window counts as flat. The
            default is a ten-thousandth of the usual one.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.
        progress: Called now and then with the share done, from 0 to 1.

    Returns:
        A `MatrixProfile`, with the `distances` and `indices` of the matches.

    Example:
        >>> matrix_profile([0, 2, 1, 9, 5, 7, 6, 3], window=3).indices[[0, 4]].tolist()
        [4, 0]
    """
    values = one_series(x, missing=True)
    window = window_size(window, len(values), 2)
    own = theirs = sliding_moments(values, window, flat)
    if other is None:
        track = _track(own, window)
        indices = _join(track, track, window, exclusion(window) + 1, n_jobs, progress)[0][INDEX]
    else:
        values = one_series(other, "other", missing=True)
        theirs = sliding_moments(values, window_size(window, len(values)), flat)
        a, b = _track(own, window), _track(theirs, window)
        ahead = _join(a, b, window, 0, n_jobs, stage(progress, 0, 2))[0]
        behind = _join(b, a, window, 1, n_jobs, stage(progress, 1, 2))[1]
        indices = _best_of([ahead, behind])[INDEX]
    matches = indices[: len(own.means)].astype(np.int64)
    distances = np.empty(len(matches))

    def measure(part: slice) -> None:
        _measure(own, theirs, matches, part.start, distances[part])

    run_pieces(measure, slices(len(matches), 16 * window), n_jobs, None)
    return MatrixProfile(distances, matches, window)


def _track(moments: Moments, window: int) -> Floats:
    values, means, scales, restarts = moments
    count = len(means)
    track = np.zeros((TRACK_ROWS, len(values) + LANES))
    track[VALUE, : len(values)], track[MEAN, :count] = values, means
    entered, left = values[window:], values[:-window]
    track[CHANGE, 1:count] = (entered - left) / 2
    track[SWING, 1:count] = (entered - means[1:]) + (left - means[:-1])
    track[SCALE, :count], track[SCALE, count:] = scales / math.sqrt(window), np.nan
    track[FLAT, :count] = 0.5 * (scales == 0)
    track[AGE, :count] = restarts * np.arange(count)
    track[AGE] = np.arange(track.shape[1]) - np.maximum.accumulate(track[AGE])
    return track


def _join(
    a: Floats, b: Floats, window: int, first: int, n_jobs: int | None, progress: Progress
) -> tuple[Floats, Floats]:
    """The best matches of a's windows and of b's, on the diagonals from offset `first` up."""
    height, width = (track.shape[1] - LANES - window + 1 for track in (a, b))
    flats = bool(a[FLAT].any() or b[FLAT].any())
    threads = min(thread_count(n_jobs), 1 + height * width // 2**23)
    tables_a = [_no_matches(a) for _ in range(threads)]
    tables_b = tables_a if a is b else [_no_matches(b) for _ in range(threads)]
    stride = threads * LANES
    span = stride * (_ROUND_CELLS // (LANES * (min(height, width) + window)) + 1)
    for start in range(first, width, span):
        stop = min(width, start + span)

        def walk(thread: int, start: int = start, stop: int = stop) -> None:
            offsets = start + thread * LANES, stop, stride
            best = tables_a[thread], tables_b[thread]
            walk_diagonals(a, b, height, width, window, flats, offsets, *best)

        map_threads(walk, range(threads), threads)
        if progress:
            progress(1 - (1 - stop / width) ** (2 if height >= width else 1))
    best_a = _best_of(tables_a)
    return best_a, best_a if a is b else _best_of(tables_b)


def _no_matches(track: Floats) -> Floats:
    return np.repeat([[-np.inf], [-1.0]], track.shape[1], axis=1)


def _best_of(tables: list[Floats]) -> Floats:
    """Ties go to the nearer diagonal, as within one thread, so the thread count changes nothing."""
    best, places = tables[0], np.arange(tables[0].shape[1])
    for table in tables[1:]:
        nearer = np.abs(table[INDEX] - places) < np.abs(best[INDEX] - places)
        tied = table[CORRELATION] == best[CORRELATION]
        best = np.where((table[CORRELATION] > best[CORRELATION]) | (tied & nearer), table, best)
    return best


@kernel
def _measure(own: Moments, theirs: Moments, matches: Ints, first: int, out: Floats) -> None:
    """Distances from the points themselves: a correlation near 1 keeps only half the digits."""
    (a, a_means, a_scales, _), (b, b_means, b_scales, _) = own, theirs
    gaps = np.empty(len(a) - len(a_means) + 1)
    for place in range(len(out)):
        i = first + place
        j = matches[i]
        out[place] = math.inf
        if j >= 0:
            x, x_mean, x_scale = a[i:], a_means[i], a_scales[i]
            y, y_mean, y_scale = b[j:], b_means[j], b_scales[j]
            for k in range(len(gaps)):
                gaps[k] = (x[k] - x_mean) * x_scale - (y[k] - y_mean) * y_scale
            out[place] = math.sqrt(dot(gaps, gaps))
