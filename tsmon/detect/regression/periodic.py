"""The residual from earlier cycles of a period that is found as the series runs."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import Count, KernelDetector, Scores
from tsmon.detect.gauge import Readings, narrow
from tsmon.state import record

_BLOCK = 64  # readings between two searches
_MEMORY = 32  # blocks
_SHORTEST = 8  # a shorter period is found by its multiples

_STATE = record(count="i8", origin="f8", residual="f8", lags=("i8", 3))


class Periodic(KernelDetector, frozen=True, kw_only=True, tag="periodic"):
    """Expects the median of the readings at the three lags, up to `longest`, that fit best.

    These are usually one, two and three periods, which need not be whole numbers of readings.
    """

    family = "regression"
    finds = "value"

    longest: Annotated[int, Meta(ge=32, le=100_000)] = 512
    smooth: Count = 4

    @property
    def noise_gain(self) -> float:
        return float(self.smooth**-0.5)

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE, ("f4", (self.longest + _BLOCK,)), ("f4", (self.longest,)))

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, 2 / (self.smooth + 1), *state)


@kernel
def _update(
    readings: Readings, out: Scores, rate: float, states: Any, recent: Any, misfits: Any
) -> None:
    longest = misfits.shape[1]
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            if state.count == 0:
                state.origin = readings.values[i]
            value, place = narrow(readings.values[i] - state.origin), longest + state.count % _BLOCK
            if state.lags[0]:
                a, b = recent[slot, place - state.lags[0]], recent[slot, place - state.lags[1]]
                c = recent[slot, place - state.lags[2]]
                if state.lags[2] == state.lags[1]:  # of only two cycles, trust the nearer
                    c = value
                expected = max(min(a, b), min(max(a, b), c))
                state.residual += rate * (value - expected - state.residual)
                out.score[i], out.unit[i] = abs(state.residual), 1.0
                out.expected[i] = state.origin + expected
            recent[slot, place] = value
            state.count += 1
            if state.count % _BLOCK == 0:
                _compare_block(recent[slot], state.count, misfits[slot])
                _choose_lags(misfits[slot], min(longest, state.count // 2), state.lags)


@kernel(fastmath={"reassoc"})
def _compare_block(recent: Any, count: int, misfits: Any) -> None:
    """Update each lag's mean absolute difference, and make room for the next block."""
    longest = len(misfits)
    for lag in range(1, min(longest, count - _BLOCK + 1)):
        total = np.float32(0)
        for k in range(_BLOCK):
            total += abs(recent[np.uint64(longest + k)] - recent[np.uint64(longest - lag + k)])
        misfits[lag] += (total - misfits[lag]) / min((count - lag) // _BLOCK, _MEMORY)
    for k in range(longest):
        recent[k] = recent[k + _BLOCK]


@kernel
def _choose_lags(misfits: Any, stop: int, lags: Any) -> None:
    """The three best dips of the misfit. A series that is smooth at every lag has none."""
    first = second = third = 0
    for lag in range(_SHORTEST, stop - 1):
        misfit = misfits[lag]
        if third and misfit >= misfits[third]:
            continue
        if misfit < misfits[lag - 1] and misfit <= misfits[lag + 1]:
            if not first or misfit < misfits[first]:
                first, second, third = lag, first, second
            elif not second or misfit < misfits[second]:
                second, third = lag, second
            else:
                third = lag
    lags[0], lags[1], lags[2] = first, second or first, third or second or first
    if not second:
        lags[0] = 0
