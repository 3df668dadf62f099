"""The state machine that turns one series' scores into the raising, changing and ending of alerts.

    NORMAL <-> PENDING --> FIRING <-> RECOVERING --> NORMAL
                             |                         ^
                             +-- the level has lasted -+

NORMAL      Nothing is the matter. A score at the threshold, a limit or a stuck reading fires.
PENDING     The score is elevated. If it goes on to fire, the alert starts here.
FIRING      The score is elevated, or the reading is still where the anomaly took it.
RECOVERING  Neither is so. Enough such readings in a row lead back to NORMAL.

An alert can escalate while FIRING. On the way back to NORMAL it has ENDED if the readings are back
at their origin, and has SETTLED if not. The origin of a settled critical alert is then watched, in
every state, until the readings have RETURNED.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tsmon.alerts.lifecycle import MOST_SETTLED, is_critical
from tsmon.alerts.origins import (
    LONG_RUN,
    ORIGIN,
    await_return,
    follow_departure,
    follow_return,
    hour_of,
    learn_long_run,
    move_origin,
    notice_shift,
    season_moved,
    set_origin,
)
from tsmon.arrays import Floats, Ints
from tsmon.batch import DAY
from tsmon.compiled import inlined, kernel
from tsmon.state import Runs, record

NORMAL, PENDING, FIRING, RECOVERING = range(4)
# Why it fires, the gravest last. An unwanted anomaly is followed but not announced: a move the way
# that the user ignores, the way back from a settled level, or the aftermath of a limit.
NO_CAUSE, UNWANTED, ODD, STUCK, LIMIT = range(5)
# What happened to an alert. It is outgrown when its onset is about to leave the recent readings.
RAISED, ESCALATED, OUTGROWN, FROZE, SETTLED, ENDED, RETURNED = range(7)
MOST_TRANSITIONS = 3 + MOST_SETTLED  # at one reading

# Recovery takes this many readings. A long alert has a longer aftermath, so a quarter of its
# length is added, up to a limit.
CALM_POINTS, _MOST_ADDED = 13, 50
# A level settles once it has lasted this many readings, or fewer that span two days.
_SETTLING_POINTS, _SETTLING_SLOW_POINTS, _SETTLING_TIME = 300, 48, 2 * DAY
_RETURN_TIME = 3 * DAY  # after it settles, for which neither that level nor the way back is news
_ELEVATED = 0.7  # of the threshold
_NOISE = 0.65  # but ordinary readings reach this score, and must not keep an alert open
_LINGERING = 0.55  # an alert with no displaced reading to go by stays open from this score
_FROZEN = 5  # times its limit of repeats, from which a spike or a drop is called stuck
_MEAN_MEMORY, _STEP_MEMORY = 100, 32
_NEW_NOISE = (
    5  # steps, within which a reading keeps to a settled level that is noisier than the old
)

# The range that was expected when an anomaly began. It follows the season from `usual`.
_RANGE = record(expected="f8", low="f8", high="f8", usual="f8")
ALERT_STATE = record(
    count="i8",
    onset="i8",
    onset_time="i8",
    back_time="i8",  # when the readings came back, or the score fell if they never left
    left_time="i8",  # when a level that is not `old` settled, or 0
    mean="f8",
    shift="f8",  # how far the last few readings lie from `old`
    last="f8",
    step="f8",  # the mean distance between two readings, lately
    edge="f8",  # how far from the expected value a reading counts as displaced
    range=_RANGE,
    old=_RANGE,
    before_limit="i8",  # the alert's age when it crossed a limit
    peak="f8",  # its worst score, over the threshold
    long_run=LONG_RUN,
    origin=ORIGIN,
    watched=(ORIGIN, (MOST_SETTLED,)),  # in the order of `Lifecycle.settled`
    watching="u1",
    critical="?",
    phase="i1",
    cause="i1",
    side="i1",
    calm="u1",
    displaced="?",
    negative="?",  # the series has been below 0, or is an angle
    ceiling="u1",  # its highest reading has been: under 1, 1, under 100, 100, or more
)


class Transition(NamedTuple):
    run: int
    point: int
    what: int
    cause: int
    ordinal: int  # the point's, in its series
    onset: int  # the ordinal at which the alert began
    time: int  # the onset when raised, and the end when ended or returned
    deviation: int  # 1 above what was expected, -1 below
    critical: int  # and when settled, whether it is watched
    place: int  # among the settled alerts, of the one that returned


class AlertRule(NamedTuple):
    threshold: float
    direction: float  # 1 for up only, -1 for down only, or else 0
    min_deviation: float
    low: float
    high: float
    history: int  # how many recent readings are kept
    lead: int  # how many of them an alert keeps from before its onset
    period: float  # of an angle, or else 0


class Signals(NamedTuple):
    score: Floats
    expected: Floats
    low: Floats  # the expected range, which `find_transitions` brings in line with the alerts
    high: Floats
    usual: Floats  # by the season, or NaN
    reading: Floats  # as limits see it: an angle is not unwrapped
    stuck: Floats  # the reading's repeats, over their limit
    repeats: Floats


@kernel(allocates=False)
def find_transitions(runs: Runs, signals: Signals, rule: AlertRule, states: Any, out: Ints) -> int:
    """Write a row of `out` for each change, with the fields of Transition. Returns how many."""
    rows, elevated = 0, min(max(_ELEVATED * rule.threshold, _NOISE), rule.threshold)
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, time, high_score = runs.values[i], runs.times[i], signals.score[i] >= elevated
            expected = state.mean if math.isnan(signals.expected[i]) else signals.expected[i]
            state.count += 1
            state.left_time *= time - state.left_time <= _RETURN_TIME
            cause = _cause(state, rule, signals, i, value, time, expected)
            if state.phase == NORMAL or (state.cause == UNWANTED and cause > UNWANTED):
                state.onset, state.onset_time = state.count, time
            if state.phase <= PENDING:
                state.phase = PENDING if high_score else NORMAL
            hour = hour_of(runs.local_times[i])
            if state.watching:
                rows = _watch(out, rows, run, i, state, value, hour, time)

            what = -1
            if cause > state.cause and (state.cause <= UNWANTED or cause == LIMIT):
                what = ESCALATED if state.cause > UNWANTED else RAISED
                state.before_limit = (state.count - state.onset) * (what == ESCALATED)
                _fire(state, signals, i, cause, value, expected)
                if what == RAISED:
                    _set_out(state, value, hour)

            if state.phase >= FIRING:
                _follow(state, signals, i, value, time, cause, high_score)
                age, announced = state.count - state.onset, state.cause > UNWANTED
                rose = announced and _weigh(state, rule, signals, i, value, time, high_score)
                if announced and what == RAISED:
                    rows = _write(out, rows, run, i, RAISED, state, state.onset_time)
                elif rose or what == ESCALATED:
                    rows = _write(out, rows, run, i, ESCALATED, state, time)
                if announced and age == rule.history - rule.lead - 1:
                    rows = _write(out, rows, run, i, OUTGROWN, state, time)
                if state.cause == ODD and signals.stuck[i] >= (_FROZEN if state.displaced else 1):
                    state.cause = STUCK
                    rows = _write(out, rows, run, i, FROZE, state, time)
                elif not high_score and signals.stuck[i] < 1 and _has_settled(state, time):
                    if announced:
                        rows = _close(out, rows, run, i, state, time)
                        state.old, state.left_time, state.shift = state.range, time, math.nan
                    state.phase, state.cause = NORMAL, NO_CAUSE
                elif _has_calmed(state):
                    if announced:
                        rows = _close(out, rows, run, i, state, time)
                    _end(state, high_score)
            else:
                learn_long_run(state.long_run, value, hour, state.watching > 0)
            if state.left_time:
                shift = value - state.old.expected - season_moved(state.old, signals.usual[i])
                state.shift = shift if math.isnan(state.shift) else (3 * state.shift + shift) / 4
            state.negative |= value < 0 or rule.period > 0
            _bound_range(state, signals, i, value)
            state.step += (abs(value - state.last) - state.step) / _STEP_MEMORY
            state.last = value
            state.mean += (value - state.mean) / min(state.count, _MEAN_MEMORY)
    return rows


@inlined
def _cause(
    state: Any, rule: AlertRule, signals: Signals, i: int, value: float, time: int, expected: float
) -> int:
    if _is_past_limit(rule, signals.reading[i]):
        return LIMIT
    stuck = signals.stuck[i] >= 1
    if not (stuck or signals.score[i] >= rule.threshold):
        return NO_CAUSE
    deviation = value - (state.mean if stuck else expected)
    if rule.direction != 0 and rule.direction * deviation <= 0:
        return UNWANTED
    if state.cause == UNWANTED and _is_within(state.range, value, signals.usual[i]):
        return UNWANTED
    if stuck:
        return STUCK
    if state.left_time and _is_settled_level(state, signals, i, value):
        return UNWANTED
    return UNWANTED if abs(deviation) < rule.min_deviation else ODD


@inlined
def _is_settled_level(state: Any, signals: Signals, i: int, value: float) -> bool:
    """Whether the reading only keeps to the level that has settled, or steps back from it."""
    old, moved = state.old, season_moved(state.old, signals.usual[i])
    shift = value - old.expected - moved
    if not _is_within(old, value, signals.usual[i]):
        return bool(
            abs(shift - state.shift) < max((old.high - old.low) / 2, _NEW_NOISE * state.step)
        )
    if abs(shift) >= abs(value - state.mean):
        return False
    state.left_time, signals.low[i], signals.high[i] = 0, old.low + moved, old.high + moved
    return True


@inlined
def _is_past_limit(rule: AlertRule, reading: float) -> bool:
    """An angle's two limits mark the arc that runs upwards from `low` to `high`."""
    arc = rule.high - rule.low
    if rule.period and math.isfinite(arc):
        return arc < rule.period and (reading - rule.low) % rule.period > arc % rule.period
    return reading < rule.low or reading > rule.high


@inlined
def _is_within(range_: Any, value: float, usual: float) -> bool:
    return bool(range_.low <= value - season_moved(range_, usual) <= range_.high)


@kernel(allocates=False)
def _fire(state: Any, signals: Signals, i: int, cause: int, value: float, expected: float) -> None:
    low, high = signals.low[i], signals.high[i]
    state.range.expected, state.range.low, state.range.high = expected, low, high
    state.range.usual = signals.usual[i]
    state.phase, state.cause, state.side = FIRING, cause, 1 if value > expected else -1
    width = high - expected if value > expected else expected - low
    deviation = abs(value - expected)
    # A step back to the recent mean displaces nothing, unless the season has moved on.
    away = state.side * (value - state.mean) > deviation / 4 or not math.isnan(signals.usual[i])
    # A reading just outside the range would flicker across its edge, so the edge lies further in.
    displaced = deviation > width and away and cause <= ODD
    state.edge = min(width, deviation / 2) if displaced else math.inf


@kernel(allocates=False)
def _follow(
    state: Any, signals: Signals, i: int, value: float, time: int, cause: int, high_score: bool
) -> None:
    """Move between FIRING and RECOVERING. Once a reading was displaced, the old range stands."""
    moved, was_displaced = season_moved(state.range, signals.usual[i]), state.displaced
    state.displaced = state.side * (value - state.range.expected - moved) > state.edge
    if state.edge < math.inf:
        signals.low[i], signals.high[i] = state.range.low + moved, state.range.high + moved
    if state.cause >= STUCK:
        state.displaced = cause >= state.cause
    high_score |= state.edge == math.inf and state.cause == ODD and signals.score[i] >= _LINGERING
    busy = state.displaced or (high_score and state.cause <= ODD) or cause == state.cause
    if (was_displaced and not state.displaced) or (state.edge == math.inf and not state.calm):
        state.back_time = time
    state.phase, state.calm = (FIRING, 0) if busy else (RECOVERING, state.calm + 1)


@kernel(allocates=False)
def _set_out(state: Any, value: float, hour: int) -> None:
    """A new alert. One that begins as stuck or at a limit is over when that is."""
    held = state.range
    width = held.high - held.expected if value > held.expected else held.expected - held.low
    edge = min(state.edge, width) if state.cause == ODD and width >= 0 else math.inf
    set_origin(state.origin, state.long_run, held, edge, value, state.mean)
    state.origin.hour, state.peak, state.critical = hour, 0.0, False


@kernel(allocates=False)
def _weigh(
    state: Any, rule: AlertRule, signals: Signals, i: int, value: float, time: int, high_score: bool
) -> bool:
    """Whether this reading makes the alert critical. The aftermath of a spike does not count."""
    origin, odd = state.origin, state.cause == ODD
    if not odd and not math.isnan(origin.usual):  # this may last, and the season would learn it
        origin.edge = math.inf
    follow_departure(
        origin,
        state.long_run,
        value,
        signals.usual[i],
        high_score,
        state.side * state.displaced * odd,
    )
    # If no reading was out of range when it was raised, the score is all there is to go by.
    away = origin.size != 0 or (high_score and state.edge == math.inf if odd else state.displaced)
    for place in range(state.watching):
        away &= state.watched[place].back == 0
    if away and signals.score[i] > state.peak * rule.threshold:
        state.peak = signals.score[i] / rule.threshold
    grave = away and is_critical(state.peak, state.count - state.onset, time - state.onset_time)
    rose = (grave or state.cause == LIMIT) and not state.critical
    state.critical |= rose
    return bool(rose)


@kernel(allocates=False)
def _close(out: Ints, rows: int, run: int, i: int, state: Any, time: int) -> int:
    level = state.origin.away >= CALM_POINTS  # or else the readings still cross the edge
    if not level and state.cause == ODD and state.edge == math.inf:
        level = notice_shift(state.origin, state.long_run)
    if not state.origin.size:
        return _write(out, rows, run, i, ENDED, state, state.back_time)
    state.critical &= level
    if state.critical:
        if state.watching == MOST_SETTLED:
            _unwatch(state, 0)
        await_return(state.origin, state.long_run)
        state.watched[state.watching] = state.origin
        state.watching += 1
    return _write(out, rows, run, i, SETTLED, state, time)


@kernel(allocates=False)
def _watch(
    out: Ints, rows: int, run: int, i: int, state: Any, value: float, hour: int, time: int
) -> int:
    for place in range(np.int64(state.watching) - 1, -1, -1):
        origin = state.watched[place]
        follow_return(origin, state.long_run, value, hour, time)
        if origin.back >= CALM_POINTS:
            rows = _write(out, rows, run, i, RETURNED, state, origin.back_time, place)
            # An alert that the way back has raised is no fault, unless the readings leave again.
            if origin.size * state.side < 0:
                move_origin(state.origin, origin, state.long_run, value)
                state.peak = 0.0
            _unwatch(state, place)
    return rows


@inlined
def _unwatch(state: Any, place: int) -> None:
    state.watching -= 1
    for later in range(place, state.watching):
        state.watched[later] = state.watched[later + 1]


@inlined
def _has_calmed(state: Any) -> bool:
    busy = state.count - state.onset - state.before_limit - state.calm
    return bool(state.calm >= CALM_POINTS + min(max(busy, 0) // 4, _MOST_ADDED))


@kernel(allocates=False)
def _has_settled(state: Any, time: int) -> bool:
    age = state.count - state.onset
    slow = age >= _SETTLING_SLOW_POINTS and time - state.onset_time >= _SETTLING_TIME
    return bool(state.displaced and state.cause <= ODD and (age >= _SETTLING_POINTS or slow))


@kernel(allocates=False)
def _end(state: Any, high_score: bool) -> None:
    if state.cause >= STUCK and high_score:  # it is over, but the detectors have not calmed down
        state.cause, state.calm, state.edge = UNWANTED, 0, math.inf
        state.range.low, state.range.high = -math.inf, math.inf
    else:
        state.phase, state.cause, state.calm = NORMAL, NO_CAUSE, 0


@inlined
def _bound_range(state: Any, signals: Signals, i: int, value: float) -> None:
    """Hold the range within what the series can be, and around any reading that raised nothing."""
    state.ceiling = max(state.ceiling, (value >= 1) + (value > 1) + (value >= 100) + (value > 100))
    low, high = signals.low[i], signals.high[i]
    if not state.negative:
        top = 1.0 if state.ceiling == 1 else 100.0 if state.ceiling == 3 else math.inf
        low, high = min(max(low, 0.0), top), min(max(high, 0.0), top)
    if state.phase <= PENDING:
        low, high = min(low, value), max(high, value)
    if not math.isnan(signals.low[i]):
        signals.low[i], signals.high[i] = low, high


@kernel(allocates=False)
def _write(
    out: Ints, row: int, run: int, point: int, what: int, state: Any, time: int, place: int = 0
) -> int:
    out[row, 0], out[row, 1], out[row, 2] = run, point, what
    out[row, 3], out[row, 4], out[row, 5] = state.cause, state.count, state.onset
    out[row, 6], out[row, 7], out[row, 8], out[row, 9] = time, state.side, state.critical, place
    return row + 1
