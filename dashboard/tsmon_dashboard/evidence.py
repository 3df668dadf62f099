"""The stored readings around an alert, and a normal window to set beside its own."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Floats
from tsmon.engine.processor import Fate, Points
from tsmon.offline.points import joined, take
from tsmon_dashboard.figures.downsample import CHART_POINTS
from tsmon_streams.store import Store
from tsmon_streams.store.points import LATEST, read_points
from tsmon_streams.store.queries_points import points_before

HISTORY = 3000  # readings before the onset, among which a normal window is sought
LEAD = 300  # of those, how many the chart shows at least


def history_before(store: Store, alert: Alert) -> Points:
    points = points_before(
        store, alert.monitor, alert.series, nanoseconds(alert.start) - 1, HISTORY
    )
    return take(points, np.arange(len(points.batch))[-HISTORY:])


def shown_range(alert: Alert, history: Points) -> tuple[int, int]:
    """From the lead-up to some of what followed the incident."""
    start = nanoseconds(alert.start)
    lead_up = history.batch.times[-max(LEAD, 2 * len(alert.window)) :]
    since = int(lead_up[0]) if len(lead_up) else start
    if alert.end is None or since == start:
        return since, LATEST
    return since, nanoseconds(max(alert.end, alert.raised)) + (start - since) // 2


def surroundings(store: Store, alert: Alert, history: Points) -> Points:
    since, until = shown_range(alert, history)
    start = nanoseconds(alert.start)
    during = read_points(store, alert.monitor, alert.series, start, until, CHART_POINTS)
    return joined([take(history, history.batch.times >= since), during])


def normal_window(alert: Alert, history: Points, others: list[Alert]) -> Floats | None:
    """An earlier, quiet stretch that began most like the alert's window: what usually follows."""
    length, lead = len(alert.window), max(alert.window_onset, 1)
    usable = history.fates == Fate.ACCEPTED
    times, values = history.batch.times[usable], history.batch.values[usable, 0]
    if len(values) < length:
        return None
    disturbed = ~np.isfinite(values)
    for other in others:
        end = LATEST if other.end is None else nanoseconds(other.end)
        disturbed |= (times >= nanoseconds(other.start)) & (times <= end)
    windows = sliding_window_view(values, length)[
        ~sliding_window_view(disturbed, length).any(axis=1)
    ]
    if not len(windows):
        return None
    gaps = np.square(windows[:, :lead] - alert.window[:lead]).sum(axis=1)
    return np.array(windows[gaps.argmin()])
