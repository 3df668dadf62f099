"""What the state machine keeps for a series, what it is given, and what it writes."""

from typing import Any, NamedTuple

import numpy as np

from tsmon.alerts.course import (
    COURSE,
    reach,
)
from tsmon.alerts.lifecycle import MOST_SETTLED
from tsmon.alerts.origins import (
    LONG_RUN,
    ORIGIN,
)
from tsmon.arrays import Floats, Ints
from tsmon.compiled import inlined, kernel
from tsmon.state import record

NORMAL, PENDING, FIRING, RECOVERING = range(4)
# Why it fires, the gravest last. An unwanted anomaly is followed but not announced: a move the way
# that the user ignores, the way back from a settled level, or the aftermath of a limit.
NO_CAUSE, UNWANTED, ODD, STUCK, LIMIT = range(5)
# What happened to an alert. It is outgrown when its onset is about to leave the recent readings.
# It has progressed when its peak or its duration has grown.
RAISED, ESCALATED, OUTGROWN, FROZE, SETTLED, ENDED, RETURNED, PROGRESSED = range(8)
MOST_TRANSITIONS = 3 + MOST_SETTLED  # at one reading
# What kept the latest reading from raising an alert, though it was odd or past a limit.
NOT_HELD, WAITING, TOO_SMALL, WRONG_WAY, SETTLED_LEVEL, AFTERMATH = range(6)


# The range that was expected when an anomaly began. It follows the season from `usual`.
_RANGE = record(expected="f8", low="f8", high="f8", usual="f8")
ALERT_STATE = record(
    count="i8",
    onset="i8",
    onset_time="i8",
    waited="i8",  # the alert's age when `for` let it be raised
    last_away="i8",  # while it waits: the ordinal of the last reading that was away, or 0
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
    waiting="?",
    swung="?",  # to both sides, while it waits
    held_back="i1",
    negative="?",  # the series has been below 0, or is an angle
    ceiling="u1",  # its highest reading has been: under 1, 1, under 100, 100, or more
    course=COURSE,  # last, as only its beginning is always saved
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
    min_share: float  # `min_deviation` as a share of the expected value
    wait: int  # `for`
    warn_low: float
    warn_high: float
    recover_low: float
    recover_high: float


class Transitions(NamedTuple):
    rows: Ints  # with the fields of Transition
    courses: Any  # the alert's, as it was at each

    @classmethod
    def blank(cls, readings: int) -> "Transitions":
        most = MOST_TRANSITIONS * readings
        return cls(np.empty((most, len(Transition._fields)), np.int64), np.empty(most, COURSE))


class Signals(NamedTuple):
    score: Floats
    expected: Floats
    low: Floats  # the expected range, which `find_transitions` brings in line with the alerts
    high: Floats
    usual: Floats  # by the season, or NaN
    season: Floats  # the number of the detector that gave it
    reading: Floats  # as limits see it: an angle is not unwrapped
    stuck: Floats  # the reading's repeats, over their limit
    repeats: Floats


@inlined
def is_announced(state: Any) -> bool:
    return bool(state.cause > UNWANTED and not state.waiting)


@inlined
def alert_size(state: Any) -> float:
    if state.cause == ODD:
        return reach(state.course)
    return float(state.course.limits.warning.excess) if state.cause == LIMIT else 0.0


@kernel(allocates=False)
def write(
    out: Transitions,
    row: int,
    run: int,
    point: int,
    what: int,
    state: Any,
    time: int,
    place: int = 0,
) -> int:
    fields = out.rows[row]
    fields[0], fields[1], fields[2], fields[3] = run, point, what, state.cause
    fields[4], fields[5], fields[6] = state.count, state.onset, time
    fields[7], fields[8], fields[9] = state.side, state.critical, place
    out.courses[row] = state.course
    if what != RETURNED:
        state.course.told_size, state.course.told_age = alert_size(state), state.count - state.onset
    return row + 1
