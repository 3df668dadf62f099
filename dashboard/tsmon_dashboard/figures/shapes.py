"""Curves laid over each other: a cluster with its centre, or a stretch with its matches."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from tsmon.arrays import Floats
from tsmon_dashboard.figures.style import GREY, chart, faint

MOST_CURVES = 30


def overlay(
    lead: Floats, others: Sequence[Floats], names: tuple[str, str], tint: str, height: int = 190
) -> go.Figure:
    """`lead` is drawn bold over the others. `names` says what it is, and what they are."""
    shown = list(others)[:MOST_CURVES]
    crowd = go.Scatter(
        x=np.concatenate([[], *([*range(len(curve)), np.nan] for curve in shown)]),
        y=np.concatenate([[], *(np.append(curve, np.nan) for curve in shown)]),
        name=names[1],
        mode="lines",
        line={"color": faint(GREY, 0.5), "width": 1},
        hoverinfo="skip",
    )
    bold = go.Scatter(
        y=lead, name=names[0], mode="lines", line={"color": tint, "width": 2.5}, hoverinfo="skip"
    )
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False, "fixedrange": True}
    return chart([crowd, bold], height, xaxis=bare, yaxis=bare, modebar={"remove": ["toImage"]})
