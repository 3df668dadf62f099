"""Alerts, written from the state machine's transitions, and kept while they are open."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tsmon.alerts import sentences, wording
from tsmon.alerts.alert import Alert, finite, from_plain, nanoseconds, to_plain
from tsmon.alerts.cadence import MISSED_INTERVALS
from tsmon.alerts.changes import describe_change
from tsmon.alerts.lifecycle import Lifecycle
from tsmon.alerts.recovery import CALM_POINTS
from tsmon.alerts.states import (
    ENDED,
    ESCALATED,
    FROZE,
    LIMIT,
    OUTGROWN,
    PROGRESSED,
    RAISED,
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

_NAMED = 0.7  # a detector is named if its score is at least this share of the leader's
_SHIFTED = 2  # times the usual step between readings
_OUT_OF_RANGE = {1: "spike", -1: "drop"}


def is_gradual(alert: Alert) -> bool:
    """Whether it is a warning of the detectors, raised by a reading within its range."""
    low, value, high = alert.expected_low, alert.observed, alert.expected_high
    within = low is not None and value is not None and high is not None and low <= value <= high
    return within and alert.severity == "warning" and alert.kind not in ("limit", "stuck")


class Moment(NamedTuple):
    """A transition, with all that is known at its reading."""

    event: Transition
    time: int
    value: float  # as detectors see it
    course: Any
    signals: Signals
    parts: Floats
    recent: Callable[[], Floats]  # the series' readings up to this one
    voice: wording.Voice


class SeriesAlerts:
    """The open alerts of a rule group's series: about their values, and about silence."""

    def __init__(self, monitor: str, rule: AlertRule, detectors: Sequence[Detector]) -> None:
        self._rule = rule
        self._seasons = [detector.name for detector in detectors]
        names = numbered(self._seasons)
        self._finds = dict(zip(names, (detector.finds for detector in detectors), strict=True))
        self._odd = Lifecycle(monitor, "")
        self._changes: dict[str, str] = {}  # what led to a series' alert, if no reading was odd
        self.silences = Lifecycle(monitor, "silent")

    def open(self, series: str, moment: Moment) -> Alert:
        event, recent, voice = moment.event, moment.recent(), moment.voice
        facts = self._facts(moment) | self._window(event, recent)
        if event.cause < STUCK and facts["kind"] not in _OUT_OF_RANGE.values():
            leader = next(iter(facts["parts"]))
            self._changes[series] = describe_change(
                facts["kind"], leader, recent, moment.course, voice
            )
        facts |= {"timed": voice.timed, "critical": event.critical, "summary": ""}
        point = f"{event.ordinal}@{moment.time}"
        return self._reword(
            self._odd.begin(series, point, event.time, moment.time, **facts), moment
        )

    def _facts(self, moment: Moment) -> Any:
        event, signals, rule = moment.event, moment.signals, self._rule
        # Rounded, as the range around a constant 0 is not quite empty.
        low, high = (finite(round(float(e[event.point]), 90)) for e in (signals.low, signals.high))
        if (shown := moment.voice.angle) and low is not None and high is not None:
            # A range runs upwards, through 0 if need be.
            low, high = (shown(low), shown(high)) if high - low < rule.period else (None, None)
        scores = dict(zip(self._finds, moment.parts[:, event.point].tolist(), strict=True))
        ranked = sorted((d for d in scores if scores[d] >= 0), key=lambda d: -scores[d])
        if event.cause == LIMIT:
            kind = detector = "limit"
            low, high = map(finite, sentences.crossed_limits(moment.course, rule)[1:3])
        elif event.cause == STUCK:
            kind = detector = "stuck"
        else:
            fired = [d for d in ranked if scores[d] >= _NAMED * scores[ranked[0]]]
            detector, kind = "+".join(fired), self._finds[ranked[0]]
            value = moment.value
            if value < signals.low[event.point] or value > signals.high[event.point]:
                kind = _OUT_OF_RANGE[event.deviation]
            elif kind == "value":  # no one reading is out of range, and together they are
                kind = "level_shift"
        return {
            "kind": kind,
            "detector": detector,
            "score": max(finite(signals.score[event.point]) or 0.0, rule.threshold),
            "observed": float(signals.reading[event.point]),
            "expected_low": low,
            "expected_high": high,
            "parts": {name: scores[name] for name in ranked},
        }

    def _reword(self, alert: Alert, moment: Moment) -> Alert:
        """Write the sentence of an open alert again, from its course so far."""
        event, course, voice = moment.event, moment.course, moment.voice
        if not course["begun"] and event.what not in (RAISED, ESCALATED, FROZE):
            return alert
        before, kind = alert.window[: alert.window_onset], alert.kind
        over = event.what == ENDED
        if event.cause == LIMIT:
            summary = sentences.past_limit(course, self._rule, before, voice) or alert.summary
        elif event.cause == STUCK:
            summary = sentences.stuck(course, before, voice, over)
        elif course["begun"]:
            length = int(course["until"]) - nanoseconds(alert.start)
            change = self._changes.get(alert.series)
            summary, side = sentences.odd(
                course, before, self._seasons, change, length, over, voice
            )
            kind = kind if change or not side else _OUT_OF_RANGE[side]
        else:
            return alert
        if summary == alert.summary:
            return alert
        return self._odd.change(alert.series, summary=summary, kind=kind)

    def _window(self, event: Transition, recent: Floats) -> Any:
        since_onset = event.ordinal - event.onset + 1
        window = recent[-min(since_onset + self._rule.lead, self._rule.history) :]
        return {"window": tuple(window.tolist()), "window_onset": max(len(window) - since_onset, 0)}

    def change(self, series: str, moment: Moment) -> list[Alert]:
        event = moment.event
        if event.what == RETURNED:
            return [self._odd.come_back(series, event.place, event.time)]
        if series not in self._odd.open:  # it was handed over, so only a graver fault is news
            return [self.open(series, moment)] if event.what in (ESCALATED, FROZE) else []
        alert = self._odd.open[series]
        if event.what == PROGRESSED:
            score = finite(moment.signals.score[event.point]) or 0.0
            worst = self._odd.change(series, score=score) if score > alert.score else alert
            reworded = self._reword(worst, moment)
            return [reworded] if reworded is not alert else []
        if (
            event.what == OUTGROWN
            or event.ordinal - event.onset + self._rule.lead < self._rule.history
        ):
            alert = self._odd.change(series, **self._window(event, moment.recent()))
        if event.what == ESCALATED:
            score = finite(moment.signals.score[event.point]) or 0.0
            facts = self._facts(moment) if event.cause == LIMIT else {"score": score}
            facts["score"] = max(facts["score"], alert.score)
            alert = (self._odd.escalate if event.critical else self._odd.change)(series, **facts)
        elif event.what == FROZE:
            alert = self._odd.change(series, kind="stuck", detector="stuck")
        alert = self._reword(alert, moment)
        if event.what not in (ENDED, SETTLED):
            return [alert]
        self._changes.pop(series, None)
        return (
            self._odd.end(series, event.time)
            if event.what == ENDED
            else self._settle(alert, moment)
        )

    def _settle(self, alert: Alert, moment: Moment) -> list[Alert]:
        recent = moment.recent()
        after = float(np.median(recent[-CALM_POINTS:]))
        shift = after - float(
            np.median(alert.window[: alert.window_onset] or moment.course["mean"])
        )
        # One that was raised on its way back has settled where it began.
        shift *= bool(abs(shift) > _SHIFTED * np.median(np.abs(np.diff(recent))))
        steady = not sentences.is_seasonal(moment.course)
        summary = f"{alert.summary} {sentences.settled(after, shift * steady, moment.voice)}"
        self._odd.change(alert.series, kind="level_shift" if shift else alert.kind, summary=summary)
        return self._odd.settle(alert.series, moment.event.time, bool(moment.event.critical))

    def hand_over(self, series: str) -> list[Alert]:
        """Give up the series' open alert if it is gradual, as another now tells of that fault."""
        if series not in self._odd.open or not is_gradual(self._odd.open[series]):
            return []
        self._changes.pop(series, None)
        return [self._odd.open.pop(series)]

    def note_interval(self, series: str, interval: int) -> Alert:
        return self._odd.change(series, interval=interval or None)

    def is_critical(self, series: str) -> bool:
        return series in self._odd.open and self._odd.open[series].severity == "critical"

    def fall_silent(self, series: str, count: int, last: int, deadline: int, now: int) -> Alert:
        facts: Any = {
            "detector": "silent",
            "summary": sentences.silent(deadline - last, over=False),
        }
        facts["interval"] = (deadline - last) // MISSED_INTERVALS
        return self.silences.begin(
            series, f"{count}@{last}", last, now, self._rule.threshold, **facts
        )

    def resume(self, series: str, time: int) -> Alert:
        length = time - nanoseconds(self.silences.open[series].start)
        self.silences.change(series, summary=sentences.silent(length, over=True))
        return self.silences.end(series, time)[0]

    def withdraw(self, series: str, time: int) -> list[Alert]:
        self._changes.pop(series, None)
        return self._odd.withdraw(series, time) + self.silences.withdraw(series, time)

    def dump(self, series: str) -> bytes:
        alerts = [to_plain(alert) for alert in self._odd.of(series) + self.silences.of(series)]
        if series in self._changes:
            alerts[0]["change"] = self._changes[series]
        return msgspec.msgpack.encode(alerts) if alerts else b""

    def load(self, saved: bytes) -> None:
        for plain in msgspec.msgpack.decode(saved) if saved else ():
            if "change" in plain:
                self._changes[plain["series"]] = plain.pop("change")
            (self.silences if plain["kind"] == "silent" else self._odd).restore(from_plain(plain))
