"""A forecast with nothing to choose."""

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats
from tsmon.series.checks import one_series, whole
from tsmon.series.forecasting.autoregression import Autoregression
from tsmon.series.forecasting.base import Forecast, Forecaster
from tsmon.series.forecasting.holt_winters import HoltWinters
from tsmon.series.preparation import without_wild_values

_TRIALS = 24
_FEWEST_TO_COMPARE = 20


def forecast(x: ArrayLike, steps: int = 1, level: float = 0.95) -> Forecast:
    """The next values with their intervals, from the model that `best_forecaster` picks.

    >>> forecast([1, 2, 3, 4, 5, 6, 7, 8], 2).mean.round(2).tolist()
    [9.0, 10.0]
    """
    return best_forecaster(x, steps).predict(steps, level)


def best_forecaster(x: ArrayLike, steps: int = 1, *, multiplicative: bool = False) -> Forecaster:
    """Holt-Winters or autoregression, fitted: whichever forecast the last fifth of x better."""
    values, steps = without_wild_values(one_series(x, missing=True)), whole(steps, "steps")
    smoothing = HoltWinters(multiplicative=multiplicative).fit(values)
    known = np.flatnonzero(~np.isnan(values))
    split = int(known[len(known) * 4 // 5])
    span = known[len(known) * 4 // 5 - 1] - known[0]
    if len(known) < _FEWEST_TO_COMPARE or span < 2 * (smoothing.period_ or 1):
        return smoothing
    trials = (
        HoltWinters(smoothing.period_, multiplicative=multiplicative),
        Autoregression(multiplicative=multiplicative),
    )
    misses = [_trial_error(model, values, split, steps) for model in trials]
    return trials[1].fit(values) if misses[1] < misses[0] else smoothing


def _trial_error(model: Forecaster, values: Floats, split: int, steps: int) -> float:
    model.fit(values[:split])
    stride, total = -(-(len(values) - split) // _TRIALS), 0.0
    for origin in range(split, len(values), stride):
        actual = values[origin : origin + steps]
        total += np.nansum(np.abs(actual - model.predict(len(actual)).mean))
        model.update(values[origin : origin + stride])
    return total
