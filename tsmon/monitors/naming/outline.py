"""An incident's shape, apart from its level, its size and its speed."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tsmon.alerts.alert import Alert
from tsmon.arrays import Bools, Floats, as_floats

POINTS = 48
RADIUS = 3  # of DTW between outlines
ALIKE = 0.26  # the distance up to which two outlines are one shape

_UNNAMED_KINDS = ("silent", "stuck", "relation", "left_group", "mode", "transaction")
_TAIL = 10  # readings at the end of a window that are taken to be normal
_EDGE = 0.1  # of the peak: where an incident begins and ends
_MARGIN = 0.15  # of its length, kept on each side
_CYCLES = 200  # frequencies that a baseline may have
_LONGEST = 1024  # readings of a window that are looked at


class Outline(NamedTuple):
    curve: Floats  # POINTS long, with a root mean square of 1
    size: float  # the largest departure from the baseline, in the series' units
    length: int  # readings


def can_be_named(alert: Alert) -> bool:
    return alert.kind not in _UNNAMED_KINDS and alert.window_onset > 0


def outline_of(alert: Alert) -> Outline | None:
    if not can_be_named(alert):
        return None
    return outline(alert.window, alert.window_onset)


def outline(window: Sequence[float], onset: int) -> Outline | None:
    """Of readings that begin normal, with an incident from about `onset`. None if they are flat."""
    values = as_floats(window[:_LONGEST]) - window[0]
    steps = np.arange(len(values))
    # An incident that starts gently is dated late, so only half of the lead is taken on trust.
    normal = steps < max(onset // 2, 1)
    level, tail = values[normal].mean(), max(len(values) - min(_TAIL, onset), onset + 1)
    back = np.abs(values[tail:] - level) < 0.7 * np.abs(values - level).max()
    normal[tail:] = back.all()  # unless the series has stayed away
    for _ in range(2):
        errors = values - _baseline(values, normal)
        size, noise = np.abs(errors).max(), np.sqrt(np.mean(errors[normal] ** 2))
        if not 3 * noise < size < np.inf:
            return None
        stirred = np.flatnonzero(np.abs(errors) >= min(max(_EDGE * size, 4 * noise), size))
        first, last = stirred[0], stirred[-1]
        margin = max(_MARGIN * (last - first + 1), 1)
        normal |= (steps < first - 2 * margin) | (steps > last + 2 * margin)
    # Each point is the mean over its stretch, so that noise is averaged out.
    bounds = np.linspace(first - margin, last + 1 + margin, POINTS + 1)
    area = np.interp(bounds, np.arange(len(values) + 1), np.append(0, errors.cumsum()))
    curve = np.diff(area) / size
    return Outline(curve / np.sqrt(np.mean(curve**2)), float(size), int(last - first + 1))


def _baseline(values: Floats, normal: Bools) -> Floats:
    """What the series would have done: a level, or a cycle if that fits clearly better.

    The slowest cycles serve as trends.
    """
    count, level = normal.sum(), values[normal].mean()
    known, waves = (values - level) * normal, _waves()[: len(values)]
    sines, cosines, sine_squares, products = (normal @ waves).reshape(4, -1)
    cosine_squares = count - sine_squares - cosines**2 / count + 1e-9
    sine_squares, products = (
        sine_squares - sines**2 / count + 1e-9,
        products - sines * cosines / count,
    )
    on_sines, on_cosines = (known @ waves[:, : 2 * _CYCLES]).reshape(2, -1)
    determinant = sine_squares * cosine_squares - products**2
    a = (on_sines * cosine_squares - on_cosines * products) / determinant
    b = (on_cosines * sine_squares - on_sines * products) / determinant
    explained = a * on_sines + b * on_cosines
    best = explained.argmax()
    if count < 2 * _TAIL or not explained[best] > 0.5 * (known @ known):
        return np.full(len(values), level)
    cycle = a[best] * waves[:, best] + b[best] * waves[:, _CYCLES + best]
    return as_floats(level + cycle - cycle[normal].mean())


@cache
def _waves() -> Floats:
    """For each step: every cycle's sine, then their cosines, squared sines and products."""
    angles = 2 * np.pi * np.arange(_LONGEST)[:, None] * np.linspace(1 / 2000, 1 / 8, _CYCLES)
    sines, cosines = np.sin(angles), np.cos(angles)
    return np.hstack([sines, cosines, sines**2, sines * cosines])


def distances(curves: Sequence[Floats], others: Sequence[Floats]) -> Floats:
    """From each outline's curve to each other's: DTW, as a root mean square."""
    from tsmon.series.measure import pairwise_distances

    table = pairwise_distances(np.array(curves), np.array(others), "dtw", RADIUS, n_jobs=1)
    return as_floats(table / np.sqrt(POINTS))
