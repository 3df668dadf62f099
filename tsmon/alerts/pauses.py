"""Pauses that a series makes by the clock, such as nights and weekends."""

from typing import Any

import numpy as np

from tsmon.arrays import Ints
from tsmon.batch import DAY, HOUR, MINUTE
from tsmon.compiled import kernel
from tsmon.state import record

_REMEMBERED = 20
_LONGEST = 2**16 - 1  # minutes
_DRIFT = 1 / 8  # of its length, by which a pause may end late, or twice that begin early
_MOST_DRIFT = 30 * MINUTE
_NIGHT = 6 * HOUR  # a pause this long goes on after a stray reading
# A period, on how many of how many the series must have paused, and for longer than what. Short
# outages fall at one time of the week by chance, so they must do so more often.
_Schedule = tuple[int, int, int, int]
_SCHEDULES = (DAY, 3, 5, 0), (7 * DAY, 3, 4, 0), (7 * DAY, 2, 4, _NIGHT)

# In minutes, with starts in UTC. An unused place has a length of 0.
PAUSES = record(starts=("i4", _REMEMBERED), lengths=("u2", _REMEMBERED))


@kernel(allocates=False)
def remember_pause(pauses: Any, start: int, end: int) -> None:
    """It replaces the one that is shortest for its age, so that brief gaps evict no weekend."""
    first, place, least = start // MINUTE, 0, np.inf
    for one in range(_REMEMBERED):
        worth = np.sqrt(float(pauses.lengths[one])) / (abs(first - pauses.starts[one]) + 1)
        if worth < least:
            place, least = one, worth
    pauses.starts[place], pauses.lengths[place] = first, min(end // MINUTE + 1 - first, _LONGEST)


@kernel(allocates=False)
def scheduled_end(pauses: Any, start: int, leeway: float, offsets: Ints) -> int:
    """When a pause from `start` is due to end; `start` itself if none is due.

    `leeway` is how long before a pause the last reading may come.
    """
    if not pauses.lengths[0]:
        return start
    end = start
    for schedule in _SCHEDULES:
        end = max(end, _agreed_end(pauses, start, leeway, offsets, schedule))
    return end


@kernel(allocates=False)
def _agreed_end(pauses: Any, start: int, leeway: float, offsets: Ints, schedule: _Schedule) -> int:
    """The latest end that enough of the last periods agree on."""
    local, wait, counted = start + _offset(offsets, start), 0.0, 0
    for _ in range(schedule[1]):
        wait, counted = _longest_wait(pauses, local, leeway, offsets, schedule, counted)
        if not wait:
            break
    end = start + int(wait)
    return end + _offset(offsets, start) - _offset(offsets, end)


@kernel(allocates=False)
def _longest_wait(
    pauses: Any, local: int, leeway: float, offsets: Ints, schedule: _Schedule, counted: int
) -> tuple[float, int]:
    """In the periods that have no bit in `counted` yet; and `counted` with that period's bit."""
    period, _, periods, shortest = schedule
    longest, its_bit = 0.0, 0
    for one in range(_REMEMBERED):
        began, length = pauses.starts[one] * MINUTE, np.int64(pauses.lengths[one]) * MINUTE
        if not shortest < length < period:
            continue
        drift = min(_DRIFT * int(length), float(_MOST_DRIFT))
        early = min(int(2 * drift + leeway), (period - int(length)) // 2)
        ago, into = divmod(local - began - _offset(offsets, began) + early, period)
        ended = began + length + _offset(offsets, began + length)
        wait = ended + ago * period - local
        if wait <= 0 or (length < _NIGHT and into > 2 * early):
            continue
        for other in range(_REMEMBERED):  # periods in which it was away say nothing
            if pauses.starts[other] > pauses.starts[one]:
                ago -= np.int64(pauses.lengths[other]) * MINUTE // period
        bit = 1 << max(ago - 1, 0) if ago <= periods else 0
        if bit & ~counted and wait + drift > longest:
            longest, its_bit = wait + drift, bit
    return longest, counted | its_bit


@kernel(allocates=False)
def _offset(offsets: Ints, time: int) -> int:
    return int(offsets[1, np.searchsorted(offsets[0, 1:], time, "right")])
