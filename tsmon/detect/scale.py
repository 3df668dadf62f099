"""A series' coarse measures, which give its detectors a sense of scale."""

from typing import Any, NamedTuple, Self

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import inlined, kernel
from tsmon.state import Runs, record

TINY = 1e-100  # the grain of a series that has never moved
_HUGE = 1e100  # values are held within this, so that their squares stay finite
_ROUNDING = 1e-14
_STEP_MEMORY = 1000
LINGER = 1000  # grains; a smoothed residual keeps no more, so that a wild value soon fades
LONG_GAP = 10  # usual intervals, after which a series may be anywhere
_RARE_MOVES = 0.01  # a series that moves less often than this is taken to be at rest
_EPOCH = 32_768  # points; the range is that of this epoch and the last
_CADENCE_MEMORY = 64

SCALE = record(
    count="i8",
    time="i8",
    value="f8",
    resolution="f8",  # the least change yet
    step="f8",  # the mean change
    moving="f8",  # the share of readings that are a change
    low="f8",
    high="f8",
    new_low="f8",
    new_high="f8",
    cadence="f8",
)


class Readings(NamedTuple):
    """`Runs`, with what was known of each point's series just before that point."""

    slots: Ints
    bounds: Ints
    times: Ints
    local_times: Ints
    values: Floats
    grain: Floats  # the least change that means anything; always above 0
    extent: Floats  # from the lowest reading to the highest
    cadence: Floats  # the usual time between readings
    resolution: Floats  # the least change yet
    highest: Floats
    moving: Floats  # the share of readings that are a change

    @classmethod
    def measure(cls, runs: Runs, scales: Any) -> Self:
        readings = cls(*runs[:4], *np.empty((7, len(runs.values))))
        _measure(runs.values, readings, scales)
        return readings

    @classmethod
    def of_one(cls, values: Floats, times: Ints | None = None, slot: int = 0) -> Self:
        readings = cls.measure(Runs.of_one(values, times), np.zeros(1, SCALE))
        return readings._replace(slots=np.array([slot]))


@kernel(allocates=False)
def _measure(values: Floats, readings: Readings, scales: Any) -> None:
    for run, slot in enumerate(readings.slots):
        scale = scales[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            value = readings.values[i] = min(max(values[i], -_HUGE), _HUGE)
            # A sensor's last digit counts in full only if the reading changes often.
            digit = min(scale.resolution, 5 * scale.step)
            noise = scale.step / (4 * max(scale.moving, _RARE_MOVES))
            rounding = _ROUNDING * max(scale.low, -scale.high)
            readings.grain[i] = max(digit, noise, rounding, TINY)
            readings.extent[i], readings.cadence[i] = scale.high - scale.low, scale.cadence
            readings.highest[i] = scale.high
            readings.resolution[i], readings.moving[i] = scale.resolution, scale.moving
            if scale.count == 0:
                scale.new_low = scale.new_high = value
            else:
                _learn_step(scale, abs(value - scale.value))
                interval = float(readings.times[i]) - float(scale.time)
                if scale.cadence > 0:
                    interval = min(interval, 4 * scale.cadence)
                scale.cadence += (interval - scale.cadence) / min(scale.count, _CADENCE_MEMORY)
            if scale.count % _EPOCH == 0:
                scale.low, scale.high = scale.new_low, scale.new_high
                scale.new_low = scale.new_high = value
            scale.low, scale.new_low = min(scale.low, value), min(scale.new_low, value)
            scale.high, scale.new_high = max(scale.high, value), max(scale.new_high, value)
            scale.count, scale.time, scale.value = scale.count + 1, readings.times[i], value


@inlined
def _learn_step(scale: Any, step: float) -> None:
    if step > 0 and (step < scale.resolution or scale.resolution == 0):
        scale.resolution = step
    if scale.step > TINY:
        step = min(step, max(20 * scale.step / max(scale.moving, _RARE_MOVES), scale.resolution))
    rate = 1 / min(scale.count, _STEP_MEMORY)
    scale.step += rate * (max(step, TINY / 100) - scale.step)
    scale.moving += rate * ((1.0 if step > 0 else TINY) - scale.moving)


@inlined
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def narrow(value: float) -> float:
    """A value that float32 can hold, and square."""
    return clip(value, 1e18)
