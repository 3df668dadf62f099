"""Dynamic time warping of one series against 32 others at once.

The others lie in a block: a row of lanes for each point and channel. The arithmetic is that of
`warping`, step for step, so both give the same bits.
"""

import math
from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.series.distances.warping import band, envelope_into
from tsmon.series.lanes import (
    LANES,
    Lanes,
    above,
    add,
    aligned,
    fill,
    least,
    load,
    most,
    multiply,
    pick,
    store,
    subtract,
)

# A bound that ties with a distance must not exceed it by rounding.
BOUND_SLACK = 1 - 1e-12
# For a plain 1, Numba would compile the kernel a second time.
ONE_CHANNEL: Any = np.int64(1)


@kernel
def pack(values: Floats, starts: Ints, members: Ints, block: Floats) -> None:
    """Put up to 32 series into a block. Spare lanes repeat the last, so they abandon with it."""
    for lane in range(LANES):
        member = members[min(lane, len(members) - 1)]
        series = values[starts[member] : starts[member + 1]]
        for i in range(len(series)):
            block[i * LANES + lane] = series[i]


@kernel(inline="always")
def _costs(query: Floats, i: int, first: Lanes, block: Floats, j: int, channels: int) -> Lanes:
    gap = subtract(first, load(block, j * channels * LANES))
    cost = multiply(gap, gap)
    for channel in range(1, channels):
        other = load(block, (j * channels + channel) * LANES)
        gap = subtract(fill(query[i * channels + channel]), other)
        cost = add(cost, multiply(gap, gap))
    return cost


@kernel(inline="always")
def _start(row: Floats) -> None:
    store(row, 0, fill(0.0))
    for j in range(LANES, len(row), LANES):
        store(row, j, fill(math.inf))


@kernel
def warp_block(
    query: Floats, block: Floats, channels: int, radius: int, limit: float, row: Floats
) -> None:
    """Leave each lane's squared distance in `row[:LANES]`; infinity if all must exceed `limit`.

    `row` has room for one more row of lanes than the block has points.
    """
    rows, columns = len(query) // channels, len(block) // (channels * LANES)
    if radius == 0 and rows == columns:
        total = fill(0.0)
        for i in range(rows):
            total = add(total, _costs(query, i, fill(query[i * channels]), block, i, channels))
        store(row, 0, total)
        return
    _start(row)
    for i in range(rows):
        first, stop = band(i, rows, columns, radius)
        value, diagonal, left = fill(query[i * channels]), load(row, first * LANES), fill(math.inf)
        store(row, first * LANES, left)
        for j in range(first, stop):
            upper = load(row, (j + 1) * LANES)
            cost = _costs(query, i, value, block, j, channels)
            left = add(cost, least(left, least(upper, diagonal)))
            store(row, (j + 1) * LANES, left)
            diagonal = upper
        if limit < math.inf and i % 8 == 7:
            for j in range(first, stop):
                left = least(left, load(row, (j + 1) * LANES))
            if above(left, fill(limit)) == 2**LANES - 1:
                store(row, 0, fill(math.inf))
                return
    store(row, 0, load(row, columns * LANES))


@kernel
def _warp_mixed_block(
    query: Floats, block: Floats, channels: int, lengths: Ints, radii: Ints, row: Floats
) -> None:
    """As `warp_block` for lanes of their own lengths and radii. Leaves the last row in `row`.

    It walks the union of the lanes' bands, and makes each lane infinite outside its own.
    """
    rows, columns = len(query) // channels, len(block) // (channels * LANES)
    reach, behind, ahead = np.zeros((2, LANES)), 0, 0
    for lane in range(len(lengths)):
        back = radii[lane] + max(0, rows - lengths[lane])
        forth = radii[lane] + max(0, lengths[lane] - rows)
        reach[0, lane], reach[1, lane] = -back, forth
        behind, ahead = max(behind, back), max(ahead, forth)
    lowest, highest = load(reach, (0, 0)), load(reach, (1, 0))
    _start(row)
    for i in range(rows):
        first, stop = max(0, i - behind), min(columns, i + ahead + 1)
        value, diagonal, left = fill(query[i * channels]), load(row, first * LANES), fill(math.inf)
        store(row, first * LANES, left)
        for j in range(first, stop):
            upper, cost = load(row, (j + 1) * LANES), _costs(query, i, value, block, j, channels)
            barred = above(lowest, fill(j - i)) | above(fill(j - i), highest)
            left = add(pick(barred, fill(math.inf), cost), least(left, least(upper, diagonal)))
            store(row, (j + 1) * LANES, left)
            diagonal = upper


@kernel
def fill_columns(
    queries: Floats,
    query_starts: Ints,
    query_radii: Ints,
    rows: Ints,
    values: Floats,
    starts: Ints,
    radii: Ints,
    members: Ints,
    channels: int,
) -> Floats:
    """The distances from the queries numbered `rows` to up to 32 members, shortest first."""
    lengths, reaches = np.empty(len(members), np.int64), np.empty(len(members), np.int64)
    for lane, member in enumerate(members):
        lengths[lane] = (starts[member + 1] - starts[member]) // channels
    block, row = aligned(lengths[-1] * channels), aligned(lengths[-1] + 1)
    pack(values, starts, members, block)
    out, mixed = np.empty((len(rows), len(members))), lengths[0] != lengths[-1]
    for place, number in enumerate(rows):
        query = queries[query_starts[number] : query_starts[number + 1]]
        for lane in range(len(members) if mixed else 1):
            reaches[lane] = max(query_radii[number], radii[members[lane]])
        if mixed:
            _warp_mixed_block(query, block, channels, lengths, reaches, row)
        else:
            warp_block(query, block, channels, reaches[0], math.inf, row)
        for lane in range(len(members)):
            out[place, lane] = math.sqrt(row[mixed * lengths[lane] * LANES + lane])
    return out


@kernel(inline="always")
def outside(values: Lanes, lower: float, upper: float) -> Lanes:
    """Each lane's squared distance from an interval: one term of LB_Keogh."""
    gap = subtract(values, least(most(values, fill(lower)), fill(upper)))
    return multiply(gap, gap)


@kernel
def pinned_envelope(query: Floats, radius: int, lower: Floats, upper: Floats) -> None:
    """LB_Keogh's envelope with LB_Kim's ends: every path pairs the first and the last points."""
    envelope_into(query, radius, lower, upper)
    lower[0] = upper[0] = query[0]
    lower[-1] = upper[-1] = query[-1]


@kernel
def add_matches(
    centre: Floats,
    values: Floats,
    starts: Ints,
    members: Ints,
    channels: int,
    radius: int,
    sums: Floats,
    counts: Floats,
) -> float:
    """Add the points of up to 32 members to the centre's points that they warp onto.

    Gives the sum of their squared distances. Two bits a cell and lane remember the way back.
    """
    size = starts[members[0] + 1] - starts[members[0]]
    rows, columns = len(centre) // channels, size // channels
    block, row = aligned(size), aligned(columns + 1)
    pack(values, starts, members, block)
    ways = np.empty((rows, min(columns, 2 * radius + abs(rows - columns) + 1)), np.int64)
    _start(row)
    for i in range(rows):
        first, stop = band(i, rows, columns, radius)
        value, diagonal, left = fill(centre[i * channels]), load(row, first * LANES), fill(math.inf)
        store(row, first * LANES, left)
        for j in range(first, stop):
            upper = load(row, (j + 1) * LANES)
            best = least(upper, diagonal)
            ways[i, np.uint64(j - first)] = above(diagonal, upper) | above(best, left) << LANES
            left = add(_costs(centre, i, value, block, j, channels), least(left, best))
            store(row, (j + 1) * LANES, left)
            diagonal = upper
    total = 0.0
    for lane in range(len(members)):
        total += row[columns * LANES + lane]
        i, j = rows - 1, columns - 1
        while i >= 0:
            counts[i] += 1
            for channel in range(channels):
                sums[i * channels + channel] += block[(j * channels + channel) * LANES + lane]
            way = ways[i, j - band(i, rows, columns, radius)[0]] >> lane
            goes_left, goes_up = way >> LANES & 1, way & 1
            i, j = i - 1 + goes_left, j - (goes_left | 1 - goes_up)
    return total
