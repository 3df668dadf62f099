"""A test for counts, whose noise grows with their level."""

import math
from typing import Any

from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import KernelDetector, Scores, Window, Yardstick
from tsmon.detect.scale import Readings
from tsmon.state import record

_DEVIATIONS = 5.5  # passed by chance about four times in a hundred million
_MEMORY = 2000

_STATE = record(count="i8", rate="f8", dispersion="f8")


class Counts(KernelDetector, frozen=True, kw_only=True, tag="counts"):
    """The Poisson likelihood-ratio test of a count against the rate of about `window` readings.

    It widens where the counts are overdispersed, and has no opinion of a negative reading.

    Args:
        window: About how many of the latest readings the rate is taken over.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).poisson(3, 2000)
        >>> values[1500] = 30
        >>> int(np.nanargmax(Counts().score(values)))
        1500
    """

    finds = "value"

    window: Window = 64

    @property
    def yardstick(self) -> Yardstick:
        return "one"

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, self.window, *state)


@kernel
def _update(readings: Readings, out: Scores, window: int, states: Any) -> None:
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            count = readings.values[i]
            if count < 0:
                continue
            rate = state.rate + 1 / window  # a run of zeros does not prove a rate of zero
            deviance = 2 * (rate - count + (count * math.log(count / rate) if count else 0.0))
            allowed = _DEVIATIONS**2 * max(state.dispersion, 1.0)
            if state.count >= window:
                score = out.score[i] = math.sqrt(max(deviance, 0.0) / allowed)
                out.expected[i] = rate
                out.unit[i] = (
                    abs(count - rate) / score if score > 0.1 else math.sqrt(allowed * rate)
                )
                count = rate + (count - rate) / max(score, 1.0)
            if state.count >= window // 4:
                seen = min(state.count - window // 4 + 1, _MEMORY)
                pearson = min((count - rate) ** 2 / rate, allowed)
                state.dispersion += (pearson - state.dispersion) / seen
            state.count += 1
            state.rate += (count - state.rate) / min(state.count, window)
