"""Runs and rests that are too long or too short."""

import math
from typing import Any

from numpy.typing import DTypeLike

from tsmon.batch import DAY
from tsmon.compiled import inlined, kernel
from tsmon.detect.contract import KernelDetector, Scores
from tsmon.detect.scale import LONG_GAP, Readings, clip
from tsmon.state import record

# The swing is taken over epochs that double in length, until each holds a daily job.
_SHORTEST_EPOCH, _LONGEST_EPOCH, _EPOCH_TIME = 128, 4096, 1.15 * DAY
_HYSTERESIS = 0.1  # of the swing
_FEWEST, _MEMORY = 3, 64  # completed runs or rests
_LEAST_SPREAD = 0.05  # of the usual length
_OVERDUE = 16  # times the usual length, past which a state has become the rule

# Pairs are for rests and for runs.
_STATE = record(
    count="i8",
    epoch_count="i8",
    epoch_time="i8",
    last="i8",
    length="i8",
    low="f8",
    high="f8",
    lows=("f8", 3),  # of this epoch and the two before
    highs=("f8", 3),
    ended=("f4", 2),
    usual=("f4", 2),
    spread=("f4", 2),
    on="?",
    whole="?",  # the state's start was seen
)


class Durations(KernelDetector, frozen=True, kw_only=True, tag="durations"):
    """How unusual the time spent above, or below, the middle of the series' usual swing is.

    It finds a compressor that does not stop and a job that does not come, however loose their
    timing. The score is in mean deviations of the lengths of earlier runs, or rests.

    Example:
        >>> import numpy as np
        >>> values = np.tile(np.r_[np.zeros(20), np.ones(20)], 50)
        >>> values[1500:1600] = 1
        >>> 1500 <= int(np.nanargmax(Durations().score(values))) < 1700
        True
    """

    finds = "rhythm"

    @property
    def quiet(self) -> float:
        return 1.5

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, *state)


@kernel(allocates=False)
def _update(readings: Readings, out: Scores, states: Any) -> None:
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            value, time, score = readings.values[i], readings.times[i], 0.0
            _follow_swing(state, value, time)
            state.whole &= time - state.last <= LONG_GAP * readings.cadence[i]
            side, state.last = int(state.on), time
            share = 0.5 - _HYSTERESIS if state.on else 0.5 + _HYSTERESIS
            switches = state.on != (value > state.low + share * (state.high - state.low))
            if state.whole and state.ended[side] >= _FEWEST:
                usual = state.usual[side]
                # A length is known only to a reading, and a spread of few lengths only roughly.
                spread = state.spread[side] * (1 + 2 / state.ended[side]) + _LEAST_SPREAD * usual
                score = (state.length - usual) / (spread + 0.5)
                if switches and score < 0:  # too short, which lengths near 0 can hardly show
                    score *= -math.sqrt(usual / (state.length + spread))
                state.whole = state.length < _OVERDUE * usual
            if switches:
                if state.whole:
                    _learn(state, side)
                state.on, state.length, state.whole = not state.on, 0, True
            state.length += 1
            if state.epoch_count:
                out.score[i] = max(score, 0.0)


@inlined
def _follow_swing(state: Any, value: float, time: int) -> None:
    """The swing is the median of three epochs' extremes, so that one wild value moves nothing."""
    lows, highs, waited = state.lows, state.highs, state.count - state.epoch_count
    due = time - state.epoch_time >= _EPOCH_TIME or waited >= min(state.epoch_count, _LONGEST_EPOCH)
    if not state.count:
        state.epoch_time = time
        for k in range(3):
            lows[k] = highs[k] = value
    elif waited >= _SHORTEST_EPOCH and due:
        if not state.epoch_count:
            lows[1], highs[1] = lows[0], highs[0]
        low, high = _middle(lows), _middle(highs)
        if abs(low + high - state.low - state.high) > max(high - low, state.high - state.low) / 2:
            state.ended[0] = state.ended[1] = state.whole = False  # these were other states
        state.low, state.high, state.epoch_count, state.epoch_time = low, high, state.count, time
        lows[0], lows[1], lows[2] = value, lows[0], lows[1]
        highs[0], highs[1], highs[2] = value, highs[0], highs[1]
    lows[0], highs[0], state.count = min(lows[0], value), max(highs[0], value), state.count + 1


@inlined
def _middle(three: Any) -> float:
    return float(max(min(three[0], three[1]), min(max(three[0], three[1]), three[2])))


@inlined
def _learn(state: Any, side: int) -> None:
    error = state.length - state.usual[side]
    if state.ended[side] >= _FEWEST:
        error = clip(error, 5 * (state.spread[side] + _LEAST_SPREAD * state.usual[side] + 1))
    state.ended[side] = min(state.ended[side] + 1, _MEMORY)
    if state.ended[side] > 1:
        state.spread[side] += (abs(error) - state.spread[side]) / (state.ended[side] - 1)
    state.usual[side] += error / state.ended[side]
