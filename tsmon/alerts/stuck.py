"""A reading that repeats far more often than this series' readings do.

A series' lowest and highest values are judged apart from the rest, as it rests there: off, idle or
clipped. So a solar sensor's nights do not excuse a freeze at noon.
"""

import math
from typing import Any

from tsmon.arrays import Floats
from tsmon.batch import DAY, HOUR
from tsmon.compiled import kernel
from tsmon.state import Runs, record

_FEWEST_REPEATS = 30
_CHANGES_TO_LEARN = 50
_MEMORY = 100  # changes
_OVER_LONGEST = 10  # rests are of very uneven length
_LONGEST_REST = 4.0 * DAY  # a long weekend, allowed until a series has shown how it rests
_FULL_WEEK = 8 * DAY
_JUMP = 6  # usual steps
_FORGOTTEN_AFTER = 35.0 * DAY  # and so a monthly rest is not
_HABIT_SHARE = 0.25

REPEATS = record(
    value="f8",
    length="i8",
    changes="i8",
    first="i8",  # times are on the wall clock
    since="i8",
    step="f8",  # the usual size of a change
    drift="f4",  # and its usual sign
    limit="f4",  # the repeats from which this run is stuck
    longest="f4",  # the longest ordinary run between the extremes
    jumped="?",  # to this value
    resting="?",  # this run is not stuck before `_LONGEST_REST` either
    habit_count="u1",
    longest_since="i8",
    extremes=("f8", 2),
    extreme_runs=("f4", 2),  # the longest ordinary run at each
    habit="f8",  # the value that was last stuck
    habit_since="i8",
    habit_run="f4",  # its run, once `habit_count` has shown that to be ordinary
)


@kernel(allocates=False)
def find_stuck(runs: Runs, states: Any, stuck: Floats, repeats: Floats) -> None:
    """Give each point's count of earlier repeats, and that count over its limit."""
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, time = runs.values[i], runs.local_times[i]
            if value == state.value and state.changes:
                state.length += 1
                if state.length == 1:
                    _set_limit(state)
                stuck[i] = _stuck(state, time)
            else:
                if state.length:
                    _learn_run(state, time)
                _learn_change(state, value, time)
                stuck[i] = 0.0
            repeats[i] = state.length


@kernel(allocates=False)
def _stuck(state: Any, time: int) -> float:
    share = state.length / state.limit
    if state.resting:
        share = min(share, (float(time) - float(state.since)) / _LONGEST_REST)
        if share >= 1:  # for good, even if the clocks go back
            state.resting = False
    return float(share)


@kernel(allocates=False)
def _set_limit(state: Any) -> None:
    longest, state.resting = float(state.longest), False
    for side in range(2):
        if state.value == state.extremes[side]:
            longest = max(longest, state.extreme_runs[side])
            # A rising series is always at its highest, and that is no clipping.
            clipped = not state.jumped and abs(state.drift) < 0.5
            known = state.extreme_runs[side] >= _FEWEST_REPEATS
            if clipped and not (known and state.since - state.first > _FULL_WEEK):
                state.resting = True
    if state.value == state.habit:
        longest = max(longest, state.habit_run)
    learnt = state.changes >= _CHANGES_TO_LEARN
    state.limit = max(_FEWEST_REPEATS, _OVER_LONGEST * longest) if learnt else math.inf


@kernel(allocates=False)
def _learn_run(state: Any, end: int) -> None:
    if state.length >= state.limit and not state.resting:
        _learn_habit(state, end)
    elif state.value == state.extremes[0]:
        state.extreme_runs[0] = max(state.extreme_runs[0], state.length)
    elif state.value == state.extremes[1]:
        state.extreme_runs[1] = max(state.extreme_runs[1], state.length)
    else:
        _learn_longest(state, state.length)


@kernel(allocates=False)
def _learn_longest(state: Any, length: float) -> None:
    if float(state.since) - float(state.longest_since) > _FORGOTTEN_AFTER:
        state.longest, state.longest_since = state.longest * 0.75, state.since
    if length >= state.longest:
        state.longest, state.longest_since = length, state.since


@kernel(allocates=False)
def _learn_habit(state: Any, end: int) -> None:
    """Stuck runs of one value are ordinary if they keep to the clock, or fill much of the time."""
    apart = float(state.since) - float(state.habit_since)
    scheduled = apart > DAY / 2 and abs((apart + DAY / 2) % DAY - DAY / 2) <= HOUR
    filling = float(end) - float(state.since) >= _HABIT_SHARE * apart
    if state.value != state.habit or not state.habit_count:
        state.habit, state.habit_count, state.habit_run = state.value, 1, 0
    else:
        state.habit_count = min(max(state.habit_count + (1 if scheduled or filling else -1), 1), 4)
    if state.habit_count >= 3:
        state.habit_run = state.length
    state.habit_since = state.since


@kernel(allocates=False)
def _learn_change(state: Any, value: float, time: int) -> None:
    if state.changes:
        rate = 1 / state.changes if state.changes < _MEMORY else 1 / _MEMORY
        step = abs(value - state.value)
        state.jumped = step > _JUMP * state.step
        state.step += rate * (step - state.step)
        state.drift += rate * (math.copysign(1, value - state.value) - state.drift)
    else:
        state.extremes[0] = state.extremes[1] = value
        state.first = time
    if value < state.extremes[0] or value > state.extremes[1]:
        side = int(value > state.extremes[1])
        if state.extremes[0] != state.extremes[1]:
            _learn_longest(state, state.extreme_runs[side])
            state.extreme_runs[side] = 0
        elif not side:  # its only value so far becomes its highest
            state.extreme_runs[0], state.extreme_runs[1] = 0, state.extreme_runs[0]
        state.extremes[side] = value
    state.changes += 1
    state.value, state.since, state.length = value, time, 0
