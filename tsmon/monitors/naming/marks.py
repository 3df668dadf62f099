"""What people have said of alerts, by event time: names, mutes and verdicts."""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Any

import numpy as np

from tsmon.alerts.alert import Alert
from tsmon.engine.processor import AlertVerdict, ShapeName
from tsmon.engine.rows import NEVER
from tsmon.errors import InputError
from tsmon.monitors.naming.example import Example
from tsmon.monitors.naming.muting import OF_NAME, OF_VERDICT, Mute
from tsmon.monitors.naming.settings import ShapeSettings
from tsmon.monitors.naming.signature import WHOLE

_NO_NAME = "", None
_FIELDS = attrgetter(*(one.name for one in fields(Example)))


@dataclass
class Marked:
    """One example. Replay is told everything beforehand, so each mark keeps its time."""

    example: Example
    names: dict[int, tuple[str, str | None]] = field(default_factory=dict)  # and what it mutes
    verdicts: dict[int, bool | None] = field(default_factory=dict)
    hides: dict[Example, bool] = field(default_factory=dict)  # real faults, each compared once

    def name(self, now: int) -> tuple[str, str | None]:
        return self.names[time] if (time := _latest(self.names, now)) is not None else _NO_NAME

    def verdict(self, now: int) -> bool | None:
        return self.verdicts[time] if (time := _latest(self.verdicts, now)) is not None else None

    def mute(self, source: str, series: str, now: int) -> Mute | None:
        name, pattern = self.name(now)
        if name and pattern is not None and fnmatchcase(series, pattern):
            return Mute(source, self.example, OF_NAME, name)
        if (
            series == self.example.series
            and self.example.kind != "limit"
            and self.verdict(now) is False
        ):
            seen = _was_seen(self.example, _latest(self.verdicts, now) or 0)
            return Mute(source, self.example, OF_VERDICT) if seen else None
        return None

    def would_hide(self, mute: Mute, real: Iterable[Example]) -> bool:
        for one in real:
            if (hides := self.hides.get(one)) is None:
                hides = self.hides[one] = mute.would_hide(one)
            if hides:
                return True
        return False


class Marks:
    def __init__(self, shapes: Iterable[ShapeSettings]) -> None:
        self._all: dict[str, Marked] = {}  # by the alert's id, or a shape's place in the settings
        self._named: dict[str, Marked] = {}
        self._judged: dict[str | None, dict[str, Marked]] = defaultdict(dict)  # by series
        self._times: list[int] = []
        self.changed = False
        for place, shape in enumerate(shapes):
            example = Example(shape.readings, shape.onset)
            if not example.signature:
                raise InputError(f"shapes: the readings of {shape.name!r} show no incident.")
            self._named[f"shapes[{place}]"] = Marked(example, {NEVER: (shape.name, shape.mute)})

    def __bool__(self) -> bool:
        return bool(self._named or self._all)

    def tell(self, given: ShapeName | AlertVerdict) -> None:
        marked = self._all.setdefault(given.alert.id, Marked(Example.of(given.alert)))
        self.follow(given.alert)
        if isinstance(given, ShapeName):
            marked.names[given.time] = given.name, given.mute_series
        else:
            marked.verdicts[given.time] = given.real
        self._index(given.alert.id, [given.time])
        self.changed = True

    def follow(self, alert: Alert) -> None:
        """An alert that was marked while open teaches its whole shape."""
        known = self._all.get(alert.id)
        if known and known.example.until is None and len(alert.window) >= len(known.example.window):
            known.example, known.hides, self.changed = Example.of(alert), {}, True

    def _index(self, id_: str, times: Iterable[int]) -> None:
        marked = self._all[id_]
        if marked.names:
            self._named[id_] = marked
        if marked.verdicts:
            self._judged[marked.example.series][id_] = marked
        for time in times:
            insort(self._times, time)

    def version(self, now: int) -> int:
        """The same marks are in force at any two times for which this is the same."""
        return bisect_left(self._times, now)

    def names(self, raised: int, now: int) -> list[tuple[str, Example]]:
        """The examples that had a name when an alert was raised, under the name they have now."""
        named = ((one.name(now)[0], one) for one in self._named.values() if one.name(raised)[0])
        return [(name, one.example) for name, one in named if name]

    def real(self, series: str, now: int) -> list[Example]:
        return [one.example for one in self._judged.get(series, {}).values() if one.verdict(now)]

    def mutes(self, series: str, now: int) -> list[Mute]:
        """Those in force, less any that might hide a fault which was marked real."""
        marked = self._named | self._judged.get(series, {})
        mutes = (one.mute(source, series, now) for source, one in marked.items())
        real = self.real(series, now)
        return [mute for mute in mutes if mute and not marked[mute.source].would_hide(mute, real)]

    def dump(self) -> dict[str, Any]:
        self.changed = False
        return {
            id_: (_FIELDS(one.example), [*one.names.items()], [*one.verdicts.items()])
            for id_, one in self._all.items()
        }

    def load(self, saved: Mapping[str, Any]) -> None:
        for id_, ((window, *rest), names, verdicts) in saved.items():
            names = {time: tuple(name) for time, name in names}
            self._all[id_] = Marked(Example(tuple(window), *rest), names, dict(verdicts))
            self._index(id_, [*names, *dict(verdicts)])


def _latest(marks: Iterable[int], now: int) -> int | None:
    return max((time for time in marks if time < now), default=None)


def _was_seen(example: Example, time: int) -> bool:
    """Whether a verdict that was given then is on the whole anomaly.

    It is not if the alert was still open, and went on to double in size, or to last very long.
    """
    if example.start is None or example.until is None or time >= example.until:
        return True
    share = max(time - example.start, 0) / example.duration if example.duration else 1
    if share < 0.5 and example.length >= WHOLE:
        return False
    seen = example.departures[: math.floor(share * example.length) + 1]
    return bool(example.size <= 2 * np.abs(seen).max())
