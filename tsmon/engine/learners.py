"""The large part of a series' state: its detectors and its recent readings.

A *young* series has none of it, and keeps only its readings. At the first reading that could be
scored it gets a *row* of that state, which learns the kept readings and then goes on. So no score
changes, and a name that is seen only a few times costs little.
"""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsmon.arrays import Bools, Floats, Ints, as_ints
from tsmon.detect.ensemble import Ensemble, Opinion
from tsmon.detect.plugins import Plugin
from tsmon.engine.first_readings import KEPT, FirstReadings
from tsmon.engine.recent import RecentReadings
from tsmon.engine.rules import Resolved
from tsmon.engine.slots import Slots
from tsmon.engine.transforms import Transform
from tsmon.engine.zones import local_times
from tsmon.errors import InputError
from tsmon.state import Memory, Rows, Runs

YOUNG_KEY = "first-readings"
_UNSEEN = 3  # readings that no detector sees


@dataclass
class Room:
    """How many series of one processor may have rows."""

    defers: bool = True  # or else a series gets its row at its first reading
    most: int = sys.maxsize
    used: int = 0
    lacking: bool = False  # set when a series is due a row, and there is no room


class Split(NamedTuple):
    """Runs, parted by whether their series have rows."""

    grown: Runs  # by row
    points: Ints | slice  # their places among all the points
    young: Runs | None  # by slot


class Learners:
    """It is the `Memory` of the young series. Slots are the rule group's, and rows its own."""

    def __init__(
        self, zone: str, rules: Resolved, ensemble: type[Ensemble], transform: Transform, room: Room
    ) -> None:
        preset = rules.ensemble
        self._zone, self._room, self._detectors = zone, room, len(preset.detectors)
        self.ensemble = ensemble(preset.detectors, preset.excursions)
        self.history = RecentReadings(preset.history)
        memories: dict[str, Memory] = {f"history-{preset.history}": self.history}
        self.rows = Slots(transform.keyed(memories | self.ensemble.memories))
        self._first, self._places = FirstReadings(), Rows("i8")  # a slot's row plus one
        self.has_plugin = any(isinstance(each, Plugin) for each in preset.detectors)
        # A plug-in that fails must do so on the reading at fault, and a detector with a threshold
        # of its own has no warm-up.
        early = self.has_plugin or any(each.yardstick == "one" for each in preset.detectors)
        self._wait = (_UNSEEN if early else KEPT) if room.defers else 0

    def row(self, slot: int) -> int | None:
        place = int(self._places.arrays[0][slot])
        return place - 1 if place else None

    def split(self, runs: Runs, names: Sequence[str], timed: bool) -> Split:
        """First, each series that could be scored in these runs gets its row."""
        places = self._places.arrays[0]
        if (own := places[runs.slots]).all():
            return Split(Runs(own - 1, *runs[1:]), slice(None), None)
        sizes = np.diff(runs.bounds)
        due = (own == 0) & (sizes > 0) & (self._first.counts[runs.slots] + sizes > self._wait)
        if due.any():
            self._grow_up(runs.slots[due], names, timed)
            own = places[runs.slots]
        grown, points = _chosen(runs._replace(slots=own - 1), own > 0)
        return Split(grown, points, _chosen(runs, own == 0)[0])

    def _grow_up(self, due: Ints, names: Sequence[str], timed: bool) -> None:
        slots = due[: max(self._room.most - self._room.used, 0)]
        self._room.lacking |= len(slots) < len(due)
        for slot in slots.tolist():
            self.claim(slot, names[slot])
        counts = self._first.counts[slots]
        # One has waited longer if its settings have changed, or memory was short. A plug-in that
        # fails on such a reading must cost neither another series nor the reading in hand.
        alone = (counts > self._wait) & self.has_plugin
        self._catch_up(slots[(counts > 0) & ~alone], timed)
        for slot in slots[alone]:
            with suppress(InputError):
                self._catch_up(as_ints([slot]), timed)
        for array in self._first.arrays:
            array[slots] = 0

    def _catch_up(self, slots: Ints, timed: bool) -> None:
        """Nothing comes of these readings, as none of them can be scored."""
        kept = self._first.of(slots)
        local = local_times(kept.times, self._zone) if timed else kept.times
        kept = kept._replace(slots=self._places.arrays[0][slots] - 1, local_times=local)
        for runs in kept.pieces():
            self.history.append(runs)
            self.ensemble.update(runs)

    def judge(self, split: Split) -> Opinion:
        if split.young is None or (len(split.grown.slots) and not len(split.young.values)):
            return self.ensemble.update(split.grown)
        length = len(split.grown.values) + len(split.young.values)
        parts = np.full((self._detectors, length), np.nan)
        whole = Opinion._make([*np.full((len(Opinion._fields) - 1, length), np.nan), parts])
        if len(split.grown.values):
            for target, column in zip(whole, self.ensemble.update(split.grown), strict=True):
                target[..., split.points] = column
        return whole

    def remember(self, split: Split) -> None:
        self.history.append(split.grown)
        if split.young is not None:
            self._first.append(split.young)

    def latest(self, slot: int) -> Floats:
        """The series' recent readings, up to the last call of `remember`."""
        if (row := self.row(slot)) is None:
            return self._first.of(as_ints([slot])).values
        return self.history.latest(row)

    def keep_instead(self, runs: Runs) -> None:
        """Replace the readings of young series."""
        for slot in runs.slots.tolist():
            self._first.clear(slot)
        self._first.append(runs)

    def is_learning(self, slots: Ints) -> Bools:
        places = self._places.arrays[0][slots]
        learning = np.full(len(slots), bool(self.ensemble.memories))
        learning[places > 0] = self.ensemble.is_learning(places[places > 0] - 1)
        return learning

    def claim(self, slot: int, name: str) -> int:
        self._room.used += self.row(slot) is None
        self._places.arrays[0][slot] = (row := self.rows.claim(name)) + 1
        return row

    def dump_row(self, slot: int) -> dict[str, bytes]:
        row = self.row(slot)
        return {} if row is None else self.rows.dump(row)

    def load_row(self, slot: int, name: str, sections: Mapping[str, bytes]) -> int:
        self._first.clear(slot)
        self.rows.load(row := self.claim(slot, name), sections)
        return row

    def grow(self, capacity: int) -> None:
        self._first.grow(capacity)
        self._places.grow(capacity)

    def clear(self, slot: int) -> None:
        self._first.clear(slot)
        if (row := self.row(slot)) is not None:
            self.rows.release(self.rows.names[row])
            self._places.clear(slot)
            self._room.used -= 1

    def dump(self, slot: int) -> bytes | None:
        return self._first.dump(slot) if self.row(slot) is None else None

    def load(self, slot: int, saved: bytes) -> None:
        self.clear(slot)
        self._first.load(slot, saved)


def is_young(sections: Mapping[str, bytes]) -> bool:
    """Of a saved series, under any transform."""
    return any(key.endswith(YOUNG_KEY) for key in sections)


def _chosen(runs: Runs, wanted: Bools) -> tuple[Runs, Ints]:
    """Only the wanted runs, and the places of their points."""
    points = np.flatnonzero(wanted.repeat(np.diff(runs.bounds)))
    taken = runs.take(points)
    bounds = taken.bounds[np.append(True, wanted)]
    return taken._replace(slots=runs.slots[wanted], bounds=bounds), points
