"""Event time: which readings a series accepts, and how long it may stay quiet."""

from typing import Any, NamedTuple

import numpy as np

from tsmon.alerts.cadence import learn_interval, longest_waits, skip_pause
from tsmon.alerts.pauses import remember_pause, scheduled_end
from tsmon.arrays import Bytes, Floats, Ints
from tsmon.compiled import kernel
from tsmon.engine.processor import Fate
from tsmon.state import record

_INTERVALS_TO_LEARN = 16
_ACCEPTED, _MISSING, _LATE, _OVERLAP, _DUPLICATE = (
    int(fate) for fate in (Fate.ACCEPTED, Fate.MISSING, Fate.LATE, Fate.OVERLAP, Fate.DUPLICATE)
)

# A series has `ended` from a stale marker until its next reading.
CLOCK = record(count="i8", last="i8", sealed_until="i8", sealed="?", silent="?", ended="?")


class SilenceRule(NamedTuple):
    watching: bool
    fixed: float  # the user's own limit in nanoseconds, or 0 to learn it
    outage_end: int
    offsets: Ints  # of the user's zone, from `zones.utc_offsets`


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


@kernel(allocates=False)
def admit(
    slots: Ints,
    bounds: Ints,
    rows: Ints,
    times: Ints,
    values: Floats,
    one_per_time: bool,
    silence: SilenceRule,
    clocks: Any,
    cadences: Any,
    pauses: Any,
    fates: Bytes,
    gaps: Ints,
) -> int:
    """Give each row its fate, and shrink `rows` and `bounds` to the accepted ones.

    Each silence that a reading ends is a row of `gaps`: slot, count, start, deadline and end.
    Returns the number of gaps.
    """
    accepted = found = start = 0
    for run, slot in enumerate(slots):
        clock, cadence, stop = clocks[slot], cadences[slot], bounds[run + 1]
        for row in rows[start:stop]:
            time = times[row]
            if clock.sealed and time <= clock.sealed_until:
                fates[row] = _OVERLAP
            elif not np.isfinite(values[row]):
                fates[row] = _MISSING
            elif clock.count and time < clock.last:
                fates[row] = _LATE
            elif one_per_time and clock.count and time == clock.last:
                fates[row] = _DUPLICATE
            else:
                wait = float(time) - float(clock.last) if clock.count else 0.0
                if clock.ended:
                    clock.ended = False
                elif clock.silent or not _surely_in_time(cadence, silence.fixed, wait):
                    deadline = _end_wait(clock, cadence, pauses[slot], silence, time)
                    if clock.silent or time > deadline:
                        gaps[found, 0], gaps[found, 1] = slot, clock.count
                        gaps[found, 2], gaps[found, 3], gaps[found, 4] = clock.last, deadline, time
                        found += 1
                elif wait > 0 and clock.last >= silence.outage_end:
                    learn_interval(cadence, wait, False)
                clock.count, clock.last, clock.silent = clock.count + 1, time, False
                fates[row], rows[accepted] = _ACCEPTED, row
                accepted += 1
        start, bounds[run + 1] = stop, accepted
    return found


@kernel(allocates=False)
def find_silent(
    clocks: Any, cadences: Any, pauses: Any, silence: SilenceRule, now: int, deadlines: Ints
) -> None:
    """Mark the series whose deadline has newly passed, and give it. Others get `now`."""
    for slot in range(len(deadlines)):
        clock, deadlines[slot] = clocks[slot], now
        cadence, wait = cadences[slot], float(now) - float(clock.last)
        awaited = clock.count and not (clock.silent or clock.ended)
        if awaited and not _surely_in_time(cadence, silence.fixed, wait):
            _, longest, _ = _patience(clock, cadence, pauses[slot], silence.offsets)
            deadlines[slot] = _deadline(clock, longest, silence, now)
            clock.silent = deadlines[slot] < now


@kernel(allocates=False)
def _surely_in_time(cadence: Any, fixed: float, wait: float) -> bool:
    return wait <= cadence.allowed and not 0 < fixed < wait


@kernel(allocates=False)
def _patience(clock: Any, cadence: Any, pauses: Any, offsets: Ints) -> tuple[float, float, bool]:
    """The longest wait at its even pace, the longest of all, and whether a pause is due."""
    usual, even, longest = longest_waits(cadence)
    if cadence.intervals < _INTERVALS_TO_LEARN:
        return even, np.inf, False
    leeway = longest - even + min(usual, even - usual)
    pause = scheduled_end(pauses, clock.last, leeway, offsets) - clock.last
    return even, max(longest, pause + longest - usual), pause > even


@kernel(allocates=False)
def _deadline(clock: Any, longest: float, silence: SilenceRule, now: int) -> int:
    """When the series counted as silent, or `now` if it does not yet."""
    since, allowed = max(clock.last, silence.outage_end), silence.fixed or longest
    late = silence.watching and float(now) - float(since) > allowed
    return min(since + int(allowed), now) if late else now


@kernel(allocates=False)
def _end_wait(clock: Any, cadence: Any, pauses: Any, silence: SilenceRule, time: int) -> int:
    """Learn from a wait that may have been too long, and give its deadline."""
    even, longest, scheduled = _patience(clock, cadence, pauses, silence.offsets)
    if clock.last >= silence.outage_end and time > clock.last:
        wait = float(time) - float(clock.last)
        if wait > even:
            remember_pause(pauses, clock.last, time)
        if scheduled and even < wait <= longest:
            skip_pause(cadence)
        else:
            learn_interval(cadence, wait, wait > longest)
    return _deadline(clock, longest, silence, time)
