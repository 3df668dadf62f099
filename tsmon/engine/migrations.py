"""Rows of sensor health and of alerts' phases, which also open the layouts that 0.1.0 saved."""

from typing import Any

import numpy as np

from tsmon.alerts.cadence import CADENCE, learn_interval
from tsmon.alerts.course import COURSE
from tsmon.alerts.limits import LIMITS
from tsmon.alerts.pauses import PAUSES, remember_pause
from tsmon.alerts.states import ALERT_STATE, FIRING, NORMAL
from tsmon.alerts.stuck import REPEATS
from tsmon.batch import DAY
from tsmon.engine.intake import CLOCK
from tsmon.state import Rows, offset, record

_PAUSES_1 = record(count="i8", phases=("f4", 16), lengths=("f4", 16))
_CLOCK_1 = record(
    count="i8", last="i8", sealed_until="i8", intervals="i8", cadence="f8", jitter="f8",
    sealed="?", silent="?", pauses=_PAUSES_1,
)  # fmt: skip
_REPEATS_1 = record(
    value="f8", since="i8", length="i8", changes="i8", usual="f8", longest="f8", limit="f8",
    pauses=_PAUSES_1,
)  # fmt: skip
_ALERT_STATE_1 = record(
    count="i8", onset="i8", onset_time="i8", cause="i1", side="i1", elevated="?", displaced="?",
    away="?", ordinary="u1", calm="u1", back="u1", calm_time="i8", back_time="i8", mean="f8",
    low="f8", high="f8", left="i8", old_low="f8", old_high="f8",
)  # fmt: skip
# How many bytes are saved of a series with no alert: without limits, and with them.
_NO_LIMITS = offset(ALERT_STATE, "course") + offset(COURSE, "limits")
_PHASE, _UNLIMITED = offset(ALERT_STATE, "phase"), bytes(LIMITS.itemsize)
_IDLE = (_NO_LIMITS, _NO_LIMITS + LIMITS.itemsize)


class Clocks(Rows):
    def __init__(self) -> None:
        super().__init__(CLOCK, CADENCE, PAUSES)

    def load(self, slot: int, saved: bytes) -> None:
        if len(saved) != _CLOCK_1.itemsize:
            return super().load(slot, saved)
        self.clear(slot)
        old = np.frombuffer(saved, _CLOCK_1)[0]
        clock, cadence, pauses = (array[slot] for array in self.arrays)
        _copy_shared(old, clock)
        # Only the mean and the spread were kept, so uneven intervals are drawn as a Poisson's.
        uneven = old["jitter"] > old["cadence"] / 3
        factors = np.random.default_rng(0).exponential(size=64) if uneven else np.ones(16)
        for factor in factors[: old["intervals"]]:
            learn_interval(cadence, old["cadence"] * factor, False)
        # Pauses had a time of day and no date, so each is put as late as it can have been.
        before = int(old["last"])
        for phase, length in _newest_first(old["pauses"]):
            before -= int(length)
            before -= (before - int(phase * DAY)) % DAY
            remember_pause(pauses, before, before + int(length))
        return None


class Repeats(Rows):
    def __init__(self) -> None:
        super().__init__(REPEATS)

    def load(self, slot: int, saved: bytes) -> None:
        if len(saved) != _REPEATS_1.itemsize:
            return super().load(slot, saved)
        self.clear(slot)
        old, state = np.frombuffer(saved, _REPEATS_1)[0], self.arrays[0][slot]
        _copy_shared(old, state)
        rests = sorted(length for _, length in _newest_first(old["pauses"]))
        state["longest"] = max([old["longest"], *rests[:-2]])  # a rest had to be seen thrice
        state["first"] = state["longest_since"] = old["since"]
        state["extremes"] = old["value"]
        return None


class AlertStates(Rows):
    def __init__(self) -> None:
        super().__init__(ALERT_STATE)

    def dump(self, slot: int) -> bytes:
        (row,) = self._rows(slot)
        idle = _IDLE[bytes(row[slice(*_IDLE)]) != _UNLIMITED]
        return bytes(row[:idle] if row[_PHASE] == NORMAL else row)

    def load(self, slot: int, saved: bytes) -> None:
        if len(saved) in _IDLE:
            saved = bytes(saved).ljust(ALERT_STATE.itemsize, b"\0")
        if len(saved) != _ALERT_STATE_1.itemsize:
            return super().load(slot, saved)
        self.clear(slot)
        old, state = np.frombuffer(saved, _ALERT_STATE_1)[0], self.arrays[0][slot]
        _copy_shared(old, state)
        for name, low, high in (("range", "low", "high"), ("old", "old_low", "old_high")):
            state[name] = (float(old[low]) + float(old[high])) / 2, old[low], old[high], np.nan
        width = (float(old["high"]) - float(old["low"])) / 2
        state["edge"] = width if old["back"] and width >= 0 else np.inf
        _copy_shared(state["range"], state["origin"])
        state["origin"]["edge"], state["origin"]["before"] = state["edge"], np.nan
        state["course"]["until"] = old["back_time" if old["back"] else "calm_time"]
        state["course"]["odd"] = old["displaced"] or not old["calm"]
        state["phase"], state["left_time"] = FIRING * bool(old["cause"]), old["left"] * old["away"]
        return None


def _copy_shared(old: Any, new: Any) -> None:
    for name in set(old.dtype.names) & set(new.dtype.names):
        new[name] = old[name]


def _newest_first(pauses: Any) -> list[tuple[float, float]]:
    count, size = int(pauses["count"]), len(pauses["phases"])
    places = (count - 1 - np.arange(min(count, size))) % size
    phases, lengths = (pauses[name][places].tolist() for name in ("phases", "lengths"))
    return list(zip(phases, lengths, strict=True))
