"""The precision at which scores and expected ranges are kept. Times and values stay exact.

The last bits of a score or a bound are noise, which would be most of the store. Rounding them off
must not change what a point says: which side of a threshold its score is on, and whether its
reading is inside its range.
"""

import numpy as np

from tsmon.arrays import Floats, Ints

BITS = 10  # that are kept after the leading one. Stored blocks depend on it
PRECISION = 2.0**-BITS
EXACT_FROM = 0.32  # no sensitivity gives a lower threshold, even for a young series

MANTISSA = 52
DROPPED = MANTISSA - BITS
_INFINITE = 2047  # as an exponent


def round_scores(scores: Floats, low: Floats) -> Floats:
    """Towards zero. One with no range stays exact, as a payment's may have any threshold."""
    rounded = (scores.view(np.int64) >> DROPPED << DROPPED).view(np.float64)
    return np.where((abs(scores) < EXACT_FROM) & ~np.isnan(low), rounded, scores)


def round_ranges(values: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """To a grid that is at most PRECISION of the range's width, and away from the reading."""
    with np.errstate(all="ignore"):
        steps = grid_steps(grids(low, high))
        bounds = []
        for bound, goes_up in ((low, values < low), (high, ~(values > high))):
            places = bound / steps
            rounded = np.where(goes_up, np.ceil(places), np.floor(places)) * steps + 0.0  # not -0
            is_sound = np.isfinite(rounded) & ((places != 0) | (bound == 0))
            bounds.append(np.where(is_sound, rounded, bound))
    return bounds[0], bounds[1]


def grids(low: Floats, high: Floats) -> Ints:
    """The exponent of each range's grid, or 0 where it has no finite, positive width."""
    exponents: Ints = (high - low).view(np.int64) >> MANTISSA
    return (exponents - BITS) * ((exponents > BITS) & (exponents < _INFINITE))


def grid_steps(exponents: Ints) -> Floats:
    return (exponents << MANTISSA).view(np.float64)
