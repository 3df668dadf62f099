"""The series that share one set of rules, and the path that their points take."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from tsmon.alerts.alert import Alert
from tsmon.alerts.states import MOST_TRANSITIONS, RAISED, Signals, Transition, Transitions
from tsmon.alerts.stuck import find_stuck
from tsmon.alerts.transitions import find_transitions
from tsmon.alerts.wording import Voice
from tsmon.arrays import Floats, Ints
from tsmon.batch import SECOND, Batch, is_stale
from tsmon.detect.ensemble import Ensemble
from tsmon.engine.expiry import Expiry
from tsmon.engine.intake import SilenceRule, admit, find_silent
from tsmon.engine.learners import YOUNG_KEY, Learners, Room, is_young
from tsmon.engine.migrations import AlertStates, Clocks, Repeats
from tsmon.engine.processor import Fate, Points, Status
from tsmon.engine.relearning import Past, Relearner
from tsmon.engine.rows import NEVER, groups_of
from tsmon.engine.rules import Resolved
from tsmon.engine.series_alerts import Moment, SeriesAlerts
from tsmon.engine.slots import Slots
from tsmon.engine.slow_alerts import Dated, SlowAlerts
from tsmon.engine.stirs import StirFinder
from tsmon.engine.zones import local_times, utc_offsets
from tsmon.state import Memory, Runs, pieces

_WARMED_TOGETHER = 250  # series, whose saved state is held meanwhile
# The combiner doubts a young series, and scores it 0.55 where one test finds a reading rare. That
# is enough where a least size and a wait weed out the blips.
_YOUNG_READINGS, _EARLY_SHARE = 1000, 0.54


class RuleGroup:
    def __init__(
        self,
        monitor: str,
        zone: str,
        rules: Resolved,
        ensemble: type[Ensemble],
        expiry: Expiry,
        room: Room,
    ) -> None:
        self._zone, self._rules, preset = zone, rules, rules.ensemble
        self._rule = rules.alert_rule
        self._expiry, self.transforms = expiry, bool(rules.counter or rules.wraps_at)
        self._clocks, self._transform = Clocks(), rules.new_transform()
        self._repeats, self._states = Repeats(), AlertStates()
        self._found = Transitions.blank(0)  # kept, as mapping it anew for each piece is slow
        self.learners = Learners(zone, rules, ensemble, self._transform, room)
        self._alerts = SeriesAlerts(monitor, self._rule, preset.detectors)
        unit = Voice(rules.unit, rules.counter).whole_unit
        self._slow = SlowAlerts(monitor, zone, rules, self._alerts, unit)
        self.stirs = StirFinder(self._rule)
        learning: dict[str, Memory] = {"repeats": self._repeats, YOUNG_KEY: self.learners}
        # "incident" is the key that stores have this state under.
        memories = {
            "clock": self._clocks,
            "incident": self._states,
            "stirs": self.stirs,
            **self._transform.keyed(learning | self._slow.memories),
            **self._transform.memories,
        }
        self.slots = Slots(memories, changed=False, outdated=False)  # changed: since a snapshot
        self.relearner = Relearner(self.learners, self._transform, rules, zone, self._clocks)
        self._incomplete: dict[int, Mapping[str, bytes]] = {}  # between `restore` and `warm_up`

    @property
    def _silence(self) -> SilenceRule:
        fixed, offsets = float(self._rules.silent_after or 0), utc_offsets(self._zone)
        return SilenceRule(self._rules.silent, fixed, self._expiry.outage_end, offsets)

    def process(self, slots: Ints, bounds: Ints, rows: Ints, out: Points) -> list[Dated]:
        """Score the given rows of `out.batch`, grouped by series, and fill in theirs of `out`."""
        batch, alerts = out.batch, []
        values = batch.values[:, 0]
        if self._rules.sentinels:
            values = np.where(np.isin(values, self._rules.sentinels), np.nan, values)
        if not self._expiry.after:
            return self._take(slots, bounds, rows, values, out)
        codes = np.arange(len(slots)).repeat(np.diff(bounds))
        times = np.where(np.isfinite(values[rows]), batch.times[rows], NEVER)
        for life, firsts in self._expiry.lives(codes, times, self.last_times(slots)):
            for first in firsts:
                slot = int(slots[codes[first]])
                alerts += self.expire(slot, batch.times if batch.ordered else times[[first]])
                self.slots.clear(slot)
            used, starts = np.unique(codes[life], return_index=True)
            alerts += self._take(slots[used], np.append(starts, len(life)), rows[life], values, out)
        return alerts

    def _take(
        self, slots: Ints, bounds: Ints, rows: Ints, values: Floats, out: Points
    ) -> list[Dated]:
        batch = out.batch
        if (stale := is_stale(values)).any() and stale[rows].any():
            return self._take_between_markers(slots.repeat(np.diff(bounds)), rows, values, out)
        gaps = np.empty((len(rows), 5), np.int64)
        clocks, cadences, pauses = self._clocks.arrays
        gap_count = admit(
            slots, bounds, rows, batch.times, values, self._rules.one_per_time, self._silence,
            clocks, cadences, pauses, out.fates, gaps,
        )  # fmt: skip
        self.slots["changed"][slots] = True
        alerts = [dated for gap in gaps[:gap_count].tolist() for dated in self._resume(batch, *gap)]
        for points, own, piece_bounds in pieces(bounds):
            piece = rows[points]
            times = batch.times[piece]
            local = local_times(times, self._zone) if batch.timed else times
            runs = Runs(slots[own], piece_bounds, times, local, values[piece])
            alerts += self._score(runs, piece, out)
        return alerts

    def _take_between_markers(
        self, slots: Ints, rows: Ints, values: Floats, out: Points
    ) -> list[Dated]:
        """Each series' rows up to its first stale marker, then up to its second, and so on."""
        stale, alerts = is_stale(values[rows]), []
        firsts = np.flatnonzero(np.diff(slots, prepend=-1))
        before = stale.cumsum() - stale
        for _, places in groups_of(before - before[firsts].repeat(np.diff([*firsts, len(rows)]))):
            readings, markers = places[~stale[places]], places[stale[places]]
            starts = np.flatnonzero(np.diff(slots[readings], prepend=-1))
            bounds = np.append(starts, len(readings))
            alerts += self._take(slots[readings[starts]], bounds, rows[readings], values, out)
            for slot, row in zip(slots[markers].tolist(), rows[markers].tolist(), strict=True):
                out.fates[row] = Fate.MISSING
                alerts += self._end(slot, out.batch, row)
        return alerts

    def _end(self, slot: int, batch: Batch, row: int) -> list[Dated]:
        """A series that has ended keeps what it has learnt, but no alert, and is not awaited."""
        time, clock = int(batch.times[row]), self._clocks.arrays[0][slot]
        if time < clock["last"] or clock["ended"]:
            return []
        passed = batch.times if batch.ordered else batch.times[[row]]
        silent = list(self.notice_silence(passed, time, range(slot, slot + 1)))
        if ended := self.end_alerts(self.slots.names[slot], time):
            self._states.clear(slot)
        clock["ended"], clock["silent"], self.slots["changed"][slot] = True, False, True
        return silent + [(time, alert) for alert in ended]

    def _score(self, runs: Runs, rows: Ints, out: Points) -> list[Dated]:
        seen = self._transform.apply(runs, rows, out.batch.timed)
        runs, rows = seen.runs, seen.rows
        split = self.learners.split(runs, self.slots.names, out.batch.timed)
        opinion = self.learners.judge(split)
        share = self._early_shares(runs) if self._rules.early else 1.0
        low = opinion.expected - opinion.below * (self._rule.threshold * share)
        high = opinion.expected + opinion.above * (self._rule.threshold * share)
        stuck = np.zeros((2, len(rows)))
        expected, usual = opinion.expected, opinion.usual
        scores = opinion.score / share
        alerts = self._slow.follow(runs, scores, self.slots.names) if out.batch.timed else []
        signals = Signals(scores, expected, low, high, usual, opinion.season, seen.readings, *stuck)
        alerts += self._follow(runs, signals, opinion.parts, out.batch.timed)
        out.scores[rows] = opinion.score
        if out.transformed is not None:
            out.transformed[rows] = runs.values
        out.low[rows], out.high[rows] = seen.as_stored(low), seen.as_stored(high)
        self.learners.remember(split)
        return alerts

    def _early_shares(self, runs: Runs) -> Floats:
        """Of the threshold, for each reading."""
        firsts = self._states.arrays[0]["count"][runs.slots] - runs.bounds[:-1]
        ages = firsts.repeat(np.diff(runs.bounds)) + np.arange(len(runs.values))
        return np.where(ages < _YOUNG_READINGS, _EARLY_SHARE, 1.0)

    def _follow(self, runs: Runs, signals: Signals, parts: Floats, timed: bool) -> Iterator[Dated]:
        if self._rules.stuck:
            find_stuck(runs, self._repeats.arrays[0], signals.stuck, signals.repeats)
        # With no times, a second stands for a row.
        rule = self._rule if timed else self._rule._replace(wait=self._rule.wait // SECOND)
        if len(self._found.rows) < MOST_TRANSITIONS * len(runs.values):
            self._found = Transitions.blank(len(runs.values))
        found, drifts = self._found, self._slow.drifts
        count = find_transitions(runs, signals, rule, self._states.arrays[0], found)
        events = list(map(Transition._make, found.rows[:count].tolist()))
        raised = [event.point for event in events if event.what == RAISED]
        intervals = self.stirs.find(runs, signals, raised, self.slots.names)
        for row, event in enumerate(events):
            slot, time = runs.slots[event.run], int(runs.times[event.point])
            shown = partial(self._transform.shown, slot, time) if rule.period else None
            voice = Voice(self._rules.unit, self._rules.counter, timed, shown)
            recent = partial(self._recent, runs, event)
            value, course = float(runs.values[event.point]), found.courses[row]
            moment = Moment(event, time, value, course, signals, parts, recent, voice)
            name = self.slots.names[slot]
            yield from drifts.until(event.point)
            if event.what == RAISED:
                self._alerts.open(name, moment)
                alerts = [self._alerts.note_interval(name, intervals[event.point])]
            else:
                alerts = self._alerts.change(name, moment)
            yield from ((time, alert) for alert in drifts.take(name, event, alerts))
        yield from drifts.finish()

    def held_back(self, slot: int) -> int:
        return int(self._states.arrays[0]["held_back"][slot])

    def _recent(self, runs: Runs, event: Transition) -> Floats:
        start = max(runs.bounds[event.run], event.point - self._rule.history)
        earlier = self.learners.latest(runs.slots[event.run])
        return np.concatenate([earlier, runs.values[start : event.point + 1]])[
            -self._rule.history :
        ]

    def _resume(
        self, batch: Batch, slot: int, count: int, last: int, deadline: int, time: int
    ) -> Iterator[Dated]:
        if (name := self.slots.names[slot]) not in self._alerts.silences.open:
            noticed = _first_after(deadline, batch.times) if batch.ordered else time
            alert = self._alerts.fall_silent(name, count, last, deadline, noticed)
            if noticed < time:
                yield noticed, alert
        yield time, self._alerts.resume(name, time)

    def notice_silence(self, clock: Ints, now: int, slots: range | None = None) -> Iterator[Dated]:
        """`clock` holds the times that have passed since the last call, in order."""
        slots = slots or range(len(self.slots.names))
        deadlines = np.empty(len(slots), np.int64)
        clocks, cadences, pauses = (array[slots.start :] for array in self._clocks.arrays)
        find_silent(clocks, cadences, pauses, self._silence, now, deadlines)
        for place in np.flatnonzero(deadlines < now).tolist():
            count, last = clocks[["count", "last"]][place].tolist()
            deadline, name = int(deadlines[place]), self.slots.names[slots[place]]
            noticed = _first_after(deadline, clock)
            self.slots["changed"][slots[place]] = True
            yield noticed, self._alerts.fall_silent(name, count, last, deadline, noticed)

    def last_times(self, slots: Ints | slice | int = slice(None)) -> Ints:
        clocks = self._clocks.arrays[0]
        return np.where(clocks["count"][slots] > 0, clocks["last"][slots], NEVER)

    def expire(self, slot: int, clock: Ints) -> list[Dated]:
        """End the alerts of a series that is being forgotten. It may have fallen silent first."""
        time = self._expiry.time(int(self.last_times(slot)))
        silent = self.notice_silence(clock, time, range(slot, slot + 1))
        listed = [(noticed, alert) for noticed, alert in silent if noticed <= time]
        ended = self.end_alerts(self.slots.names[slot], time)
        return listed + [(_first_after(time, clock), alert) for alert in ended]

    def inspect(self, slot: int) -> tuple[Resolved, np.void]:
        return self._rules, self._states.arrays[0][slot]

    def end_alerts(self, name: str, time: int) -> list[Alert]:
        slot = self.slots.numbers[name]
        return self._alerts.withdraw(name, time) + self._slow.withdraw(name, slot, time)

    def seal(self) -> None:
        clocks = self._clocks.arrays[0][: len(self.slots.names)]
        sealed = clocks["sealed"] & (clocks["sealed_until"] == clocks["last"])
        self.slots["changed"][(clocks["count"] > 0) & ~sealed] = True
        clocks["sealed"], clocks["sealed_until"] = clocks["count"] > 0, clocks["last"]

    def dump(self, slot: int) -> dict[str, bytes]:
        alerts = self._alerts.dump(self.slots.names[slot])
        outdated = {"outdated": b""} if self.slots["outdated"][slot] else {}
        sections = self.slots.dump(slot) | self.learners.dump_row(slot)
        sections |= self._slow.dump(self.slots.names[slot])
        return sections | ({"alerts": alerts} if alerts else {}) | outdated

    def restore(self, slot: int, sections: Mapping[str, bytes]) -> None:
        """Call `warm_up` once all series are restored."""
        self.slots.load(slot, sections)
        self._alerts.load(sections.get("alerts", b""))
        self._slow.load(self.slots.names[slot], slot, sections)
        if "alerts" in sections:  # the rows of 0.1.0 do not have the severity
            critical = self._alerts.is_critical(self.slots.names[slot])
            self._states.arrays[0]["critical"][slot] = critical
        if "outdated" in sections or self.relearner.is_outdated(sections):
            self.slots["outdated"][slot] = True
        if is_young(sections):
            self.slots["changed"][slot] |= self._transform.prefix + YOUNG_KEY not in sections
            return
        row = self.learners.load_row(slot, self.slots.names[slot], sections)
        if self.relearner.is_whole(sections):
            self.relearner.rewarm(row)
        else:
            self._incomplete[slot], self.slots["changed"][slot] = sections, True
            if len(self._incomplete) >= _WARMED_TOGETHER:
                self.warm_up()

    def warm_up(self) -> None:
        """Detectors that had no saved state learn the recent readings."""
        if incomplete := self._incomplete:
            self._incomplete = {}
            self.relearner.learn_recent(incomplete)

    def relearn(self, slot: int, past: Past) -> None:
        self.relearner.learn_stored(slot, past)
        self.slots["outdated"][slot], self.slots["changed"][slot] = False, True

    def sizes(self) -> tuple[int, int]:
        """The bytes of a young series, and those that its row adds. The group must be a spare."""
        young = self.slots.dump(slot := self.slots.claim(""))
        row = self.learners.rows.dump(self.learners.claim(slot, ""))
        return sum(map(len, young.values())), sum(map(len, row.values()))

    def chosen(self, changed_only: bool) -> Ints:
        return np.flatnonzero(self.slots["changed"]) if changed_only else self.slots.in_use()

    def status(self, changed_only: bool) -> Status:
        slots = self.chosen(changed_only)
        clocks = self._clocks.arrays[0][slots]
        names = [self.slots.names[slot] for slot in slots.tolist()]
        learning = self.learners.is_learning(slots)
        return Status(names, clocks["count"], clocks["last"], learning, clocks["silent"])


def _first_after(deadline: int, clock: Ints) -> int:
    return int(clock[clock.searchsorted(deadline, "right")])
