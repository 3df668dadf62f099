"""The per-series engine: each series is learnt and judged on its own."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from tsmon.alerts.alert import Alert
from tsmon.alerts.course import COURSE
from tsmon.arrays import Ints, as_floats, as_ints
from tsmon.batch import Batch
from tsmon.detect.ensemble import Ensemble
from tsmon.engine.expiry import Expiry
from tsmon.engine.intake import group_by_series
from tsmon.engine.learners import Room
from tsmon.engine.metric_types import MetricType, kind_of, type_of
from tsmon.engine.processor import (
    SERIES_KEY,
    TYPES_KEY,
    Fate,
    Feedback,
    MetricTypes,
    Moved,
    Outage,
    Outcome,
    Points,
    SeriesLimit,
    Snapshot,
    Status,
    join,
)
from tsmon.engine.relearning import Past, Wanted
from tsmon.engine.reorder import Reorder
from tsmon.engine.rows import compact
from tsmon.engine.rule_group import RuleGroup
from tsmon.engine.rules import Resolved, RuleBook
from tsmon.engine.screening import screened
from tsmon.engine.settings import SeriesSettings
from tsmon.engine.slow_alerts import Dated
from tsmon.engine.snapshots import LazySnapshot, pack, unpack
from tsmon.errors import InputError
from tsmon.metric_names import METRIC

_GROUP = 1 << 32  # a series' address is its group times this, plus its slot
_UNKNOWN = -1
_NAME_BYTES = 1000  # what a series takes beside its rows: its name, and its places in tables
_GROWING = 16  # memory is kept for one young series in so many, so that new names never take all


class SeriesProcessor:
    spans_series = False

    def __init__(
        self, settings: SeriesSettings, ensemble: type[Ensemble] = Ensemble, defers: bool = True
    ) -> None:
        """Unless it `defers`, `ensemble` is shown even the readings that it cannot score yet."""
        self._settings, self._ensemble, self.room = settings, ensemble, Room(defers)
        self.expiry = Expiry(settings.forget_after)
        self._rules = RuleBook(settings)
        self._groups: list[RuleGroup] = []
        self._group_of_rules: dict[tuple[tuple[int, ...], MetricType | None, int | None], int] = {}
        self._types: dict[str, MetricType] = {}
        self._addresses: dict[str, int] = {}
        self._forgotten: set[str] = set()
        self._moved: list[str] = []
        self._most = settings.max_series
        self._reorder = Reorder(settings.allowed_lateness)

    def process(self, batch: Batch) -> Outcome:
        if self._moved:
            return join([self._let_go(), self.process(batch)])
        batch = batch.by_column()
        if not self._reorder:
            return self._score(batch)
        batch, aside = compact(batch), []
        # A series with held rows is saved like any other, so it counts from its arrival.
        if (refused := self._locate(batch.names) == _UNKNOWN).any():
            aside.append(Outcome(Points.unscored(batch.take(refused[batch.codes]), Fate.REFUSED)))
            batch = compact(batch.take(~refused[batch.codes]))
        due, late = self._reorder.push(batch)
        return join([self._score(due), Outcome(Points.unscored(late, Fate.LATE)), *aside])

    def _score(self, batch: Batch) -> Outcome:
        if not len(batch := screened(batch)):
            return Outcome()
        batch = replace(batch, times=as_ints(batch.times), values=as_floats(batch.values))
        rows, bounds = group_by_series(as_ints(batch.codes), len(batch.names))
        sizes = bounds[1:] - bounds[:-1]
        names = batch.names
        if not sizes.all():
            names = [names[code] for code in np.flatnonzero(sizes).tolist()]
            sizes = sizes[sizes > 0]
        groups, slots = np.divmod(self._locate(names), _GROUP)
        points, alerts = Points.unscored(batch, Fate.REFUSED), []
        if any(group.transforms for group in self._groups):
            points = replace(points, transformed=np.full(len(batch), np.nan))
        for number, group in enumerate(self._groups):
            if (own := groups == number).any():
                own_rows = rows if own.all() else rows[own.repeat(sizes)]
                own_bounds = np.concatenate([[0], sizes[own].cumsum()])
                alerts += group.process(slots[own], own_bounds, own_rows, points)
        if batch.ordered:
            alerts += self._pass_time(batch.times)
        stirs = [some for group in self._groups for some in group.stirs.take()]
        return Outcome(points, _in_order(alerts), stirs)

    def _let_go(self) -> Outcome:
        """A series stays for as long as readings of it are held back."""
        held, alerts = dict(self._reorder.dump()), []
        for name in self._moved:
            if name in self._addresses and name not in held:
                group = self._groups[self._addresses[name] // _GROUP]
                alerts += group.end_alerts(name, self.last_time(name))
                self._forget(group, name)
        self._moved = []
        return Outcome(alerts=alerts)

    def _forget(self, group: RuleGroup, name: str) -> None:
        group.slots.release(name)
        del self._addresses[name]
        self._forgotten.add(name)

    def _locate(self, names: Sequence[str]) -> Ints:
        known = map(self._addresses.get, names, repeat(_UNKNOWN))
        addresses = np.fromiter(known, np.int64, len(names))
        for place in np.flatnonzero(addresses == _UNKNOWN).tolist():
            if len(self._addresses) < self._most:
                addresses[place] = self._address(names[place])
        return addresses

    def _address(self, name: str) -> int:
        if name not in self._addresses:
            rules = self._rules.matching(name), *kind_of(name, self._types)
            number = self._group_of_rules.setdefault(rules, len(self._groups))
            if number == len(self._groups):
                self._groups.append(self._new_group(self._rules.resolve(*rules), self.room))
            self._addresses[name] = number * _GROUP + self._groups[number].slots.claim(name)
            self._forgotten.discard(name)
        return self._addresses[name]

    def _new_group(self, rules: Resolved, room: Room) -> RuleGroup:
        settings = self._settings
        return RuleGroup(settings.name, settings.zone, rules, self._ensemble, self.expiry, room)

    def capacity(self, spare_bytes: int) -> int:
        slots = sum(len(group.slots.names) for group in self._groups)  # free ones too
        young_bytes, row_bytes = self._sizes
        kept = (len(self._addresses) - self.room.used) * row_bytes // _GROWING
        return slots + max(spare_bytes - kept, 0) // young_bytes

    def scored_capacity(self, spare_bytes: int) -> int:
        """About how many series could have detectors, with that much more memory."""
        rows = sum(len(group.learners.rows.names) for group in self._groups)
        return rows + spare_bytes // self._sizes[1]

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        """The bytes of a young series, and those that its row adds, under the costliest rule."""
        alone = [(), *((rule,) for rule in range(len(self._settings.series)))]
        sizes = (self._new_group(self._rules.resolve(rule), Room()).sizes() for rule in alone)
        young, row = map(max, zip(*sizes, strict=True))
        return _NAME_BYTES + COURSE.itemsize + young, row

    def tick(self, now: int) -> Outcome:
        released = self._score(self._reorder.advance(now)) if self._reorder else Outcome()
        alerts = self._pass_time(as_ints([now - self._settings.allowed_lateness]))
        return join([released, Outcome(alerts=_in_order(alerts))])

    def _pass_time(self, clock: Ints) -> list[Dated]:
        """`clock` holds the times that have passed for every series, in order."""
        alerts, now = [], int(clock[-1])
        for group in self._groups:
            for slot in self.expiry.passed(group.last_times(), now) if self.expiry.after else ():
                alerts += group.expire(slot, clock)
                self._forget(group, group.slots.names[slot])
            alerts += group.notice_silence(clock, now)
        return alerts

    def inspect(self, name: str) -> tuple[Resolved, Any]:
        """A series' rules, and its alert state after its last reading."""
        number, slot = divmod(self._addresses[name], _GROUP)
        return self._groups[number].inspect(slot)

    def last_time(self, name: str) -> int:
        number, slot = divmod(self._addresses[name], _GROUP)
        return int(self._groups[number].last_times(slot))

    def held_back(self, name: str) -> int:
        """What kept the latest reading from raising an alert: `WAITING`, or one beside it."""
        number, slot = divmod(self._addresses[name], _GROUP)
        return self._groups[number].held_back(slot)

    def flush(self) -> Outcome:
        return self._score(self._reorder.advance(None))

    def tell(self, feedback: Feedback) -> None:
        """Detectors never see verdicts or names."""
        if isinstance(feedback, Outage):
            self.expiry.outage_end = max(self.expiry.outage_end, int(feedback.until))
        elif isinstance(feedback, Moved):
            self._moved += feedback.series
        elif isinstance(feedback, SeriesLimit):
            self._most = min(feedback.most, self._settings.max_series)
            self.room.most = (
                self._settings.max_series if feedback.scored is None else feedback.scored
            )
        elif isinstance(feedback, MetricTypes):
            self._declare(feedback.types)

    def _declare(self, types: dict[str, MetricType]) -> None:
        """A series whose type changes is saved and loaded, as it is when its rules change."""
        if not (new := {name for name in types if self._types.get(name) != types[name]}):
            return
        before, self._types, saved = self._types, self._types | types, {}
        for name, address in list(self._addresses.items()):
            may_change = name in new or name.partition("{")[0] in new or METRIC in name
            if may_change and type_of(name, before) != type_of(name, self._types):
                group = self._groups[address // _GROUP]
                saved[SERIES_KEY + name] = pack(group.dump(address % _GROUP))
                group.end_alerts(name, 0)  # they go on in the other group
                self._forget(group, name)
        self.restore(saved)
        for key in saved:
            number, slot = divmod(self._addresses[key.removeprefix(SERIES_KEY)], _GROUP)
            self._groups[number].slots["changed"][slot] = True

    def seal(self) -> None:
        for group in self._groups:
            group.seal()

    def status(self, changed_only: bool = False) -> Status:
        return Status.joined([group.status(changed_only) for group in self._groups])

    def snapshot(self, changed_only: bool = False) -> Snapshot:
        held = dict(self._reorder.dump())
        for name in self._reorder.changed | (set() if changed_only else held.keys()):
            if name in held or name in self._addresses:
                number, slot = divmod(self._address(name), _GROUP)
                self._groups[number].slots["changed"][slot] = True
        addresses: dict[str, int | None] = {SERIES_KEY + name: None for name in self._forgotten}
        for number, group in enumerate(self._groups):
            for slot in group.chosen(changed_only).tolist():
                addresses[SERIES_KEY + group.slots.names[slot]] = number * _GROUP + slot
            group.slots["changed"][:] = False
        self._forgotten.clear()
        self._reorder.changed.clear()

        def dump(address: int) -> bytes:
            group, slot = self._groups[address // _GROUP], address % _GROUP
            sections = group.dump(slot)
            if (name := group.slots.names[slot]) in held:
                sections["held"] = held[name]
            return pack(sections)

        series: Any = LazySnapshot(addresses, dump)
        types: Any = {TYPES_KEY: msgspec.msgpack.encode(self._types)}
        return ChainMap(types, series) if self._types else series

    def restore(self, snapshot: Snapshot) -> None:
        if types := snapshot.get(TYPES_KEY):
            self._declare(msgspec.msgpack.decode(types))
        for key, saved in snapshot.items():
            if saved is None or not key.startswith(SERIES_KEY):
                continue
            name = key.removeprefix(SERIES_KEY)
            number, slot = divmod(self._address(name), _GROUP)
            try:
                sections = unpack(saved)
                self._groups[number].restore(slot, sections)
                if "held" in sections:
                    self._reorder.load(name, sections["held"])
            except ValueError as error:
                raise InputError(f"cannot load the saved state of {name!r}: {error}") from None
        for group in self._groups:
            group.warm_up()

    def outdated(self, changed_only: bool = False) -> list[str]:
        """The series that were restored with no scoring state, and are yet to `relearn`."""
        names = []
        for slots in (group.slots for group in self._groups):
            chosen = slots["outdated"] & slots["changed"] if changed_only else slots["outdated"]
            names += [slots.names[slot] for slot in np.flatnonzero(chosen).tolist()]
        return names

    def wanted(self, name: str) -> Wanted:
        number, slot = divmod(self._addresses[name], _GROUP)
        return self._groups[number].relearner.wanted(slot)

    def relearn(self, name: str, past: Past) -> None:
        """Its detectors learn `past`, up to its last reading. Nothing else changes."""
        number, slot = divmod(self._addresses[name], _GROUP)
        self._groups[number].relearn(slot, past)


def _in_order(alerts: Iterable[Dated]) -> list[Alert]:
    ordered = sorted(alerts, key=lambda dated: (dated[0], dated[1].series))
    return [replace(alert, changed=time) for time, alert in ordered]
