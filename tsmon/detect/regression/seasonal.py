"""The residual from the same time on earlier days or weeks."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats
from tsmon.compiled import inlined, kernel
from tsmon.detect.contract import Count, KernelDetector, Scores, Yardstick
from tsmon.detect.scale import LINGER, Readings, clip, narrow
from tsmon.detect.statistical.median import median
from tsmon.options import Duration
from tsmon.state import record

_DAY = Duration.parse("1d")
_NAMES = {"1d": "daily", "1w": "weekly"}
_STATE = record(count="i8", origin="f8", bin="i8", filled="i8", total="f8", residual="f8")


class Seasonal(KernelDetector, frozen=True, kw_only=True, tag="seasonal"):
    """Compares a reading with the same time in the last `cycles` periods, on the user's clock.

    It expects the nearest of them, so that a Monday can follow a Friday, or their median, which
    is sharper. Either way one odd day is not expected again. Residuals are averaged over about
    `smooth` readings.

    Args:
        period: The length of the season. In settings it is a duration, such as "1w".
        bins: Into how many parts a period is cut.
        cycles: How many earlier periods are kept.
        smooth: About how many residuals are averaged.
        expect: The "nearest" of the earlier periods, or their "median".

    Example:
        >>> hours = np.datetime64("2026-03-02T00") + np.arange(240)
        >>> values = np.tile(np.r_[np.full(8, 5.0), np.full(16, 50.0)], 10)
        >>> values[204] = 5  # usual by night, but this is noon
        >>> int(np.nanargmax(Seasonal(bins=24, smooth=1).score(values, hours)))
        204
    """

    finds = "value"
    seasonal = True
    unlearnt = ("tests", "expect")

    period: Duration = _DAY
    bins: Count = 288
    cycles: Annotated[int, Meta(ge=2, le=16)] = 3
    smooth: Count = 4
    expect: Literal["nearest", "median"] = "nearest"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.period < self.bins:
            raise ValueError("`period` is too short for its `bins`")

    @property
    def name(self) -> str:
        return _NAMES.get(str(self.period), "seasonal")

    @property
    def yardstick(self) -> Yardstick:
        return "sides"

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
        rate, nearest = 2 / (self.smooth + 1), self.expect == "nearest"
        _update(readings, out, float(self.period), rate, nearest, np.empty(self.cycles), *state)


@kernel(allocates=False)
def _update(
    readings: Readings,
    out: Scores,
    period: float,
    rate: float,
    nearest: bool,
    scratch: Floats,
    states: Any,
    means: Any,
) -> None:
    _, bins, cycles = means.shape
    bins_a_nanosecond = bins / period
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        place, typical, slope = state.bin % bins, math.nan, math.nan
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            if state.count == 0:
                state.origin = readings.values[i]
                for empty in range(bins):
                    for cycle in range(cycles):
                        means[slot, empty, cycle] = np.nan
            # Bins start a little early, so that jitter around a round time stays in one bin.
            position = readings.local_times[i] * bins_a_nanosecond
            current = math.floor(position + 0.1)
            if current != state.bin:
                if state.filled:
                    for cycle in range(cycles - 1, 0, -1):
                        means[slot, place, cycle] = means[slot, place, cycle - 1]
                    means[slot, place, 0] = narrow(state.total / state.filled)
                state.bin, state.filled, state.total, place = current, 0, 0.0, current % bins
                slope = math.nan
            value = readings.values[i] - state.origin
            state.count += 1
            state.filled += 1
            state.total += value
            if not np.isnan(means[slot, place, 1]):
                if math.isnan(slope):
                    typical, slope = _profile(means[slot], place, scratch)
                # A bin's mean stands at the middle of its readings, if it has several.
                step = readings.cadence[i] * bins_a_nanosecond
                rise = slope * (position - current - 0.5 + step / 2) if step < 0.75 else 0.0
                expected = means[slot, place, 0] + rise if nearest else typical + rise
                for cycle in range(1, cycles if nearest else 1):
                    if abs(value - means[slot, place, cycle] - rise) < abs(value - expected):
                        expected = means[slot, place, cycle] + rise
                state.residual += rate * (value - expected - state.residual)
                out.score[i], out.unit[i] = abs(state.residual), 1.0
                out.expected[i] = state.origin + expected
                state.residual = clip(state.residual, LINGER * readings.grain[i])


@inlined
def _profile(means: Any, place: int, scratch: Floats) -> tuple[float, float]:
    """A bin's median, and the rise across it. That is the lesser step, so an edge gives none."""
    typical = _median(means, place, scratch)
    before = typical - _median(means, place - 1, scratch)
    after = _median(means, place + 1 - len(means), scratch) - typical
    return typical, math.copysign(
        min(abs(before), abs(after)), after
    ) if before * after > 0 else 0.0


@inlined
def _median(means: Any, place: int, scratch: Floats) -> float:
    known = 0
    while known < len(scratch) and not np.isnan(means[place, known]):
        scratch[known] = means[place, known]
        known += 1
    return median(scratch, known) if known else math.nan
