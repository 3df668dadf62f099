"""Scores for a finished series, in which later readings count as much as earlier ones.

Each view asks how far a stretch lies from its nearest look-alikes elsewhere in the series: by
shape, by summary statistics and by outline, each at several lengths. The views count equally.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d
from scipy.spatial import KDTree

from tsmon.arrays import Floats
from tsmon.series.subsequences.profile import matrix_profile

_SHAPE_WINDOWS, _STATISTIC_WINDOWS, _OUTLINE_WINDOWS = (64, 128, 256), (16, 64, 256), (4, 64)
_FEWEST_WINDOWS = 4  # a length is used only if the series holds this many of it
_STRETCH = 30_000  # points among which shapes are matched, so that time grows linearly
_REFERENCES = 20_000
_NEIGHBOURS = 3
_FOLDS = 8
_SHARPENING = 0.5  # windows blur a spike, so a point gains up to this share for standing out


def hindsight_scores(values: Floats) -> Floats:
    """One score for each finite value. They rank the points, and have no threshold."""
    values = np.clip(values, -1e100, 1e100)
    if len(values) < _FEWEST_WINDOWS * min(_OUTLINE_WINDOWS) or not np.ptp(values):
        return np.zeros(len(values))
    values = (values - np.median(values)) / values.std()
    views = [_prominence(_on_points(odd, window, len(values))) for window, odd in _views(values)]
    jumps = np.abs(values - median_filter(values, 5))
    return np.asarray(np.mean(views, axis=0) * (1 + _SHARPENING * jumps / (jumps.max() or 1)))


def _views(values: Floats) -> Iterator[tuple[int, Floats]]:
    """Each view's window, and how odd the window at each start is."""
    for windows, view in (
        (_SHAPE_WINDOWS, _by_shape),
        (_STATISTIC_WINDOWS, _by_statistics),
        (_OUTLINE_WINDOWS, _by_outline),
    ):
        for window in windows:
            if window * _FEWEST_WINDOWS <= len(values):
                yield window, view(values, window)


def _by_shape(values: Floats, window: int) -> Floats:
    starts = len(values) - window + 1
    edges = np.linspace(0, starts, -(-starts // _STRETCH) + 1).astype(int).tolist()
    stretches = (values[first : stop + window - 1] for first, stop in pairwise(edges))
    distances = np.concatenate([matrix_profile(part, window).distances for part in stretches])
    return np.where(np.isfinite(distances), distances, 0.0)


def _by_statistics(values: Floats, window: int) -> Floats:
    steps, bends = (np.abs(np.diff(values, n, prepend=[values[0]] * n)) for n in (1, 2))
    mean, square, step, bend = uniform_filter1d([values, values**2, steps, bends], window)
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    extremes = maximum_filter1d(values, window), minimum_filter1d(values, window)
    features = np.stack([mean, spread, step, bend, *extremes], axis=1)
    features = features[window // 2 :][: len(values) - window + 1]
    return _isolation((features - features.mean(0)) / (features.std(0) + 1e-9), window)


def _by_outline(values: Floats, window: int) -> Floats:
    part = max(window // 8, 1)
    means = uniform_filter1d(values, part)[part // 2 :]
    outlines = sliding_window_view(means, window - part + 1)[: len(values) - window + 1, ::part]
    return _isolation(outlines, window)


def _isolation(features: Floats, window: int) -> Floats:
    """The mean distance to the nearest rows that are not of the same stretch of time.

    Blocks of time are dealt into folds, and each fold is matched with the rest.
    """
    stride = max(window // 8, 1)
    rows, starts = features[::stride], np.arange(0, len(features), stride)
    block = max(min(4 * max(window, 16), len(features) // _FOLDS), 1)
    folds, earlier, later = ((starts + shift) // block % _FOLDS for shift in (0, -window, window))
    # A k-d tree cannot split equal rows, and would search them all.
    rows = rows + np.random.default_rng(0).normal(0, 1e-9, rows.shape)
    distances = np.zeros(len(rows))
    for fold in np.unique(folds):
        others = rows[(folds != fold) & (earlier != fold) & (later != fold)]
        if len(others) >= _NEIGHBOURS:
            tree = KDTree(others[:: len(others) // _REFERENCES + 1])
            nearest, _ = tree.query(rows[folds == fold], _NEIGHBOURS, eps=0.5)
            distances[folds == fold] = nearest.mean(axis=1)
    return distances.repeat(stride)[: len(features)]


def _on_points(oddness: Floats, window: int, length: int) -> Floats:
    """Give each point the score of the windows that it is in the middle of."""
    centred = np.pad(oddness, (window // 2, length - len(oddness) - window // 2), "edge")
    return np.asarray(uniform_filter1d(centred, max(window // 2, min(window, 8)) | 1))


def _prominence(scores: Floats) -> Floats:
    """The height over the median, in units that a view's own few peaks cannot inflate much."""
    median, high = np.quantile(scores, [0.5, 0.9])
    return np.asarray(np.maximum(scores - median, 0) / (high - median + 0.3 * scores.std() + 1e-6))
