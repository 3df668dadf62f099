"""A few series' latest readings at a glance."""

import numpy as np

from tsmon.alerts.alert import nanoseconds
from tsmon.alerts.wording import number
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.links import TableCell, address, show_table
from tsmon_dashboard.ui.widgets import heading
from tsmon_reports.figures.sparkline import sparkline
from tsmon_streams.store.points import LATEST
from tsmon_streams.store.queries_alerts import AlertFilter, find_alerts
from tsmon_streams.store.queries_health import find_series, get_series
from tsmon_streams.store.queries_points import latest_points

CARDS = 8
READINGS = 300
_RECENT_ALERTS = 40


def show_latest_readings() -> None:
    store = current().store
    recent = [
        stored.alert
        for wanted in (AlertFilter(state="open"), AlertFilter())
        for stored in find_alerts(store, wanted, _RECENT_ALERTS, windows=False)
    ]
    # A payment's key has points, but is no series.
    alerted = dict.fromkeys((each.monitor, each.series) for each in recent if not each.event_id)
    found = [get_series(store, *key) for key in list(alerted)[:CARDS]] + [
        *find_series(store, CARDS)
    ]
    chosen = list({(row.monitor, row.name): row for row in found if row}.values())[:CARDS]
    onsets = {(a.monitor, a.series): nanoseconds(a.start) for a in recent if a.end is None}
    rows = []
    for series in sorted(chosen, key=lambda row: row.name):  # so that cards keep their places
        batch = latest_points(store, series, READINGS).batch
        times, values = batch.times[-READINGS:], batch.values[-READINGS:, 0]
        onset = int(np.searchsorted(times, onsets.get((series.monitor, series.name), LATEST)))
        if lines := sparkline(values, onset, READINGS):
            link = address("series", monitor=series.monitor, name=series.name)
            latest = "silent" if series.silent else number(values[np.isfinite(values)][-1])
            name, reading = TableCell(series.name, href=link), TableCell(latest, "short")
            rows.append([name, reading, TableCell("", "spark", lines=lines)])
    if rows:
        about = "Of the series that alerted last. An open alert is drawn in orange."
        heading("Latest readings", 2, about if alerted else "")
        show_table("latest", ("Series", "Latest reading", "Shape"), rows)
