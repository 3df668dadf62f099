"""The state machine that turns scores into one alert an incident."""

from typing import Any, NamedTuple

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.state import Runs, record

# Why an incident is open. An unwanted one goes the way that the user ignores; it is followed
# all the same, so that its recovery raises nothing.
CLOSED, UNWANTED, ODD, STUCK, LIMIT = range(5)
# What happened to it. It is outgrown when its onset is about to leave the recent readings.
RAISED, OUTGROWN, SETTLED, ENDED = range(4)

CALM_POINTS = 20  # an incident is over after this many ordinary points in a row
NEW_NORMAL_POINTS = 300  # a level that has lasted this long is the new normal
_STIRRING = 0.75  # the share of the threshold from which an incident is dated and kept open
_BASELINE_MEMORY = 100

INCIDENT = record(
    count="i8",
    cause="i8",
    onset="i8",
    onset_time="i8",
    stirring="?",
    displaced="?",
    side="i1",
    calm="i4",
    calm_time="i8",
    baseline="f8",
    low="f8",
    high="f8",
)


class Event(NamedTuple):
    run: int
    point: int
    what: int
    cause: int
    count: int  # the point's ordinal in its series
    onset: int  # the ordinal at which the incident began
    time: int  # the onset when raised, and the end when ended
    deviation: int  # 1 above what was expected, -1 below


class Rule(NamedTuple):
    threshold: float
    direction: float  # 1 for up only, -1 for down only, or else 0
    min_deviation: float
    low: float
    high: float
    history: int  # how many recent readings are kept
    lead: int  # how many of them an alert keeps from before its onset


class Evidence(NamedTuple):
    score: Floats
    expected: Floats
    low: Floats  # the expected range
    high: Floats
    stuck: Floats
    repeats: Floats


@kernel
def follow_incidents(runs: Runs, evidence: Evidence, rule: Rule, states: Any, events: Ints) -> int:
    """Write a row of `events` for each change, with the fields of Event. Returns how many."""
    written = 0
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, time = runs.values[i], runs.times[i]
            score = evidence.score[i] / rule.threshold
            expected = state.baseline if np.isnan(evidence.expected[i]) else evidence.expected[i]
            state.count += 1
            if state.cause <= UNWANTED and not state.stirring:
                state.onset, state.onset_time = state.count, time
            state.stirring = score >= _STIRRING

            cause = CLOSED
            if value < rule.low or value > rule.high:
                cause = LIMIT
            elif evidence.stuck[i] >= 1 or score >= 1:
                cause = STUCK if evidence.stuck[i] >= 0.2 else ODD
                deviation = value - (state.baseline if cause == STUCK else expected)
                if not _wanted(rule, deviation, cause) or (
                    state.cause == UNWANTED and state.low <= value <= state.high
                ):
                    cause = UNWANTED

            if _outranks(cause, state.cause):
                if state.cause > UNWANTED:
                    written = _write(events, written, run, i, ENDED, state, time)
                    state.onset, state.onset_time = state.count, time
                elif state.cause == UNWANTED:
                    state.onset, state.onset_time = state.count, time
                state.low, state.high = evidence.low[i], evidence.high[i]
                state.cause, state.calm, state.displaced = cause, 0, True
                state.side = 1 if value > expected else -1
                if cause > UNWANTED:
                    written = _write(events, written, run, i, RAISED, state, state.onset_time)

            if state.cause != CLOSED:
                age = state.count - state.onset
                announced = state.cause > UNWANTED
                state.displaced = state.displaced and (value < state.low or value > state.high)
                if age == rule.history - rule.lead - 1 and announced:
                    written = _write(events, written, run, i, OUTGROWN, state, time)
                if age >= NEW_NORMAL_POINTS and state.displaced:
                    state.displaced = False
                    if state.cause == ODD:
                        written = _write(events, written, run, i, SETTLED, state, time)
                busy = cause != CLOSED or state.stirring or state.displaced
                if cause == LIMIT if state.cause == LIMIT else busy:
                    state.calm = 0
                else:
                    if state.calm == 0:
                        state.calm_time = time
                    state.calm += 1
                    if state.calm >= CALM_POINTS:
                        if announced:
                            written = _write(events, written, run, i, ENDED, state, state.calm_time)
                        state.cause, state.stirring = CLOSED, False
            state.baseline += (value - state.baseline) / min(state.count, _BASELINE_MEMORY)
    return written


@kernel
def _wanted(rule: Rule, deviation: float, cause: int) -> bool:
    if rule.direction != 0 and rule.direction * deviation <= 0:
        return False
    return cause == STUCK or abs(deviation) >= rule.min_deviation


@kernel
def _outranks(cause: int, open_cause: int) -> bool:
    """Within an announced incident, only a broken limit is news."""
    return cause > open_cause and (open_cause <= UNWANTED or cause == LIMIT)


@kernel
def _write(events: Ints, row: int, run: int, point: int, what: int, state: Any, time: int) -> int:
    events[row, 0], events[row, 1], events[row, 2] = run, point, what
    events[row, 3], events[row, 4], events[row, 5] = state.cause, state.count, state.onset
    events[row, 6], events[row, 7] = time, state.side
    return row + 1
