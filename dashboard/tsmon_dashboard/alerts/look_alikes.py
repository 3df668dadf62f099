"""The earlier incidents that an alert most resembles."""

from typing import NamedTuple

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Floats
from tsmon.monitors.naming.signature import ALIKE, RADIUS, distances, signature_of
from tsmon.series.distances.pairs import dtw_path
from tsmon_dashboard.alerts.alert_list import COLUMNS, alert_address, alert_cells
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.links import TableCell, show_table
from tsmon_dashboard.ui.widgets import heading, show_chart
from tsmon_reports.figures.explanation import alignment_chart
from tsmon_streams.store import Store
from tsmon_streams.store.queries_alerts import AlertFilter, StoredAlert, find_alerts

COMPARED = 300  # of the latest alerts, of those on the same series, and of the named ones
SHOWN = 3


class LookAlike(NamedTuple):
    stored: StoredAlert
    curve: Floats
    distance: float


def look_alikes(store: Store, alert: Alert, curve: Floats) -> list[LookAlike]:
    """The nearest first, by the signatures and the distance that names go by."""
    until = nanoseconds(alert.raised) - 1
    pools = (
        AlertFilter(until=until, windowed=True),
        AlertFilter(until=until, monitor=alert.monitor, series=alert.series),
        AlertFilter(until=until, named=True),
    )
    found = {each.alert.id: each for pool in pools for each in find_alerts(store, pool, COMPARED)}
    earlier = [(each, own.curve) for each in found.values() if (own := signature_of(each.alert))]
    if not earlier:
        return []
    gaps = distances([curve], [other for _, other in earlier])[0]
    alike = [
        LookAlike(stored, other, gap) for (stored, other), gap in zip(earlier, gaps, strict=True)
    ]
    return sorted(alike, key=lambda each: each.distance)[:SHOWN]


def show_look_alikes(alert: Alert) -> None:
    if (own := signature_of(alert)) is None:
        return
    title = "Most similar past incidents"
    nearest = look_alikes(current().store, alert, own.curve)
    if not nearest:
        heading(title, 2, "No earlier incident has a shape to compare with.")
        return
    heading(
        title,
        2,
        f"Compared by dynamic time warping, whatever their size and speed. Up to a distance of "
        f"{ALIKE:g}, two count as one shape. Grey threads join the parts that were matched.",
    )
    rows = [
        [
            *alert_cells(each.alert, each.shape, alert_address(each.alert)),
            TableCell(f"{gap:.2f}", "short"),
        ]
        for each, _, gap in nearest
    ]
    show_table("look-alikes", (*COLUMNS, "Distance"), rows)
    matches = [
        (each.alert.series, curve, dtw_path(own.curve, curve, RADIUS).path)
        for each, curve, _ in nearest
    ]
    show_chart(alignment_chart(own.curve, matches, SHOWN), "alignments")
