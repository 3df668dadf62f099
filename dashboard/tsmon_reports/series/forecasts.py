"""`tsmon series forecast`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsmon.arrays import Floats, Ints
from tsmon.batch import DAY
from tsmon.errors import InputError
from tsmon.series.forecasting.automatic import best_forecaster
from tsmon.series.forecasting.autoregression import Autoregression
from tsmon.series.forecasting.base import Forecaster
from tsmon.series.forecasting.holt_winters import HoltWinters
from tsmon.series.jobs import Progress
from tsmon_reports.series.inputs import Series
from tsmon_reports.series.report import Report

Fitter = Callable[[Floats], Forecaster]

# History that lies before a gap this many times the readings' own span is left out.
_SPARSEST = 10


def fitter(
    method: str, period: int | None, order: int | None, multiplicative: bool, steps: int
) -> Fitter:
    smooths = method == "holt-winters" or period is not None
    regresses = method == "autoregression" or order is not None
    if smooths and regresses:
        raise InputError("--period belongs to holt-winters, and --order to autoregression.")
    if smooths:
        return HoltWinters(period or "auto", multiplicative=multiplicative).fit
    if regresses:
        return Autoregression(order, multiplicative=multiplicative).fit
    return lambda values: best_forecaster(values, steps, multiplicative=multiplicative)


def forecast(
    report: Report, series: Sequence[Series], fit: Fitter, steps: int, level: float
) -> None:
    def job(one: Series, _: Progress) -> None:
        values, step, calendar = _evenly_spaced(one)
        model = fit(values)
        result = model.predict(steps, level)
        future = _times_after(int(one.times[-1]), step, calendar, steps)
        report.say(f"{one.name}: {_described(model)}.")
        report.add_rows(
            series=one.name,
            step=np.arange(1, steps + 1),
            timestamp=future.astype("datetime64[ns]") if one.timed else None,
            forecast=result.mean,
            low=result.low,
            high=result.high,
        )
        report.add_charts(one.name, lambda charts: [charts.forecast(one, future, result)])

    report.each("Forecasting", series, job)


def _evenly_spaced(one: Series) -> tuple[Floats, int, Any]:
    """The values with NaN for each skipped time, the usual step, and any calendar rule.

    A skipped reading would otherwise shift the whole season before it. Readings that share a time
    are averaged.
    """
    times, places = np.unique(one.times, return_inverse=True)
    known = np.isfinite(one.values)
    counts = np.bincount(places, known)
    values = np.bincount(places, np.where(known, one.values, 0)) / np.where(counts, counts, np.nan)
    pauses = np.diff(times)
    step = int(np.sort(pauses)[(len(pauses) - 1) // 2]) if len(pauses) else 1
    if calendar := _calendar(times) if one.timed and step >= DAY else None:
        return values, step, calendar
    slots = np.concatenate([[0], np.cumsum(np.maximum((pauses / step).round(), 1))])
    kept = slots > slots[-1] - _SPARSEST * len(slots)
    slots = (slots[kept] - slots[kept][0]).astype(np.int64)
    spaced = np.full(slots[-1] + 1, np.nan)
    spaced[slots] = values[kept]
    return spaced, step, None


def _calendar(times: Ints) -> Any:
    """Months and working days have no one length, but pandas knows their rules."""
    return pd.DatetimeIndex(times, freq="infer").freq


def _times_after(last: int, step: int, calendar: Any, steps: int) -> Ints:
    if last + 1.5 * step * steps > np.iinfo(np.int64).max:
        raise InputError(f"{steps} steps reach past the year 2262, where times end.")
    if calendar is None:
        return last + step * np.arange(1, steps + 1)
    future = pd.date_range(pd.Timestamp(last), periods=steps + 1, freq=calendar, unit="ns")
    return np.asarray(future[1:].asi8)


def _described(model: Forecaster) -> str:
    if isinstance(model, Autoregression):
        return f"autoregression of order {model.order_}"
    assert isinstance(model, HoltWinters)
    season = f"a season of {model.period_} points" if model.period_ else "no season"
    return f"Holt-Winters with {season}"
