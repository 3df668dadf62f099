"""An anomaly's shape, apart from its level, its size and its speed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsmon.alerts.alert import Alert
from tsmon.arrays import Floats, as_floats
from tsmon.monitors.naming.baseline import LONGEST, departures
from tsmon.series.distances.warping import squared_dtw

POINTS = 48
RADIUS = 3  # of DTW between signatures
ALIKE = 0.26  # the distance up to which two signatures are one shape
WHOLE = 128  # readings since the onset, from which an open alert's shape is judged

_SPEEDS = 5  # times faster or slower, beyond which the same signature is another thing
_UNNAMED_KINDS = ("silent", "stuck", "relation", "left_group", "mode", "transaction")
_EDGE = 0.1  # of the peak: where an anomaly begins and ends
_MARGIN = 0.15  # of its length, kept on each side


class Signature(NamedTuple):
    curve: Floats  # POINTS long, with a root mean square of 1
    size: float  # the largest departure from the baseline, in the series' units
    length: int  # readings
    blur: float  # about how far noise has moved the curve, as a distance


def can_be_named(alert: Alert) -> bool:
    return alert.kind not in _UNNAMED_KINDS and alert.window_onset > 0


def can_be_muted(alert: Alert) -> bool:
    return can_be_named(alert) and alert.kind != "limit"


def signature_of(alert: Alert) -> Signature | None:
    if not can_be_named(alert):
        return None
    return signature(alert.window, alert.window_onset)


def signature(window: Sequence[float], onset: int) -> Signature | None:
    """Of readings that begin normal, with an anomaly from about `onset`. None if they are flat."""
    values = as_floats(window[:LONGEST]) - window[0]
    errors, noise = departures(values, onset)
    size = np.abs(errors).max()
    if not 4 * noise < size < np.inf:
        return None
    # The stretch that stands out most in all, so that a stray reading far off is left out.
    excess = np.append(0, (np.abs(errors) - max(_EDGE * size, 2 * noise)).cumsum())
    stop = int((excess - np.minimum.accumulate(excess)).argmax())
    start = int(excess[:stop].argmin())
    margin = max(_MARGIN * (stop - start), 1)
    # Each point is the mean over its stretch, so that noise is averaged out.
    bounds = np.linspace(start - margin, stop + margin, POINTS + 1)
    # Past the window's end the series stays where it was, so that a step is no pulse.
    errors = np.append(errors, np.full(int(margin) + 1, errors[-3:].mean()))
    area = np.interp(bounds, np.arange(len(errors) + 1), np.append(0, errors.cumsum()))
    curve = np.diff(area) / size
    height, stride = np.sqrt(np.mean(curve**2)), bounds[1] - bounds[0]
    blur = noise / size * stride / np.sqrt(max(stride, 1)) / height
    return Signature(curve / height, float(size), stop - start, float(blur))


def distances(curves: Sequence[Floats], others: Sequence[Floats]) -> Floats:
    """From each signature's curve to each other's: DTW, as a root mean square."""
    from tsmon.series.distances.measure import pairwise_distances

    table = pairwise_distances(np.array(curves), np.array(others), "dtw", RADIUS, n_jobs=1)
    return as_floats(table / np.sqrt(POINTS))


def distance(one: Signature | None, other: Signature | None) -> float:
    """As `distances` gives it, or infinite unless both have shapes of a comparable speed."""
    if not (one and other and 1 / _SPEEDS <= other.length / one.length <= _SPEEDS):
        return math.inf
    squared = squared_dtw(one.curve, other.curve, RADIUS, math.inf, np.empty(POINTS + 1))
    return math.sqrt(squared) / math.sqrt(POINTS)
