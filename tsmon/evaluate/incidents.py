"""Alerts against labelled incidents: how many were caught, how soon, and at what cost."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tsmon.evaluate.timeline import Timeline, merge_overlaps

GRACE_ROWS = 10


@dataclass(frozen=True)
class IncidentScore:
    """An incident has one true alert, its first, so repeats lower precision as false alerts do."""

    incidents: int
    alerts: int
    false_alerts: int  # outside every incident
    delays: tuple[int, ...]  # from each caught incident's start to its first alert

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
    """Pool all series. An alert up to `grace` rows after an incident still catches it.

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
