"""The earlier incidents that an alert most resembles."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Floats
from tsmon.series.measure import pairwise_distances
from tsmon.series.pairs import dtw_path
from tsmon.series.preparation import fill_gaps, resample, znormalise
from tsmon_dashboard.alert_list import COLUMNS, alert_cells
from tsmon_dashboard.figures.anatomy import alignment_chart
from tsmon_dashboard.links import Cell, address, show_table
from tsmon_dashboard.visit import current
from tsmon_dashboard.widgets import heading, remark, show_chart
from tsmon_streams.store import Store
from tsmon_streams.store.queries_alerts import AlertFilter, StoredAlert, find_alerts

COMPARED = 300  # of the latest alerts, of those on the same series, and of the named ones
SHOWN = 3
RADIUS = 6


def can_be_named(alert: Alert) -> bool:
    return bool(np.isfinite(alert.window).sum() > 8)


def outlines(alerts: Sequence[Alert]) -> list[Floats]:
    return [znormalise(resample(fill_gaps(a.window), 64)) for a in alerts if can_be_named(a)]


def look_alikes(store: Store, alert: Alert) -> list[tuple[StoredAlert, float]]:
    """The nearest first, each with its DTW distance."""
    until = nanoseconds(alert.raised) - 1
    pools = (
        AlertFilter(until=until),
        AlertFilter(until=until, monitor=alert.monitor, series=alert.series),
        AlertFilter(until=until, named=True),
    )
    found = {each.alert.id: each for pool in pools for each in find_alerts(store, pool, COMPARED)}
    earlier = [stored for stored in found.values() if can_be_named(stored.alert)]
    if not earlier:
        return []
    own, *others = outlines([alert, *(stored.alert for stored in earlier)])
    distances = pairwise_distances([own], np.array(others), radius=RADIUS, n_jobs=1)[0]
    return [(earlier[i], float(distances[i])) for i in np.argsort(distances, stable=True)[:SHOWN]]


def show_look_alikes(alert: Alert) -> None:
    if not can_be_named(alert):
        return
    heading("Most similar past incidents", level=2)
    nearest = look_alikes(current().store, alert)
    if not nearest:
        remark("No earlier incident has a shape to compare with.")
        return
    remark(
        "Compared by shape alone, with dynamic time warping: a distance of 0 is the same shape. "
        "Grey threads join the readings that were matched."
    )
    rows = [
        [
            *alert_cells(stored.alert, stored.shape, address("alert", id=stored.alert.id)),
            Cell(f"{distance:.2f}", "short"),
        ]
        for stored, distance in nearest
    ]
    show_table("look-alikes", (*COLUMNS, "Distance"), rows)
    own, *others = outlines([alert, *(stored.alert for stored, _ in nearest)])
    for place, column in enumerate(st.columns(SHOWN)[: len(nearest)]):
        path = dtw_path(own, others[place], RADIUS).path
        with column:
            figure = alignment_chart(own, others[place], path, nearest[place][0].alert.series)
            show_chart(figure, f"alignment {place}")
