"""A forecast with nothing to choose: simple ones, weighted by how they did on the series' past."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError
from tsmon.series.forecasting import backtest
from tsmon.series.forecasting.base import Forecast, check_positive, checked_steps, known_places
from tsmon.series.forecasting.candidates import Family, families
from tsmon.series.forecasting.grid import Grid, grid_of
from tsmon.series.forecasting.intervals import reaches
from tsmon.series.forecasting.periods import is_customary, seasons_to_try
from tsmon.series.forecasting.seasons import add_season
from tsmon.series.preparation import fill_gaps, without_wild_values

Bounds = tuple[float | None, float | None]

# Older points than all of these would change the forecast little.
_POINTS, _CYCLES, _HORIZONS = 4000, 16, 24
# Autoregression needs this many points to start from, and has forgotten them this far ahead.
_FEWEST_TO_REGRESS, _FURTHEST_TO_REGRESS = 20, 1000


def forecast(
    x: ArrayLike,
    steps: int = 1,
    level: float = 0.95,
    *,
    times: ArrayLike | None = None,
    bounds: Bounds | None = None,
) -> Forecast:
    """The next values of a series, with an interval for each. There is no model to choose.

    Args:
        x: At least four readings. Missing ones, and rare wild ones, are stepped over.
        steps: How many points ahead.
        level: The probability that each value lies between its `low` and `high`.
        times: The time of each reading, in any order; a pandas series brings its own. A step is
            then the usual pause between readings, a skipped one is a gap, and the calendar's
            seasons are tried.
        bounds: The lowest and highest that the series can be, with None for no limit. By default, a
            series that was never negative stays so, and one that has levelled off at 1 or 100 goes
            no higher.

    Returns:
        The arrays `mean`, `low` and `high`, each with a value for every step.

    Example:
        >>> forecast([1, 2, 3, 4, 5, 6, 7, 8], 2).mean.round(2).tolist()
        [9.0, 10.0]
        >>> forecast([70, 75, 80, 85, 90], 3, bounds=(0, 100)).mean.round(2).tolist()
        [95.0, 100.0, 100.0]
    """
    return forecast_grid(grid_of(x, times), steps, level, bounds)[0]


def forecast_grid(
    grid: Grid, steps: int, level: float, bounds: Bounds | None = None, multiplicative: bool = False
) -> tuple[Forecast, list[float]]:
    """The forecast, and the seasons that it tried."""
    steps, values = checked_steps(steps, level), without_wild_values(grid.values)
    known = known_places(values)
    if multiplicative:
        check_positive(values)
    missed, values = len(values) - 1 - int(known[-1]), values[known[0] : known[-1] + 1]
    lowest, highest = _limits(values) if bounds is None else _checked(bounds)
    periods = seasons_to_try(values, grid.calendar)
    points = max(_POINTS, _CYCLES * math.ceil(max(periods, default=0)), _HORIZONS * steps)
    values = values[known[-min(points, len(known))] - known[0] :]
    unit = float(np.nanmax(values) - np.nanmin(values))
    if unit == 0:
        curves = np.full((3, missed + steps), values[-1])
    else:
        keeps_time = bool(periods) and is_customary(periods[0], grid.calendar)
        limits = lowest / unit, highest / unit
        arguments = periods, missed + steps, level, limits, multiplicative, keeps_time
        curves = unit * _combined(values / unit, *arguments)
    return Forecast(*curves[:, missed:].clip(lowest, highest)), periods


def _combined(
    values: Floats,
    periods: list[float],
    steps: int,
    level: float,
    limits: tuple[float, float],
    multiplicative: bool,
    keeps_time: bool,
) -> Floats:
    test = backtest.plan(values, steps, periods)
    values = _filled(values, periods)
    regresses = test.origins[0] >= _FEWEST_TO_REGRESS and steps <= _FURTHEST_TO_REGRESS
    pool = families(values, periods, multiplicative, regresses and not keeps_time)
    tried = [_forecasts(family, values, test.origins, test.leads) for family in pool]
    forecasts = np.concatenate(tried, axis=1).clip(*limits)
    merits = backtest.merits(test, forecasts)

    def weights(leads: Ints) -> Floats:
        nearest = np.minimum(test.leads.searchsorted(leads), len(test.leads) - 1)
        priors = np.concatenate([family.priors(len(values), leads) for family in pool])
        return np.asarray(priors * merits[:, nearest] / (priors * merits[:, nearest]).sum(axis=0))

    tested = (forecasts * weights(test.leads)).sum(axis=1)
    # Trends and weights are smooth, so they are worked out at a few leads and interpolated.
    knots, leads = backtest.spread(steps, 32), np.arange(1, steps + 1)
    shares = np.split(weights(knots), np.cumsum([part.shape[1] for part in tried])[:-1])
    mean = np.zeros(steps)
    for family, own in zip(pool, shares, strict=True):
        trends, factors, offsets = family.paths(values, np.array([len(values)]), leads, knots)
        trend = np.interp(leads, knots, (trends[0] * own).sum(axis=0))
        mean += (trend * factors + np.interp(leads, knots, own.sum(axis=0)) * offsets).ravel()
    mean = mean.clip(*limits)
    below, above = reaches(test, tested, mean, level)
    return np.array([mean, mean - below, mean + above])


def _forecasts(family: Family, values: Floats, origins: Ints, leads: Ints) -> Floats:
    trends, factors, offsets = family.paths(values, origins, leads, leads)
    return np.asarray((trends.swapaxes(0, 1) * factors + offsets).swapaxes(0, 1))


def _filled(values: Floats, periods: list[float]) -> Floats:
    """Gaps follow the season, since a straight line across one would be learnt as a quiet day."""
    filled, missing = fill_gaps(values), np.isnan(values)
    if not periods or not missing.any():
        return filled
    low, high = filled.min(), filled.max()
    for _ in range(2):
        season = np.zeros(len(values))
        for period in sorted(periods):
            add_season(filled, period, 12, 0.0, season)
        filled = np.where(missing, (fill_gaps(values - season) + season).clip(low, high), values)
    return filled


def _limits(values: Floats) -> tuple[float, float]:
    low, high = np.nanmin(values), float(np.nanmax(values))
    is_full = low >= 0 and high in (1, 100) and (values == high).sum() > 1
    return 0.0 if low >= 0 else -math.inf, high if is_full else math.inf


def _checked(bounds: Bounds) -> tuple[float, float]:
    try:
        low, high = bounds
        limits = float(-math.inf if low is None else low), float(math.inf if high is None else high)
        if limits[0] < limits[1]:
            return limits
    except (TypeError, ValueError):
        pass
    raise InputError(f"bounds must be a lowest and a highest, such as (0, 100), not {bounds!r}.")
