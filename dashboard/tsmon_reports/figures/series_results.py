"""Charts of what `tsmon series` finds."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from tsmon.arrays import Floats, Ints
from tsmon_reports.figures.clock import DisplayClock
from tsmon_reports.figures.downsample import envelope, extremes
from tsmon_reports.figures.style import GREY, ORANGE, chart, colour, faint, inert

MOST_WINDOWS = 50


def line(
    times: Ints, values: Floats, clock: DisplayClock, name: str, tint: str, width: float = 1.3
) -> go.Scatter:
    shown = extremes(values)
    look = {"color": tint, "width": width}
    return go.Scatter(
        x=clock.axis(times[shown]), y=values[shown], name=inert(name), mode="lines", line=look
    )


def curves_chart(
    times: Ints, curves: Mapping[str, Floats], clock: DisplayClock, height: int = 300
) -> go.Figure:
    traces = [
        line(times, values, clock, name, colour(number))
        for number, (name, values) in enumerate(curves.items())
    ]
    return chart(traces, height, xaxis=clock.axis_layout(), showlegend=True)


def windows_chart(
    times: Ints,
    values: Floats,
    groups: Mapping[str, Sequence[int]],
    window: int,
    clock: DisplayClock,
) -> go.Figure:
    """A series, with each named group of windows drawn over it in a colour of its own."""
    traces = [line(times, values, clock, "Reading", GREY)]
    for number, (name, starts) in enumerate(groups.items()):
        for place, start in enumerate(starts[:MOST_WINDOWS]):
            rows = slice(start, start + window)
            stretch = line(times[rows], values[rows], clock, name, colour(number), 2.5)
            traces.append(stretch.update(legendgroup=str(number), showlegend=place == 0))
    return chart(traces, 340, xaxis=clock.axis_layout())


def forecast_chart(
    times: Ints, values: Floats, future: Ints, forecast: Sequence[Floats], clock: DisplayClock
) -> go.Figure:
    """`forecast` holds the expected values, and the low and high ends of their interval."""
    mean, low, high = forecast
    starts, low, high = envelope(low, high)
    places = clock.axis(future[starts])
    interval = go.Scatter(
        x=np.concatenate([places, places[::-1]]),
        y=np.concatenate([low, high[::-1]]),
        name="Interval",
        mode="lines",
        line={"color": faint(ORANGE, 0.4)},
        fill="toself",
        fillcolor=faint(ORANGE),
        hoverinfo="skip",
    )
    ahead = line(future, mean, clock, "Forecast", ORANGE, 2)
    ahead.update(mode="lines+markers" if len(mean) < 40 else "lines")
    past = line(times, values, clock, "Reading", colour(0))
    return chart([interval, past, ahead], 340, xaxis=clock.axis_layout())
