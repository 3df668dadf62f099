"""Further tests of a forecast's residual, for what no single reading shows."""

import math
from typing import Any

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.detect.scale import Readings, clip
from tsmon.state import record

# How many readings each test averages, and at how many usual residuals it clips them. The longer
# tests clip harder, so that heavy tails do not drown a small shift.
SHORT, LONG, SIGNS = 4, 32, 96
_SHORT_CLIP, _LONG_CLIP = 6.0, 1.5
_SIZE_MEMORY = 1000

RESIDUALS = record(count="i8", size="f8", level="f8", short="f8", long="f8", signs="f8")


@kernel(allocates=False)
def run_tests(readings: Readings, expected: Floats, rows: Ints, states: Any, out: Floats) -> None:
    """Write the signed "jump", "short", "long" and "signs" to these rows of `out`."""
    jumps, shorts, longs, signs = out[rows[0]], out[rows[1]], out[rows[2]], out[rows[3]]
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            residual, grain = readings.values[i] - expected[i], readings.grain[i]
            if math.isnan(residual):
                jumps[i] = shorts[i] = longs[i] = signs[i] = math.nan
                continue
            state.count += 1
            size = max(state.size, grain)
            jumps[i] = residual - state.level
            state.level += clip(residual - state.level, _SHORT_CLIP * size) / SHORT
            state.short += (clip(residual, _SHORT_CLIP * size) - state.short) / SHORT
            state.long += (clip(residual, _LONG_CLIP * size) - state.long) / LONG
            state.signs += (clip(100 * residual / grain, 1.0) - state.signs) / SIGNS
            shorts[i], longs[i] = state.short, state.long
            signs[i] = state.signs / math.sqrt(1.02 - state.signs**2)  # as a t statistic grows
            learnt = min(abs(residual), _SHORT_CLIP * size)
            state.size += (learnt - state.size) / min(state.count, _SIZE_MEMORY)


@kernel(allocates=False)
def sign_scores(values: Floats, expected: Floats, scores: Floats) -> None:
    """Make the score of each fall negative. NumPy's `copysign` takes several times as long."""
    for i in range(len(scores)):
        scores[i] = math.copysign(scores[i], values[i] - expected[i])
