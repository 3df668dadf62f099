"""Dynamic time warping of one series against 32 others of one length at once.

The others lie in a block: a row of lanes for each point and channel. The arithmetic is that of
`warping`, step for step, so both give the same bits.
"""

import math

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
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
    store,
    subtract,
)
from tsmon.series.warping import band, envelope_into

# A bound that ties with a distance must not exceed it by rounding.
BOUND_SLACK = 1 - 1e-12


@kernel
def pack(values: Floats, starts: Ints, members: Ints, block: Floats) -> None:
    """Put up to 32 series into a block. Spare lanes repeat the last, so they abandon with it."""
    for lane in range(LANES):
        series = values[starts[members[min(lane, len(members) - 1)]] :]
        for i in range(len(block) // LANES):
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
def fill_columns(
    queries: Floats,
    query_starts: Ints,
    radii: Ints,
    rows: Ints,
    values: Floats,
    starts: Ints,
    members: Ints,
    channels: int,
    radius: int,
) -> Floats:
    """The distances from the queries numbered `rows` to up to 32 members."""
    size = starts[members[0] + 1] - starts[members[0]]
    block, row = aligned(size), aligned(size // channels + 1)
    pack(values, starts, members, block)
    out = np.empty((len(rows), len(members)))
    for place, number in enumerate(rows):
        query = queries[query_starts[number] : query_starts[number + 1]]
        warp_block(query, block, channels, max(radius, radii[number]), math.inf, row)
        for lane in range(len(members)):
            out[place, lane] = math.sqrt(row[lane])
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
