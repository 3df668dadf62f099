"""The other series behind an alert: a machine's sensors, or the peers that it has left."""

import plotly.graph_objects as go
import streamlit as st

from tsmon.alerts.alert import Alert
from tsmon.engine.processor import Points
from tsmon.monitors.views import FleetView
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.widgets import heading, show_chart
from tsmon_reports.figures.series_chart import points_chart
from tsmon_reports.figures.style import GREY, faint, inert
from tsmon_streams.store.points import read_points
from tsmon_streams.store.queries_views import read_views

MOST_SENSORS = 4
MOST_PEERS = 6
_POINTS = 800


def show_sensors(alert: Alert, since: int, until: int) -> None:
    """The sensors that add most to a machine's alert."""
    columns = st.columns(2)
    leading = sorted(alert.parts, key=lambda name: -alert.parts[name])[:MOST_SENSORS]
    for place, name in enumerate(leading):
        figure = _chart(alert, name, _read(alert, name, since, until), 200)
        with columns[place % 2]:
            show_chart(figure.update_layout(showlegend=False, xaxis_title=None), f"sensor {place}")


def show_peers(alert: Alert, since: int, until: int) -> None:
    view = dict(read_views(current().store, FleetView)).get(alert.monitor)
    groups = [group for group in view.groups if alert.series in group.members] if view else []
    if not groups:
        return
    peers = [name for name in groups[0].members[::-1] if name != alert.series][:MOST_PEERS]
    heading("Beside its peers", level=2)
    figure = _chart(alert, None, _read(alert, alert.series, since, until), 300)
    for place, name in enumerate(peers):
        batch = _read(alert, name, since, until).batch
        figure.add_scatter(
            x=current().clock(alert.timed).axis(batch.times),
            y=batch.values[:, 0],
            name="Peers",
            legendgroup="peers",
            showlegend=place == 0,
            mode="lines",
            line={"color": faint(GREY, 0.6), "width": 1},
            hovertemplate=f"{inert(name)}<extra></extra>",
            zorder=-1,
        )
    show_chart(figure, "peers")


def _read(alert: Alert, name: str, since: int, until: int) -> Points:
    return read_points(current().store, alert.monitor, name, since, until, _POINTS)


def _chart(alert: Alert, title: str | None, points: Points, height: int) -> go.Figure:
    clock = current().clock(alert.timed)
    figure = points_chart(points, [alert], clock=clock, title=title, height=height)
    return figure.update_layout(title_font_size=14, uirevision=alert.id)
