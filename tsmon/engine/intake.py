"""Event time: which readings a series accepts, and how long it may stay quiet."""

from typing import Any, NamedTuple

import numpy as np

from tsmon.alerts.pauses import PAUSES, remember_pause, usual_pause
from tsmon.arrays import Bytes, Floats, Ints
from tsmon.batch import SECOND
from tsmon.compiled import kernel
from tsmon.engine.processor import Fate
from tsmon.engine.rows import NEVER
from tsmon.state import record

_MISSED_INTERVALS = 10
_SHORTEST_SILENCE = 30.0 * SECOND  # producers of fast series send them in bursts
_INTERVALS_TO_LEARN = 16
_CADENCE_MEMORY = 64
_ACCEPTED, _MISSING, _LATE, _OVERLAP = (
    int(fate) for fate in (Fate.ACCEPTED, Fate.MISSING, Fate.LATE, Fate.OVERLAP)
)

CLOCK = (
    record(
        count="i8",
        last="i8",
        sealed_until="i8",
        intervals="i8",
        cadence="f8",
        jitter="f8",
        sealed="?",
        silent="?",
    ),
    PAUSES,
)


class SilenceRule(NamedTuple):
    watching: bool
    fixed: float  # the user's own limit in nanoseconds, or 0 to learn it
    outage_end: int = NEVER


@kernel
def group_by_series(codes: Ints, distinct: int) -> tuple[Ints, Ints]:
    """A stable counting sort: the rows in order of their code, and where each code's rows start."""
    bounds = np.zeros(distinct + 2, np.int64)
    for code in codes:
        bounds[code + 2] += 1
    for code in range(distinct):
        bounds[code + 2] += bounds[code + 1]
    order = np.zeros(len(codes), np.int64)
    for row, code in enumerate(codes):
        order[bounds[code + 1]] = row
        bounds[code + 1] += 1
    return order, bounds[:-1]


@kernel
def admit(
    slots: Ints,
    bounds: Ints,
    rows: Ints,
    times: Ints,
    values: Floats,
    silence: SilenceRule,
    clocks: Any,
    pauses: Any,
    fates: Bytes,
    gaps: Ints,
) -> tuple[int, int]:
    """Give each row its fate, and shrink `rows` and `bounds` to the accepted ones.

    Each silence that a reading ends is a row of `gaps`: slot, count, start, deadline and end.
    Returns the numbers of accepted rows and of gaps.
    """
    accepted = found = start = 0
    for run, slot in enumerate(slots):
        clock, stop = clocks[slot], bounds[run + 1]
        for row in rows[start:stop]:
            time = times[row]
            if clock.sealed and time <= clock.sealed_until:
                fates[row] = _OVERLAP
            elif not np.isfinite(values[row]):
                fates[row] = _MISSING
            elif clock.count and time < clock.last:
                fates[row] = _LATE
            else:
                if clock.count and (time > clock.last or clock.silent):
                    deadline = _deadline(clock, pauses[slot], silence, time)
                    if clock.silent or time > deadline:
                        gaps[found, 0], gaps[found, 1] = slot, clock.count
                        gaps[found, 2], gaps[found, 3], gaps[found, 4] = clock.last, deadline, time
                        found += 1
                    if clock.last >= silence.outage_end:
                        _learn_interval(clock, pauses[slot], time)
                clock.count, clock.last, clock.silent = clock.count + 1, time, False
                fates[row], rows[accepted] = _ACCEPTED, row
                accepted += 1
        start, bounds[run + 1] = stop, accepted
    return accepted, found


@kernel
def find_silent(clocks: Any, pauses: Any, silence: SilenceRule, now: int, deadlines: Ints) -> None:
    """Mark the series whose deadline has newly passed, and give it. Others get `now`."""
    for slot in range(len(deadlines)):
        clock, deadlines[slot] = clocks[slot], now
        if clock.count and not clock.silent:
            deadlines[slot] = _deadline(clock, pauses[slot], silence, now)
            clock.silent = deadlines[slot] < now


@kernel
def _usual_interval(clock: Any) -> float:
    return float(max(_MISSED_INTERVALS * (clock.cadence + clock.jitter), _SHORTEST_SILENCE))


@kernel
def _deadline(clock: Any, pauses: Any, silence: SilenceRule, now: int) -> int:
    """When the series counted as silent, or `now` if it does not yet."""
    if not silence.watching or (not silence.fixed and clock.intervals < _INTERVALS_TO_LEARN):
        return now
    since = max(clock.last, silence.outage_end)
    waited, allowed = float(now) - float(since), silence.fixed or _usual_interval(clock)
    if waited > allowed and not silence.fixed:
        allowed = max(allowed, usual_pause(pauses, clock.last))
    return min(since + int(allowed), now) if waited > allowed else now


@kernel
def _learn_interval(clock: Any, pauses: Any, time: int) -> None:
    interval = float(time) - float(clock.last)
    if interval <= 0:
        return
    clock.intervals += 1
    if clock.intervals <= 2:  # the shorter of two, as the first record may be a stray one
        clock.cadence = interval if clock.intervals == 1 else min(interval, clock.cadence)
        return
    if interval > _usual_interval(clock):
        remember_pause(pauses, clock.last, interval)
    error = min(interval, 4 * clock.cadence) - clock.cadence
    rate = 1 / min(clock.intervals, _CADENCE_MEMORY)
    clock.cadence += rate * error
    clock.jitter += rate * (abs(error) - clock.jitter)
