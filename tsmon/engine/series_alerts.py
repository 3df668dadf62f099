"""Alerts, written from the state machine's transitions, and kept while they are open."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from tsmon.alerts import wording
from tsmon.alerts.alert import Alert, finite, from_plain, to_plain
from tsmon.alerts.lifecycle import Lifecycle
from tsmon.alerts.transitions import (
    CALM_POINTS,
    ENDED,
    ESCALATED,
    FROZE,
    LIMIT,
    OUTGROWN,
    RETURNED,
    SETTLED,
    STUCK,
    AlertRule,
    Signals,
    Transition,
)
from tsmon.arrays import Floats
from tsmon.detect.contract import Detector
from tsmon.detect.ensemble import numbered
from tsmon.state import Runs

_NAMED = 0.7  # a detector is named if its score is at least this share of the leader's
_SHIFTED = 2  # times the usual step between readings

Shown = Callable[[float], float]  # puts a value of the detectors' in the user's terms


class SeriesAlerts:
    """The open alerts of a rule group's series: about their values, and about silence."""

    def __init__(
        self, monitor: str, rule: AlertRule, detectors: Sequence[Detector], unit: str
    ) -> None:
        self._rule, self._unit = rule, unit
        names = numbered([detector.name for detector in detectors])
        self._finds = dict(zip(names, (detector.finds for detector in detectors), strict=True))
        self._odd = Lifecycle(monitor, "")
        self.silences = Lifecycle(monitor, "silent")

    def open(
        self,
        event: Transition,
        series: str,
        runs: Runs,
        signals: Signals,
        parts: Floats,
        recent: Floats,
        timed: bool,
        shown: Shown,
    ) -> Alert:
        """`recent` holds the series' readings up to the event's."""
        time = int(runs.times[event.point])
        facts = self._facts(event, runs, signals, parts, shown) | self._window(event, recent)
        facts |= {"timed": timed, "critical": event.critical}
        return self._odd.begin(series, f"{event.ordinal}@{time}", event.time, time, **facts)

    def _facts(
        self, event: Transition, runs: Runs, signals: Signals, parts: Floats, shown: Shown
    ) -> Any:
        value, reading = float(runs.values[event.point]), float(signals.reading[event.point])
        facts = self._explain(event, value, signals, parts[:, event.point])
        if self._rule.period:
            facts |= self._as_angles(facts, reading, int(signals.repeats[event.point]), shown)
        return facts | {"observed": reading}

    def _explain(self, event: Transition, value: float, signals: Signals, parts: Floats) -> Any:
        # Rounded, as the range around a constant 0 is not quite empty.
        low, high = (finite(round(float(e[event.point]), 90)) for e in (signals.low, signals.high))
        scores = dict(zip(self._finds, parts.tolist(), strict=True))
        ranked = sorted((d for d in scores if scores[d] >= 0), key=lambda d: -scores[d])
        score = finite(signals.score[event.point]) or 0.0
        if event.cause == LIMIT:
            kind = detector = "limit"
            low, high = finite(self._rule.low), finite(self._rule.high)
            limit = self._rule.high if value > self._rule.high else self._rule.low
            summary = wording.past_limit(value, limit, self._unit)
        elif event.cause == STUCK:
            kind = detector = "stuck"
            summary = wording.stuck(value, int(signals.repeats[event.point]) + 1, self._unit)
        else:
            fired = [d for d in ranked if scores[d] >= _NAMED * scores[ranked[0]]]
            detector, kind = "+".join(fired), self._finds[ranked[0]]
            outside = value < signals.low[event.point] or value > signals.high[event.point]
            if outside:
                kind = "spike" if event.deviation > 0 else "drop"
            elif kind == "value":  # no one reading is out of range, and together they are
                kind = "level_shift"
            summary = wording.unexpected(kind, value, low, high, self._unit)
        return {
            "kind": kind,
            "detector": detector,
            "summary": summary,
            "score": max(score, self._rule.threshold),
            "expected_low": low,
            "expected_high": high,
            "parts": {name: scores[name] for name in ranked},
        }

    def _as_angles(self, facts: Any, reading: float, repeats: int, shown: Shown) -> Any:
        """The facts that differ for an angle. A range runs upwards, through 0 if need be."""
        kind, low, high = facts["kind"], facts["expected_low"], facts["expected_high"]
        if kind == "limit":
            return {"summary": wording.outside_limits(reading, self._rule.low, self._rule.high)}
        if low is None or high is None or high - low >= self._rule.period:
            low = high = None
        else:
            low, high = shown(low), shown(high)
        summary = wording.turned(kind, reading, low, high)
        if kind == "stuck":
            summary = wording.stuck(reading, repeats + 1, "")
        return {"summary": summary, "expected_low": low, "expected_high": high}

    def _window(self, event: Transition, recent: Floats) -> Any:
        since_onset = event.ordinal - event.onset + 1
        window = recent[-min(since_onset + self._rule.lead, self._rule.history) :]
        return {"window": tuple(window.tolist()), "window_onset": max(len(window) - since_onset, 0)}

    def change(
        self,
        event: Transition,
        series: str,
        runs: Runs,
        signals: Signals,
        parts: Floats,
        recent: Floats,
        shown: Shown,
    ) -> list[Alert]:
        if event.what == RETURNED:
            return [self._odd.come_back(series, event.place, event.time)]
        alert = self._odd.open[series]
        if (
            event.what == OUTGROWN
            or event.ordinal - event.onset + self._rule.lead < self._rule.history
        ):
            alert = self._odd.change(series, **self._window(event, recent))
        if event.what == ENDED:
            return self._odd.end(series, event.time)
        if event.what == SETTLED:
            return self._settle(event, alert, recent, shown)
        if event.what == ESCALATED and event.cause == LIMIT:
            alert = self._odd.escalate(series, **self._facts(event, runs, signals, parts, shown))
        elif event.what == ESCALATED:
            alert = self._escalate(event, alert, signals)
        if event.what == FROZE:
            repeats = int(signals.repeats[event.point]) + 1
            summary = wording.stuck(signals.reading[event.point], repeats, self._unit)
            alert = self._odd.change(series, kind="stuck", detector="stuck", summary=summary)
        return [alert]

    def _escalate(self, event: Transition, alert: Alert, signals: Signals) -> Alert:
        score, summary = finite(signals.score[event.point]) or 0.0, alert.summary
        if score > alert.score and event.cause != STUCK:
            summary += " " + wording.worsened(signals.reading[event.point], self._unit)
        return self._odd.escalate(alert.series, score, summary=summary)

    def _settle(self, event: Transition, alert: Alert, recent: Floats, shown: Shown) -> list[Alert]:
        before = float(np.median(alert.window[: alert.window_onset or 1]))
        after = float(np.median(recent[-CALM_POINTS:]))
        # One that was raised on its way back has settled where it began.
        if abs(after - before) > _SHIFTED * np.median(np.abs(np.diff(recent))):
            summary = wording.shifted(shown(before), shown(after), self._unit)
            self._odd.change(alert.series, kind="level_shift", summary=summary)
        return self._odd.settle(alert.series, event.time, watched=bool(event.critical))

    def is_critical(self, series: str) -> bool:
        return series in self._odd.open and self._odd.open[series].severity == "critical"

    def fall_silent(self, series: str, count: int, last: int, deadline: int, now: int) -> Alert:
        facts = {"detector": "silent", "summary": wording.silent(deadline - last)}
        return self.silences.begin(
            series, f"{count}@{last}", last, now, self._rule.threshold, **facts
        )

    def withdraw(self, series: str, time: int) -> list[Alert]:
        return self._odd.withdraw(series, time) + self.silences.withdraw(series, time)

    def dump(self, series: str) -> bytes:
        alerts = self._odd.of(series) + self.silences.of(series)
        return msgspec.msgpack.encode([to_plain(alert) for alert in alerts]) if alerts else b""

    def load(self, saved: bytes) -> None:
        for alert in map(from_plain, msgspec.msgpack.decode(saved) if saved else ()):
            (self.silences if alert.kind == "silent" else self._odd).restore(alert)
