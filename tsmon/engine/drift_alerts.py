"""Drift alerts, and the detectors' early warnings that they continue.

Detectors notice wear days before it counts as a drift, and would soon take each new level as
normal. So while a series may be starting to drift, the end of such a warning is held back. If the
drift comes, the warning becomes its alert. If not, the end is listed late, with its own time.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.alerts.lifecycle import Lifecycle
from tsmon.alerts.slow import drift, wording
from tsmon.alerts.states import RAISED, AlertRule, Transition
from tsmon.arrays import Floats
from tsmon.batch import DAY
from tsmon.engine.series_alerts import SeriesAlerts, is_gradual
from tsmon.state import Rows, Runs

_MOVES = ("level_shift", "trend")
_JUDGED = 2 * DAY  # after a change, by when a whole day of it has been judged


class DriftAlerts:
    """For each piece: `find`, then `take` for each of the detectors' transitions, then `finish`."""

    key = "drift"

    def __init__(
        self, monitor: str, rule: AlertRule, unit: str, up: bool, down: bool, detected: SeriesAlerts
    ) -> None:
        self._rule = drift.DriftRule(up, down, rule.threshold, rule.min_deviation, rule.min_share)
        self._unit, self._detected = unit, detected
        self.rows, self.alerts = Rows(drift.DRIFT), Lifecycle(monitor, "drift")
        self._early: dict[str, tuple[int, Alert]] = {}  # a slot, and its warning as it ended
        self._piece: tuple[Runs, Sequence[str], Any] | None = None  # with the readings' standings
        # By point and order: a run's change of drift, or the warning whose end is due.
        self._steps: list[tuple[int, int, int, drift.Drift | Alert]] = []
        self._order = count()

    def match_alerts(self, series: str, state: Any) -> None:
        if series not in self.alerts.open:
            state["raised_at"], state["critical"] = 0, False
        if series not in self.alerts.settled:
            state["home_edge"] = 0

    def find(self, runs: Runs, scores: Floats, names: Sequence[str]) -> None:
        most = drift.MOST_CHANGES * len(runs.values)
        events, sizes = np.empty((most, 5), np.int64), np.empty((most, 3))
        standings, states = np.empty(len(runs.values), np.int8), self.rows.arrays[0]
        self._piece, self._steps = (runs, names, standings), []
        for row in range(
            drift.find_drifts(runs, self._rule, states, scores, standings, events, sizes)
        ):
            event = drift.Drift(*events[row].tolist(), *sizes[row].tolist())
            heapq.heappush(self._steps, (event.point, next(self._order), event.run, event))
        if self._early:
            waiting = np.isin(runs.slots, [slot for slot, _ in self._early.values()])
            for run in np.flatnonzero(waiting).tolist():
                self._await_end(self._early[names[runs.slots[run]]][1], run, runs.bounds[run])

    def _due(self, alert: Alert, run: int, point: int) -> int | None:
        """The run's first reading, from this one on, at which the warning leads to no drift."""
        assert self._piece
        runs, _, standings = self._piece
        rest = slice(point, runs.bounds[run + 1])
        doubt = standings[rest] >= drift.LEAVING
        if alert.settled is not None:
            unjudged = runs.times[rest] - nanoseconds(alert.start) < _JUDGED
            doubt |= unjudged & (standings[rest] == drift.STEADY)
        return None if doubt.all() else point + int(doubt.argmin())

    def _await_end(self, alert: Alert, run: int, point: int) -> None:
        if (due := self._due(alert, run, point)) is not None:
            heapq.heappush(self._steps, (due, next(self._order), run, alert))

    def take(self, series: str, event: Transition, alerts: list[Alert]) -> list[Alert]:
        """Of the alerts that a transition has changed, those to list now."""
        gradual = len(alerts) == 1 and alerts[0].kind in _MOVES and is_gradual(alerts[0])
        if not (self._piece and gradual) or series in self.alerts.open:
            return alerts
        (runs, _, standings), (alert,) = self._piece, alerts
        onward = standings[event.point] == drift.ONWARD
        if event.what == RAISED and series in self._early:
            if not onward:
                return self.release(series) + alerts
            self._detected.hand_over(series)  # it is more of the same
            return []
        if alert.end is None or (alert.settled is None and not onward):
            return alerts
        if self._due(alert, event.run, event.point) == event.point:
            return alerts
        earlier = self.release(series)
        self._early[series] = int(runs.slots[event.run]), alert
        self._await_end(alert, event.run, event.point)
        return earlier

    def until(self, point: int) -> Iterator[tuple[int, Alert]]:
        """What the days' means did to alerts, up to and at that point of the piece."""
        while self._piece and self._steps and self._steps[0][0] <= point:
            (runs, names, _), (at, _, run, step) = self._piece, heapq.heappop(self._steps)
            series, time = names[runs.slots[run]], int(runs.times[at])
            if isinstance(step, drift.Drift):
                yield from ((time, alert) for alert in self._write(step, series, time))
            elif step in self.early_of(series):
                yield time, self.release(series)[0]

    def finish(self) -> Iterator[tuple[int, Alert]]:
        if self._piece:
            yield from self.until(len(self._piece[0].values))
        self._piece = None

    def _write(self, event: drift.Drift, series: str, time: int) -> list[Alert]:
        if event.what == drift.RETURNED:
            return [self.alerts.come_back(series, 0, time)]
        if event.what == drift.ENDED:
            return self.alerts.end(series, time)
        if event.what == drift.SETTLED:
            return self.alerts.settle(series, time, bool(event.watched))
        score = min(self._rule.threshold * abs(event.mean - event.level) / event.far, 1e3)
        summary = wording.drifted(event.level, event.mean, self._unit, time - event.left)
        facts: Any = {"score": score, "summary": summary, "observed": event.mean}
        if event.what != drift.RAISED:
            change = self.alerts.escalate if event.what == drift.ESCALATED else self.alerts.change
            return [change(series, **facts)]
        low, high = event.level - event.far, event.level + event.far
        facts |= {"detector": "drift", "expected_low": low, "expected_high": high}
        alert = self.alerts.begin(series, time, event.left, time, **facts)
        for early in self.release(series) or self._detected.hand_over(series):
            alert = self.alerts.change(series, id=early.id, start=early.start, raised=early.raised)
        return [alert]

    def release(self, series: str) -> list[Alert]:
        """Stop holding back the end of the series' early warning."""
        return [self._early.pop(series)[1]] if series in self._early else []

    def early_of(self, series: str) -> list[Alert]:
        return [self._early[series][1]] if series in self._early else []

    def restore_early(self, slot: int, alerts: Iterable[Alert]) -> None:
        self._early |= {alert.series: (slot, alert) for alert in alerts}
