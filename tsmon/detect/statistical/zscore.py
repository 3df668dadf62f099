"""The robust z-score."""

from typing import Any

from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import KernelDetector, Scores, Window, Yardstick
from tsmon.detect.scale import Readings, clip
from tsmon.detect.settling import SETTLING_POINTS
from tsmon.state import record

WILD = 6.0  # an error is learnt only up to this many usual errors
_LONG_MEMORY = 2000
_LONG_SHARE = 0.3  # so that a brief lull does not make every later wobble look large

_STATE = record(count="i8", level="f8", error="f8", long_error="f8")


class ZScore(KernelDetector, frozen=True, kw_only=True, tag="zscore"):
    """The distance from the mean of about `window` readings. Wild readings barely move that mean.

    With `local`, it is measured in the errors of the last few windows, which suits noise that
    swells and fades. Otherwise it is in the user's units.

    Args:
        window: About how many of the latest readings the mean is taken over.
        local: Whether the distance is divided by the size of recent errors.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500] = 40
        >>> int(np.nanargmax(ZScore(window=32).score(values)))
        1500
    """

    finds = "value"

    window: Window = 16
    local: bool = True

    @property
    def yardstick(self) -> Yardstick:
        return "sides"

    @property
    def noise_gain(self) -> float:
        return float(not self.local)

    @property
    def quiet(self) -> float:
        return 2.5 if self.local else 0.0

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, self.window, self.local, *state)


@kernel(allocates=False)
def _update(readings: Readings, out: Scores, window: int, local: bool, states: Any) -> None:
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            error, grain = readings.values[i] - state.level, readings.grain[i]
            if state.count >= SETTLING_POINTS:
                unit = state.error + _LONG_SHARE * (state.long_error + grain) if local else 1.0
                out.score[i], out.expected[i], out.unit[i] = abs(error) / unit, state.level, unit
                error = clip(error, WILD * max(state.error, grain))
            if state.count:
                state.error += (abs(error) - state.error) / min(state.count, 4 * window)
                state.long_error += (abs(error) - state.long_error) / min(state.count, _LONG_MEMORY)
            state.count += 1
            state.level += error / min(state.count, window)
