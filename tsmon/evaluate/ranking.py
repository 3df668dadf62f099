"""How well scores rank labelled rows first, with no threshold. A missing score ranks last."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Bools, Floats, Ints, as_floats
from tsmon.errors import InputError
from tsmon.evaluate.timeline import merge_overlaps

_THRESHOLDS = 250
# TSB-AD's own limits, which a comparable figure must keep.
_PERIOD_ROWS, _LAGS, _PERIODS, _NO_PERIOD = 20_000, 400, range(6, 304), 125


def average_precision(labels: ArrayLike, scores: ArrayLike) -> float:
    """The area under the precision-recall curve, for events that are each good or bad.

    Args:
        labels: For each row, whether it is anomalous.
        scores: Each row's score. NaN ranks last.

    Returns:
        From 0 to 1, or NaN if no row is labelled.

    Example:
        >>> average_precision([0, 1, 0, 1], [0.1, 0.9, 0.8, 0.7])
        0.8333333333333333
    """
    from sklearn.metrics import average_precision_score

    bad, ranked = _checked(labels, scores)
    return float(average_precision_score(bad, ranked)) if bad.any() else math.nan


def vus_pr(labels: ArrayLike, scores: ArrayLike, max_buffer: int = 100) -> float:
    """The volume under the range-aware precision-recall surface, as TSB-AD computes it.

    A buffer gives rows just outside a labelled range a fading share of its credit. The result is
    the mean area for buffers from 0 to `max_buffer` rows, half on each side.

    Args:
        labels: For each row, whether it is anomalous.
        scores: Each row's score. NaN ranks last.
        max_buffer: The widest buffer, in rows. `vus_buffer` gives TSB-AD's.

    Returns:
        From 0 to 1, or NaN if no row is labelled.

    Example:
        >>> labels = np.repeat([0, 1, 0], [500, 20, 480])
        >>> round(vus_pr(labels, labels, max_buffer=10), 2)
        1.0
    """
    bad, ranked = _checked(labels, scores)
    if not bad.any():
        return math.nan
    descending = np.sort(-ranked)
    cuts = descending[np.linspace(0, len(ranked) - 1, _THRESHOLDS).astype(np.int64)]
    levels = cuts.searchsorted(-ranked)  # a row is flagged from this threshold on
    flagged, found = _running_total(levels), _running_total(levels[bad])
    starts, stops = np.flatnonzero(np.diff(bad, prepend=False, append=False)).reshape(-1, 2).T
    ends = stops - 1
    clear = np.flatnonzero(~bad)
    nearest, second = _distances_to_edges(clear, starts, ends)
    close = nearest <= max_buffer // 2
    close_levels, nearest, second = levels[clear[close]], nearest[close], second[close]

    volume = 0.0
    for buffer in range(max_buffer + 1):
        reach = buffer // 2
        within = nearest <= reach
        # One edge gives at least the root of a half, so two together always reach the cap of 1.
        credit = np.where(second[within] <= reach, 1, np.sqrt(1 - nearest[within] / buffer))
        bonus = _running_total(close_levels[within], credit)
        touched = _share_touched(levels, *merge_overlaps(starts - reach, ends + reach))
        recall = np.minimum((found + bonus) / (found[-1] + bonus / 2), 1) * touched
        volume += float(np.sum(np.diff(recall, prepend=0) * (found + bonus) / flagged))
    return volume / (max_buffer + 1)


def vus_buffer(values: ArrayLike) -> int:
    """The `max_buffer` that TSB-AD gives a series: its period, from the autocorrelation.

    Args:
        values: The series' readings.

    Example:
        >>> vus_buffer(np.sin(np.arange(1000) * 2 * np.pi / 50)), vus_buffer(np.ones(1000))
        (50, 125)
    """
    known = as_floats(values)[:_PERIOD_ROWS]
    known = known[np.isfinite(known)]
    if not len(known):
        return _NO_PERIOD
    centred = known - known.mean()
    by_lag = np.correlate(np.pad(centred, (0, min(_LAGS, len(known) - 1))), centred)[3:]
    peaks = 4 + np.flatnonzero((by_lag[1:-1] > by_lag[:-2]) & (by_lag[1:-1] > by_lag[2:]))
    period = int(peaks[by_lag[peaks - 3].argmax()]) if len(peaks) else 0
    return period if period in _PERIODS else _NO_PERIOD


def _checked(labels: ArrayLike, scores: ArrayLike) -> tuple[Bools, Floats]:
    bad, ranked = np.asarray(labels).astype(bool), as_floats(scores)
    if bad.ndim != 1 or bad.shape != ranked.shape:
        raise InputError(f"Expected one score a label, but got {ranked.shape} and {bad.shape}.")
    known = ranked[~np.isnan(ranked)]
    return bad, np.nan_to_num(ranked, nan=known.min() if len(known) else 0)


def _running_total(levels: Ints, weights: Floats | None = None) -> Floats:
    return np.cumsum(np.bincount(levels, weights, _THRESHOLDS), dtype=np.float64)


def _distances_to_edges(rows: Ints, starts: Ints, ends: Ints) -> tuple[Floats, Floats]:
    """How far each unlabelled row is from the nearest labelled range, and from the next nearest."""
    following = starts.searchsorted(rows)
    behind, ahead = np.r_[-np.inf, -np.inf, ends], np.r_[starts, np.inf, np.inf]
    left, right = rows - behind[following + 1], ahead[following] - rows
    beyond = np.minimum(rows - behind[following], ahead[following + 1] - rows)
    return np.minimum(left, right), np.minimum(np.maximum(left, right), beyond)


def _share_touched(levels: Ints, starts: Ints, ends: Ints) -> Floats:
    """At each threshold, the share of ranges that hold a flagged row."""
    edges = np.column_stack([np.maximum(starts, 0), ends + 1]).ravel()
    earliest = np.minimum.reduceat(levels, edges[edges < len(levels)])[::2]
    return _running_total(earliest) / len(earliest)
