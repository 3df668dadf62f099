"""The stored readings around an alert, and a normal window to set beside its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Floats, Ints
from tsmon.batch import SECOND
from tsmon.engine.processor import Fate, Points
from tsmon.offline.points import joined, take
from tsmon_reports.figures.downsample import CHART_POINTS
from tsmon_streams.store import Store
from tsmon_streams.store.points import LATEST, read_points
from tsmon_streams.store.queries_alerts import AlertFilter, find_alerts
from tsmon_streams.store.queries_points import points_before

HISTORY = 3000  # readings before the onset, among which a normal window is sought
LEAD = 300  # of those, how many the chart shows at least
_LONGEST_GROWTH = 160  # readings from the onset
_MOST_EARLIER = 200  # alerts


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


def windows(store: Store, alert: Alert, history: Points) -> tuple[Alert, Floats | None]:
    """The alert with its window as it stands now, and a normal window if one is stored."""
    start, onset = nanoseconds(alert.start), alert.window_onset
    parts = [history]
    if alert.end is None and len(history.batch):
        span = start - int(history.batch.times[-_LONGEST_GROWTH:][0])
        parts.append(read_points(store, alert.monitor, alert.series, start, start + span))
    if (found := _in_window_units(joined(parts), alert)) is None:
        return alert, None
    times, values = found
    before = times < start
    since_onset = values[~before][:_LONGEST_GROWTH]
    # An open alert's stored window stops where it was raised.
    if onset and len(since_onset) > len(alert.window) - onset:
        alert = replace(alert, window=(*alert.window[:onset], *since_onset.tolist()))
    wanted = AlertFilter(monitor=alert.monitor, series=alert.series, until=start - 1)
    quiet = values[before]
    for stored in find_alerts(store, wanted, _MOST_EARLIER, windows=False):
        end = LATEST if stored.alert.end is None else nanoseconds(stored.alert.end)
        quiet[(times[before] >= nanoseconds(stored.alert.start)) & (times[before] <= end)] = np.nan
    return alert, _most_like(quiet, alert.window[: max(onset, 1)], len(alert.window))


def _in_window_units(points: Points, alert: Alert) -> tuple[Ints, Floats] | None:
    """A counter's window holds rates, and a fleet's may hold means, which no reading matches."""
    usable = points.fates == Fate.ACCEPTED
    times, values = points.batch.times[usable], points.batch.values[usable, 0]
    if not alert.window_onset:
        return times, values
    with np.errstate(all="ignore"):
        rates = np.diff(values) / np.diff(times) * (SECOND if alert.timed else 1)
    for moments, numbers in ((times, values), (times[1:], np.where(rates >= 0, rates, np.nan))):
        last_few = numbers[moments < nanoseconds(alert.start)][-3:]
        if np.isclose(last_few, alert.window[alert.window_onset - 1], atol=0).any():
            return moments, numbers
    return None


def _most_like(values: Floats, lead: Sequence[float], length: int) -> Floats | None:
    """The stretch with no NaN that begins most like `lead`, and so shows what usually follows."""
    if len(values) < length:
        return None
    stretches = sliding_window_view(values, length)
    stretches = stretches[np.isfinite(stretches).all(axis=1)]
    if not len(stretches):
        return None
    return np.array(stretches[np.nansum(np.square(stretches[:, : len(lead)] - lead), 1).argmin()])
