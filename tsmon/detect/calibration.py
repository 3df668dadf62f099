"""Raw scores onto one scale, by the series' own history."""

from typing import Any

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.state import Runs, record

CALIBRATION = record(count="i8", peak="f8")
WARM_UP = 150


@kernel
def usual_peaks(runs: Runs, raw: Floats, states: Any, usual: Floats) -> None:
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            usual[i] = 1.6 * state.peak if state.count >= WARM_UP else np.nan
            if not np.isnan(raw[i]):
                state.count += 1
                learnt = min(raw[i], 1.1 * state.peak) if usual[i] > 0 else raw[i]
                state.peak = max(state.peak * 0.99998, learnt)
