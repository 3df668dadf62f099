"""A reading that repeats far more often than this series' readings do."""

import math
from typing import Any

from tsmon.alerts.pauses import PAUSES, remember_pause, usual_pause
from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.state import Runs, record

_FEWEST_REPEATS = 30
_SURPRISE = math.log(1e12)  # a run must be this unlikely, if repeats came by chance
_CHANGES_TO_LEARN = 50
_MEMORY = 500
_OVER_LONGEST = 5  # bursty series rest for very uneven times

REPEATS = (
    record(value="f8", since="i8", length="i8", changes="i8", usual="f8", longest="f8", limit="f8"),
    PAUSES,
)


@kernel
def find_stuck(runs: Runs, states: Any, pauses: Any, stuck: Floats, repeats: Floats) -> None:
    """Give each point's count of earlier repeats, and that count over its limit."""
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            if runs.values[i] == state.value:
                state.length += 1
                if state.length == 1:
                    state.limit = _limit(state, pauses[slot])
            else:
                if state.length >= _FEWEST_REPEATS // 2:
                    remember_pause(pauses[slot], state.since, state.length)
                state.changes += 1
                learnt = min(state.length, _FEWEST_REPEATS * (1 + state.usual))
                state.usual += (learnt - state.usual) / min(state.changes, _MEMORY)
                longest = min(state.length, state.limit) if state.length else 0.0
                state.longest = max(state.longest * (1 - 1 / _MEMORY), longest)
                state.value, state.since, state.length = runs.values[i], runs.local_times[i], 0
            repeats[i] = state.length
            stuck[i] = state.length / state.limit if state.length else 0.0


@kernel
def _limit(state: Any, pauses: Any) -> float:
    if state.changes < _CHANGES_TO_LEARN:
        return math.inf
    # In sparse counts one value holds nearly all the repeats, so its runs are twice the mean.
    by_chance = _SURPRISE / math.log1p(1 / (2 * state.usual))
    usual = usual_pause(pauses, state.since)
    return float(max(_FEWEST_REPEATS, by_chance, _OVER_LONGEST * state.longest, usual))
