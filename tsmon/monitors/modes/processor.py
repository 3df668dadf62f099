"""The monitor of modes: each series' sliding windows are classified."""

from dataclasses import replace

import numpy as np

from tsmon.alerts.alert import Alert, alert_id, instant
from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.compiled import kernel
from tsmon.engine.processor import SERIES_KEY, Outcome, Points, Snapshot, Status, join
from tsmon.engine.rows import numbered
from tsmon.engine.snapshots import pack, unpack
from tsmon.monitors.modes.examples import Examples
from tsmon.monitors.modes.track import Track
from tsmon.monitors.overlay import Overlay, own_points
from tsmon.monitors.saving import dump, load
from tsmon.monitors.settings import MonitorSettings
from tsmon.monitors.tables import UNKNOWN, ModeSettings
from tsmon.monitors.views import VIEW_KEY, ModesView, Spell, write_view
from tsmon.state import Rows

_SECTION = "modes"
_READINGS_AT_ONCE = 2_000_000  # in all the windows that are classified together
_SPELLS_IN_VIEW = 20_000


class ModeProcessor(Overlay):
    def __init__(self, settings: MonitorSettings, table: ModeSettings) -> None:
        super().__init__(settings)
        self._alert_on, self._examples = table.alert_on, Examples(table)
        self._window = window = self._examples.window
        self._hop = table.hop or max(window // 4, 1)
        self._confirm = table.confirm or (-(-window // self._hop) + 1 if self._hop < window else 1)
        self._rows = Rows("i8", ("f8", window), "f8")  # a count, a ring and the latest score
        self._names: list[str] = []
        self._slots: dict[str, int] = {}
        self._tracks: list[Track] = []
        self._free: list[int] = []

    def judge(self, readings: Points) -> Outcome:
        batch, outcomes = readings.batch, []
        slots, values = numbered(batch, self._slot), as_floats(batch.values[:, 0])
        length = max(_READINGS_AT_ONCE * self._hop // self._window, 1)
        for start in range(0, len(batch), length):
            part = slice(start, start + length)
            counts, rings, latest = self._rows.arrays
            most = len(values[part]) // self._hop + len(self._names)
            windows, rows = np.empty((most, self._window)), np.empty(most, np.int64)
            found = _slide(slots[part], values[part], self._hop, counts, rings, windows, rows)
            if found:
                rows = start + rows[:found]
                outcome = self._classify(
                    windows[:found], slots[rows], batch.times[rows], batch.timed
                )
                readings.scores[rows] = outcome.points.scores
                outcomes.append(outcome)
            _carry(slots[part], readings.scores[part], latest)
        return join(outcomes)

    def _classify(self, windows: Floats, slots: Ints, times: Ints, timed: bool) -> Outcome:
        classes, alerts = self._examples.classes, []
        nearest, distances, scores = self._examples.classify(windows)
        labels = np.where(scores > self.threshold, len(classes) - 1, nearest)
        seen = zip(slots.tolist(), labels.tolist(), times.tolist(), strict=True)
        for row, (slot, label, time) in enumerate(seen):
            track, mode = self._tracks[slot], classes[label]
            if track.see(mode, time, bad := mode in self._alert_on, self._confirm):
                if track.alert:
                    alerts.append(replace(track.alert, end=instant(time)))
                    track.alert = None
                if bad:
                    summary = f"In the mode {mode!r}."
                    if mode == UNKNOWN:
                        summary = (
                            f"Like none of the known modes; {classes[nearest[row]]!r} is nearest."
                        )
                    alert = self._raise(slot, time, windows[row], float(scores[row]), summary)
                    track.alert = replace(alert, timed=timed, parts={mode: float(distances[row])})
                    alerts.append(track.alert)
        used, codes = np.unique(slots * len(classes) + labels, return_inverse=True)
        pairs = (divmod(pair, len(classes)) for pair in used.tolist())
        names = [f"{self._names[slot]}/mode={classes[label]}" for slot, label in pairs]
        return Outcome(own_points(names, as_ints(codes), times, distances, scores, timed), alerts)

    def _raise(self, slot: int, time: int, window: Floats, score: float, summary: str) -> Alert:
        name, track = self._names[slot], self._tracks[slot]
        track.raised += 1
        return Alert(
            id=alert_id(self.settings.name, name, f"{track.raised}@{time}", "mode"),
            series=name,
            monitor=self.settings.name,
            kind="mode",
            severity="warning",
            start=instant(track.against_since),
            raised=instant(time),
            score=max(score, self.threshold),
            observed=float(window[-1]),
            detector="modes",
            summary=summary,
            window=tuple(window.tolist()),
        )

    def _slot(self, name: str) -> int:
        if name not in self._slots:
            if not self._free:
                self._free.append(len(self._names))
                self._names.append(name)
                self._tracks.append(Track())
                if len(self._names) > len(self._rows.arrays[0]):
                    self._rows.grow(len(self._names) * 3 // 2)
            slot = self._slots[name] = self._free.pop()
            self._names[slot], self._tracks[slot] = name, Track()
            self._rows.clear(slot)
            self._rows.arrays[2][slot] = np.nan
        return self._slots[name]

    def advance(self, now: int) -> Outcome:
        """Forget the series that the engine has forgotten."""
        alerts = []
        known = self.inner.status().names if self.settings.forget_after else self._slots
        for name in sorted(self._slots.keys() - known) if len(known) < len(self._slots) else ():
            self._free.append(slot := self._slots.pop(name))
            if alert := self._tracks[slot].alert:
                alerts.append(replace(alert, end=instant(now)))
        return Outcome(alerts=alerts)

    def status(self, changed_only: bool = False) -> Status:
        status = self.inner.status(changed_only)
        return replace(status, learning=status.learning | (status.points < self._window))

    def snapshot(self, changed_only: bool = False) -> Snapshot:
        """A series' own state rides in the engine's key, and so follows it between workers."""
        saved = dict(self.inner.snapshot(changed_only))
        for key, engines in saved.items():
            slot = self._slots.get(key.removeprefix(SERIES_KEY))
            if engines and slot is not None and key.startswith(SERIES_KEY):
                own = dump(
                    window=self._window, rows=self._rows.dump(slot), **vars(self._tracks[slot])
                )
                saved[key] = pack(unpack(engines) | {_SECTION: own})
        most = max(_SPELLS_IN_VIEW // max(len(self._slots), 1), 1)
        spells = {name: self._tracks[slot].spells[-most:] for name, slot in self._slots.items()}
        return saved | {VIEW_KEY: write_view(ModesView({n: s for n, s in spells.items() if s}))}

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
        for key, saved in snapshot.items():
            if saved and key.startswith(SERIES_KEY) and (own := unpack(saved).get(_SECTION)):
                slot, parts = self._slot(key.removeprefix(SERIES_KEY)), load(key, own)
                rows, spells = parts.pop("rows"), [Spell(*each) for each in parts.pop("spells")]
                if parts.pop("window") == self._window:
                    self._rows.load(slot, rows)
                self._tracks[slot] = Track(spells, **parts)


@kernel
def _slide(
    slots: Ints, values: Floats, hop: int, counts: Ints, rings: Floats, windows: Floats, rows: Ints
) -> int:
    """Write each window that a reading completes, with that reading's row. Gives how many."""
    found, length = 0, rings.shape[1]
    for row, slot in enumerate(slots):
        rings[slot, counts[slot] % length] = values[row]
        counts[slot] += 1
        if counts[slot] >= length and (counts[slot] - length) % hop == 0:
            for step in range(length):
                windows[found, step] = rings[slot, (counts[slot] + step) % length]
            rows[found] = row
            found += 1
    return found


@kernel
def _carry(slots: Ints, scores: Floats, latest: Floats) -> None:
    for row, slot in enumerate(slots):
        if not np.isnan(scores[row]):
            latest[slot] = scores[row]
        scores[row] = latest[slot]
