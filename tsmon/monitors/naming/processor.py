"""Gives alerts the names of the earlier ones that they look like."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.engine.processor import Fate, Feedback, Outcome, Points, Processor, ShapeName, Snapshot
from tsmon.engine.rows import NEVER
from tsmon.errors import InputError
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.naming.settings import ShapeSettings
from tsmon.monitors.naming.signature import (
    ALIKE,
    Signature,
    can_be_named,
    distances,
    signature,
    signature_of,
)
from tsmon.monitors.saving import dump, load

_KEY = "names"
_WHOLE = 128  # readings since the onset, from which an open alert's shape is judged
_SPEEDS = 5  # times faster or slower, beyond which the same signature is another thing
_SIMILAR = 2  # times larger, smaller or longer, beyond which nothing is muted


@dataclass(frozen=True)
class Example:
    time: int
    name: str
    mute: str | None
    window: list[float]
    onset: int

    @cached_property
    def signature(self) -> Signature | None:
        return signature(self.window, self.onset) if self.onset else None

    @cached_property
    def peak(self) -> float:
        return _peak(self.window, self.onset)

    def may_mute(self, alert: Alert) -> bool:
        """Whether an alert is, so far, on a chosen series and neither too large nor too long."""
        if self.mute is None or alert.kind == "limit" or not fnmatchcase(alert.series, self.mute):
            return False
        small = _peak(alert.window, alert.window_onset) <= _SIMILAR * self.peak
        return small and len(alert.window) - alert.window_onset <= self.most_readings

    @property
    def most_readings(self) -> int:
        return _SIMILAR * (len(self.window) - self.onset)


@dataclass
class Held:
    """An open alert that is muted for now, since it may turn out to have a muted shape."""

    alert: Alert
    reach: float  # how far its series may go from the level before the onset
    readings: int  # that may still come


class Named(Delegating):
    def __init__(self, inner: Processor, shapes: tuple[ShapeSettings, ...]) -> None:
        super().__init__(inner)
        self._given = [
            Example(NEVER, each.name, each.mute, list(each.readings), each.onset) for each in shapes
        ]
        for example in self._given:
            if not example.signature:
                raise InputError(f"shapes: the readings of {example.name!r} show no incident.")
        self._told: dict[str, Example] = {}  # by the id of the alert that was named
        self._held: dict[str, Held] = {}
        self._announced: set[str] = set()  # open alerts that people were told of
        self._changed = False

    def tell(self, feedback: Feedback) -> None:
        if isinstance(feedback, ShapeName) and can_be_named(alert := feedback.alert):
            known = self._told.get(alert.id)
            window, onset = list(alert.window), alert.window_onset
            if known and len(known.window) > len(window):
                window, onset = known.window, known.onset
            example = Example(feedback.time, feedback.name, feedback.mute_series, window, onset)
            if not known or known.time <= example.time:
                self._told[alert.id], self._changed = example, True
        self.inner.tell(feedback)

    def review(self, outcome: Outcome) -> Outcome:
        if not (self._told or self._given or self._held):
            return outcome
        alerts = [self._name(alert) if can_be_named(alert) else alert for alert in outcome.alerts]
        for held in list(self._held.values()):
            if _has_outgrown(held, outcome.points):
                alerts.append(self._release(held.alert))
        self._changed |= bool(alerts or self._held)
        return Outcome(outcome.points, alerts)

    def _name(self, alert: Alert) -> Alert:
        named = self._told.get(alert.id)
        if named and len(alert.window) > len(named.window):  # it was named while open
            self._told[alert.id] = replace(
                named, window=list(alert.window), onset=alert.window_onset
            )
        raised = nanoseconds(alert.raised)
        examples = [
            e for e in (*self._given, *self._told.values()) if e.time < raised and e.signature
        ]
        young = alert.until is None and len(alert.window) - alert.window_onset < _WHOLE
        untold = alert.id in self._held or (young and alert.id not in self._announced)
        muting = [example for example in examples if untold and example.may_mute(alert)]
        if young:
            return self._hold(alert, muting) if muting else self._release(alert)
        if (found := signature_of(alert)) and (match := _nearest(found, examples)):
            example, distance = match
            alert = replace(alert, shape=example.name, shape_distance=round(distance, 4))
            muting = [e for e in muting if e.name == example.name and _is_similar(e, found)]
        else:
            muting = []
        if alert.end is None:
            return self._hold(alert, muting) if muting else self._release(alert)
        self._held.pop(alert.id, None)
        self._announced.discard(alert.id)
        return replace(alert, muted=bool(muting))

    def _hold(self, alert: Alert, muting: list[Example]) -> Alert:
        reach = _SIMILAR * max(example.peak for example in muting)
        left = (
            max(example.most_readings for example in muting)
            - len(alert.window)
            + alert.window_onset
        )
        known = self._held.setdefault(alert.id, Held(alert, reach, left))
        known.alert = alert
        return replace(alert, muted=True)

    def _release(self, alert: Alert) -> Alert:
        self._held.pop(alert.id, None)
        self._announced.add(alert.id)
        return alert

    def own_state(self, changed_only: bool) -> Snapshot:
        changed, self._changed = self._changed, False
        if not changed and (changed_only or not (self._told or self._held or self._announced)):
            return {}
        told = {id_: (e.time, e.name, e.mute, e.window, e.onset) for id_, e in self._told.items()}
        held = {id_: vars(each) for id_, each in self._held.items()}
        return {_KEY: dump(told=told, held=held, loud=sorted(self._announced))}

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
        if parts := load(snapshot, _KEY):
            self._told = {id_: Example(*each) for id_, each in parts["told"].items()}
            self._held = {id_: Held(**each) for id_, each in parts["held"].items()}
            self._announced = set(parts["loud"])


def _nearest(found: Signature, examples: list[Example]) -> tuple[Example, float] | None:
    rivals = [
        (example, known.curve)
        for example in examples
        if (known := example.signature) and 1 / _SPEEDS <= known.length / found.length <= _SPEEDS
    ]
    if not rivals:
        return None
    gaps = distances([found.curve], [curve for _, curve in rivals])[0]
    return (rivals[gaps.argmin()][0], float(gaps.min())) if gaps.min() <= ALIKE else None


def _is_similar(example: Example, found: Signature) -> bool:
    return bool(
        example.signature and 1 / _SIMILAR <= found.size / example.signature.size <= _SIMILAR
    )


def _level(window: Any, onset: int) -> float:
    return float(np.median(window[:onset]))


def _peak(window: Any, onset: int) -> float:
    return float(np.abs(np.subtract(window[onset:], _level(window, onset))).max())


def _has_outgrown(held: Held, points: Points) -> bool:
    alert, batch = held.alert, points.batch
    codes = [code for code, name in enumerate(batch.names) if name == alert.series]
    later = (batch.times > nanoseconds(alert.raised)) & (points.fates == int(Fate.ACCEPTED))
    values = batch.values[np.isin(batch.codes, codes) & later, 0]
    held.readings -= len(values)
    departures = np.abs(values - _level(alert.window, alert.window_onset))
    return held.readings < 0 or bool((departures > held.reach).any())
