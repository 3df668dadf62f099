"""The state machine that turns scores into the raising, changing and ending of alerts."""

import math
from typing import Any, NamedTuple

from tsmon.arrays import Floats, Ints
from tsmon.batch import DAY
from tsmon.compiled import kernel
from tsmon.state import Runs, record

# Why an alert is open. An unwanted one is followed but not announced: a move the way that the
# user ignores, or the aftermath of another alert.
CLOSED, UNWANTED, ODD, STUCK, LIMIT = range(5)
# What happened to it. It is outgrown when its onset is about to leave the recent readings.
RAISED, OUTGROWN, SETTLED, ENDED = range(4)

# An alert is over after this many ordinary points in a row. A long one has a longer
# aftermath, so a quarter of its length is added, up to a limit.
CALM_POINTS, _MOST_ADDED = 13, 50
# A level is the new normal once it has lasted this many points, or fewer that span two days.
_NEW_NORMAL_POINTS, _NEW_NORMAL_SLOW_POINTS, _NEW_NORMAL_TIME = 300, 48, 2 * DAY
_RETURN_TIME = 3 * DAY  # until then, a step back to the old level is the recovery, and no news
_ELEVATED = 0.68  # the share of the threshold from which an alert is dated and kept open
_NOISE = 0.65  # but ordinary noise reaches this score, and must not keep an alert open
_ECHO = 190  # readings for which windows and averages may still show an alert that is over
_BASELINE_MEMORY = 100

ALERT_STATE = record(
    count="i8",
    onset="i8",
    onset_time="i8",
    cause="i1",
    side="i1",
    elevated="?",
    displaced="?",  # every reading since it was raised has been outside `low` and `high`
    away="?",  # it has settled outside `old_low` and `old_high`, which it left at `left`
    ordinary="u1",  # readings in a row that were not elevated
    calm="u1",
    back="u1",  # 0 if it never left `low` and `high`; else 1, and the readings since it came back
    calm_time="i8",
    back_time="i8",
    baseline="f8",
    low="f8",
    high="f8",
    left="i8",
    old_low="f8",
    old_high="f8",
)


class Transition(NamedTuple):
    run: int
    point: int
    what: int
    cause: int
    ordinal: int  # the point's, in its series
    onset: int  # the ordinal at which the alert began
    time: int  # the onset when raised, and the end when ended
    deviation: int  # 1 above what was expected, -1 below


class AlertRule(NamedTuple):
    threshold: float
    direction: float  # 1 for up only, -1 for down only, or else 0
    min_deviation: float
    low: float
    high: float
    history: int  # how many recent readings are kept
    lead: int  # how many of them an alert keeps from before its onset
    period: float  # of an angle, or else 0


class Evidence(NamedTuple):
    score: Floats
    expected: Floats
    low: Floats  # the expected range
    high: Floats
    reading: Floats  # as limits see it: an angle is not unwrapped
    stuck: Floats
    repeats: Floats


@kernel
def find_transitions(
    runs: Runs, evidence: Evidence, rule: AlertRule, states: Any, events: Ints
) -> int:
    """Write a row of `events` for each change, with the fields of Transition. Returns how many."""
    written, elevated = 0, min(max(_ELEVATED * rule.threshold, _NOISE), rule.threshold)
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, time, expected = runs.values[i], runs.times[i], evidence.expected[i]
            expected = state.baseline if math.isnan(expected) else expected
            state.count += 1
            if state.cause <= UNWANTED and not state.elevated:
                state.onset, state.onset_time = state.count, time
            score = evidence.score[i] / rule.threshold
            state.elevated = evidence.score[i] >= elevated
            state.ordinary = 0 if state.elevated else min(state.ordinary + 1, CALM_POINTS)
            cause = _cause(state, rule, value, expected, score, evidence.stuck[i])
            cause = LIMIT if _is_past_limit(rule, evidence.reading[i]) else cause
            low, high = evidence.low[i], evidence.high[i]
            if cause == ODD and not low <= value <= high and _is_return(state, time, value):
                cause, low, high = UNWANTED, state.old_low, state.old_high

            if _outranks(cause, state.cause):
                if state.cause > UNWANTED:
                    written = _write(events, written, run, i, ENDED, state, time)
                if state.cause != CLOSED:
                    state.onset, state.onset_time = state.count, time
                state.low, state.high, state.displaced = low, high, True
                state.cause, state.calm, state.side = cause, 0, 1 if value > expected else -1
                state.back = 0
                if cause > UNWANTED:
                    written = _write(events, written, run, i, RAISED, state, state.onset_time)

            if state.cause != CLOSED:
                announced, age = state.cause > UNWANTED, state.count - state.onset
                if announced and age == rule.history - rule.lead - 1:
                    written = _write(events, written, run, i, OUTGROWN, state, time)
                _note_return(state, time, value)
                if _settles(state, time, value):
                    written = _write(events, written, run, i, SETTLED, state, time)
                if _is_over(state, time, cause):
                    if announced:
                        written = _write(events, written, run, i, ENDED, state, _end(state))
                    _close(state)
            state.baseline += (value - state.baseline) / min(state.count, _BASELINE_MEMORY)
    return written


@kernel
def _is_past_limit(rule: AlertRule, reading: float) -> bool:
    """An angle's two limits mark the arc that runs upwards from `low` to `high`."""
    arc = rule.high - rule.low
    if rule.period and math.isfinite(arc):
        return arc < rule.period and (reading - rule.low) % rule.period > arc % rule.period
    return reading < rule.low or reading > rule.high


@kernel
def _cause(
    state: Any, rule: AlertRule, value: float, expected: float, score: float, stuck: float
) -> int:
    if not (stuck >= 1 or score >= 1):
        return CLOSED
    cause = STUCK if stuck >= 0.2 else ODD
    deviation = value - (state.baseline if cause == STUCK else expected)
    ignored = rule.direction != 0 and rule.direction * deviation <= 0
    slight = cause == ODD and abs(deviation) < rule.min_deviation
    recovering = state.cause == UNWANTED and state.low <= value <= state.high
    return UNWANTED if ignored or slight or recovering else cause


@kernel
def _is_return(state: Any, time: int, value: float) -> bool:
    returned = state.away and time - state.left <= _RETURN_TIME
    returned = returned and state.cause == CLOSED and state.old_low <= value <= state.old_high
    state.away = state.away and not returned
    return bool(returned)


@kernel
def _outranks(cause: int, open_cause: int) -> bool:
    """Within an announced alert, only a broken limit is news."""
    return cause > open_cause and (open_cause <= UNWANTED or cause == LIMIT)


@kernel
def _note_return(state: Any, time: int, value: float) -> None:
    if value < state.low or value > state.high:
        state.back = 1
    elif state.back:
        state.back_time = time if state.back == 1 else state.back_time
        state.back = min(state.back + 1, 255)


@kernel
def _end(state: Any) -> int:
    """When the readings came back, if the detectors only echoed them after that."""
    echoed = state.cause == ODD and state.calm < state.back <= state.calm + _ECHO
    return int(state.back_time if echoed else state.calm_time)


@kernel
def _settles(state: Any, time: int, value: float) -> bool:
    """Whether an odd level becomes the new normal at this point."""
    state.displaced = state.displaced and (value < state.low or value > state.high)
    age = state.count - state.onset
    slow = age >= _NEW_NORMAL_SLOW_POINTS and time - state.onset_time >= _NEW_NORMAL_TIME
    if not (state.displaced and (age >= _NEW_NORMAL_POINTS or slow)):
        return False
    state.displaced = False
    if state.cause == ODD:
        state.away, state.left = True, state.onset_time
        state.old_low, state.old_high = state.low, state.high
    return bool(state.cause == ODD)


@kernel
def _is_over(state: Any, time: int, cause: int) -> bool:
    busy = cause != CLOSED or state.elevated or state.displaced
    if cause == LIMIT if state.cause == LIMIT else busy:
        state.calm = 0
        return False
    if state.calm == 0:
        state.calm_time = time
    state.calm += 1
    length = state.count - state.onset - state.calm
    return bool(state.calm >= CALM_POINTS + min(max(length, 0) // 4, _MOST_ADDED))


@kernel
def _close(state: Any) -> None:
    if state.cause == LIMIT and state.ordinary < CALM_POINTS:
        # The value is within its limits again, but the detectors have not yet calmed down.
        state.cause, state.calm, state.displaced = UNWANTED, 0, False
        state.low, state.high = -math.inf, math.inf
    else:
        state.cause, state.elevated = CLOSED, False


@kernel
def _write(events: Ints, row: int, run: int, point: int, what: int, state: Any, time: int) -> int:
    events[row, 0], events[row, 1], events[row, 2] = run, point, what
    events[row, 3], events[row, 4], events[row, 5] = state.cause, state.count, state.onset
    events[row, 6], events[row, 7] = time, state.side
    return row + 1
