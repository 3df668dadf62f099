"""The lengths at which a series repeats: from its spectrum, from fits and from the calendar."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats
from tsmon.series.checks import whole
from tsmon.series.forecasting.cycles import fit_cycle, fold
from tsmon.series.forecasting.grid import grid_of
from tsmon.series.forecasting.spectrum import FEWEST_CYCLES, spectral_periods
from tsmon.series.preparation import fill_gaps, without_wild_values

# Without times, these stand in for the calendar: a day, a week or a year at the usual steps.
_DAYS = (24, 48, 96, 144, 288, 720, 1440, 2880, 5760, 8640, 86_400)
_CUSTOMARY = (*_DAYS, *(7 * day for day in _DAYS), 4, 7, 12, 60, 3600, 365.2425, 8765.82)
_SHORTEST_SERIES, _SHORT, _LONG = 12, 600, 50_000
_LEAST_SHARE = 0.02


class Period(NamedTuple):
    length: int  # in points
    strength: float  # the share of the variance about the trend that it adds, from 0 to 1


def find_period(x: ArrayLike, *, times: ArrayLike | None = None) -> int | None:
    """The length of a series' strongest period, in points, or None if it has none.

    Args:
        x: The readings. Missing ones, and rare wild ones, are stepped over.
        times: The time of each reading, as for `find_periods`.

    Example:
        >>> find_period([0, 1, 5, 1, 0] * 20), find_period(range(100))
        (5, None)
    """
    found = find_periods(x, times=times)
    return found[0].length if found else None


def find_periods(x: ArrayLike, most: int = 3, *, times: ArrayLike | None = None) -> list[Period]:
    """The periods that fit at least three times into a series.

    Args:
        x: The readings. Missing ones, and rare wild ones, are stepped over.
        most: How many periods to give at most.
        times: The time of each reading; a pandas series brings its own. A day, a week, a month and
            a year then need to fit only twice, and lengths count the usual step between readings.

    Returns:
        The periods, strongest first. Each has a `length` in points, and a `strength`: its share of
        the variance about the trend.

    Example:
        >>> weeks = np.tile(np.outer([2, 2, 2, 2, 2, 1, 1], np.hanning(24)).ravel(), 6)
        >>> [period.length for period in find_periods(weeks)]
        [24, 168]
    """
    grid, most = grid_of(x, times), whole(most, "most")
    found = exact_periods(without_wild_values(grid.values), grid.calendar, most)
    return [Period(round(length), strength) for length, strength in found.items()]


def seasons_to_try(values: Floats, calendar: Sequence[float]) -> list[float]:
    """Up to two periods for a forecast, likeliest first. Its back-test will judge them, so the
    calendar's are offered with no proof, and with no calendar so is the best customary one.
    """
    found = exact_periods(values, calendar, 2)
    # Two years of months cannot show the year by the usual tests, but may show an overtone of it.
    rivals = [n for n in calendar or (4, 7, 12, 24) if 2 * n <= len(values) < 3.5 * n <= 84]
    if found and rivals:
        lengths = np.rint([*found, *rivals]).astype(np.int64)
        if (best := fold(_detrended(fill_gaps(values)), lengths)[0].argmin()) >= len(found):
            return [float(rivals[best - len(found)])]
    # A month is the rarest season, and must show itself.
    offered = [length for length in calendar if abs(calendar[-1] / length - 12) > 0.1]
    if not calendar:
        offered = list(found) or _best_customary(values)
        offered += [7 * length for length in offered if length in _DAYS]
    for length in offered:
        if len(found) > 1 or 2 * length > len(values) or _is_near(length, found, len(values)):
            continue
        # A long season of few cycles would soak up any bend in the trend, so a second one must
        # repeat about as well as the first.
        if all(_change(values, length) < 1.5 * _change(values, first) for first in found):
            found[length] = 0.0
    return list(found)


def _change(values: Floats, lag: float) -> float:
    """The typical change over a lag, less any steady growth."""
    filled = fill_gaps(values)
    changes = filled[round(lag) :] - filled[: -round(lag)]
    return float(np.abs(changes - changes.mean()).mean())


def is_customary(length: float, calendar: Sequence[float]) -> bool:
    return length in (calendar or _CUSTOMARY)


def _best_customary(values: Floats) -> list[float]:
    lengths = np.array([n for n in (4, 7, 12, 52, 365, *_DAYS) if 2 * n <= len(values)], np.int64)
    if not len(lengths):
        return []
    values = _detrended(fill_gaps(values[-4 * lengths.max() - _SHORT :]))
    chances = fold(values, lengths)[0]
    for place in np.flatnonzero((lengths > 24) & (8 * lengths > len(values))):
        chances[place] = min(chances[place], fit_cycle(values, lengths[place], 3).chance)
    return [float(lengths[chances.argmin()])] if chances.min() < 0.3 else []


def exact_periods(values: Floats, calendar: Sequence[float], most: int) -> dict[float, float]:
    """The strength of each period, strongest first. A length need not be whole."""
    if np.isfinite(values).sum() < _SHORTEST_SERIES:
        return {}
    values = _detrended(fill_gaps(values))
    if not values.any():
        return {}
    lines, tallest = _lines(values, most)
    if not lines and len(values) <= _SHORT:
        lines = _by_folding(values)
    if tallest is not None and tallest > 6 and not _is_near(tallest, lines, len(values)):
        lines |= _smooth_cycle(values, tallest) or _wandering_cycle(values, tallest)
    found: dict[float, float] = {}
    for length in sorted(lines):
        exact = _exact(values, length, lines[length], calendar or _CUSTOMARY, list(found))
        found[exact] = found.get(exact, 0.0) + lines[length]
    for length in calendar:
        if 2 * length <= len(values) + 1 and not _is_near(length, found, len(values)):
            # Blocks of a shorter period hide it, so that it cannot pass for a harmonic.
            inner = max((one for one in found if _is_multiple(length, one)), default=0)
            cycle = fit_cycle(values, length, 3, round(inner) if 12 * inner > length else 0)
            if cycle.chance < 1e-3 and cycle.share > _LEAST_SHARE:
                found[length] = cycle.share
    return dict(sorted(found.items(), key=lambda item: -item[1])[:most])


def _lines(values: Floats, most: int) -> tuple[dict[float, float], float | None]:
    """A long series is searched twice: its end for short periods, and its means for long ones."""
    found, tallest = spectral_periods(values[-_LONG:], most)
    if len(values) <= _LONG:
        return found, tallest
    block = -(-len(values) // _LONG)
    means = values[len(values) % block :].reshape(-1, block).mean(axis=1)
    slow, tallest = spectral_periods(means, most)
    shortest = 20 * block  # a faster period may be an alias, and the end has shown it already
    found = {length: share for length, share in found.items() if length < _LONG / 10}
    for length, share in slow.items():
        if length * block > shortest and not _is_near(length * block, found, _LONG):
            found[length * block] = share * float(means.var() / values.var())
    return found, tallest * block if tallest and tallest * block > shortest else None


def _smooth_cycle(values: Floats, near: float) -> dict[float, float]:
    """A sine that stands out, though it was picked as the tallest of many peaks."""
    cycle = fit_cycle(values, fit_cycle(values, near, 1).length, 1)
    cycles = len(values) / cycle.length
    found = cycles > FEWEST_CYCLES - 0.1 and cycle.chance * cycles < 1e-5 and cycle.share > 0.1
    return {cycle.length: cycle.share} if found else {}


def _wandering_cycle(values: Floats, near: float) -> dict[float, float]:
    """One that drifts out of time, as sunspots do, but still swings down and up again."""

    def correlation(lag: float) -> float:
        return float(values[round(lag) :] @ values[: -round(lag)] / (values @ values))

    if correlation(near / 2) > -0.3:
        return {}
    length = round(max(near * np.linspace(0.8, 1.2, 21), key=correlation))
    swing = correlation(length) - correlation(length / 2)
    return {float(length): swing / 2} if swing * math.sqrt(len(values) / length) > 3 else {}


def _exact(
    values: Floats, length: float, strength: float, likely: Sequence[float], shorter: list[float]
) -> float:
    """A likely length if the data cannot tell it from this one, or else the best estimate."""
    best, slack = length, min(0.3, 2 * length / len(values))
    if length > 16 or length > max(6, len(values) / 10):
        cycle = fit_cycle(values, fit_cycle(values, length, 2).length, 2)
        if cycle.share > strength / 3:
            best, slack = cycle.length, min(3.5 * cycle.error, 0.06 * length)
    # Correlations are read between lags, and in a long series between the means of blocks.
    slack = max(slack, min(0.3, 0.002 * length), 0.0005 * length)
    multiples = [one * round(best / one) for one in shorter if best < 32 * one]
    for choices in (likely, multiples, [round(best)]):
        nearest = min(choices, key=lambda choice: abs(choice - best), default=math.inf)
        if abs(nearest - best) <= slack:
            best = float(nearest)
            break
    # A sharp edge places a period more exactly than a smooth fit can.
    whole_length, cycles = round(length), max(1, int(len(values) / length / 2))
    misses = [
        np.square(values[lag:] - values[:-lag]).mean()
        for lag in (round(cycles * best), cycles * whole_length)
    ]
    return float(whole_length) if misses[0] > misses[1] * (1 + 8 / math.sqrt(len(values))) else best


def _is_near(length: float, others: dict[float, float], count: int) -> bool:
    """Whether a series of `count` points is too short to tell it from one of the others."""
    return any(abs(1 / length - 1 / other) < max(1 / count, 0.05 / length) for other in others)


def _is_multiple(length: float, of: float) -> bool:
    return length > 1.5 * of and abs(length / of - round(length / of)) < 0.01


def _by_folding(values: Floats) -> dict[float, float]:
    """For a series too short to show its floor: a test of each length's mean cycle."""
    lengths = np.arange(2, len(values) // FEWEST_CYCLES + 1)
    chances, shares = fold(values, lengths)
    best = chances.argmin()
    found = chances[best] < 0.005 / len(values)
    return {float(lengths[best]): float(shares[best])} if found else {}


def _detrended(values: Floats) -> Floats:
    """Less their straight line, with bursts damped; or zeros if only rounding is left."""
    steps = np.arange(len(values)) - (len(values) - 1) / 2
    rest = values - values.mean()
    rest -= steps * (steps @ rest / (steps @ steps))
    if rest.std() <= 1e-13 * np.abs(values).max():
        return np.zeros(len(rest))
    low, middle, high = np.quantile(rest, [0.1, 0.5, 0.9])
    damped = np.arcsinh((rest - middle) / (2 * (high - low) + 0.1 * rest.std()))
    return np.asarray(damped - damped.mean())
