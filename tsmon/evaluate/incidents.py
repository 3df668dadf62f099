"""Alerts against labelled incidents: how many were caught, how soon, and at what cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tsmon.evaluate.timeline import Timeline, merge_overlaps

GRACE_ROWS = 10


@dataclass(frozen=True)
class IncidentScore:
    """An incident has one true alert, its first, so repeats lower precision as false alerts do.

    Args:
        incidents: How many were labelled.
        alerts: How many were raised.
        false_alerts: How many of those lie outside every incident.
        delays: For each incident that was caught, the time from its start to its first alert.

    Example:
        >>> score = IncidentScore(incidents=2, alerts=4, false_alerts=1, delays=(3, 5))
        >>> score.recall, score.precision, score.repeats
        (1.0, 0.5, 1)
    """

    incidents: int
    alerts: int
    false_alerts: int
    delays: tuple[int, ...]

    @property
    def caught(self) -> int:
        return len(self.delays)

    @property
    def repeats(self) -> int:
        return self.alerts - self.caught - self.false_alerts

    @property
    def precision(self) -> float:
        return self.caught / self.alerts if self.alerts else math.nan

    @property
    def recall(self) -> float:
        return self.caught / self.incidents if self.incidents else math.nan

    @property
    def f1(self) -> float:
        total = self.incidents + self.alerts
        return 2 * self.caught / total if total else math.nan

    @property
    def median_delay(self) -> float:
        """In the unit of the times."""
        return float(np.median(self.delays)) if self.delays else math.nan


def incident_score(timelines: Iterable[Timeline], grace: int = GRACE_ROWS) -> IncidentScore:
    """How many labelled incidents the alerts caught, how soon, and with how many false alerts.

    Args:
        timelines: One `Timeline` a series.
        grace: An alert up to this many rows after an incident still catches it.

    Returns:
        The counts of all series together, with `precision`, `recall`, `f1` and `median_delay`.

    Example:
        >>> score = incident_score([Timeline.place(range(500), [(100, 120)], [104, 110, 400])])
        >>> score.recall, score.repeats, score.false_alerts, score.median_delay
        (1.0, 1, 1, 4.0)
    """
    incidents = alerts = false_alerts = 0
    delays: list[int] = []
    for line in timelines:
        starts, ends = merge_overlaps(line.starts, line.ends + grace)
        first = line.raised.searchsorted(starts)
        within = line.raised.searchsorted(ends, "right") - first
        caught = within > 0
        delays += (line.times[line.raised[first[caught]]] - line.times[starts[caught]]).tolist()
        incidents += len(starts)
        alerts += len(line.raised)
        false_alerts += len(line.raised) - int(within.sum())
    return IncidentScore(incidents, alerts, false_alerts, tuple(delays))
