"""The residual from earlier cycles of a period that is found as the series runs."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import Count, KernelDetector, Scores
from tsmon.detect.scale import LINGER, Readings, clip, narrow
from tsmon.state import record

_BLOCK = 64  # readings between two comparisons; once the lags are known, every fourth chooses
_MEMORY = 32  # blocks
_CLEAR = 0.7  # a period's misfit is at most this share of the mean at longer lags
_SHORTEST = 8  # a shorter period is found by its multiples

_STATE = record(
    count="i8", origin="f8", zone_offset="i8", resumes="i8", residual="f8", lags=("i8", 3)
)


class Periodic(KernelDetector, frozen=True, kw_only=True, tag="periodic"):
    """Expects a reading among those at the three lags, up to `longest`, that fit best.

    These are usually one, two and three periods, which need not be whole numbers of readings.

    Args:
        longest: The longest lag, in readings. It finds periods of up to half of this.
        smooth: About how many residuals are averaged.

    Example:
        >>> values = np.sin(np.arange(2000) * np.pi / 20)
        >>> values[1500:1560] = 0
        >>> 1500 <= int(np.nanargmax(Periodic(longest=128).score(values))) < 1700
        True
    """

    finds = "value"

    longest: Annotated[int, Meta(ge=32, le=100_000)] = 768
    smooth: Count = 4

    @property
    def noise_gain(self) -> float:
        return float(self.smooth**-0.5)

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE, ("f4", (self.longest + _BLOCK,)), ("f4", (self.longest,)))

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, 2 / (self.smooth + 1), np.empty(self.longest, np.float32), *state)


@kernel(allocates=False)
def _update(
    readings: Readings,
    out: Scores,
    rate: float,
    totals: Any,
    states: Any,
    recent: Any,
    misfits: Any,
) -> None:
    longest = misfits.shape[1]
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            zone_offset = readings.local_times[i] - readings.times[i]
            if state.count == 0:
                state.origin = readings.values[i]
            elif zone_offset != state.zone_offset:
                state.resumes = state.count + longest  # a clock change moves a daily cycle
            state.zone_offset = zone_offset
            value, place = narrow(readings.values[i] - state.origin), longest + state.count % _BLOCK
            if state.lags[0] and state.count >= state.resumes:
                a, b = recent[slot, place - state.lags[0]], recent[slot, place - state.lags[1]]
                c = recent[slot, place - state.lags[2]]
                nearest = min(max(value, min(a, b, c)), max(a, b, c))
                state.residual += rate * (value - nearest - state.residual)
                out.score[i], out.unit[i] = abs(state.residual), 1.0
                out.expected[i] = state.origin + nearest
                state.residual = clip(state.residual, LINGER * readings.grain[i])
            recent[slot, place] = value
            state.count += 1
            if state.count % _BLOCK == 0:
                _compare_block(recent[slot], state.count, readings.grain[i], totals, misfits[slot])
                if state.count <= 4 * longest or state.count % (4 * _BLOCK) == 0:
                    _choose_lags(misfits[slot], min(longest, state.count // 2), state.lags)


@kernel(allocates=False, fastmath={"reassoc"})
def _compare_block(recent: Any, count: int, grain: float, totals: Any, misfits: Any) -> None:
    """Update each lag's mean absolute difference, and make room for the next block."""
    longest = len(misfits)
    lags = min(longest, count - _BLOCK + 1)
    for lag in range(1, lags):
        total = np.float32(0)
        for k in range(_BLOCK):
            total += abs(recent[np.uint64(longest + k)] - recent[np.uint64(longest - lag + k)])
        totals[np.uint64(lag)] = total
    for lag in range(1, lags):  # a loop of its own, so that it vectorises
        at = np.uint64(lag)
        blocks: Any = min(np.int32(min(count, 2**30) - lag) // _BLOCK, _MEMORY)
        # An incident fits some lags better than others, and is no period.
        learnt = min(totals[at], 3 * misfits[at] + _BLOCK * grain) if blocks > 1 else totals[at]
        misfits[at] += (learnt - misfits[at]) / blocks
    for k in range(longest):
        recent[k] = recent[k + _BLOCK]


@kernel(allocates=False)
def _choose_lags(misfits: Any, stop: int, lags: Any) -> None:
    """The three best dips of the misfit, if they are clear and well apart."""
    lags[0] = lags[1] = lags[2] = 0
    for turn in range(3):
        later, best = 0.0, np.inf
        for lag in range(stop - 2, _SHORTEST - 1, -1):
            misfit = misfits[lag]
            later += misfits[lag + 1]
            if misfit >= best or misfit * (stop - 1 - lag) >= _CLEAR * later:
                continue
            apart = min(abs(lag - lags[0]), abs(lag - lags[1])) > lag // 8
            if apart and misfit < misfits[lag - 1] and misfit <= misfits[lag + 1]:
                lags[turn], best = lag, misfit
        if not lags[turn]:
            break
    # With one lag alone, an incident would be expected again a period later.
    lags[0], lags[2] = lags[0] if lags[1] else 0, lags[2] or lags[1]
