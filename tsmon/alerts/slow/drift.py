"""A series that has long been steady, and is then carried far away little by little.

It is judged once a day, by the day's mean, so a daily cycle does not count. The *baseline* is the
mean and spread of those means. It stands still while they are away from it.
"""

import math
from typing import Any, NamedTuple

from tsmon.alerts.lifecycle import CRITICAL
from tsmon.arrays import Floats, Ints
from tsmon.batch import DAY
from tsmon.compiled import inlined, kernel
from tsmon.state import Runs, record

RAISED, GREW, ESCALATED, SETTLED, ENDED, RETURNED = range(6)
MOST_CHANGES = 2  # at one reading
# How a series stands at a reading. It is LEAVING while its days' means move away from a steady
# baseline, whether or not they have gone far enough for a drift, and ONWARD if today's has gone
# farther still.
UNSTEADY, STEADY, LEAVING, ONWARD = range(4)

_FEWEST_DAYS, _LONGER, _MEMORY = 7, 28, 120  # days of a baseline
_FEWEST_READINGS = 28
# The days' means may spread this many times as much as the readings within a day. Beyond the
# first the series sways, and must go farther.
_STILL, _STEADY = 1.25, 3.0
_AWAY, _FAR, _FAR_SWAYING = 3.0, 8.0, 16.0  # spreads of the days' means
_FAR_READINGS = 3.0  # and it is not far within this many spreads of the readings
_LARGEST_STEP = 0.4  # of the distance, in one day
_FASTER = 4.0  # than any trend that the baseline could hide
_DIRECT = 0.6  # the distance, over the way that the means took
_WORSE = 2.0  # times the distance at which it was raised, from which it is critical
_GAP = 0.55  # standard deviations of white noise, about
_PAUSED = 2  # days with no gain, from which it is no longer on the move
_STALLED = 7  # days, or half of those that it has been away

DRIFT = record(
    day="i8",
    began="i8",  # the day's first reading
    left="i8",  # that of the first day away
    last="f8",
    before="f8",
    base="f8",  # from which the day's sums are measured
    total="f8",
    squares="f8",
    gaps="f8",  # between the two nearest of each three readings
    level="f8",  # the baseline
    variance="f8",
    within="f8",  # the variance within a day, or from one reading to the next if that is more
    mean="f8",  # the last day's
    first="f8",  # the distance on the first day away, upwards
    farthest="f8",
    jump="f8",  # the most that one day added to it
    way="f8",
    raised_at="f8",  # the distance then, or 0 while no alert is open
    home="f8",  # the level that a settled alert left, and how near to it is back
    home_edge="f8",
    count="u4",  # the day's readings
    readings="u4",  # the baseline's
    days="u2",
    away="u2",
    stalled="u2",
    back="u1",
    started="?",
    whole="?",  # the first day is not
    restless="?",  # a baseline has proved not to be steady, so the next must be longer
    critical="?",
)


class DriftRule(NamedTuple):
    up: bool
    down: bool
    threshold: float
    min_deviation: float
    min_share: float


class Drift(NamedTuple):
    """What happened to an alert, in a row of whole numbers and one of floats."""

    run: int
    point: int
    what: int
    left: int
    watched: int  # whether a settled one stays open
    mean: float
    level: float
    far: float


@kernel(allocates=False)
def find_drifts(
    runs: Runs,
    rule: DriftRule,
    states: Any,
    scores: Floats,
    standings: Any,
    events: Ints,
    sizes: Floats,
) -> int:
    """Write a row of `events` and `sizes` for each change, and return how many.

    Each reading gets one of `standings`. While an alert is open, the `scores` that the drift or
    its end explains are set to 0.
    """
    rows = 0
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, day = runs.values[i], runs.local_times[i] // DAY
            if not state.started:
                state.started, state.day, state.began = True, day, runs.times[i]
                state.last = state.before = state.base = value
            if day > state.day:
                rows = _close_day(state, rule, run, i, events, sizes, rows)
                state.day, state.began = day, runs.times[i]
            low, high = min(state.before, state.last), max(state.before, state.last)
            median = max(low, min(high, value))  # so that one wild reading moves nothing
            state.count += 1
            state.total += median - state.base
            state.squares += (median - state.base) ** 2
            state.gaps += min(median - min(low, value), max(high, value) - median)
            state.before, state.last = state.last, value
            standings[i] = _standing(state)
            if state.raised_at:
                mild = state.stalled < _PAUSED and scores[i] < CRITICAL * rule.threshold
                if mild or abs(value - state.level) < _far(state, rule):
                    scores[i] = 0.0
    return rows


@inlined
def _standing(state: Any) -> int:
    if _is_young(state) or not _is_steady(state):
        return UNSTEADY
    if not state.away or state.stalled >= _PAUSED:
        return STEADY
    today = state.base + state.total / state.count - state.level
    return ONWARD if today * math.copysign(1, state.first) > state.farthest else LEAVING


@inlined
def _far(state: Any, rule: DriftRule) -> float:
    readings = _FAR_READINGS * math.sqrt(state.variance + state.within)
    spreads = _FAR if state.variance <= _STILL**2 * state.within else _FAR_SWAYING
    far = max(spreads * math.sqrt(state.variance), readings, 1e-12 * abs(state.level), 1e-300)
    return max(far * rule.threshold, rule.min_deviation, rule.min_share * abs(state.level))


@kernel(allocates=False)
def _close_day(
    state: Any, rule: DriftRule, run: int, point: int, events: Ints, sizes: Floats, rows: int
) -> int:
    mean, noise = state.total / state.count, state.gaps / state.count / _GAP
    within = max(state.squares / state.count - mean**2, noise**2)
    mean += state.base
    returned = abs(mean - state.home) < state.home_edge
    level, far, waiting = state.level, _far(state, rule), state.home_edge > 0 and not returned
    state.home_edge *= not returned
    what = _judge(state, rule, mean, within, far) if state.whole else -1
    watched = what == SETTLED and state.critical and not waiting
    if watched:
        state.home, state.home_edge = level, far
    for change in (RETURNED if returned else -1, what):
        if change >= 0:
            events[rows, 0], events[rows, 1], events[rows, 2] = run, point, change
            events[rows, 3], events[rows, 4] = state.left, watched
            sizes[rows, 0], sizes[rows, 1], sizes[rows, 2] = mean, level, far
            rows += 1
    state.mean, state.base = mean, mean if state.whole else state.last
    state.whole = True
    state.count = state.total = state.squares = state.gaps = 0
    return rows


@kernel(allocates=False)
def _judge(state: Any, rule: DriftRule, mean: float, within: float, far: float) -> int:
    """What the day does to the alert, or -1."""
    distance = mean - state.level
    if state.days >= _LONGER and not (state.raised_at or _is_steady(state)):
        state.away = state.days = state.readings = 0
        state.restless = True
    near = max(_AWAY * math.sqrt(state.variance), far / 2 if state.raised_at else far / 10)
    if _is_young(state) or abs(distance) <= near:
        state.back = min(state.back + 1, 2)
        if state.raised_at and state.back < 2:  # a machine may stand still for a day
            return -1
        what = ENDED if state.raised_at else -1
        state.away = state.raised_at = 0
        _learn(state, mean, within)
        return what
    if not state.away or (distance * state.first < 0 and not state.raised_at):
        state.left, state.first, state.away, state.critical = state.began, distance, 0, False
        state.farthest = state.jump = state.way = 0.0
    gain = distance * math.copysign(1, state.first) - state.farthest
    state.away, state.back = state.away + 1, 0
    state.way += abs(mean - state.mean)
    state.jump, state.farthest = max(state.jump, gain), state.farthest + max(gain, 0.0)
    moving = gain > state.farthest / state.away / 10
    state.stalled = 0 if moving else state.stalled + 1
    stepped = not state.raised_at and state.jump > _LARGEST_STEP * max(state.farthest, far)
    if state.stalled >= (3 if stepped else max(_STALLED, state.away // 2)) or state.away > 1000:
        what = SETTLED if state.raised_at else -1
        state.away = state.raised_at = state.days = state.readings = 0
        return what
    if not moving:
        return -1
    if not state.raised_at:
        if not ((rule.up if distance > 0 else rule.down) and _is_drift(state, far)):
            return -1
        state.raised_at = state.farthest
        return RAISED
    if state.critical or state.farthest < _WORSE * state.raised_at:
        return GREW
    state.critical = True
    return ESCALATED


@inlined
def _is_young(state: Any) -> bool:
    fewest = _LONGER if state.restless else _FEWEST_DAYS
    return bool(state.days < fewest or state.readings < _FEWEST_READINGS)


@inlined
def _is_steady(state: Any) -> bool:
    return bool(state.variance <= _STEADY**2 * state.within)


@inlined
def _is_drift(state: Any, far: float) -> bool:
    hidden_trend = math.sqrt(12 * state.variance) / state.days
    return bool(
        state.farthest >= far
        and _is_steady(state)
        and state.jump <= _LARGEST_STEP * state.farthest
        and state.farthest >= _DIRECT * state.way
        and state.farthest - abs(state.first) >= _FASTER * hidden_trend * (state.away - 1)
    )


@inlined
def _learn(state: Any, mean: float, within: float) -> None:
    state.days = min(state.days + 1, _MEMORY)
    state.readings = min(state.readings + state.count, _FEWEST_READINGS)
    rate, distance = 1 / state.days, mean - state.level
    state.level = state.level + rate * distance if state.days > 1 else mean
    state.variance = (1 - rate) * (state.variance + rate * distance**2) if state.days > 1 else 0.0
    state.within = (1 - rate) * state.within + rate * within if state.days > 1 else within
