"""Forecasts from a level, a damped trend and a season, each smoothed exponentially."""

import math

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.errors import InputError, check_choice
from tsmon.series.checks import whole
from tsmon.series.forecasting.base import Forecaster
from tsmon.series.forecasting.kernels import holt_winters_learn, holt_winters_predict
from tsmon.series.forecasting.periods import find_periods
from tsmon.series.preparation import fill_gaps

# Of the level, trend and season; the damping; and the share of an error that outlasts a step.
Rates = tuple[float, float, float, float, float]

# Older points than these, or than this many seasons, would change the forecast little.
_POINTS, _SEASONS = 20_000, 12
_BOUNDS = ((1e-4, 1.0), (0.0, 1.0), (0.0, 1.0), (0.8, 1.0), (0.0, 0.999))
_STARTS = ((0.01, 0.01, 0.05, 0.98, 0.7), (0.6, 0.1, 0.3, 0.9, 0.0))


class HoltWinters(Forecaster):
    """Forecasts from a level, a damped trend and one season, each smoothed exponentially.

    The rates are those with the least squared one-step error. As in Taylor's form of the model,
    part of each error carries over to the next step. Otherwise the level would have to chase every
    passing swing, and far forecasts would start from one.

    Args:
        period: The season's length in points, None for no season, or "auto" to look for one.
        multiplicative: Model the logarithms, so that swings grow with the level. Values must be
            above 0.

    Example:
        >>> HoltWinters(period=3).fit([1, 5, 3] * 4).predict(2).mean.round(3).tolist()
        [1.0, 5.0]
    """

    def __init__(self, period: int | str | None = "auto", *, multiplicative: bool = False) -> None:
        super().__init__(multiplicative)
        if isinstance(period, str):
            check_choice("period", period, ["auto"])
        self.period = whole(period, "period") if not isinstance(period, str | None) else period

    def _fit(self, values: Floats) -> tuple[float, int]:
        from scipy.optimize import minimize

        period = _season(values) if isinstance(self.period, str) else self.period or 1
        if len(values) < 2 * period:
            raise InputError(f"A period of {period} needs {2 * period} points, not {len(values)}.")
        values = values[-max(_POINTS, _SEASONS * period) :]
        start = _first_state(fill_gaps(values), period)

        def rates(shares: Floats) -> Rates:
            level, trend, season, damping, memory = shares.tolist()
            return level, level * trend, (1 - level) * season * (period > 1), damping, memory

        def cost(shares: Floats) -> float:
            squares = _smooth(start.copy(), 0, values, rates(shares), errors)
            return math.log(squares + 1e-18) if squares < 1e100 else 300.0

        errors = np.empty(len(values))
        fits = [minimize(cost, shares, method="L-BFGS-B", bounds=_BOUNDS) for shares in _STARTS]
        self.period_ = period if period > 1 else None
        self.rates_ = rates(min(fits, key=lambda fit: fit.fun).x)
        self._state, self._seen = start, 0
        errors = self._advance(values)
        return float(np.nansum(np.square(errors))), max(1, np.isfinite(values).sum() - period - 3)

    def _advance(self, values: Floats) -> Floats:
        errors = np.empty(len(values))
        _smooth(self._state, self._seen, values, self.rates_, errors)
        self._seen += len(values)
        return errors

    def _ahead(self, steps: int, shock: float) -> Floats:
        return _run_on(self._state.copy(), self._seen, self.rates_, steps, shock)


def _season(values: Floats) -> int:
    """The strongest period, or a multiple of it that adds to it, as a week does to a day."""
    lengths = [period.length for period in find_periods(values)] or [1]
    ratios = np.array(lengths) / lengths[0]
    multiples = ratios[np.abs(ratios - ratios.round()) <= 0.02 * ratios]
    return lengths[0] * round(float(multiples.max()))


def _first_state(values: Floats, period: int) -> Floats:
    """The level, trend and season of a classical decomposition, and then the last error."""
    season = np.zeros(period)
    if period > 1:
        sums = np.concatenate([[0], np.cumsum(values)])
        averages = (sums[period:] - sums[:-period]) / period
        if period % 2 == 0:
            averages = (averages[1:] + averages[:-1]) / 2
        places = np.arange(len(averages)) + period // 2
        phases = places % period
        season = np.bincount(phases, values[places] - averages) / np.bincount(phases)
        season -= season.mean()
    first = values[: max(10, 2 * period)]
    trend, level = np.polyfit(np.arange(len(first)) + 1, first - np.resize(season, len(first)), 1)
    return np.concatenate([[level, trend], season, [0.0]])


@kernel(inline="always")
def _expected(state: Floats, phase: int, rates: Rates) -> float:
    return float(holt_winters_predict(state, phase, rates[3]) + rates[4] * state[-1])


@kernel(inline="always")
def _step(state: Floats, phase: int, rates: Rates, surprise: float) -> int:
    """Learn, and give the next phase."""
    state[-1] = rates[4] * state[-1] + surprise
    holt_winters_learn(state, phase, state[-1], rates[0], rates[1], rates[2], rates[3])
    return phase + 1 if phase + 4 < len(state) else 0


@kernel
def _smooth(state: Floats, seen: int, values: Floats, rates: Rates, errors: Floats) -> float:
    phase, squares = seen % (len(state) - 3), 0.0
    for i, value in enumerate(values):
        errors[i] = value - _expected(state, phase, rates)
        surprise = 0.0 if math.isnan(value) else errors[i]
        phase = _step(state, phase, rates, surprise)
        squares += surprise * surprise
    return squares


@kernel
def _run_on(state: Floats, seen: int, rates: Rates, steps: int, shock: float) -> Floats:
    phase, path = seen % (len(state) - 3), np.empty(steps)
    for i in range(steps):
        surprise = shock if i == 0 else 0.0
        path[i] = _expected(state, phase, rates) + surprise
        phase = _step(state, phase, rates, surprise)
    return path
