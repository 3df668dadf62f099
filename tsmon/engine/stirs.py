"""Finds the stirs among scored readings, and each series' usual interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsmon.alerts.causes import is_small
from tsmon.alerts.states import AlertRule, Signals
from tsmon.alerts.stirs import FULL, STIR, Stirs
from tsmon.arrays import Ints, as_ints
from tsmon.compiled import kernel
from tsmon.state import Rows, Runs, record

_LEAST, _MOST = 0.5, 1000.0  # times the threshold
# A fault lasts if most of the readings after its alert is raised stir or are out of range.
_LASTING, _MOSTLY = 48, 36
_MEMORY = 8  # intervals
_STATE = record(last="i8", interval="i8", countdown="u1", odd="u1", seen="?")


class StirFinder(Rows):
    def __init__(self, rule: AlertRule) -> None:
        super().__init__(_STATE)
        self._rule = rule
        self._found: list[Stirs] = []

    def find(
        self, runs: Runs, signals: Signals, raised: list[int], names: Sequence[str]
    ) -> dict[int, int]:
        """Gives the series' usual interval as of each of the points that `raised` an alert."""
        rows, slots = np.empty(len(runs.values), STIR), np.empty(len(runs.values), np.int64)
        marks = as_ints([*raised, -1])
        count = _find(runs, signals, self._rule, self.arrays[0], rows, slots, marks)
        if series := [names[slot] for slot in slots[:count].tolist()]:
            self._found.append(Stirs(series, rows[:count].copy()))
        return dict(zip(raised, marks.tolist(), strict=False))

    def take(self) -> list[Stirs]:
        """Those found since the last call."""
        found, self._found = self._found, []
        return found


@kernel(allocates=False)
def _find(
    runs: Runs,
    signals: Signals,
    rule: AlertRule,
    states: Any,
    out: Any,
    slots: Ints,
    marks: Ints,
) -> int:
    """`marks` are rising points, and then -1. Each is replaced by the interval there."""
    count = mark = 0
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, score, gap = runs.values[i], signals.score[i], runs.times[i] - state.last
            if state.seen and gap > 0 and gap != state.interval:
                step = (min(gap, 3 * state.interval) - state.interval) // _MEMORY  # not an outage
                state.interval = state.interval + step if state.interval else gap
            state.last, lasting = runs.times[i], False
            if i == marks[mark]:
                marks[mark], state.countdown, mark = state.interval, _LASTING, mark + 1
                state.odd = 0
            elif state.countdown:
                state.countdown -= 1
                outside = value < signals.low[i] or value > signals.high[i]
                state.odd += outside or score >= _LEAST * rule.threshold
                lasting = state.countdown == 0 and state.odd >= _MOSTLY
            stirs = score >= _LEAST * rule.threshold
            if stirs:
                expected, deviation = signals.expected[i], value - signals.expected[i]
                stirs = not (rule.direction * deviation < 0 or is_small(rule, deviation, expected))
            if stirs or lasting or not state.seen:
                row, slots[count] = out[count], slot
                row.time, row.interval, row.lasting = runs.times[i], state.interval, lasting
                row.score = int(FULL * min(score / rule.threshold, _MOST)) if stirs else 0
                state.seen, count = True, count + 1
    return count
