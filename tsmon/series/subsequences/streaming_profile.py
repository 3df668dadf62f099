"""The matrix profile of the last stretch of a stream, kept up to date point by point."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.series.checks import LARGEST, one_series, whole
from tsmon.series.lanes import LANES, above, aligned, fill, load, most, pick, store
from tsmon.series.moments import FALL, FLAT_STATE_SIZE, checked_flat, learn_flat
from tsmon.series.subsequences.profile import MatrixProfile, exclusion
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
    correlations,
    covariances,
    offer_to_columns,
)
from tsmon.series.window_kernels import mean_and_spread, shape_scale

# The state's first numbers. After them come the flat rule's, and a covariance for each diagonal.
_WINDOW, _HISTORY, _EXCLUDED, _LEARNS_FLAT, _SEEN, _END, _CLEAN, _PEAK, _LAST_FLAT = range(9)
_FLAT_RULE = 9
_DIAGONALS = (_FLAT_RULE + FLAT_STATE_SIZE) // LANES * LANES + LANES
# Running sums are taken afresh this often, so that rounding cannot build up over months.
_REFRESH = 2**16


class StreamingProfile:
    """The matrix profile of the latest stretch of a stream, kept up to date point by point.

    A window keeps its best match even after that match has left the history. Indices count from the
    first point of the stream. How the points are cut into calls changes nothing.

    Args:
        window: The window's length in points, at least 2.
        history: Each new window is compared with every window in this many of the latest points.
        flat: The standard deviation, in the series' unit, up to which a window counts as flat. By
            default it is judged from the points so far.

    Example:
        >>> stream = StreamingProfile(window=3, history=100)
        >>> stream.extend([0, 2, 1, 9, 5, 7]).round(1).tolist(), round(stream.append(6), 6)
        ([inf, inf, inf, inf, 0.0, 2.3], 0.0)
    """

    def __init__(self, window: int, history: int = 4096, flat: float | None = None) -> None:
        self.window = whole(window, "window", 2)
        self.history = whole(history, "history", self.window + exclusion(self.window) + 1)
        # Points are added at the end of the table, which slides back whenever it is full.
        self._table = np.zeros((TRACK_ROWS + 2, 2 * (self.history + LANES) + 8))
        self._table[SCALE] = np.nan
        self._state = aligned(_DIAGONALS // LANES + self.history // LANES + 1)
        self._state[:_SEEN] = self.window, self.history, exclusion(self.window), flat is None
        self._state[[_END, _LAST_FLAT]] = self.history + LANES, -np.inf
        self._state[_FLAT_RULE] = checked_flat(flat or 0.0)

    def append(self, value: float) -> float:
        """The distance from the window that this point ends to its nearest earlier window.

        It is infinite while there is none, and for a window with a missing value.
        """
        if type(value) in (float, np.float64) and -LARGEST <= value <= LARGEST:
            return _append(self._table, self._state, value)
        return float(self.extend([value])[0])

    def extend(self, values: ArrayLike) -> Floats:
        """What `append` gives for each of these points."""
        if np.size(values) == 0:
            return np.empty(0)
        return _extend(self._table, self._state, one_series(values, "values", missing=True))

    @property
    def start(self) -> int:
        """The place in the stream of the first window of `profile`."""
        return max(0, int(self._state[_SEEN]) - self.history)

    @property
    def profile(self) -> MatrixProfile:
        """The windows still in the history, each with its best match before or after it."""
        count = max(0, int(self._state[_SEEN]) - self.start - self.window + 1)
        stop = int(self._state[_END]) - self.window + 1
        best = self._table[TRACK_ROWS:, stop - count : stop]
        distances = np.sqrt(2 * self.window * np.maximum(1 - best[CORRELATION], 0))
        return MatrixProfile(distances, best[INDEX].astype(np.int64), self.window)


@kernel
def _extend(table: Floats, state: Floats, values: Floats) -> Floats:
    out = np.empty(len(values))
    for i in range(len(values)):
        out[i] = _append(table, state, values[i])
    return out


@kernel
def _append(table: Floats, state: Floats, value: float) -> float:
    window, history, end = int(state[_WINDOW]), int(state[_HISTORY]), int(state[_END])
    if end == table.shape[1]:
        kept = history + LANES
        for row in range(len(table)):
            for k in range(kept):
                table[row, k] = table[row, end - kept + k]
        end = kept
    missing = math.isnan(value)
    table[VALUE, end] = table[VALUE, end - 1] if missing else value
    state[_CLEAN] = 0 if missing else state[_CLEAN] + 1
    state[_SEEN] += 1
    state[_END] = end + 1
    number = int(state[_SEEN]) - window
    if number < 0:
        return math.inf
    i = end + 1 - window
    table[SCALE, end - history] = math.nan  # this window has just left the history
    _describe(table, state, i, number)
    return math.sqrt(2 * window * max(0.0, 1 - _compare(table, state, i, number)))


@kernel
def _describe(track: Floats, state: Floats, i: int, number: int) -> None:
    """Fill in the track's column for the newest window."""
    window = int(state[_WINDOW])
    mean, spread = mean_and_spread(track[VALUE, i : i + window])
    scale = shape_scale(mean, spread, state[_FLAT_RULE])
    whole = state[_CLEAN] >= window
    if state[_LEARNS_FLAT] and whole and number % window == 0:
        learn_flat(state[_FLAT_RULE:], spread)
    entered, left = track[VALUE, i + window - 1], track[VALUE, i - 1]
    track[CHANGE, i] = (entered - left) / 2
    track[SWING, i] = (entered - mean) + (left - track[MEAN, i - 1])
    track[MEAN, i] = mean
    track[SCALE, i] = scale / math.sqrt(window) if whole else math.nan
    track[FLAT, i] = 0.0 if scale > 0 else 0.5
    if scale == 0:
        state[_LAST_FLAT] = number
    restart = number % _REFRESH == 0 or (scale > 0 and spread < state[_PEAK] * FALL)
    track[AGE, i] = 0 if restart else track[AGE, i - 1] + 1
    state[_PEAK] = spread if restart else max(state[_PEAK], spread)


@kernel
def _compare(table: Floats, state: Floats, i: int, number: int) -> float:
    """Match the newest window with the earlier ones, and give its best correlation."""
    window, history, excluded = int(state[_WINDOW]), int(state[_HISTORY]), int(state[_EXCLUDED])
    best, flats = table[TRACK_ROWS:], number - state[_LAST_FLAT] <= history
    top, top_starts = fill(-math.inf), fill(0.0)
    for lag in range(0, min(number, history - window) - excluded, LANES):
        j = i - excluded - lag - LANES
        covariance = covariances(load(state, _DIAGONALS + lag), table, i, table, j, window)
        store(state, _DIAGONALS + lag, covariance)
        found = correlations(covariance, table, i, table, j, flats)
        offer_to_columns(found, best, j, number)
        top_starts = pick(above(found, top), fill(number + j - i), top_starts)
        top = most(found, top)
    spare = np.empty(2 * LANES)
    store(spare, 0, top)
    store(spare, LANES, top_starts)
    correlation, index = -math.inf, -1.0
    for lane in range(LANES):
        if spare[lane] > correlation:
            correlation, index = spare[lane], spare[LANES + lane] + lane
    best[CORRELATION, i], best[INDEX, i] = correlation, index
    return correlation
