"""The mean and spread of every sliding window, and the rule for which windows are flat.

Z-normalising would blow a plateau's noise up into a shape. So a window counts as flat when its
spread is under a ten-thousandth of the series' usual activity, which no choice of unit changes.
Activity is the spread that two neighbouring windows both reach, at its 95th percentile: one wild
value cannot raise it, and a long plateau does not lower it.
"""

import math
from typing import NamedTuple

import numpy as np

from tsmon.arrays import Bools, Floats
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.series.window_kernels import mean_and_spread, shape_scale

FLAT_SHARE = 1e-4
ACTIVE_QUANTILE = 0.95
# A running sum has lost too many digits once the spread falls this far below its peak.
FALL = 1e-3

_OCTAVES = 256
FLAT_STATE_SIZE = 3 + _OCTAVES


class Moments(NamedTuple):
    """`(values - mean) * scale` z-normalises a window. A scale is 0 if flat, and NaN at a gap."""

    values: Floats  # the series less a typical value, with each gap filled in
    means: Floats
    scales: Floats
    restarts: Bools  # windows at which any running sum must be taken afresh


def sliding_moments(series: Floats, window: int, flat: float | None = None) -> Moments:
    gaps = np.isnan(series)
    has_gaps = gaps.any()
    if has_gaps:
        last_known = np.maximum.accumulate(np.where(gaps, gaps.argmin(), np.arange(len(series))))
        series = np.nan_to_num(series[last_known])
    sample = np.sort(series[:: len(series) // 64 + 1])
    origin = float(sample[len(sample) // 2])
    values = series - origin
    count = len(values) - window + 1
    means, scales, restarts = np.empty(count), np.empty(count), np.zeros(count, np.bool_)
    _slide(values, window, means, scales)
    if flat is None:
        flat = _flat_spread(scales, window)
    _spreads_to_scales(means, origin, checked_flat(flat), scales, restarts)
    if has_gaps:
        gaps_before = np.concatenate(([0], np.cumsum(gaps)))
        scales[gaps_before[window:] > gaps_before[:-window]] = np.nan
    return Moments(values, means, scales, restarts)


def checked_flat(flat: float) -> float:
    if not flat >= 0:
        raise InputError(f"flat is a standard deviation, so it must be at least 0, not {flat}.")
    return float(flat)


def _flat_spread(spreads: Floats, window: int) -> float:
    if len(spreads) <= window:
        return 0.0
    stride = len(spreads) // 8192 + 1
    shared = np.sort(np.minimum(spreads[window::stride], spreads[:-window:stride]))
    return FLAT_SHARE * float(shared[int(ACTIVE_QUANTILE * len(shared))])


@kernel
def _slide(values: Floats, window: int, means: Floats, spreads: Floats) -> None:
    share = 1.0 / window
    origin = offset = variance = peak = 0.0
    age = window
    for start in range(len(means)):
        if age < window:
            # Sums run about the mean at the last fresh start, so a far-off level costs no digits.
            entering, leaving = values[start + window - 1] - origin, values[start - 1] - origin
            change = (entering - leaving) * share
            variance += change * (entering + leaving - 2 * offset - change)
            offset += change
            peak = max(peak, variance)
        if age >= window or variance < peak * FALL:
            origin, spread = mean_and_spread(values[start : start + window])
            variance = peak = spread * spread
            offset, age = 0.0, 0
        age += 1
        means[start], spreads[start] = origin + offset, math.sqrt(variance)


@kernel
def _spreads_to_scales(
    means: Floats, origin: float, flat: float, spreads: Floats, restarts: Bools
) -> None:
    peak = 0.0
    for i in range(len(means)):
        spread = spreads[i]
        spreads[i] = shape_scale(means[i] + origin, spread, flat)
        if spreads[i] > 0 and spread < peak * FALL:
            restarts[i], peak = True, spread
        peak = max(peak, spread)


@kernel
def learn_flat(state: Floats, spread: float) -> None:
    """The flat rule for a stream. Call it with the spread of every window-th window.

    `state` starts as FLAT_STATE_SIZE zeros, and `state[0]` is the flat spread so far. The rest is
    the last spread, a count, and a histogram of activity by powers of two.
    """
    shared, state[1] = min(state[1], spread), spread
    if not shared > 0:
        return
    counts = state[3:]
    counts[min(max(math.floor(math.log2(shared)) + _OCTAVES // 2, 0), _OCTAVES - 1)] += 1
    state[2] += 1
    octave, above = _OCTAVES, 0.0
    while above <= (1 - ACTIVE_QUANTILE) * state[2]:
        octave -= 1
        above += counts[octave]
    state[0] = FLAT_SHARE * 2.0 ** (octave - _OCTAVES // 2) if octave else 0.0
