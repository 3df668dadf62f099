"""The k nearest series, exactly. Ties go to the series that comes first."""

import math
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.proximity.distances import blocks
from tsmon.proximity.euclidean import QUERIES_AT_ONCE, EuclideanSearch, offer
from tsmon.series.collection import Collection
from tsmon.series.distances.lane_warping import (
    BOUND_SLACK,
    ONE_CHANNEL,
    outside,
    pack,
    pinned_envelope,
    warp_block,
)
from tsmon.series.distances.measure import Measure
from tsmon.series.jobs import PIECE_CELLS, Progress, run_pieces, slices, stage
from tsmon.series.lanes import LANES, add, aligned, fill, load, store

# Finding the libraries takes milliseconds, so it is done once.
_thread_pools = cache(ThreadpoolController)


def nearest_neighbours(
    measure: Measure,
    known: Collection,
    queries: Collection | Ints,
    k: int,
    progress: Progress = None,
) -> tuple[Floats, Ints]:
    """Each query's distances and neighbours. A known series, given by number, is not its own."""
    own = np.full(len(queries), -1)
    if not isinstance(queries, Collection):
        own, queries = queries, known.take(queries)
    gaps, found = np.full((len(own), k), math.inf), np.full((len(own), k), len(known))
    alike = known.length is not None and known.length == queries.length
    if measure.metric in ("dtw", "euclidean", "znormalised") and alike and len(known) > LANES:
        if measure.radius == 0:
            _search_unwarped(measure, known, queries, own, gaps, found, progress)
            return gaps, found
        if known.channels == 1:
            _search_with_bounds(measure, known, queries, own, gaps, found, progress)
            return gaps, found
    parts = list(blocks(np.arange(len(own)), len(known)))
    for number, rows in enumerate(parts):
        table = measure.between(queries.take(rows), known, stage(progress, number, len(parts)))
        part = slice(rows[0], rows[-1] + 1)
        _keep_nearest(table, own[part], gaps[part], found[part])
    return gaps, found


def _search_unwarped(
    measure: Measure,
    known: Collection,
    queries: Collection,
    own: Ints,
    gaps: Floats,
    found: Ints,
    progress: Progress,
) -> None:
    points, rows = known.values.reshape(len(known), -1), queries.values.reshape(len(queries), -1)
    index = EuclideanSearch(points, len(rows), known.channels)

    def search(part: slice) -> None:
        index.fill(rows[part], own[part], gaps[part], found[part])

    parts = slices(len(rows), min(points.size, PIECE_CELLS // QUERIES_AT_ONCE))
    with _thread_pools().limit(limits=1, user_api="blas"):  # the pieces have the threads
        run_pieces(search, parts, measure.n_jobs, progress)


def _search_with_bounds(
    measure: Measure,
    known: Collection,
    queries: Collection,
    own: Ints,
    gaps: Floats,
    found: Ints,
    progress: Progress,
) -> None:
    """Warp candidates in the order of their lower bounds, until the rest cannot win."""
    rows, radius = queries.values.reshape(len(queries), -1), int(known.radii(measure.radius)[0])
    length = rows.shape[1]
    packed = aligned(-(-len(known) // LANES) * length).reshape(-1, length * LANES)
    for block, members in zip(packed, known.groups(LANES), strict=True):
        pack(known.values, known.starts, members, block)

    def search(part: slice) -> None:
        best = own[part], gaps[part], found[part]
        bounds = _bounds(rows[part], packed, radius)
        order = np.argsort(bounds[:, : len(known)], axis=1)
        _warp_in_order(rows[part], known.values, known.starts, radius, bounds, order, *best)

    cells = length * (len(known) + 4 * LANES * min(length, 2 * radius + 1))
    run_pieces(search, slices(len(rows), cells), measure.n_jobs, progress)


@kernel
def _keep_nearest(table: Floats, own: Ints, gaps: Floats, found: Ints) -> None:
    for i in range(len(table)):
        for candidate in range(table.shape[1]):
            if table[i, candidate] < gaps[i, -1] and candidate != own[i]:
                offer(table[i, candidate], candidate, gaps[i], found[i])


@kernel
def _bounds(queries: Floats, packed: Floats, radius: int) -> Floats:
    count, length = queries.shape
    lower, upper = np.empty((count, length)), np.empty((count, length))
    for i in range(count):
        pinned_envelope(queries[i], radius, lower[i], upper[i])
    bounds = np.empty((count, len(packed) * LANES))
    for block in range(len(packed)):
        for i in range(count):
            total = fill(0.0)
            for j in range(length):
                values = load(packed, (block, j * LANES))
                total = add(total, outside(values, lower[i, j], upper[i, j]))
            store(bounds, (i, block * LANES), total)
    return bounds


@kernel
def _warp_in_order(
    queries: Floats,
    values: Floats,
    starts: Ints,
    radius: int,
    bounds: Floats,
    order: Ints,
    own: Ints,
    gaps: Floats,
    found: Ints,
) -> None:
    block, row = aligned(queries.shape[1]), aligned(queries.shape[1] + 1)
    for i in range(len(queries)):
        for first in range(0, order.shape[1], LANES):
            limit = gaps[i, -1] ** 2 / BOUND_SLACK
            members = order[i, first : first + LANES]
            if bounds[i, members[0]] > limit:
                break
            pack(values, starts, members, block)
            warp_block(queries[i], block, ONE_CHANNEL, radius, limit, row)
            for lane, candidate in enumerate(members):
                if candidate != own[i]:
                    offer(math.sqrt(row[lane]), candidate, gaps[i], found[i])
