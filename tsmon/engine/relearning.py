"""Teaching detectors a series' past when its saved state has nothing for them.

They first learn the recent readings that the state holds. If no detector had any scoring state, as
after an upgrade, the series is also *outdated*: whoever has its stored points can teach it those.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tsmon.alerts.cadence import longest_waits
from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.batch import DAY
from tsmon.detect.scoring.table import CLOCK_KEY
from tsmon.engine.learners import YOUNG_KEY, Learners
from tsmon.engine.rules import Resolved
from tsmon.engine.transforms import Transform
from tsmon.engine.zones import local_times
from tsmon.errors import InputError
from tsmon.state import Rows, Runs

# Five weeks teach the weekly season. A slow series needs more than that to fill its windows.
_SPAN, _FEWEST_POINTS, _MOST_POINTS = 35 * DAY, 4000, 60_000
_PLUGIN_COST = 30  # a detector in Python takes about this many times as long as all the kernels
_WARMING = 256  # readings that end a warm-up. The light preset keeps fewer
_STRETCH = 2
_TAIL = 8  # readings that are compared, to find a series' place among equal times


class Wanted(NamedTuple):
    """The stored points that an outdated series asks for."""

    until: int  # the time of its last reading
    points: int
    cost: int  # in points of the default detectors


class Past(NamedTuple):
    """A series' accepted readings, in order."""

    times: Ints
    values: Floats
    timed: bool


class Relearner:
    """It changes the ensemble's state alone, so no count, alert or sensor health is touched."""

    def __init__(
        self, learners: Learners, transform: Transform, rules: Resolved, zone: str, clocks: Rows
    ) -> None:
        self._learners, self._transform, self._rules, self._zone = learners, transform, rules, zone
        self._clocks, self._ensemble = clocks, learners.ensemble
        memories = self._ensemble.memories
        self._memories = transform.keyed(memories)
        self._scoring = {transform.prefix + key for key in memories if f"/{CLOCK_KEY}" in key}
        self._cost = _PLUGIN_COST if learners.has_plugin else 1

    def is_whole(self, sections: Mapping[str, bytes]) -> bool:
        return self._scoring <= sections.keys()

    def is_outdated(self, sections: Mapping[str, bytes]) -> bool:
        young = self._transform.prefix + YOUNG_KEY in sections
        return bool(self._scoring) and self._scoring.isdisjoint(sections) and not young

    def rewarm(self, row: int) -> None:
        self._ensemble.rewarm(row, self._learners.history.latest)

    def learn_recent(self, saved: Mapping[int, Mapping[str, bytes]]) -> None:
        """All detectors learn the recent readings. Those with saved state then go back to it."""
        rows = {slot: row for slot in saved if (row := self._learners.row(slot)) is not None}
        try:
            self._learn({row: self._recent_past(slot) for slot, row in rows.items()})
        except InputError:  # a plug-in fails on some reading, which must cost no other series
            for slot, row in rows.items():
                with suppress(InputError):
                    self._learn({row: self._recent_past(slot)})
        for slot, row in rows.items():
            self._load(row, saved[slot])

    def wanted(self, slot: int) -> Wanted:
        count, last = self._clocks.arrays[0][["count", "last"]][slot].tolist()
        points = min(count, _MOST_POINTS, max(_SPAN // self._interval(slot), _FEWEST_POINTS))
        return Wanted(last, points, points * self._cost)

    def learn_stored(self, slot: int, past: Past) -> None:
        """Start afresh from `past`, unless it tells less than the recent readings did."""
        recent, wanted = self._learners.latest(slot), self.wanted(slot)
        stop = _place(past, wanted.until, recent, self._rules.wraps_at)
        rows = np.arange(max(stop - wanted.points, 0), stop)
        rows = rows[~np.isin(past.values[rows], self._rules.sentinels or ())]
        if len(rows) < max(len(recent), 1):
            return
        past = self._transformed(slot, Past(past.times[rows], past.values[rows], past.timed))
        if (row := self._learners.row(slot)) is None:
            self._learners.keep_instead(Runs.of_one(past.values, past.times, slot))
            return
        before = {key: data for key, one in self._memories.items() if (data := one.dump(row))}
        try:
            self._learn({row: past})
        except InputError:
            self._clear([row])
            self._load(row, before)
            self.rewarm(row)

    def _transformed(self, slot: int, past: Past) -> Past:
        saved = [(memory, memory.dump(slot)) for memory in self._transform.memories.values()]
        for memory, _ in saved:
            memory.clear(slot)
        runs = Runs.of_one(past.values, past.times, slot)
        seen = self._transform.apply(runs, np.arange(len(past.times)), past.timed).runs
        values = seen.values
        if len(recent := self._learners.latest(slot)):  # or else the transform is new as well
            for memory, data in saved:
                memory.load(slot, data or b"")
            if period := self._rules.wraps_at:  # it counted its turns from an earlier reading
                values = values + period * np.rint((recent[-1] - values[-1]) / period)
        return Past(seen.times, values, past.timed)

    def _recent_past(self, slot: int) -> Past:
        """Their times were not kept, so they are taken to have come at the usual interval."""
        values, last = self._learners.latest(slot), self._clocks.arrays[0]["last"][slot]
        if len(values) == self._learners.history.length < _WARMING:
            values = _lengthened(values)
        return Past(last - np.arange(len(values))[::-1] * self._interval(slot), values, True)

    def _interval(self, slot: int) -> int:
        usual = longest_waits(self._clocks.arrays[1][slot])[0]
        return int(usual) if 1 <= usual < np.inf else 1

    def _learn(self, pasts: Mapping[int, Past]) -> None:
        """`pasts` is by row."""
        self._clear(pasts)
        times = as_ints(np.concatenate([past.times for past in pasts.values()]))
        values = as_floats(np.concatenate([past.values for past in pasts.values()]))
        bounds = as_ints(np.cumsum([0, *(len(past.times) for past in pasts.values())]))
        timed = all(past.timed for past in pasts.values())
        local = local_times(times, self._zone) if timed else times
        for piece in Runs(as_ints(list(pasts)), bounds, times, local, values).pieces():
            self._ensemble.update(piece)

    def _clear(self, rows: Iterable[int]) -> None:
        for row in rows:
            for memory in self._memories.values():
                memory.clear(row)

    def _load(self, row: int, sections: Mapping[str, bytes]) -> None:
        for key in self._memories.keys() & sections.keys():
            self._memories[key].clear(row)  # a plug-in loads into a new object
            self._memories[key].load(row, sections[key])


def _lengthened(values: Floats) -> Floats:
    """Mirror images go in front, without the jumps, so that a fault does not seem a habit.

    They are stretched, as so few readings understate how far the series goes.
    """
    steps = np.diff(values, prepend=values[0])
    steps[np.abs(steps) > 4 * np.quantile(np.abs(steps), 0.75)] = 0
    lacking = _WARMING - len(values)
    images = np.pad(values[0] + steps.cumsum(), (lacking, 0), "reflect")[:lacking]
    return np.append(images.mean() + _STRETCH * (images - images.mean()), values)


def _place(past: Past, until: int, recent: Floats, period: float) -> int:
    """How many of the readings the series has had. Some at its last time may be yet to come."""
    first, stop = (int(past.times.searchsorted(until, side)) for side in ("left", "right"))
    tail = recent[-_TAIL:]
    for end in range(max(first + 1, len(tail)), stop + 1):
        gaps = past.values[end - len(tail) : end] - tail
        if period:  # the recent readings of an angle are unwrapped
            gaps = (gaps / period).round(9) % 1
        if not gaps.any():
            return end
    return min(first + 1, stop)
