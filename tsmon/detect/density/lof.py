"""The local outlier factor, on a bounded sample of earlier windows."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.detect.distance.neighbours import Members
from tsmon.detect.distance.reference import least, place_in_sample, squared_distances, store
from tsmon.detect.windows import WindowDetector, Windows

_K_DISTANCE, _MEAN_REACH = range(2)


class LocalOutlierFactor(WindowDetector, frozen=True, kw_only=True, tag="lof"):
    """How much denser the surroundings of a window's `k` neighbours are than its own.

    A member's own density is measured when it joins the sample, and again in turn with the others.

    Args:
        k: How many neighbours a density is measured by.
        members: How many earlier windows are kept to compare with.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1520] += 10
        >>> 1500 <= int(np.nanargmax(LocalOutlierFactor(k=6).score(values))) < 1700
        True
    """

    k: Annotated[int, Meta(ge=1, le=15)] = 4
    members: Members = 128

    @property
    def quiet(self) -> float:
        return 1.8

    def model_types(self) -> tuple[DTypeLike, ...]:
        return ("i8", ("f4", (self.dimensions, self.members)), ("f4", (2, self.members)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        scratch = np.empty(self.members, np.float32), np.empty(self.dimensions)
        _judge(windows, scores, self.k, *scratch, *model)


@kernel
def _judge(
    windows: Windows,
    scores: Floats,
    k: int,
    squares: Any,
    member: Floats,
    seen: Ints,
    members: Any,
    densities: Any,
) -> None:
    size = members.shape[2]
    for run, slot in enumerate(windows.slots):
        own, known = members[slot], densities[slot]
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            features, grain, count = windows.features[i], windows.grain[i], seen[slot]
            k_distance = reach = 0.0
            if count >= size:
                squared_distances(own, size, features, squares)
                k_distance, reach, scores[i] = _factor(squares, known, k, grain)
            place = place_in_sample(count, size)
            if place >= 0:
                store(own, place, features)
                known[_K_DISTANCE, place], known[_MEAN_REACH, place] = k_distance, reach
            if count == size - 1:
                for turn in range(2 * size):  # the reaches need every k-distance first
                    _measure(own, known, turn % size, k, member, squares)
            elif count >= size and count % 8 == 0:
                _measure(own, known, count // 8 % size, k, member, squares)
            seen[slot] += 1


@kernel
def _factor(squares: Any, known: Any, k: int, grain: float) -> tuple[float, float, float]:
    """The k-distance, the mean reachability distance and the outlier factor.

    The grain keeps repeated windows from having an infinite density.
    """
    distance = reach = density = 0.0
    for _ in range(k):
        nearest = least(squares, len(squares))
        distance, squares[nearest] = math.sqrt(squares[nearest]), np.inf
        reach += max(distance, known[_K_DISTANCE, nearest]) / k
        density += 1 / (k * max(known[_MEAN_REACH, nearest], grain))
    return distance, reach, max(reach, grain) * density


@kernel
def _measure(members: Any, known: Any, place: int, k: int, member: Floats, squares: Any) -> None:
    for axis in range(len(member)):
        member[axis] = members[axis, place]
    squared_distances(members, len(squares), member, squares)
    squares[place] = np.inf
    known[_K_DISTANCE, place], known[_MEAN_REACH, place], _ = _factor(squares, known, k, 1.0)
