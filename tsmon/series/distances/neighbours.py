"""The k nearest series, exactly. Ties go to the series that comes first."""

import math

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.proximity.distances import blocks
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
from tsmon.series.lanes import LANES, above, add, aligned, fill, load, multiply, store, subtract


def nearest_neighbours(
    measure: Measure,
    known: Collection,
    queries: Collection | None,
    k: int,
    progress: Progress = None,
) -> tuple[Floats, Ints]:
    """Each query's distances and neighbours. With no queries, each known series' among the rest."""
    own = np.arange(len(known)) if queries is None else np.full(len(queries), -1)
    queries = known if queries is None else queries
    gaps, found = np.full((len(own), k), math.inf), np.full((len(own), k), len(known))
    length = known.length
    boundable = known.channels == 1 and length is not None and length == queries.length
    if measure.metric in ("dtw", "euclidean", "znormalised") and boundable and len(known) > LANES:
        _search_with_bounds(measure, known, queries, own, gaps, found, progress)
        return gaps, found
    parts = list(blocks(np.arange(len(own)), len(known)))
    for number, rows in enumerate(parts):
        table = measure.between(queries.take(rows), known, stage(progress, number, len(parts)))
        part = slice(rows[0], rows[-1] + 1)
        _keep_nearest(table, own[part], gaps[part], found[part])
    return gaps, found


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
        if radius == 0:
            _scan_unwarped(rows[part], packed, len(known), *best)
            return
        bounds = _bounds(rows[part], packed, radius)
        order = np.argsort(bounds[:, : len(known)], axis=1)
        _warp_in_order(rows[part], known.values, known.starts, radius, bounds, order, *best)

    cells = length * (len(known) + 4 * LANES * min(length, 2 * radius + 1))
    # Euclidean distance is limited by memory, so many queries share each pass over the series.
    cells = cells if radius else min(cells, PIECE_CELLS // 64)
    run_pieces(search, slices(len(rows), cells), measure.n_jobs, progress)


@kernel
def _offer(gap: float, candidate: int, gaps: Floats, found: Ints) -> None:
    place = len(gaps)
    while place > 0 and (gap, candidate) < (gaps[place - 1], found[place - 1]):
        if place < len(gaps):
            gaps[place], found[place] = gaps[place - 1], found[place - 1]
        place -= 1
    if place < len(gaps):
        gaps[place], found[place] = gap, candidate


@kernel
def _keep_nearest(table: Floats, own: Ints, gaps: Floats, found: Ints) -> None:
    for i in range(len(table)):
        for candidate in range(table.shape[1]):
            if table[i, candidate] < gaps[i, -1] and candidate != own[i]:
                _offer(table[i, candidate], candidate, gaps[i], found[i])


@kernel
def _scan_unwarped(
    queries: Floats, packed: Floats, count: int, own: Ints, gaps: Floats, found: Ints
) -> None:
    """Sum each block's squares only until none of its series can be among the nearest."""
    length, squares = queries.shape[1], np.empty(LANES)
    for block in range(len(packed)):
        for i in range(len(queries)):
            total, limit, hopeless = fill(0.0), fill(gaps[i, -1] ** 2 / BOUND_SLACK), False
            for first in range(0, length, 8):
                for j in range(first, min(length, first + 8)):
                    gap = subtract(fill(queries[i, np.uint64(j)]), load(packed, (block, j * LANES)))
                    total = add(total, multiply(gap, gap))
                hopeless = above(total, limit) == 2**LANES - 1
                if hopeless:
                    break
            if not hopeless:
                store(squares, 0, total)
                for candidate in range(block * LANES, min(count, (block + 1) * LANES)):
                    if candidate != own[i]:
                        _offer(math.sqrt(squares[candidate % LANES]), candidate, gaps[i], found[i])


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
                    _offer(math.sqrt(row[lane]), candidate, gaps[i], found[i])
