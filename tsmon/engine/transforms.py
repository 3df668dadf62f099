"""What detectors see of a reading: the reading itself, a counter's rate, or an unwrapped angle."""

from typing import Any, NamedTuple

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.batch import SECOND
from tsmon.compiled import kernel
from tsmon.state import Memory, Rows, Runs, record

_COUNTER = record(started="?", dropped="?", total="f8", time="i8", lowest="f8", lowest_time="i8")
_ANGLE = record(started="?", signed="?", signed_since="i8", last="f8", before_jump="f8")


class Transformed(NamedTuple):
    runs: Runs  # for the detectors
    rows: Ints  # of the batch, for the readings that gave a value
    readings: Floats  # as limits and alerts have them
    stored: Floats | None = None  # as they came, if that is not what detectors see
    scales: Floats | float = 1.0  # from the detectors' units to those

    def as_stored(self, edge: Floats) -> Floats:
        """An edge of the expected range, drawn around the stored readings."""
        if self.stored is None:
            return edge
        return self.stored + (edge - self.runs.values) * self.scales


class Transform:
    """Leaves readings as they are."""

    def __init__(self, prefix: str = "", **memories: Memory) -> None:
        self.prefix, self.memories = prefix, memories  # of its own

    def keyed(self, learning: dict[str, Memory]) -> dict[str, Memory]:
        """As it is saved. What was learnt under one transform says nothing under another."""
        return {self.prefix + key: part for key, part in learning.items()}

    def apply(self, runs: Runs, rows: Ints, timed: bool) -> Transformed:
        return Transformed(runs, rows, runs.values)

    def shown(self, slot: int, time: int, value: float) -> float:
        """A value of the detectors', in the user's terms."""
        return value


class Rates(Transform):
    def __init__(self) -> None:
        self._states = Rows(_COUNTER)
        super().__init__("rate/", counter=self._states)

    def apply(self, runs: Runs, rows: Ints, timed: bool) -> Transformed:
        rates, spans = np.empty((2, len(rows)))
        _to_rates(runs, float(SECOND if timed else 1), self._states.arrays[0], rates, spans)
        known = np.flatnonzero(np.isfinite(rates))
        seen = runs._replace(values=rates).take(known)
        return Transformed(seen, rows[known], seen.values, runs.values[known], spans[known])


class Angles(Transform):
    def __init__(self, period: float) -> None:
        self._period, self._states = period, Rows(_ANGLE)
        super().__init__(f"angle-{period}/")
        self.memories = self.keyed({"turns": self._states})

    def apply(self, runs: Runs, rows: Ints, timed: bool) -> Transformed:
        unwrapped = np.empty(len(rows))
        _unwrap(runs, self._period, self._states.arrays[0], unwrapped)
        return Transformed(runs._replace(values=unwrapped), rows, runs.values, runs.values)

    def shown(self, slot: int, time: int, value: float) -> float:
        """From 0, or from minus half a turn if the series had sent a negative angle by then."""
        state = self._states.arrays[0][slot]
        start = -self._period / 2 if state["signed"] and state["signed_since"] <= time else 0.0
        return (value - start) % self._period + start


@kernel
def _unwrap(runs: Runs, period: float, states: Any, unwrapped: Floats) -> None:
    """Add whole turns, so that each reading is nearest to the last.

    A jump back to where the last jump began undoes it, whichever way round is shorter. Otherwise a
    spike to the opposite side could leave the series a whole turn away.
    """
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value = runs.values[i]
            if not state.started:
                state.started, state.last, state.before_jump = True, value % period, np.nan
            if value < 0 and not state.signed:
                state.signed, state.signed_since = True, runs.times[i]
            angle = _nearest(value, state.last, period)
            if abs(angle - state.last) > period / 4:
                back = _nearest(value, state.before_jump, period)
                if abs(back - state.before_jump) < period / 4 and abs(back - state.last) < period:
                    angle, state.before_jump = back, np.nan
                else:
                    state.before_jump = state.last
            unwrapped[i] = state.last = angle


@kernel
def _nearest(angle: float, to: float, period: float) -> float:
    within = angle % period  # first, as a wild reading has no digits left for the turns
    return float(within + period * np.rint((to - within) / period))


@kernel
def _to_rates(runs: Runs, time_unit: float, states: Any, rates: Floats, spans: Floats) -> None:
    """Give each reading's rate of increase and the time it is taken over, or NaN if it has none.

    A reading below the total is a glitch or a reset, and only the next one tells which: back at
    the total or above, it was a glitch; rising from the low reading, it was a reset.
    """
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, time = runs.values[i], runs.times[i]
            rates[i] = spans[i] = np.nan
            if state.started and value < state.total:
                if not state.dropped or value <= state.lowest:
                    if state.dropped and value == state.lowest:
                        rates[i] = 0.0
                    state.dropped, state.lowest, state.lowest_time = True, value, time
                    continue
                state.total, state.time = state.lowest, state.lowest_time
            state.dropped = False
            if state.started:
                if time == state.time:
                    continue
                spans[i] = (time - state.time) / time_unit
                rates[i] = (value - state.total) / spans[i]
            state.started, state.total, state.time = True, value, time
