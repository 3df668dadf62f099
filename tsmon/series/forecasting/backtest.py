"""Rolling origins in a series' own past, and the weights that candidates earn there."""

import math
from typing import NamedTuple

import numpy as np

from tsmon.arrays import Floats, Ints

_ORIGINS, _HORIZONS = 32, 16
# A candidate's weight falls as this power of its error, and faster still once it is far behind.
_POWER, _STEEPENING = 2.25, 2.0
# An error over fewer steps than this may be a passing spike's, and says nothing of longer leads.
_LASTING = 8


class Backtest(NamedTuple):
    origins: Ints  # rising; each is the number of points known
    leads: Ints  # rising, from 1
    actual: Floats  # by origin and lead; NaN where there is no reading

    @property
    def recency(self) -> Floats:
        """Each origin's weight, which is greater the later it is."""
        shares = (self.origins - self.origins[0]) / (np.ptp(self.origins) + 1)
        return np.asarray(np.exp(shares / 2))

    @property
    def horizons(self) -> float:
        """About how many tests of the whole horizon it holds that do not overlap."""
        return min(float(np.ptp(self.origins) + 1) / int(self.leads[-1]), len(self.origins))


def plan(values: Floats, steps: int, periods: list[float]) -> Backtest:
    """Origins lie closer together near the end, so they also fall at all phases of a season."""
    count = len(values)
    first = min(max(math.ceil(max(periods, default=0)) + 2, count // 4), count - 1)
    span = min(count - first, max(_HORIZONS * steps, 3 * min(periods, default=0), 100))
    # Known values are counted, so that no forecast starts inside a gap or is tested only on one.
    known = np.flatnonzero(~np.isnan(values))
    usable = max(len(known) - 1 - int(known.searchsorted(first - 1)), 1)
    ages = np.ceil(min(span, usable) * (np.arange(1, _ORIGINS + 1) / _ORIGINS) ** 1.6)
    places = len(known) - np.unique(ages.astype(np.int64))[::-1]
    origins = np.maximum(known[places - 1] + 1, first)
    leads = spread(min(steps, count - origins[min(2, len(origins) - 1)]), 12)
    leads = np.union1d(leads, known[places[0]] - origins[0] + 1)
    targets = origins[:, None] - 1 + leads
    actual = np.where(targets < count, values[np.minimum(targets, count - 1)], np.nan)
    tested = ~np.isnan(actual).all(axis=0)
    return Backtest(origins, leads[tested], actual[:, tested])


def spread(steps: int, count: int) -> Ints:
    """Some leads from 1 to `steps`: `count` at even ratios, and twice as many at even steps."""
    shares = np.arange(2 * count + 1) / (2 * count)
    leads = np.concatenate([steps ** shares[::2], 1 + (steps - 1) * shares])
    return np.unique(np.rint(leads).astype(np.int64))


def merits(test: Backtest, forecasts: Floats) -> Floats:
    """By candidate and lead, the factor by which its errors raise or lower its prior weight.

    It is a power of the mean absolute error. A short test cannot tell the best from the good, so
    the power is low, and rises only slowly as the test grows.
    """
    known = ~np.isnan(test.actual)
    errors = np.abs(forecasts - np.where(known, test.actual, 0)[:, None]) * known[:, None]
    # An origin that all candidates got wrong, such as one before a break, says little of them.
    best = errors.sum(axis=2).min(axis=1) / np.maximum(known.sum(axis=1), 1)
    # Only the latest origins have seen a new trend, and the series ends before their longer leads.
    # So each origin's furthest error stands in for those, or the trend would count only once old.
    furthest = np.maximum.accumulate(known * np.arange(len(test.leads)), axis=1)
    stand_ins = np.take_along_axis(errors, furthest[:, None], axis=2)
    errors = np.where((test.leads[furthest] >= _LASTING)[:, None], stand_ins, errors)
    totals = np.tensordot(test.recency / (best + 0.2 * best.mean() + 1e-12), errors, 1) + 1e-9
    # Each lead borrows from those near it, and a little from all.
    distances = np.abs(np.log(test.leads[:, None] / test.leads))
    nearness = (np.exp(-distances / 2) + 0.05) * known.sum(axis=0)[:, None]
    scores = (totals / totals.min(axis=0)) @ nearness
    ratios = scores / scores.min(axis=0)
    return np.asarray(
        ratios ** -(_POWER * max(test.horizons, 1) ** 0.25 + _STEEPENING * (ratios - 1))
    )
