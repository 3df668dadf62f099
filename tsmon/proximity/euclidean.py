"""The k nearest points by Euclidean distance, exactly. Ties go to the point that comes first.

A matrix product in float32, less its greatest possible rounding error, gives a lower bound on
every distance. Only the few points that the bound cannot rule out are measured in float64.
"""

import math
from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel

# One product's queries and points, so that it stays in the processor's cache.
QUERIES_AT_ONCE, _TILE = 256, 2048
_RUN = 64
# For fewer queries than this, making the bounds would take longer than measuring every point.
_FEW_QUERIES = 4
# Sums of the same squares in another order differ by less than this factor.
_SLACK = 1 + 1e-9


class EuclideanSearch:
    """Finds neighbours among the rows of `points`, in the way that suits `queries` queries.

    A row's squares are summed `channels` at a time, as DTW sums them, so both give the same bits.
    """

    def __init__(self, points: Floats, queries: int, channels: int = 1) -> None:
        self._points, self._channels = points, channels
        count, width = points.shape
        self._tree: Any = None
        self._bounds = None
        if queries >= 1000 and width <= 12 and count >= 200 * 2**width:
            from scipy.spatial import KDTree

            self._tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        # Rounding grows with the distance from the origin, so that is moved into the points.
        self._centre = points[:: count // 64 + 1].mean(axis=0)
        if queries >= _FEW_QUERIES:
            self._bounds = _narrowed(points, self._centre)

    def fill(self, queries: Floats, own: Ints, gaps: Floats, found: Ints) -> None:
        """Write each query's nearest into `gaps` and `found`, but never the point in `own`."""
        gaps[:], found[:] = math.inf, len(self._points)
        pending = np.arange(len(queries))
        # The tree's answer stands if it reaches past the k-th, as no point left out can then tie.
        for spare in (2, 32) if self._tree is not None else ():
            asked = min(gaps.shape[1] + spare, len(self._points))
            rest, best = queries[pending], (gaps[pending], found[pending])
            reach, near = self._tree.query(rest, range(1, asked + 1))
            _offer_each(self._points, rest, self._channels, near, own[pending], *best)
            sure = reach[:, -1] > best[0][:, -1] * _SLACK
            gaps[pending[sure]], found[pending[sure]] = best[0][sure], best[1][sure]
            pending = pending[~sure]
        for start in range(0, len(pending), QUERIES_AT_ONCE):
            rows = pending[start : start + QUERIES_AT_ONCE]
            gaps[rows], found[rows] = self._scan(queries[rows], own[rows], gaps[rows], found[rows])

    def _scan(self, queries: Floats, own: Ints, gaps: Floats, found: Ints) -> tuple[Floats, Ints]:
        # The product is |p|² - 2 q·p, and the squared distance is that plus |q|².
        factors = _narrowed(queries, self._centre)
        norms = factors[:, -1].copy()
        factors *= -2
        factors[:, -1] = 1
        room = np.empty(len(queries) * min(_TILE, len(self._points)), np.float32)
        for first in range(0, len(self._points), _TILE):
            points = self._points[first : first + _TILE]
            table = room[: len(queries) * len(points)].reshape(len(queries), -1)
            if self._bounds is None:
                table[:] = np.nan
            else:
                np.matmul(factors, self._bounds[first : first + _TILE].T, out=table)
            _sift(table, norms, points, first, queries, self._channels, own, gaps, found)
        return gaps, found


@kernel(allocates=False)
def offer(gap: float, candidate: int, gaps: Floats, found: Ints) -> None:
    """Put a candidate in its place among the nearest so far, if it has one."""
    place = len(gaps)
    while place > 0 and (gap, candidate) < (gaps[place - 1], found[place - 1]):
        if place < len(gaps):
            gaps[place], found[place] = gaps[place - 1], found[place - 1]
        place -= 1
    if place < len(gaps):
        gaps[place], found[place] = gap, candidate


@kernel(fastmath={"reassoc"})
def _narrowed(points: Floats, centre: Floats) -> Any:
    """Each centred point in float32, then its squared norm less the most that rounding can add.

    A point too large for float32 gets the norm NaN, which rules nothing out.
    """
    count, width = points.shape
    out = np.empty((count, width + 1), np.float32)
    for i in range(count):
        norm = 0.0
        for j in range(width):
            value = points[i, j] - centre[j]
            out[i, j] = value
            norm += value * value
        out[i, width] = norm * (1 - (width + 4) * 2.0**-22) - 1e-30
        if not norm < 1e30:
            for j in range(width):
                out[i, j] = 0.0
            out[i, width] = math.nan
    return out


@kernel(allocates=False, fastmath={"reassoc"})
def _quick_square(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total


@kernel(allocates=False)
def _distance(a: Floats, b: Floats, channels: int) -> float:
    total, cost, left = 0.0, 0.0, channels
    for j in range(len(a)):
        cost, left = cost + (a[j] - b[j]) * (a[j] - b[j]), left - 1
        if left == 0:
            total, cost, left = total + cost, 0.0, channels
    return math.sqrt(total)


@kernel(allocates=False)
def _offer_each(
    points: Floats, queries: Floats, channels: int, near: Ints, own: Ints, gaps: Floats, found: Ints
) -> None:
    for i in range(len(queries)):
        for candidate in near[i]:
            # The tree answers with a number past the end where a distance overflows.
            if candidate != own[i] and candidate < len(points):
                gap = _distance(queries[i], points[candidate], channels)
                offer(gap, candidate, gaps[i], found[i])


@kernel(allocates=False)
def _all_above(bounds: Any, cut: Any) -> bool:
    above = True
    for j in range(len(bounds)):
        above &= bounds[j] > cut
    return above


@kernel
def _sift(
    table: Any,
    norms: Any,
    points: Floats,
    first: int,
    queries: Floats,
    channels: int,
    own: Ints,
    gaps: Floats,
    found: Ints,
) -> None:
    """Offer each query the points of one tile that neither bounds nor quick sums rule out."""
    k = gaps.shape[1]
    least, places = np.empty(k), np.zeros(k, np.int64)
    kept, squares = np.empty(len(points), np.int64), np.empty(len(points))
    for i in range(len(queries)):
        query, bounds, count = queries[i], table[i], 0
        for rank in range(k):
            least[rank] = gaps[i, rank] ** 2
        cut = np.float32(least[-1] * _SLACK - norms[i])
        for start in range(0, len(points), _RUN):
            if least[-1] == 0:
                break
            if _all_above(bounds[start : start + _RUN], cut):
                continue
            for j in range(start, min(start + _RUN, len(points))):
                if not bounds[np.uint64(j)] > cut and first + j != own[i]:
                    kept[count], squares[count] = j, _quick_square(query, points[j])
                    offer(squares[count], first + j, least, places)
                    cut, count = np.float32(least[-1] * _SLACK - norms[i]), count + 1
        for at in range(count):
            if squares[at] <= least[-1] * _SLACK:
                gap = _distance(query, points[kept[at]], channels)
                offer(gap, first + kept[at], gaps[i], found[i])
