"""Tails of the readings' own distribution: by quantiles, and by extreme-value theory."""

import math
from typing import Annotated, Any

from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import KernelDetector, Scores, Yardstick
from tsmon.detect.scale import Readings
from tsmon.state import record

_MEMORY = 4000
_PEAK_SHARE = 0.02  # the readings on each side that the tail is fitted to
_FEWEST_PEAKS = 20

# Each pair is for the upper side and for the lower side, whose values are negated.
_STATE = record(
    count="i8",
    median="f8",
    spread="f8",
    edges=("f8", 2),
    peaks=("f8", 2),
    excess=("f8", 2),
    squares=("f8", 2),
)


class Quantile(KernelDetector, frozen=True, kw_only=True, tag="quantile"):
    """The distance from the median, over that of the quantile which leaves `tail` on that side.

    Args:
        tail: The share of readings beyond the quantile, on each side.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500] = 40
        >>> int(np.nanargmax(Quantile(tail=0.05).score(values)))
        1500
    """

    finds = "value"

    tail: Annotated[float, Meta(ge=0.001, le=0.25)] = 0.02

    @property
    def yardstick(self) -> Yardstick:
        return "sides"

    @property
    def quiet(self) -> float:
        return 1.0

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, self.tail, 0.0, *state)


class ExtremeValue(KernelDetector, frozen=True, kw_only=True, tag="extreme_value"):
    """Fits a generalised Pareto tail to peaks over a threshold. A chance of `risk` scores 1.

    Args:
        risk: The chance that an ordinary reading scores 1 or more.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500] = 40
        >>> int(np.nanargmax(ExtremeValue(risk=1e-5).score(values)))
        1500
    """

    finds = "value"

    risk: Annotated[float, Meta(gt=0, le=0.001)] = 1e-6

    @property
    def yardstick(self) -> Yardstick:
        return "one"

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, _PEAK_SHARE, self.risk, *state)


@kernel(allocates=False)
def _update(readings: Readings, out: Scores, tail: float, risk: float, states: Any) -> None:
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            value, grain = readings.values[i], readings.grain[i]
            if state.count == 0:
                state.median = value
            deviation = value - state.median
            side = int(deviation < 0)
            unit = max(state.edges[side], grain)
            if risk:
                unit = _return_level(state, side, unit, grain, risk)
            if state.count * tail >= 2 and (not risk or state.count * tail >= _FEWEST_PEAKS):
                out.score[i], out.expected[i] = abs(deviation) / unit, state.median
                out.unit[i] = unit
            excess = min(abs(deviation), unit) - state.edges[side]
            if risk and excess > 0 and state.count * tail >= 2:
                state.peaks[side] = min(state.peaks[side] + 1, _MEMORY * tail)
                state.excess[side] += (excess - state.excess[side]) / state.peaks[side]
                state.squares[side] += (excess**2 - state.squares[side]) / state.peaks[side]
            _track(state, deviation, grain, tail)


@kernel(allocates=False)
def _track(state: Any, deviation: float, grain: float, tail: float) -> None:
    """Move each quantile by a small step, up or down, so that wild readings count as any other."""
    state.count += 1
    rate = 1 / min(state.count, _MEMORY)
    scale = max(state.spread, grain)
    state.spread += rate * (min(abs(deviation), 10 * scale) - state.spread)
    state.median += math.copysign(min(abs(deviation), 4 * rate * scale), deviation)
    for side in range(2):
        beyond = (-deviation if side else deviation) > state.edges[side]
        step = min(2 * rate / tail, 0.5) * max(scale, state.edges[side] / 4)
        state.edges[side] = max(state.edges[side] + step * (beyond - tail), 0.0)


@kernel(allocates=False)
def _return_level(state: Any, side: int, edge: float, grain: float, risk: float) -> float:
    """The deviation that is passed with this chance, with the tail fitted by its moments."""
    mean, depth = max(state.excess[side], grain), math.log(_PEAK_SHARE / risk)
    if state.peaks[side] < _FEWEST_PEAKS / 2:
        return edge * (1 + depth / 2)
    variance = max(state.squares[side] - state.excess[side] ** 2, grain**2)
    # Never a tail with an end: so few peaks cannot show that there is one.
    shape = max((1 - mean**2 / variance) / 2, 1e-6)
    return edge + mean * (1 - shape) * math.expm1(shape * depth) / shape
