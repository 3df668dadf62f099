"""Correlations of all pairs of windows, 32 diagonals at a time.

The covariance of windows (i, j) follows from that of (i - 1, j - 1) by two products, as in
Zimmerman and others' SCAMP. A track is a table with a column for each window and the rows below.
"""

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.series.lanes import (
    LANES,
    Lanes,
    above,
    add,
    fill,
    least,
    load,
    most,
    multiply,
    multiply_add,
    pick,
    store,
    subtract,
)

VALUE = 0  # the window's first point
MEAN = 1
CHANGE = 2  # half of the point that entered less the one that left
SWING = 3  # those two points' deviations, summed
SCALE = 4  # 1 / the norm about the mean; 0 if flat; NaN if missing, so that it never wins
FLAT = 5  # 0.5 if flat: two flat windows then correlate at 1, and one with any other at 0.5
AGE = 6  # windows since the last one at which running sums must be taken afresh
TRACK_ROWS = 7

# The rows of a table of each window's best match so far.
CORRELATION, INDEX = 0, 1


@kernel(forceinline=True)
def covariances(last: Lanes, a: Floats, i: int, b: Floats, j: int, window: int) -> Lanes:
    """Of window i of a with windows j to j + 31 of b, given those one step up the diagonals."""
    if a[AGE, np.uint64(i)] > 0 and b[AGE, np.uint64(j + LANES - 1)] >= LANES:
        step = multiply(fill(a[CHANGE, np.uint64(i)]), load(b, (SWING, j)))
        step = multiply_add(fill(a[SWING, np.uint64(i)]), load(b, (CHANGE, j)), step)
        return add(last, step)
    total, means = fill(0.0), load(b, (MEAN, j))
    for k in range(window):
        deviation = fill(a[VALUE, np.uint64(i + k)] - a[MEAN, np.uint64(i)])
        total = multiply_add(deviation, subtract(load(b, (VALUE, j + k)), means), total)
    return total


@kernel(forceinline=True)
def correlations(covariance: Lanes, a: Floats, i: int, b: Floats, j: int, flats: bool) -> Lanes:
    scaled = multiply(multiply(covariance, load(b, (SCALE, j))), fill(a[SCALE, np.uint64(i)]))
    if flats:
        return add(scaled, add(load(b, (FLAT, j)), fill(a[FLAT, np.uint64(i)])))
    return scaled


@kernel(forceinline=True)
def offer_to_columns(found: Lanes, best: Floats, j: int, index: float) -> None:
    held = load(best, (CORRELATION, j))
    better = above(found, held)
    if better != 0:
        store(best, (CORRELATION, j), most(found, held))
        store(best, (INDEX, j), pick(better, fill(index), load(best, (INDEX, j))))


@kernel
def walk_diagonals(
    a: Floats,
    b: Floats,
    rows: int,
    columns: int,
    window: int,
    flats: bool,
    offsets: tuple[int, int, int],
    best_a: Floats,
    best_b: Floats,
) -> None:
    """Improve both tables of matches from the 32 diagonals at each offset j - i of a range."""
    spare = np.empty(LANES)
    for offset in range(*offsets):
        covariance = fill(0.0)
        for i in range(min(rows, columns - offset)):
            j = i + offset
            covariance = covariances(covariance, a, i, b, j, window)
            found = correlations(covariance, a, i, b, j, flats)
            own = best_a[CORRELATION, np.uint64(i)]
            if above(found, least(load(best_b, (CORRELATION, j)), fill(own))):
                offer_to_columns(found, best_b, j, i)
                if above(found, fill(own)):
                    store(spare, 0, found)
                    chosen = 0
                    for lane in range(LANES):
                        if spare[lane] > own:
                            own, chosen = spare[lane], lane
                    best_a[CORRELATION, i], best_a[INDEX, i] = own, j + chosen
