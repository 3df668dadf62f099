"""Dynamic time warping of one pair, as kernels.

A series with several channels is flat here: the channels of one point lie side by side.
"""

import math

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel


@kernel
def band(i: int, rows: int, columns: int, radius: int) -> tuple[int, int]:
    """The first column of row i's band, and the one after its last.

    The band widens by the difference in length, so that it always holds both corners.
    """
    first = i - radius - max(0, rows - columns)
    last = i + radius + max(0, columns - rows)
    return max(0, first), min(columns, last + 1)


@kernel(inline="always")
def _advance(a: Floats, b: Floats, channels: int, i: int, radius: int, row: Floats) -> float:
    """Turn row i - 1 of the cost table into row i, and give its least cost.

    Column j is at `row[j + 1]`. Unsigned indices spare Numba's test for negative ones.
    """
    first, stop = band(i, len(a) // channels, len(b) // channels, radius)
    diagonal = row[first]
    row[first] = left = least = math.inf
    value = a[i * channels]
    for j in range(first, stop):
        cost = (value - b[np.uint64(j * channels)]) ** 2
        for channel in range(1, channels):
            cost += (a[i * channels + channel] - b[j * channels + channel]) ** 2
        above = row[np.uint64(j + 1)]
        best = above if above < diagonal else diagonal
        left = cost + (left if left < best else best)
        row[np.uint64(j + 1)] = left
        least = left if left < least else least
        diagonal = above
    return least


@kernel(inline="always")
def _start(row: Floats, columns: int) -> None:
    row[0] = 0.0
    for j in range(columns):
        row[j + 1] = math.inf


@kernel(inline="always")
def _cost(a: Floats, b: Floats, channels: int, radius: int, limit: float, row: Floats) -> float:
    columns = len(b) // channels
    _start(row, columns)
    for i in range(len(a) // channels):
        if _advance(a, b, channels, i, radius, row) > limit:
            return math.inf
    return row[columns] if row[columns] <= limit else math.inf


@kernel
def squared_dtw(a: Floats, b: Floats, radius: int, limit: float, scratch: Floats) -> float:
    """The squared DTW distance of two finite windows, or infinity once it must exceed `limit`.

    `scratch` holds at least `len(b) + 1` numbers. A radius of `len(a)` or more is no band.
    """
    return _cost(a, b, 1, radius, limit, scratch)


@kernel
def squared_dtw_of_channels(
    a: Floats, b: Floats, channels: int, radius: int, limit: float
) -> float:
    """As `squared_dtw`, with all channels following one path."""
    return _cost(a, b, channels, radius, limit, np.empty(len(b) // channels + 1))


@kernel
def warping_path(a: Floats, b: Floats, channels: int, radius: int, path: Ints) -> tuple[int, float]:
    """Write the best path at the end of `path`, and give its first row there and its squared cost.

    The table is never whole in memory. A forward pass keeps one row for each stripe of about
    sqrt(rows) rows, and each stripe is computed again as the path walks back through it.
    """
    rows, columns = len(a) // channels, len(b) // channels
    width = min(columns, 2 * radius + abs(rows - columns) + 1) + 1
    height = min(rows, max(int(math.sqrt(rows)), 2**18 // width) + 1)
    stripes = (rows - 1) // height + 1
    marks, table = np.empty((stripes, width + 1)), np.empty((height + 1, width + 1))
    row = np.empty(columns + 1)
    _start(row, columns)
    for stripe in range(stripes):
        top = stripe * height
        _keep(row, band(top, rows, columns, radius)[0], marks[stripe])
        if stripe < stripes - 1:
            for i in range(top, top + height):
                _advance(a, b, channels, i, radius, row)

    i, j, step, cost = rows - 1, columns - 1, len(path), 0.0
    for stripe in range(stripes - 1, -1, -1):
        top = stripe * height
        first = band(top, rows, columns, radius)[0]
        for k in range(min(width + height, columns + 1 - first)):
            row[first + k] = marks[stripe, k] if k < width else math.inf
        # table[r] is the row above row top + r, from the column left of that row's band.
        for r in range(i - top + 1):
            _keep(row, band(top + r, rows, columns, radius)[0], table[r])
            _advance(a, b, channels, top + r, radius, row)
        _keep(row, band(i, rows, columns, radius)[0], table[i - top + 1])
        bottom = i
        if stripe == stripes - 1:
            cost = row[columns]
        while i >= top:
            step -= 1
            path[step, 0], path[step, 1] = i, j
            first = band(i, rows, columns, radius)[0]
            own_first = band(min(i + 1, bottom), rows, columns, radius)[0]
            diagonal, above = table[i - top, j - first], table[i - top, j + 1 - first]
            left = table[i - top + 1, j - own_first] if j > first else math.inf
            if diagonal <= above and diagonal <= left:
                i, j = i - 1, j - 1
            elif above <= left:
                i -= 1
            else:
                j -= 1
    return step, cost


@kernel
def _keep(row: Floats, first: int, out: Floats) -> None:
    for k in range(min(len(out), len(row) - first)):
        out[k] = row[first + k]


@kernel
def envelope_into(values: Floats, radius: int, lower: Floats, upper: Floats) -> None:
    """Write the least and greatest value within `radius` of each point."""
    low = high = 0
    for i in range(len(values)):
        first, stop = max(0, i - radius), min(len(values), i + radius + 1)
        # Only the newest point can beat an extreme that is still in reach.
        fresh = stop - 1
        if i == 0 or low < first or high < first:
            low = high = fresh = first
        for j in range(fresh, stop):
            low = j if values[j] <= values[low] else low
            high = j if values[j] >= values[high] else high
        lower[i], upper[i] = values[low], values[high]
