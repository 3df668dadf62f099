"""The distance from the median of the last few readings."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import inlined, kernel
from tsmon.detect.contract import KernelDetector, Scores, Yardstick
from tsmon.detect.scale import Readings


class Median(KernelDetector, frozen=True, kw_only=True, tag="median"):
    """Expects the median of the last `window` readings, so it follows a step and not a spike.

    Args:
        window: How many of the latest readings the median is taken over.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500] = 40
        >>> int(np.nanargmax(Median(window=7).score(values)))
        1500
    """

    finds = "value"

    window: Annotated[int, Meta(ge=3, le=31)] = 5

    @property
    def yardstick(self) -> Yardstick:
        return "sides"

    @property
    def noise_gain(self) -> float:
        return 1.0

    def row_types(self) -> tuple[DTypeLike, ...]:
        return ("i8", ("f8", (self.window,)))

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, np.empty(self.window), *state)


@kernel(allocates=False)
def _update(readings: Readings, out: Scores, scratch: Floats, counts: Ints, rings: Floats) -> None:
    window = len(scratch)
    for run, slot in enumerate(readings.slots):
        place = counts[slot] % window
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            if counts[slot] >= window:
                for k in range(window):
                    scratch[k] = rings[slot, k]
                expected = median(scratch, window)
                out.score[i], out.unit[i] = abs(readings.values[i] - expected), 1.0
                out.expected[i] = expected
            rings[slot, place] = readings.values[i]
            counts[slot], place = counts[slot] + 1, place + 1 if place + 1 < window else 0


@inlined
def median(values: Floats, count: int) -> float:
    """Of a few values, which it reorders. Its swaps need no branch, as np.median's do."""
    for done in range(count // 2 + 1):
        least = values[done]
        for k in range(done + 1, count):
            least, values[k] = min(least, values[k]), max(least, values[k])
        values[done] = least
    return float(values[count // 2] + values[(count - 1) // 2]) / 2
