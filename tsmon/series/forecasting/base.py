"""What the forecasters share: units, gaps, and intervals."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError
from tsmon.series.checks import one_series, whole
from tsmon.series.preparation import without_wild_values

FEWEST_POINTS = 4
MOST_STEPS = 10_000_000


class Forecast(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats


def known_places(values: Floats) -> Ints:
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < FEWEST_POINTS:
        raise InputError(f"A forecast needs {FEWEST_POINTS} values, but has {len(known)}.")
    return known


def checked_steps(steps: int, level: float) -> int:
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    return whole(steps, "steps", most=MOST_STEPS)


def check_positive(values: Floats) -> None:
    if (values <= 0).any():
        raise InputError("A multiplicative forecast needs every value to be above 0.")


class Forecaster(ABC):
    """`fit` a series, `predict` what follows, and `update` as further points come.

    With `multiplicative`, the model is of the logarithms, so swings grow with the level.
    """

    def __init__(self, multiplicative: bool) -> None:
        self.multiplicative = multiplicative
        self._fitted = False

    def fit(self, x: ArrayLike) -> Self:
        """Learn a series from its start.

        Args:
            x: At least four readings. Missing ones, and rare wild ones, are stepped over.
        """
        values = self._linear(without_wild_values(one_series(x, missing=True)))
        known = known_places(values)
        self._origin, self._unit = float(values[known].mean()), float(values[known].std()) or 1.0
        values = (values - self._origin) / self._unit
        self._squares, self._freedom = self._fit(values[known[0] : known[-1] + 1])
        self._missed, self._fitted = 0, True
        return self._learn(values[known[-1] + 1 :])

    def update(self, values: ArrayLike) -> Self:
        """Learn further points, with no new search for settings.

        Args:
            values: The reading or readings that follow those seen so far.
        """
        self._check_fitted()
        points = self._linear(one_series(np.atleast_1d(values), "values", missing=True))
        return self._learn((points - self._origin) / self._unit)

    def predict(self, steps: int = 1, level: float = 0.95) -> Forecast:
        """The next values, as the arrays `mean`, `low` and `high`.

        Args:
            steps: How many points ahead.
            level: The probability that each value lies between its `low` and `high`.
        """
        from scipy.special import stdtrit

        self._check_fitted()
        steps = checked_steps(steps, level)
        # Each error to come echoes through the later steps as one error now would.
        paths = [self._ahead(self._missed + steps, shock) for shock in (0.0, 1.0)]
        growth = np.sqrt(np.cumsum(np.square(paths[1] - paths[0])))[self._missed :]
        quantile = stdtrit(self._freedom, (1 + level) / 2)
        reach = quantile * math.sqrt(self._squares / self._freedom) * growth
        mean = paths[0][:steps]
        curves = np.array([mean, mean - reach, mean + reach]) * self._unit + self._origin
        return Forecast(*(np.exp(curves) if self.multiplicative else curves))

    def _learn(self, values: Floats) -> Self:
        errors = self._advance(values)
        known = np.flatnonzero(~np.isnan(errors))
        self._squares += float(np.square(errors[known]).sum())
        self._freedom += len(known)
        self._missed = int(
            len(values) - 1 - known[-1] if len(known) else self._missed + len(values)
        )
        return self

    def _linear(self, values: Floats) -> Floats:
        if self.multiplicative:
            check_positive(values)
        return np.log(values) if self.multiplicative else values

    def _check_fitted(self) -> None:
        if not self._fitted:
            raise InputError("Call fit(x) first.")

    @abstractmethod
    def _fit(self, values: Floats) -> tuple[float, int]:
        """Gives the sum of squared one-step errors, and its degrees of freedom."""

    @abstractmethod
    def _advance(self, values: Floats) -> Floats:
        """Learn each value, and give its one-step error."""

    @abstractmethod
    def _ahead(self, steps: int, shock: float) -> Floats:
        """The next values if the first has an error of `shock`, and the rest none."""
