"""Forecasts from a weighted sum of the last values."""

import math

import numpy as np

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.series.checks import whole
from tsmon.series.forecasting.base import Forecaster
from tsmon.series.forecasting.kernels import rls_learn, rls_predict
from tsmon.series.preparation import fill_gaps

MOST_LAGS = 2000
_ROWS_AT_ONCE = 4096
# Keeps the equations solvable where lags repeat each other exactly, as in a pure sine.
_RIDGE = 1e-12


class Autoregression(Forecaster):
    """Forecasts by least squares on a constant and the last few values.

    Args:
        order: How many of the last values to use, up to 2,000. By default, AICc chooses.
        multiplicative: Model the logarithms, so that swings grow with the level. Values must be
            above 0.

    Example:
        >>> Autoregression().fit([1, 3] * 20).predict(3).mean.round(3).tolist()
        [1.0, 3.0, 1.0]
    """

    def __init__(self, order: int | None = None, *, multiplicative: bool = False) -> None:
        super().__init__(multiplicative)
        self.order = None if order is None else whole(order, "order", 0, MOST_LAGS)

    @property
    def weights_(self) -> Floats:
        """The weight of the last value, of the one before it, and so on."""
        return self._state[1 : self.order_ + 1].copy()

    def _fit(self, values: Floats) -> tuple[float, int]:
        self.order_ = _best_order(values) if self.order is None else self.order
        size, filled = self.order_ + 1, fill_gaps(values)
        freedom = int(np.isfinite(values[self.order_ :]).sum()) - size
        if freedom < 1:
            raise InputError(f"An order of {self.order_} needs {2 * size} values or more.")
        products = _products(values, self.order_)
        covariance = np.linalg.inv(products[:-1, :-1])
        covariance = (covariance + covariance.T) / 2
        weights = np.linalg.solve(products[:-1, :-1], products[:-1, -1])
        # The state that recursive least squares would have reached, so `update` can go on from it.
        self._state: Floats = as_floats(
            np.concatenate([weights, np.zeros(size), covariance.ravel()])
        )
        self._features = np.concatenate([[1.0], filled[:-size:-1]])
        errors = np.convolve(filled, [1, *-weights[1:]], "valid") - weights[0]
        return float(np.square(errors[~np.isnan(values[self.order_ :])]).sum()), freedom

    def _advance(self, values: Floats) -> Floats:
        return _learn(self._state, self._features, values)

    def _ahead(self, steps: int, shock: float) -> Floats:
        return _run_on(self._state, self._features.copy(), steps, shock)

    def paths_from(self, values: Floats, origins: Ints, steps: int) -> Floats:
        """What these weights expect of the steps after each origin, a row an origin."""
        features = np.ones((len(origins), self.order_ + 1))
        features[:, 1:] = values[origins[:, None] - 1 - np.arange(self.order_)] - self._origin
        features[:, 1:] /= self._unit
        paths = np.array([_run_on(self._state, row, steps, 0.0) for row in features])
        return paths * self._unit + self._origin


def _products(values: Floats, order: int) -> Floats:
    """The sums of products of the constant, each lag and the target, over the known targets."""
    windows = np.lib.stride_tricks.sliding_window_view(fill_gaps(values), order + 1)
    known = np.flatnonzero(~np.isnan(values[order:]))
    products = _RIDGE * len(values) * np.eye(order + 2)
    for start in range(0, len(known), _ROWS_AT_ONCE):
        part = windows[known[start : start + _ROWS_AT_ONCE]]
        rows = np.column_stack([np.ones(len(part)), part[:, -2::-1][:, :order], part[:, -1]])
        products += rows.T @ rows
    return products


def _best_order(values: Floats) -> int:
    known = int(np.isfinite(values).sum())
    most = min(known // 4, round(12 * math.log10(known)))
    # The Cholesky factor's last row holds what each further lag takes off the squared error.
    last_row = np.linalg.cholesky(_products(values, most))[-1]
    squares = np.cumsum(np.square(last_row[::-1]))[::-1][1:]
    rows, sizes = np.isfinite(values[most:]).sum(), np.arange(most + 1) + 2
    penalties = 2 * sizes * rows / np.maximum(rows - sizes - 1, 1e-9)
    return int(np.argmin(rows * np.log(squares + 1e-9 * rows) + penalties))


@kernel
def _push(features: Floats, value: float) -> None:
    for lag in range(len(features) - 1, 0, -1):
        features[lag] = features[lag - 1] if lag > 1 else value


@kernel
def _learn(state: Floats, features: Floats, values: Floats) -> Floats:
    errors = np.empty(len(values))
    for i, value in enumerate(values):
        expected = rls_predict(state, features)
        errors[i] = value - expected
        if not math.isnan(value):
            errors[i] /= math.sqrt(rls_learn(state, features, errors[i], 1.0))
        _push(features, expected if math.isnan(value) else value)
    return errors


@kernel
def _run_on(state: Floats, features: Floats, steps: int, shock: float) -> Floats:
    path = np.empty(steps)
    for i in range(steps):
        path[i] = rls_predict(state, features) + (shock if i == 0 else 0.0)
        _push(features, path[i])
    return path
