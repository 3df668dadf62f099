"""The residual of a robust short-term forecast."""

from typing import Any

from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import KernelDetector, Scores
from tsmon.state import Runs, record


class Forecast(KernelDetector, frozen=True, kw_only=True, tag="forecast"):
    family = "statistical"
    finds = "value"

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (record(count="i8", level="f8"),)

    def update(self, runs: Runs, out: Scores, *state: Any) -> None:
        _update(runs, out, *state)


@kernel
def _update(runs: Runs, out: Scores, states: Any) -> None:
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            residual = runs.values[i] - state.level
            if state.count:
                out.score[i], out.expected[i], out.unit[i] = abs(residual), state.level, 1.0
            state.count += 1
            state.level += max(0.3, 1 / state.count) * residual
