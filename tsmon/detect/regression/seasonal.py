"""The residual from the same time on earlier days or weeks."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import Count, KernelDetector, Scores
from tsmon.detect.scale import LINGER, Readings, clip, narrow
from tsmon.options import Duration
from tsmon.state import record

_DAY = Duration.parse("1d")
_NAMES = {"1d": "daily", "1w": "weekly"}
_STATE = record(count="i8", origin="f8", bin="i8", filled="i8", total="f8", residual="f8")


class Seasonal(KernelDetector, frozen=True, kw_only=True, tag="seasonal"):
    """Compares a reading with the same time in the last `cycles` periods, on the user's clock.

    The nearest of them counts, so one odd day is not expected again, and a Monday can follow a
    Friday. Residuals are averaged over about `smooth` readings.
    """

    finds = "value"

    period: Duration = _DAY
    bins: Count = 288
    cycles: Annotated[int, Meta(ge=2, le=16)] = 3
    smooth: Count = 4

    def __post_init__(self) -> None:
        if self.period < self.bins:
            raise ValueError("`period` is too short for its `bins`")

    @property
    def name(self) -> str:
        return _NAMES.get(str(self.period), "seasonal")

    @property
    def noise_gain(self) -> float:
        return float(self.smooth**-0.5)

    @property
    def trial(self) -> int:
        """A threshold that was learnt by night would not hold at dawn."""
        return min(self.period, _DAY)

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE, ("f4", (self.bins, self.cycles)))

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, float(self.period), 2 / (self.smooth + 1), *state)


@kernel
def _update(
    readings: Readings, out: Scores, period: float, rate: float, states: Any, means: Any
) -> None:
    _, bins, cycles = means.shape
    bins_a_nanosecond = bins / period
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        place = state.bin % bins
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            if state.count == 0:
                state.origin = readings.values[i]
                for empty in range(bins):
                    for cycle in range(cycles):
                        means[slot, empty, cycle] = np.nan
            # Bins start a little early, so that jitter around a round time stays in one bin.
            current = math.floor(readings.local_times[i] * bins_a_nanosecond + 0.1)
            if current != state.bin:
                if state.filled:
                    for cycle in range(cycles - 1, 0, -1):
                        means[slot, place, cycle] = means[slot, place, cycle - 1]
                    means[slot, place, 0] = narrow(state.total / state.filled)
                state.bin, state.filled, state.total, place = current, 0, 0.0, current % bins
            value = readings.values[i] - state.origin
            state.count += 1
            state.filled += 1
            state.total += value
            if not np.isnan(means[slot, place, 1]):
                nearest = means[slot, place, 0]
                for cycle in range(1, cycles):
                    if abs(value - means[slot, place, cycle]) < abs(value - nearest):
                        nearest = means[slot, place, cycle]
                state.residual += rate * (value - nearest - state.residual)
                out.score[i], out.unit[i] = abs(state.residual), 1.0
                out.expected[i] = state.origin + nearest
                state.residual = clip(state.residual, LINGER * readings.grain[i])
