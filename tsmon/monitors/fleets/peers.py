"""How series compare with their peers. Rows are series, columns are steps, and NaN is a gap."""

from typing import NamedTuple

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel

# A miss is the error that this share of a window's steps stay within, so that a spike, or being
# a step late for a common move, does not count.
_MOST_STEPS = 0.85
_WILD = 0.05  # the share of steps, at each end, that may be wild
_BRIEF = 2.5  # deviations from its mean, where no curve can spend as much as 15% of its steps
_LEAST_GAIN = 0.5  # of a series' usual gain, so that one which goes flat does not fit


class Fits(NamedTuple):
    """Each series as an offset plus a gain times its group's centre, in its own units."""

    gains: Floats
    misses: Floats
    spreads: Floats  # the miss of a flat line


def shapes_of(windows: Floats) -> Floats:
    """Each row with wild steps cut back, and z-normalised. One that is half gaps is all NaN."""
    shapes = np.empty_like(windows)
    _normalise(windows, np.sort(windows, axis=1), shapes, np.empty(len(windows)))
    return shapes


def compare(windows: Floats, usual_gains: Floats | None = None) -> tuple[Floats, Fits]:
    """One group's centre, and how its members fit it."""
    shapes, scales = np.empty_like(windows), np.empty(len(windows))
    _normalise(windows, np.sort(windows, axis=1), shapes, scales)
    centre = quantiles(shapes.T, 0.5)
    # A step that few have reported says nothing about the group.
    centre[2 * np.isnan(shapes).sum(axis=0) > len(shapes) + np.isnan(scales).sum()] = np.nan
    gains, least = np.empty(len(windows)), np.zeros(len(windows))
    errors = np.zeros_like(windows)
    # First without a brief common move, which would outweigh all other steps.
    errors[:, np.abs(centre) > _BRIEF] = np.inf
    _regress(shapes, centre, least, np.ones(len(windows)), gains, errors)
    # Then with all but the steps that fit worst.
    errors -= quantiles(errors, 0.5)[:, None]
    cuts = quantiles(np.abs(errors), _MOST_STEPS)
    if usual_gains is not None and (usual_gains > 0).any():
        shares = (gains * scales)[usual_gains > 0] / usual_gains[usual_gains > 0]
        # When the whole group goes quiet, as solar panels do at night, so may each member.
        level = np.nan_to_num(quantiles(shares[None], 0.5)).clip(0, 1)
        least = _LEAST_GAIN * level * usual_gains / scales
    _regress(shapes, centre, least, 1.5 * cuts, gains, errors)
    return centre, Fits(gains * scales, _misses(errors) * scales, _misses(shapes) * scales)


def _misses(errors: Floats) -> Floats:
    return quantiles(np.abs(errors - quantiles(errors, 0.5)[:, None]), _MOST_STEPS)


def quantiles(rows: Floats, share: float) -> Floats:
    """Of each row's known values. NumPy's `nanquantile` would loop over the rows in Python."""
    ordered = rows.copy()
    ordered.sort(axis=1)
    return _quantiles(ordered, share)


@kernel
def _known(ordered: Floats) -> int:
    count = len(ordered)
    while count and np.isnan(ordered[count - 1]):
        count -= 1
    return count


@kernel
def _quantiles(ordered: Floats, share: float) -> Floats:
    found = np.empty(len(ordered))
    for row in range(len(ordered)):
        place = share * max(_known(ordered[row]) - 1, 0)
        below, above = ordered[row, int(place)], ordered[row, int(np.ceil(place))]
        found[row] = below + (above - below) * (place - int(place))
    return found


@kernel
def _normalise(windows: Floats, ordered: Floats, shapes: Floats, scales: Floats) -> None:
    for row in range(len(windows)):
        count = _known(ordered[row])
        wild = int(_WILD * count) + 1
        low, high = ordered[row, wild], ordered[row, count - 1 - wild]
        total = squares = 0.0
        for step, value in enumerate(windows[row]):
            shapes[row, step] = value
            if not np.isnan(value):
                shapes[row, step] = value = min(max(value - low, low - high), 2 * (high - low))
                total += value
                squares += value * value
        mean = total / count
        spread = np.sqrt(max(squares / count - mean * mean, 0.0))
        scales[row] = max(spread, 1e-150) if 2 * count > windows.shape[1] else np.nan
        for step in range(windows.shape[1]):
            shapes[row, step] = (shapes[row, step] - mean) / scales[row]


@kernel
def _regress(
    shapes: Floats, centre: Floats, least: Floats, cuts: Floats, gains: Floats, errors: Floats
) -> None:
    """Fit the steps whose errors are within the cut, and write new errors."""
    for row in range(len(shapes)):
        count = xs = ys = squares = products = 0.0
        for step, x in enumerate(centre):
            y = shapes[row, step]
            if not np.isnan(x + y) and abs(errors[row, step]) <= cuts[row] + 1e-9:
                count, xs, ys = count + 1, xs + x, ys + y
                squares, products = squares + x * x, products + x * y
        gain = (products - xs * ys / count) / max(squares - xs * xs / count, 1e-9)
        gains[row] = least[row] if least[row] > gain else gain
        for step, x in enumerate(centre):
            errors[row, step] = shapes[row, step] - gains[row] * x
