"""The intervals between a series' readings, and how long a wait they make ordinary.

Even intervals are judged by the latest few, so a new interval is soon adopted. Uneven ones are
counted by size, over weeks. Outages are not counted, however often they come.
"""

import math
from typing import Any

import numpy as np

from tsmon.batch import DAY, HOUR, MINUTE, SECOND
from tsmon.compiled import kernel
from tsmon.state import record

_SHORTEST_SILENCE = 30.0 * SECOND  # producers of fast series send them in bursts
MISSED_INTERVALS = 10
_LONGEST_DELAY = 3.0 * HOUR  # a slow feed is not given ten intervals
_COLLECTION_GAP = 5.0 * MINUTE  # up to this, gaps that recur are no outages
_SLOWEST_CHANGE = 2.0 * DAY  # a longer gap is not taken for a new interval at first sight
_EVEN = 0.2  # the share by which even intervals may differ
_LATEST = 9
_SIZES = 20  # size n is from 2**n to 2**(n + 1) seconds
_RECURRING = 4.0
_TIME_SHARE = 0.1
_MEMORY = 28.0 * DAY
_REVIEW_EVERY = 128  # intervals

CADENCE = record(
    intervals="u4",
    watched="f4",  # the time that the counts in `sizes` stand for
    even_for="f4",  # the time since the last uneven interval
    active_for="f4",  # the time since the last silence
    active_readings="u2",
    rests="u1",  # rises with each silence that looks like the rest between two bursts
    allowed="f4",  # for certain: the last interval may be the first at a new pace
    routine="f4",  # a third of the longest uneven wait: up to this, nothing need be worked out
    latest=("f4", _LATEST),
    sizes=("f4", _SIZES),
)


@kernel(allocates=False)
def longest_waits(cadence: Any) -> tuple[float, float, float]:
    """The usual interval, the longest wait by the latest ones, and that by all that is known."""
    latest, count = cadence.latest, min(cadence.intervals, _LATEST)
    if count < 3:
        return 0.0, math.inf, math.inf
    spread = _ranked(latest, count, (count - 1) * 3 // 4) - _ranked(latest, count, count // 8)
    usual = float(_ranked(latest, count, count // 2))
    even = _allowed(usual, float(spread))
    uneven = _uneven_wait(cadence)
    uneven = max(uneven * (cadence.even_for <= uneven), _collection_gap(cadence))
    return usual, even, max(even, uneven, cadence.allowed)


@kernel(allocates=False)
def _ranked(intervals: Any, count: int, rank: int) -> Any:
    """What a sort would put at `rank`. Numba takes a second to compile its sort."""
    found = np.float32(0)
    for one in range(count):
        shorter = 0
        for other in range(count):
            shorter += intervals[other] < intervals[one]
        if shorter <= rank:
            found = max(found, intervals[one])
    return found


@kernel(allocates=False)
def _allowed(interval: float, spread: float) -> float:
    delay = max(_LONGEST_DELAY, interval / 8 + 4 * spread)
    return max(min(MISSED_INTERVALS * interval, interval + delay), _SHORTEST_SILENCE)


@kernel(allocates=False)
def _uneven_wait(cadence: Any) -> float:
    """A multiple of the longest uneven intervals that recur and fill a fair share of the time.

    The multiple grows with their distance from the middling ones, which shows a heavy tail, and
    shrinks as more are seen.
    """
    long = _length_filling(cadence, _TIME_SHARE * cadence.watched, _RECURRING)
    if not long:
        return 0.0
    counted = filled = 0.0
    for size in range(_SIZES):
        filled += cadence.sizes[size] * _length(size)
        counted += cadence.sizes[size] * (_length(size) >= long / 4)
    heaviness = (long / _length_filling(cadence, filled / 2, _RECURRING)) ** 2
    return long * min(max(heaviness, 5.0), 24.0) * (1 + 8 / math.sqrt(counted))


@kernel(allocates=False)
def _length_filling(cadence: Any, time: float, count: float) -> float:
    """The greatest length from which intervals are this many and fill this much time, or 0."""
    for size in range(_SIZES - 1, -1, -1):
        counted = float(cadence.sizes[size])
        if counted:
            filled = counted * _length(size)
            share = max(count / counted, time / filled)
            if share <= 1:
                return _length(size) * math.pow(2, 0.5 - share)
            count, time = count - counted, time - filled
    return 0.0


@kernel(allocates=False)
def _collection_gap(cadence: Any) -> float:
    return min(12 * _length_filling(cadence, 0.0, 1.0), _COLLECTION_GAP)


@kernel(allocates=False)
def _length(size: int) -> float:
    return (1 << size) * 1.44 * SECOND


@kernel(allocates=False)
def learn_interval(cadence: Any, interval: float, silence: bool) -> None:
    place, even = cadence.intervals % _LATEST, cadence.intervals == 0
    for back in range(1, 4):  # a negative place counts from the end
        even |= abs(interval - cadence.latest[place - back]) <= _EVEN * interval
    cadence.intervals += 1
    cadence.latest[place], cadence.allowed = interval, _allowed(interval, 0.0)
    if silence:
        if not even:  # it may be only a part of the new interval, or else an outage
            slowest = max(_SLOWEST_CHANGE, 50 * cadence.latest[place - 1])
            cadence.allowed = min(cadence.allowed if interval > DAY else 10 * interval, slowest)
        _learn_silence(cadence, interval)
        return
    cadence.active_for += interval
    cadence.active_readings = min(cadence.active_readings + 1, 1000)
    if even:
        cadence.even_for += interval
        cadence.watched += interval
    else:
        _count(cadence, interval, 1.0)
    if cadence.even_for < cadence.routine:
        cadence.allowed = max(cadence.allowed, cadence.routine)


@kernel(allocates=False)
def skip_pause(cadence: Any) -> None:
    """A scheduled pause says nothing about the intervals."""
    cadence.allowed = cadence.rests = 0


@kernel(allocates=False)
def _learn_silence(cadence: Any, interval: float) -> None:
    """Silences are a series' way if it mostly rests, or sends only a few readings at a time."""
    steady = cadence.even_for >= cadence.active_for / 2
    resting = interval > cadence.active_for * (4 if steady else 1) or cadence.active_readings < 50
    sign = 1 if interval > _LONGEST_DELAY else 2  # a night must get the time to show its schedule
    cadence.rests = min(max(cadence.rests + (sign if resting else -3), 0), 8)
    if cadence.rests >= 5:
        _count(cadence, interval, _RECURRING)
    elif interval <= _COLLECTION_GAP:
        _count(cadence, interval, 0.5)
    cadence.active_for = cadence.active_readings = 0


@kernel(allocates=False)
def _count(cadence: Any, interval: float, times: float) -> None:
    if cadence.even_for > 3 * cadence.routine or cadence.intervals % _REVIEW_EVERY == 0:
        _review(cadence)
    cadence.even_for = 0
    cadence.watched += interval * times
    size = math.frexp(interval / SECOND)[1] - 1
    if size >= 0:
        cadence.sizes[min(size, _SIZES - 1)] += times


@kernel(allocates=False)
def _review(cadence: Any) -> None:
    """Forget uneven intervals: all, if an even pace has outlasted any wait, or half with age."""
    wait = _uneven_wait(cadence)
    if cadence.even_for > wait > _COLLECTION_GAP:
        cadence.sizes[:], cadence.watched, wait = 0, cadence.even_for, 0.0
    elif cadence.watched > max(_MEMORY, 50 * wait):
        cadence.watched /= 2
        for size in range(_SIZES):
            cadence.sizes[size] /= 2
    cadence.routine = max(wait, _SHORTEST_SILENCE) / 3
