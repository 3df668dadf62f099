"""The residual of an autoregressive forecast."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.contract import KernelDetector, Scores, Yardstick
from tsmon.detect.scale import Readings, clip
from tsmon.detect.settling import SETTLING_POINTS
from tsmon.detect.statistical.zscore import WILD
from tsmon.series.forecasting.kernels import rls_learn, rls_predict, rls_start, rls_state_size
from tsmon.state import record

_FEATURES = 4
_FORGETTING = 0.9995

_STATE = record(count="i8", last="f8", before="f8", fast="f8", level="f8", slow="f8", error="f8")


class Autoregression(KernelDetector, frozen=True, kw_only=True, tag="autoregression"):
    """Predicts from the last two readings and the means of the last 4, 16 and 64.

    The weights are learnt by recursive least squares. A wild reading is learnt, and fed back, as
    if it were only large. So after a step it feeds on its own forecasts, which can run away. One
    that lies far outside the series' range is held back, and the next starts from the reading.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500] = 40
        >>> int(np.nanargmax(Autoregression().score(values)))
        1500
    """

    finds = "value"

    @property
    def yardstick(self) -> Yardstick:
        return "sides"

    @property
    def noise_gain(self) -> float:
        return 1.0

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE, ("f8", (rls_state_size(_FEATURES),)))

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _update(readings, out, np.empty(_FEATURES), *state)


@kernel(allocates=False)
def _update(readings: Readings, out: Scores, features: Floats, states: Any, fits: Floats) -> None:
    for run, slot in enumerate(readings.slots):
        state, fit = states[slot], fits[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            value = readings.values[i]
            if state.count == 0:
                rls_start(fit, _FEATURES)
                state.level = value
            error, noise = value - state.level, max(state.error, readings.grain[i])
            if state.count >= SETTLING_POINTS:
                features[0], features[1] = state.last - state.level, state.before - state.level
                features[2], features[3] = state.fast - state.level, state.slow - state.level
                forecast = state.level + rls_predict(fit, features)
                highest, extent = readings.highest[i], readings.extent[i]
                room = max(WILD * noise, extent / 2)
                expected = min(max(forecast, highest - extent - room), highest + room)
                out.score[i], out.expected[i], out.unit[i] = abs(value - expected), expected, 1.0
                error = clip(value - expected, WILD * noise)
                # Large errors weigh less. The factor of 100 makes the first weights cautious.
                weight = 1 / (100 * np.sqrt(noise * (noise + abs(value - expected) / 2)))
                for k in range(_FEATURES):
                    features[k] *= weight
                rls_learn(fit, features, error * weight, _FORGETTING)
                if (forecast - expected) * (expected - value) > 0:  # it has run away
                    state.last = state.fast = state.level = state.slow = value
                    error = value - expected
                else:
                    value = expected + error
            if state.count:
                state.error += (abs(error) - state.error) / min(state.count, 64)
            state.count += 1
            state.before, state.last = state.last, value
            state.fast += (value - state.fast) / min(state.count, 4)
            state.level += (value - state.level) / min(state.count, 16)
            state.slow += (value - state.slow) / min(state.count, 64)
