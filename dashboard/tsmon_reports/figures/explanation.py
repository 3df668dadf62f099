"""Why an alert was raised: its scores, and its window beside a normal one in each form."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import pywt

from tsmon.arrays import Floats, Ints
from tsmon_reports.figures.shapes import strokes
from tsmon_reports.figures.style import BLUE, GREY, SCALE, VERMILION, chart, faint, inert

MOST_PARTS = 12
_WAVELET = "cmor1.5-1.0"  # with this centre frequency, a scale is a period in readings
_LINES = {
    "This alert": {"color": VERMILION, "width": 2},
    "Normal": {"color": BLUE, "width": 1.5, "dash": "dot"},
}
_SMALL = {"size": 12}
_BELOW = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}


def parts_chart(parts: Mapping[str, float], threshold: float | None = None) -> go.Figure:
    """The largest parts of a score, as bars."""
    known = [(score, name) for name, score in parts.items() if np.isfinite(score)]
    shown = sorted(known, key=lambda part: abs(part[0]))[-MOST_PARTS:]
    names = [inert(name.replace("_", " ")) for _, name in shown]
    bars = go.Bar(
        x=[score for score, _ in shown],
        y=names,
        orientation="h",
        marker={"color": [faint(GREY, 0.6)] * (len(shown) - 1) + [VERMILION]},
        texttemplate="%{x:.3~g}",
        textposition="outside",
        cliponaxis=False,
        hovertemplate="%{y}: %{x:.3~g}<extra></extra>",
    )
    figure = chart(
        [bars],
        height=10 + 30 * len(shown),
        margin={"l": 10, "r": 50, "t": 5, "b": 5},
        modebar={"remove": ["toImage"]},
        xaxis={"fixedrange": True, "visible": False},
        yaxis={"type": "category", "fixedrange": True, "ticksuffix": " "},
    )
    if threshold is not None:
        line = {"type": "line", "x0": threshold, "x1": threshold, "yref": "paper", "y0": 0, "y1": 1}
        figure.layout.shapes = [line | {"line": {"color": GREY, "dash": "dot"}}]
    return figure


def spectrum(window: Floats) -> tuple[Floats, Floats]:
    """The period, in readings, and the amplitude of each wave in a window.

    >>> periods, amplitudes = spectrum(5 + 2 * np.sin(np.arange(64) * np.pi / 4))
    >>> float(periods[amplitudes.argmax()]), float(amplitudes.max().round(6))
    (8.0, 2.0)
    """
    amplitudes = 2 * np.abs(np.fft.rfft(window - window.mean())) / len(window)
    return 1 / np.fft.rfftfreq(len(window))[1:], amplitudes[1:]


def scalogram(window: Floats) -> tuple[Floats, Floats]:
    """Periods, and the strength of each at each reading."""
    periods = np.geomspace(2, max(len(window) / 2, 4), 20)
    # Mirrored ends, or the edges of the window would show as steps.
    padded = np.pad(window - window.mean(), len(window), "reflect")
    return periods, np.abs(pywt.cwt(padded, periods, _WAVELET)[0])[:, len(window) : -len(window)]


def explanation_chart(window: Floats, normal: Floats | None, onset: int) -> go.Figure:
    """Four panels: the readings, their spectra, and a scalogram each on one colour scale."""
    windows = {"This alert": window} | ({} if normal is None else {"Normal": normal})
    traces = []
    for panel, (name, values) in enumerate(windows.items(), start=3):
        steps = np.arange(len(values)) - onset
        look = {"name": name, "legendgroup": name, "mode": "lines", "line": _LINES[name]}
        traces.append(go.Scatter(x=steps, y=values, **look))
        periods, amplitudes = spectrum(values)
        traces.append(
            go.Scatter(x=periods, y=amplitudes, xaxis="x2", yaxis="y2", showlegend=False, **look)
        )
        periods, strengths = scalogram(values)
        traces.append(
            go.Heatmap(
                x=steps,
                y=periods,
                z=strengths,
                xaxis=f"x{panel}",
                yaxis=f"y{panel}",
                coloraxis="coloraxis",
                zsmooth="best",
                hovertemplate="Reading %{x}, period %{y:.1f}: %{z:.3~g}<extra></extra>",
            )
        )
    from_onset, period = "Readings from the onset", "Period, in readings"
    panels = [("Readings", from_onset, ""), ("Spectrum", period, "Amplitude")]
    panels += [(f"Scalogram: {name.lower()}", from_onset, period) for name in windows]
    layout: dict[str, Any] = {"annotations": []}
    for index, (title, across, up) in enumerate(panels):
        number = str(index + 1) if index else ""
        left, right = index / len(panels) + 0.055 * bool(index), (index + 1) / len(panels)
        layout[f"xaxis{number}"] = _axis(across, f"y{number}") | {"domain": [left, right]}
        layout[f"yaxis{number}"] = _axis(up, f"x{number}")
        layout["annotations"].append(_panel_title(title, left))
    return chart(
        traces,
        height=290,
        coloraxis={"colorscale": SCALE, "showscale": False, "cmin": 0},
        legend=_BELOW,
        **layout,
    )


def _axis(title: str, anchor: str) -> dict[str, Any]:
    axis = {"title": {"text": title, "font": _SMALL, "standoff": 4}, "anchor": anchor}
    if title.startswith("Period"):
        return axis | {"type": "log", "tickvals": [2**power for power in range(1, 12)]}
    return axis


def _panel_title(text: str, left: float) -> dict[str, Any]:
    place = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    return place | {"text": text, "x": left, "y": 1, "showarrow": False}


def alignment_chart(
    own: Floats, matches: Sequence[tuple[str, Floats, Ints]], room: int
) -> go.Figure:
    """An outline above each of its matches, which come with a title and a DTW path.

    A thread joins the two ends of each step of a path. There is `room` for so many side by side.
    """
    stride = round(1.15 * len(own))
    steps = np.arange(len(own))
    lowered = [curve - (curve.max() - own.min()) - 0.5 for _, curve, _ in matches]
    threads, above, below, titles = [], [], [], []
    for place, ((title, _, path), curve) in enumerate(zip(matches, lowered, strict=True)):
        left = place * stride
        threads += [([left + i, left + j], [own[i], curve[j]]) for i, j in path.tolist()]
        above.append((left + steps, own))
        below.append((left + steps, curve))
        titles.append(_panel_title(inert(title), place / room))
    traces = [
        strokes(threads, "Matched", {"color": GREY, "width": 0.5}),
        strokes(above, "This alert", {"color": VERMILION}),
        strokes(below, "The past incident", {"color": BLUE}),
    ]
    hidden = {"visible": False, "fixedrange": True}
    xaxis = hidden | {"range": [0, room * stride]}
    return chart(traces, 250, xaxis=xaxis, yaxis=hidden, annotations=titles, legend=_BELOW)
