"""The charts of the jobs on series. It loads Plotly, so it is imported only for a page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.series.preparation import resample, znormalise
from tsmon_reports.figures import series_results
from tsmon_reports.figures.clock import DisplayClock
from tsmon_reports.figures.shapes import MOST_CURVES, overlay
from tsmon_reports.series.inputs import Series

_LONGEST_CURVE = 1000


def curves(series: Series, named: Mapping[str, Floats], rows: Any = slice(None)) -> Any:
    """Curves with a value for each of these rows of the series."""
    return series_results.curves_chart(series.times[rows], named, DisplayClock(timed=series.timed))


def windows(series: Series, groups: Mapping[str, Sequence[int]], window: int) -> Any:
    clock = DisplayClock(timed=series.timed)
    return series_results.windows_chart(series.times, series.values, groups, window, clock)


def family(
    lead: Floats,
    others: Sequence[Floats],
    names: tuple[str, str],
    normalise: bool,
) -> Any:
    """Of series with several channels, the first is drawn."""
    shown = [curve.reshape(len(curve), -1)[:, 0] for curve in (lead, *others[:MOST_CURVES])]
    shown = [resample(curve, min(len(curve), _LONGEST_CURVE)) for curve in shown]
    shown = [znormalise(curve) for curve in shown] if normalise else shown
    return overlay(shown[0], shown[1:], names, height=240)


def forecast(series: Series, future: Ints, result: Sequence[Floats]) -> Any:
    recent = np.s_[-max(200, 8 * len(future)) :]
    past = series.times[recent], series.values[recent]
    return series_results.forecast_chart(*past, future, result, DisplayClock(timed=series.timed))
