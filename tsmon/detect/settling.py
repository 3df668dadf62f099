"""A series' first readings, which are often stray, and come before anything can call them wild."""

from typing import Any

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.state import Runs, record

SETTLING_POINTS = 20  # after these, each detector knows the noise and limits what it learns
_UNKNOWN = 3  # the very first, which detectors never see
_ROOM = 3  # times the range of the earlier readings, less their highest and their lowest

SETTLING = record(count="i8", lowest="f8", low="f8", high="f8", highest="f8")


@kernel(allocates=False)
def settle(runs: Runs, states: Any, values: Floats) -> int:
    """In `values`, hold the first readings near the earlier ones. Returns how many have none."""
    unknown = 0
    for run, slot in enumerate(runs.slots):
        state, start = states[slot], runs.bounds[run]
        left = _UNKNOWN + SETTLING_POINTS - state.count
        for i in range(start, min(runs.bounds[run + 1], start + left)):
            value, room = runs.values[i], _ROOM * (state.high - state.low)
            values[i] = min(max(value, state.low - room), state.high + room)
            if state.count < _UNKNOWN:
                values[i], unknown = np.nan, unknown + 1
            if not state.count:
                state.lowest = state.low = np.inf
                state.highest = state.high = -np.inf
            state.low, state.lowest = (
                min(state.low, max(state.lowest, value)),
                min(state.lowest, value),
            )
            state.high = max(state.high, min(state.highest, value))
            state.count, state.highest = state.count + 1, max(state.highest, value)
    return unknown
