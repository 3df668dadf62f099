"""Counters, turned into rates."""

from typing import Any

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.state import Runs, record

COUNTER = record(started="?", dropped="?", total="f8", time="i8", lowest="f8", lowest_time="i8")


@kernel
def to_rates(runs: Runs, time_unit: float, states: Any, rates: Floats, spans: Floats) -> None:
    """Give each reading's rate of increase and the time it is taken over, or NaN if it has none.

    A reading below the total is a glitch or a reset, and only the next one tells which: back at
    the total or above, it was a glitch; rising from the low reading, it was a reset.
    """
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, time = runs.values[i], runs.times[i]
            rates[i] = spans[i] = np.nan
            if state.started and value < state.total:
                if not state.dropped or value <= state.lowest:
                    if state.dropped and value == state.lowest:
                        rates[i] = 0.0
                    state.dropped, state.lowest, state.lowest_time = True, value, time
                    continue
                state.total, state.time = state.lowest, state.lowest_time
            state.dropped = False
            if state.started:
                if time == state.time:
                    continue
                spans[i] = (time - state.time) / time_unit
                rates[i] = (value - state.total) / spans[i]
            state.started, state.total, state.time = True, value, time
