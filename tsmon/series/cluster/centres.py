"""The average of some series: the DTW barycentre, and k-Shape's centre."""

from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.proximity.distances import sample
from tsmon.series.checks import band_radius, points, whole
from tsmon.series.collection import Collection
from tsmon.series.distances.lane_warping import add_matches
from tsmon.series.distances.measure import Measure
from tsmon.series.distances.pairs import dtw_path
from tsmon.series.distances.shape_distance import best_shifts, spectra, transform_size
from tsmon.series.jobs import run_pieces, slices
from tsmon.series.lanes import LANES

# The metrics under which series have an average.
AVERAGING_METRICS = ("dtw", "euclidean", "znormalised", "sbd")
# Past this many cells a pair, paths are found one at a time, in stripes, to bound memory.
_LARGEST_TABLE = 2**24
# Past this many, one at a time is also the quicker way for a group that fills few lanes.
_SMALL_TABLE = 2**13
STEPS = 30
_MEDOID_SAMPLE = 128
_SETTLED = 1e-5


def barycentre(
    X: Any,
    radius: float | None = None,
    *,
    start: Any = None,
    max_iter: int = STEPS,
    n_jobs: int | None = None,
) -> Floats:
    """The average of some series under DTW, by Petitjean's DBA.

    Args:
        X: The series: an array shaped (series, length) or (series, length, channels), or a list of
            series of any lengths.
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        start: The series to begin from. The default is the most central one of X.
        max_iter: The most rounds of realigning.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Returns:
        A series as long as `start`, with a small sum of squared DTW distances to those of X.

    Example:
        >>> barycentre([[0, 2, 0, 0], [0, 0, 4, 0]]).tolist()
        [0.0, 3.0, 0.0, 0.0]
    """
    series = Collection.of(X)
    measure = Measure.for_series(series, "dtw", radius, None, n_jobs)
    if start is None:
        centre = series[medoid(measure, series)]
    else:
        centre = measure.prepare(Collection.of_tables([points(start, "start")]), "start")[0]
    centre = improve(measure, centre, series, whole(max_iter, "max_iter"))
    return centre[:, 0] if series.channels == 1 else centre


def medoid(measure: Measure, series: Collection) -> int:
    """The series nearest to the rest; of many, the best of a sample."""
    items = sample(len(series), _MEDOID_SAMPLE, 0)
    return int(items[np.square(measure.among(series)(items, items)).sum(axis=1).argmin()])


def improve(measure: Measure, centre: Floats, members: Collection, steps: int = STEPS) -> Floats:
    """Move a centre towards the average of prepared series, by up to `steps` realignments."""
    if measure.metric in ("euclidean", "znormalised"):
        return as_floats(members.stacked("An average").mean(axis=0))
    step = _shape_step if measure.metric == "sbd" else _warping_step
    last = np.inf
    for _ in range(steps):
        centre, cost = step(measure, centre, members)
        if cost >= last * (1 - _SETTLED):
            break
        last = cost
    return centre


def _warping_step(measure: Measure, centre: Floats, members: Collection) -> tuple[Floats, float]:
    """The mean of the points that warp onto each of the centre's, and the old centre's cost."""
    lengths, groups = members.lengths, list(members.groups(LANES))

    def match(part: slice) -> tuple[Floats, Floats, float]:
        sums, counts, cost = np.zeros(centre.shape), np.zeros(len(centre)), 0.0
        for group in groups[part]:
            length = int(lengths[group[0]])
            radius = band_radius(measure.radius, max(length, len(centre)))
            width = min(length, 2 * radius + abs(length - len(centre)) + 1)
            if len(centre) * width > (_LARGEST_TABLE if len(group) > 2 else _SMALL_TABLE):
                cost += _add_long_matches(centre, members, group, radius, sums, counts)
            else:
                layout = members.values, members.starts, group, members.channels
                cost += add_matches(centre.reshape(-1), *layout, radius, sums.reshape(-1), counts)
        return sums, counts, cost

    parts = slices(len(groups), LANES * len(centre) * int(lengths.max()))
    sums, counts, costs = zip(*run_pieces(match, parts, measure.n_jobs, None), strict=True)
    return np.sum(sums, axis=0) / np.sum(counts, axis=0)[:, None], sum(costs)


def _add_long_matches(
    centre: Floats, members: Collection, group: Ints, radius: int, sums: Floats, counts: Floats
) -> float:
    cost = 0.0
    for member in group:
        path, distance = dtw_path(centre, members[member], radius)
        np.add.at(sums, path[:, 0], members[member][path[:, 1]])
        np.add.at(counts, path[:, 0], 1)
        cost += distance**2
    return cost


def _shape_step(_: Measure, centre: Floats, members: Collection) -> tuple[Floats, float]:
    """The unit shape most correlated with the members, once each is shifted onto the old one."""
    shapes, length = members.stacked("A shape-based centre"), len(centre)
    size = transform_size(length, length)
    own = spectra(Collection.of_tables([centre]), size)[0]
    gaps, delays = best_shifts(own, spectra(members, size))
    padded = np.pad(shapes, ((0, 0), (length, length), (0, 0)))
    runs = np.lib.stride_tricks.sliding_window_view(padded, length, axis=1)
    aligned = runs[np.arange(len(shapes)), length - delays.clip(-length, length)]
    rows = (aligned - aligned.mean(axis=2, keepdims=True)).reshape(len(shapes), -1)
    return as_floats(_main_direction(rows).reshape(-1, length).T), float(np.square(gaps).sum())


def _main_direction(rows: Floats) -> Floats:
    """The first singular vector, by power iteration. Starting at the mean settles its sign."""
    direction, last = rows.mean(axis=0), 0.0
    for _ in range(100):
        direction = rows.T @ (rows @ direction)
        stretch = float(np.linalg.norm(direction))
        direction /= stretch or 1.0
        if abs(stretch - last) <= 1e-10 * stretch:
            break
        last = stretch
    return as_floats(direction)
