"""Charts of patterns: their counts, rules, and subgraphs."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from tsmon.patterns.structures.graphs import Graph
from tsmon_reports.figures.style import BLUE, GREY, SCALE, chart, faint, inert, ticks

_MOST_BARS = 20
_ACROSS, _MOST_GRAPHS = 4, 12


def count_bars(patterns: pd.Series, counts: pd.Series) -> go.Figure:
    names = patterns[:_MOST_BARS].tolist()
    bars = go.Bar(
        x=counts[:_MOST_BARS].tolist(),
        y=list(range(len(names))),
        orientation="h",
        hovertext=[inert(name) for name in names],
        hoverinfo="x+text",
    )
    yaxis = ticks([shorten(name, 60, placeholder=" …") for name in names]) | {
        "autorange": "reversed"
    }
    return chart([bars], 90 + 24 * len(names), xaxis={"title": "Count"}, yaxis=yaxis)


def rule_map(rules: pd.DataFrame) -> go.Figure:
    colours = {"color": rules["lift"].tolist(), "colorscale": SCALE, "colorbar": {"title": "Lift"}}
    points = go.Scatter(
        x=rules["support"].tolist(),
        y=rules["confidence"].tolist(),
        mode="markers",
        marker={"size": 9, "line": {"color": GREY, "width": 1}, **colours},
        hovertext=[inert(f"{r.antecedent} ⇒ {r.consequent}") for r in rules.itertuples()],
        hoverinfo="text",
    )
    return chart([points], 400, xaxis={"title": "Support"}, yaxis={"title": "Confidence"})


def graph_gallery(found: Sequence[tuple[Graph, int]]) -> go.Figure:
    """The first graphs side by side, each over its count."""
    lines: list[Any] = []
    vertices, words = [], []
    for number, (graph, count) in enumerate(found[:_MOST_GRAPHS]):
        corner = np.array([number % _ACROSS, -(number // _ACROSS)])
        places = corner + 0.36 * _layout(graph)
        vertices += [
            (*place, inert(name)) for place, name in zip(places, graph.labels, strict=True)
        ]
        for start, end, name in graph.edges:
            lines += [places[start], places[end], (None, None)]
            words.append((*(places[start] + places[end]) / 2, inert(name)))
        words.append((corner[0], corner[1] - 0.47, f"in {count:,} graphs"))
    marker = {"size": 18, "color": faint(BLUE, 0.35)}
    traces = [
        go.Scatter(_columns(lines), mode="lines", line={"color": faint(GREY, 0.6)}),
        go.Scatter(_columns(words), mode="text", textfont={"size": 11}),
        go.Scatter(_columns(vertices), mode="markers+text", marker=marker),
    ]
    height = 260 * -(-len(found[:_MOST_GRAPHS]) // _ACROSS)
    axes = {"xaxis": {"visible": False}, "yaxis": {"visible": False, "scaleanchor": "x"}}
    return chart(traces, height, showlegend=False, hovermode=False, **axes)


def _columns(rows: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(("x", "y", "text"), map(list, zip(*rows, strict=True)), strict=False))


def _layout(graph: Graph) -> Any:
    """Places within 1 of the origin, about as far apart as the paths between them are long."""
    from scipy.sparse.csgraph import shortest_path

    size = len(graph.labels)
    linked = np.zeros((size, size))
    for start, end, _ in graph.edges:
        linked[start, end] = 1
    steps = shortest_path(linked, directed=False)
    angles = np.linspace(0, 2 * np.pi, size, endpoint=False)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    for _ in range(200):  # stress majorisation
        offsets = places[:, None] - places
        lengths = np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        places = (offsets * (steps / lengths)[:, :, None]).mean(axis=1)
    return places / (np.abs(places).max() or 1.0)
