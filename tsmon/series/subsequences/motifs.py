"""What the matrix profile shows: the shapes that repeat, and those that never do."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsmon.errors import InputError
from tsmon.series.checks import one_series, whole, window_size
from tsmon.series.moments import sliding_moments
from tsmon.series.subsequences.profile import MatrixProfile, matrix_profile
from tsmon.series.subsequences.search import distance_profile, least_apart


class Discord(NamedTuple):
    start: int
    distance: float
    nearest: int


class Motif(NamedTuple):
    starts: list[int]  # the closest pair, and then further occurrences, best first
    distance: float  # between that pair


def discords(
    x: ArrayLike, window: int, k: int = 3, *, profile: MatrixProfile | None = None
) -> list[Discord]:
    """The most unusual windows of a series: those furthest from their nearest match.

    Args:
        x: A series of one channel.
        window: The window's length in points.
        k: The most windows to give. They do not overlap.
        profile: The result of `matrix_profile(x, window)`, to reuse it or to choose its options.

    Returns:
        The windows, most unusual first. Each has its `start`, the start of its `nearest` match, and
        the z-normalised `distance` between them.

    Example:
        >>> x = [0, 1, 2, 1] * 10
        >>> x[21] = 9
        >>> 18 <= discords(x, window=4, k=1)[0].start <= 21
        True
    """
    profile = _profile_of(x, window, profile)
    starts = least_apart(-profile.distances, whole(k, "k"), profile.window)
    return [Discord(i, float(profile.distances[i]), int(profile.indices[i])) for i in starts]


def motifs(
    x: ArrayLike,
    window: int,
    k: int = 3,
    *,
    within: float = 2.0,
    most: int = 10,
    flat: float | None = None,
    profile: MatrixProfile | None = None,
) -> list[Motif]:
    """The shapes that repeat most closely in a series. Flat windows do not count as a shape.

    Args:
        x: A series of one channel.
        window: The shape's length in points.
        k: The most motifs to give. None overlaps an occurrence of an earlier one, listed or not.
        within: A further occurrence may be this many times as far from the first as the second is.
        most: The most occurrences to list for each motif.
        flat: The standard deviation, in the series' unit, up to which a window counts as flat. The
            default is a ten-thousandth of the usual one.
        profile: The result of `matrix_profile(x, window)`, to reuse it or to choose its options.

    Returns:
        The motifs, closest first. Each has `starts` (its closest pair, then further occurrences)
        and the z-normalised `distance` between that pair.

    Example:
        >>> motifs([0, 2, 1, 9, 5, 7, 6, 3], window=3, k=1, most=2)[0].starts
        [0, 4]
    """
    k, most = whole(k, "k"), whole(most, "most", 2)
    if not within >= 0:
        raise InputError(f"within must be at least 0, not {within}.")
    profile = _profile_of(x, window, profile, flat)
    values, window = one_series(x, missing=True), profile.window
    free = sliding_moments(values, window, flat).scales > 0
    found: list[Motif] = []
    while len(found) < k:
        pairs = np.where(free & free[profile.indices], profile.distances, np.inf)
        first = int(pairs.argmin())
        if np.isinf(pairs[first]):
            break
        starts = sorted([first, int(profile.indices[first])])
        gaps = distance_profile(values[starts[0] : starts[0] + window], values, flat=flat)
        for start in starts:
            gaps[max(0, start - window // 2) : start + window // 2 + 1] = np.inf
        # Exact repeats differ by rounding alone, and twice that is no bound.
        gaps[~free | (gaps > within * pairs[first] + 1e-6)] = np.inf
        starts += least_apart(gaps, len(gaps), window // 2 + 1)
        for start in starts:
            free[max(0, start - window + 1) : start + window] = False
        found.append(Motif(starts[:most], float(pairs[first])))
    return found


def _profile_of(
    x: ArrayLike, window: int, profile: MatrixProfile | None, flat: float | None = None
) -> MatrixProfile:
    if profile is None:
        return matrix_profile(x, window, flat=flat)
    length = len(one_series(x, missing=True))
    count = length - window_size(window, length) + 1
    if profile.window != window or len(profile.distances) != count:
        raise InputError("The profile is of another series or window.")
    return profile
