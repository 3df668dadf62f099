"""A series' first readings, which are often stray, and come before anything can call them wild."""

from typing import Any

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.state import Runs, record

SETTLING_POINTS = 20  # after these, each detector knows the noise and limits what it learns
_UNKNOWN = 2  # the very first, which detectors never see
SETTLING = record(count="i8", last="f8", before="f8")


@kernel
def settle(runs: Runs, states: Any, values: Floats) -> int:
    """In `values`, give the first readings the median of three. Returns how many have none yet."""
    unknown = 0
    for run, slot in enumerate(runs.slots):
        state, start = states[slot], runs.bounds[run]
        left = _UNKNOWN + SETTLING_POINTS - state.count
        for i in range(start, min(runs.bounds[run + 1], start + left)):
            low, high = min(state.last, state.before), max(state.last, state.before)
            values[i] = min(max(runs.values[i], low), high) if state.count >= _UNKNOWN else np.nan
            unknown += state.count < _UNKNOWN
            state.count, state.last, state.before = state.count + 1, runs.values[i], state.last
    return unknown
