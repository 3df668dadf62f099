"""Gives alerts the names of the earlier ones that they look like, and mutes the harmless ones."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Ints
from tsmon.engine.processor import (
    AlertVerdict,
    Fate,
    Feedback,
    Outcome,
    Points,
    Processor,
    ShapeName,
    Snapshot,
)
from tsmon.engine.rows import groups_of
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.naming.example import Example
from tsmon.monitors.naming.marks import Marks
from tsmon.monitors.naming.muting import UNLIKE, Mute, Reading, nearest_real
from tsmon.monitors.naming.settings import ShapeSettings
from tsmon.monitors.naming.signature import ALIKE, WHOLE, can_be_muted, can_be_named, distance
from tsmon.monitors.saving import dump, load

_KEY, _MARKS_KEY = "names", "names/marks"
_UNDONE, _GRAVER = "was no longer held harmless", "became a graver kind of fault"

Row = tuple[int, float, bool]  # a reading's time, its value, and whether it is out of range


@dataclass
class Held:
    """An open alert that is muted for as long as it keeps within some harmless example."""

    alert: Alert  # as the inner processor last listed it
    sources: list[str]  # of the mutes that it has kept within
    after: int  # the time of the reading that raised it
    step: int = -1  # readings since its onset

    @cached_property
    def lead(self) -> Example:
        return Example.of(self.alert)

    def left(self, mutes: list[Mute]) -> list[Mute]:
        sources = set(self.sources)
        return [mute for mute in mutes if mute.source in sources]

    def narrow(self, mutes: list[Mute], time: int, value: float, odd: bool) -> str | None:
        """Take its next reading. Gives the reason if no mute is left."""
        left = self.left(mutes)
        if left and self.alert.settled is not None:  # later readings are no part of it
            return None
        self.step += 1
        elapsed = time - nanoseconds(self.alert.start)
        reading = Reading(self.step, elapsed, value - self.lead.baseline(self.step), odd)
        objections = {mute.source: mute.objection(reading, self.lead.noise) for mute in left}
        self.sources = [source for source, objection in objections.items() if not objection]
        return None if self.sources else next(iter(objections.values()), _UNDONE)


class Named(Delegating):
    def __init__(self, inner: Processor, shapes: tuple[ShapeSettings, ...]) -> None:
        super().__init__(inner)
        self._marks = Marks(shapes)
        self._held: dict[str, Held] = {}
        # Open alerts that no mute holds, with the reason if one did at first.
        self._released: dict[str, str | None] = {}
        self._changed = False

    def tell(self, feedback: Feedback) -> None:
        if isinstance(feedback, ShapeName | AlertVerdict) and can_be_named(feedback.alert):
            self._marks.tell(feedback)
        self.inner.tell(feedback)

    def review(self, outcome: Outcome) -> Outcome:
        """Readings and listings are taken in order of time, so that cuts change nothing."""
        if not (self._marks or self._held or self._released):
            return outcome
        alerts, readings = [], _Readings(outcome.points)
        for alert in outcome.alerts:
            if held := self._held.get(alert.id):
                alerts += self._follow(held, readings.take(held, _time(alert)))
            self._marks.follow(alert)
            alerts.append(self._decide(self._named(alert)))
        for held in list(self._held.values()):
            alerts += self._follow(held, readings.take(held, None))
        if len(alerts) > len(outcome.alerts):
            alerts.sort(key=_time)
        return replace(outcome, alerts=alerts)

    def _named(self, alert: Alert) -> Alert:
        if not (can_be_named(alert) and _is_whole(alert)):
            return alert
        names = self._marks.names(nanoseconds(alert.raised), _time(alert))
        found = Example.of(alert)
        gaps = ((distance(found.signature, one.signature), name) for name, one in names)
        gap, name = min(gaps, key=itemgetter(0), default=(np.inf, None))
        return alert if gap > ALIKE else replace(alert, shape=name, shape_distance=round(gap, 4))

    def _decide(self, alert: Alert) -> Alert:
        """An alert is muted from its first listing or never, so nobody is told and then untold."""
        now, first = _time(alert), alert.id not in self._held and alert.id not in self._released
        is_new = now <= nanoseconds(alert.raised) and alert.end is None and not alert.escalated
        if first and not (is_new and can_be_muted(alert)):
            return alert
        if alert.id in self._released:
            return self._release(alert, self._released[alert.id])
        mutes = self._marks.mutes(alert.series, now)
        if first and not mutes:
            return alert
        held = self._hold(alert, mutes) if first else self._held[alert.id]
        mutes = held.left(mutes)
        reason = UNLIKE if mutes else _UNDONE
        if not can_be_muted(alert):
            mutes, reason = [], _GRAVER
        elif mutes and _is_whole(alert):
            mutes = self._alike(alert, mutes)
        if not mutes:
            return self._release(alert, None if first else reason)
        held.alert, held.sources, self._changed = alert, [mute.source for mute in mutes], True
        self._held[alert.id] = held
        if alert.end is not None:
            del self._held[alert.id]
        return _muted(alert, mutes[-1])

    def _hold(self, alert: Alert, mutes: list[Mute]) -> Held:
        held = Held(alert, [mute.source for mute in mutes], _time(alert))
        values = alert.window[alert.window_onset :] if mutes else ()
        for step, value in enumerate(values, 1):
            last = step == len(values)
            held.narrow(mutes, nanoseconds(alert.raised if last else alert.start), value, last)
        return held

    def _alike(self, alert: Alert, mutes: list[Mute]) -> list[Mute]:
        found = Example.of(alert)
        real = nearest_real(self._marks.real(alert.series, _time(alert)), found)
        return [
            mute
            for mute in mutes
            if mute.resembles(found)
            and (mute.name is None or alert.shape in (None, mute.name))
            and mute.distance(found) <= real
        ]

    def _follow(self, held: Held, rows: Iterator[Row]) -> list[Alert]:
        version, mutes = None, []
        for time, value, odd in rows:
            if version != (version := self._marks.version(time)):
                mutes = self._marks.mutes(held.alert.series, time)
            self._changed = True
            if reason := held.narrow(mutes, time, value, odd):
                return [self._release(replace(held.alert, changed=time), reason)]
        return []

    def _release(self, alert: Alert, reason: str | None) -> Alert:
        self._held.pop(alert.id, None)
        self._released[alert.id], self._changed = reason, True
        if alert.end is not None:
            del self._released[alert.id]
        if reason is None:
            return alert
        return replace(alert, summary=f"{alert.summary} It was muted until it {reason}.")

    def own_state(self, changed_only: bool) -> Snapshot:
        state: dict[str, bytes] = {}
        changed, self._changed = self._changed, False
        if self._marks.changed or not changed_only:
            marks = self._marks.dump()
            state |= {_MARKS_KEY: dump(marks=marks)} if marks else {}
        if changed or (not changed_only and (self._held or self._released)):
            held = {
                id_: {field.name: getattr(one, field.name) for field in fields(one)}
                for id_, one in self._held.items()
            }
            state[_KEY] = dump(held=held, released=self._released)
        return state

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
        self._marks.load(load(snapshot, _MARKS_KEY).get("marks", {}))
        if "told" in (parts := load(snapshot, _KEY)):
            self._restore_released_format(parts)
        elif parts:
            self._held = {id_: Held(**each) for id_, each in parts["held"].items()}
            self._released = parts["released"]

    def _restore_released_format(self, parts: dict[str, Any]) -> None:
        """As 0.1.0 saved it: one name an alert, and no list of the mutes that hold each."""
        told = parts["told"].items()
        self._marks.load({id_: (one[3:], [(one[0], one[1:3])], []) for id_, one in told})
        for id_, each in parts["held"].items():
            alert = each["alert"]
            self._held[id_] = self._hold(alert, self._marks.mutes(alert.series, _time(alert)))
        self._marks.changed = self._changed = True


class _Readings:
    """An outcome's accepted readings, handed out in order to each alert that is held."""

    def __init__(self, points: Points) -> None:
        self._points = points
        self._taken: dict[str, int] = {}

    @cached_property
    def _rows(self) -> dict[str, Ints]:
        batch = self._points.batch
        return {batch.names[code]: rows for code, rows in groups_of(batch.codes)}

    def take(self, held: Held, until: int | None) -> Iterator[Row]:
        alert = held.alert
        if (rows := self._rows.get(alert.series)) is None:
            return iter(())
        points, batch = self._points, self._points.batch
        times = batch.times[rows]
        due = times > self._taken.get(alert.id, held.after)
        if until is not None:
            due &= times <= until
            self._taken[alert.id] = until
        rows = rows[due & (points.fates[rows] == int(Fate.ACCEPTED))]
        rows = rows[np.isfinite(points.seen[rows])]
        values = batch.values[rows, 0]
        odd = (values < points.low[rows]) | (values > points.high[rows])
        return zip(
            batch.times[rows].tolist(), points.seen[rows].tolist(), odd.tolist(), strict=True
        )


def _time(alert: Alert) -> int:
    """When it took this form."""
    if alert.changed is not None:
        return alert.changed
    return nanoseconds(alert.raised if alert.end is None else alert.end)


def _is_whole(alert: Alert) -> bool:
    return alert.until is not None or len(alert.window) - alert.window_onset >= WHOLE


def _muted(alert: Alert, mute: Mute) -> Alert:
    summary = f"{alert.summary} {mute.reason(alert.id)}"
    return replace(
        alert, severity="info", escalated=False, muted=True, muted_by=mute.source, summary=summary
    )
