"""Kernels that put one window into another form. None allocates, so detectors call them a point."""

import math

from tsmon.arrays import Floats
from tsmon.compiled import kernel

# A spread this small beside the mean is the rounding of float64, not movement.
ROUNDING = 1e-14
# A value on a breakpoint takes the upper symbol, whichever way its last bits were rounded.
BREAKPOINT_SLACK = 1e-9


@kernel(fastmath={"reassoc"})
def _sum_of_gaps(window: Floats, origin: float) -> tuple[float, float]:
    total = squares = 0.0
    for i in range(len(window)):
        gap = _gap(window[i], origin)
        total += gap
        squares += gap * gap
    return total, squares


@kernel(fastmath=False)
def _gap(value: float, origin: float) -> float:
    """A subtraction that the caller's freedom to reorder its sums does not reach."""
    return value - origin


@kernel
def mean_and_spread(window: Floats) -> tuple[float, float]:
    """The mean and the population standard deviation, accurate at any offset."""
    mean = window[0] + _sum_of_gaps(window, window[0])[0] / len(window)
    return mean, math.sqrt(_sum_of_gaps(window, mean)[1] / len(window))


@kernel
def shape_scale(mean: float, spread: float, flat: float) -> float:
    """What z-normalising multiplies by: 1 / spread, or 0 for a spread of at most `flat`."""
    return 0.0 if spread <= max(flat, ROUNDING * abs(mean)) else 1.0 / spread


@kernel
def znormalise_into(window: Floats, flat: float, out: Floats) -> float:
    """Write the window's z-scores, or zeros if its spread is at most `flat`. Gives the spread.

    `out` may be `window`.
    """
    mean, spread = mean_and_spread(window)
    scale = shape_scale(mean, spread, flat)
    for i in range(len(window)):
        out[i] = (window[i] - mean) * scale
    return spread


@kernel
def paa_into(window: Floats, out: Floats) -> None:
    """Write the means of `len(out)` equal segments. A point on a border is shared by both."""
    length, segments = len(window), len(out)
    for segment in range(segments):
        # Positions count in 1 / segments of a point, so that every border is a whole number.
        start, stop = segment * length, (segment + 1) * length
        total = 0.0
        for i in range(start // segments, (stop - 1) // segments + 1):
            total += window[i] * (min(stop, (i + 1) * segments) - max(start, i * segments))
        out[segment] = total / length


@kernel
def sax_symbol(value: float, breakpoints: Floats) -> int:
    """How many breakpoints lie at or below the value."""
    symbol = 0
    for i in range(len(breakpoints)):
        symbol += value + BREAKPOINT_SLACK >= breakpoints[i]
    return symbol


@kernel
def sax_code(means: Floats, breakpoints: Floats) -> int:
    """A word as one number below alphabet ** segments, with the first symbol most significant."""
    code = 0
    for i in range(len(means)):
        code = code * (len(breakpoints) + 1) + sax_symbol(means[i], breakpoints)
    return code


@kernel
def project_into(matrix: Floats, window: Floats, out: Floats) -> None:
    """Write `matrix @ window`. Unlike BLAS, it gives the same bits however windows are batched."""
    for row in range(matrix.shape[0]):
        out[row] = dot(matrix[row], window)


@kernel(fastmath={"reassoc", "contract"})
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
