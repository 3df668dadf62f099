"""An alert under way: whether the fault goes on, has lasted for `for`, and is critical."""

import math
from typing import Any

from tsmon.alerts.causes import is_small
from tsmon.alerts.course import (
    begin_course,
    follow_course,
    note_away,
    note_stuck,
)
from tsmon.alerts.lifecycle import is_critical
from tsmon.alerts.limits import CRITICAL, is_graded
from tsmon.alerts.origins import (
    follow_departure,
    season_moved,
    set_origin,
)
from tsmon.alerts.recovery import (
    has_own_end,
    is_long,
)
from tsmon.alerts.states import (
    FIRING,
    LIMIT,
    NOT_HELD,
    ODD,
    RECOVERING,
    STUCK,
    UNWANTED,
    WAITING,
    AlertRule,
    Signals,
)
from tsmon.compiled import inlined, kernel
from tsmon.state import Runs

_SWING_POINTS = 4  # within which a fault that swings both ways must be away again
_LINGERING = 0.55  # an alert with no displaced reading to go by stays open from this score


@kernel(allocates=False)
def fire(state: Any, signals: Signals, i: int, cause: int, value: float, expected: float) -> None:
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
def follow(
    state: Any, signals: Signals, i: int, value: float, time: int, cause: int, high_score: bool
) -> None:
    """Move between FIRING and RECOVERING. Once a reading was displaced, the old range stands."""
    moved = season_moved(state.range, signals.usual[i])
    state.displaced = state.side * (value - state.range.expected - moved) > state.edge
    if state.edge < math.inf:
        signals.low[i], signals.high[i] = state.range.low + moved, state.range.high + moved
    if state.cause >= STUCK:
        state.displaced = cause >= state.cause
    high_score |= state.edge == math.inf and state.cause == ODD and signals.score[i] >= _LINGERING
    busy = state.displaced or (high_score and state.cause <= ODD) or cause == state.cause
    if state.cause == LIMIT and state.course.limits.near:
        warning = state.course.limits.warning
        busy |= not is_long(state.count - warning.last_count, time - warning.until)
    state.phase, state.calm = (FIRING, 0) if busy else (RECOVERING, state.calm + 1)


@kernel(allocates=False)
def set_out(state: Any, value: float, hour: int) -> None:
    """A new alert. One that begins as stuck or at a limit is over when that is."""
    held = state.range
    width = held.high - held.expected if value > held.expected else held.expected - held.low
    edge = min(state.edge, width) if state.cause == ODD and width >= 0 else math.inf
    set_origin(state.origin, state.long_run, held, edge, value, state.mean)
    state.origin.hour, state.peak, state.critical = hour, 0.0, False
    state.waiting, state.last_away, state.waited, state.swung = state.cause > UNWANTED, 0, 0, False


@kernel(allocates=False)
def is_away(state: Any, signals: Signals, i: int, value: float, high_score: bool) -> bool:
    """Whether the fault goes on at this reading. The aftermath of a spike does not count."""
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
    return bool(away)


@kernel(allocates=False)
def has_waited(
    state: Any, rule: AlertRule, signals: Signals, i: int, value: float, time: int, away: bool
) -> bool:
    """Whether the alert is raised now. A reading that is back starts its wait, and itself, anew."""
    if rule.wait and state.cause == LIMIT:  # which has waited by its own clock
        breach = state.course.limits.warning
        state.onset, state.onset_time, state.before_limit = breach.since_count, breach.since, 0
    elif rule.wait:
        if state.cause == ODD and state.origin.size:
            usual = state.range.expected + season_moved(state.range, signals.usual[i])
            away &= rule.direction * (value - usual) >= 0 and not is_small(
                rule, value - usual, usual
            )
            state.swung |= away and state.origin.size * state.side < 0
        if away and not state.last_away:
            state.onset, state.onset_time, state.peak = state.count, time, 0.0
            begin(state, value)
        if away:
            state.last_away, state.held_back = state.count, WAITING
        elif not state.swung or state.count - state.last_away >= _SWING_POINTS:
            state.last_away = 0
        if not away or time - state.onset_time < rule.wait:
            return False
    state.waiting, state.held_back = False, NOT_HELD
    state.waited = state.count - state.onset if rule.wait else 0
    return True


@kernel(allocates=False)
def weigh(state: Any, rule: AlertRule, signals: Signals, i: int, time: int, away: bool) -> bool:
    """Whether this reading makes the alert critical."""
    course, limits = state.course, state.course.limits
    if away or not course.away_ordinal:
        note_away(course, state.count, time)
    if away and signals.score[i] > state.peak * rule.threshold:
        state.peak = signals.score[i] / rule.threshold
    readings = state.count - state.onset - course.readings_back
    grave = away and is_critical(state.peak, readings, time - state.onset_time - course.time_back)
    if state.cause != STUCK:
        grave &= not is_graded(
            rule, limits.warning.latest_side if state.cause == LIMIT else state.side
        )
    rose = (grave or limits.due == CRITICAL) and not (state.critical or state.waiting)
    state.critical |= rose
    return bool(rose)


@inlined
def is_odd(state: Any, rule: AlertRule) -> bool:
    """Whether this reading belongs to the alert, which ends at the one after the last that does."""
    if state.cause == ODD:
        return bool(state.origin.size or (state.edge == math.inf and not state.calm))
    return bool(state.displaced or (state.origin.size and not has_own_end(state, rule)))


@inlined
def begin(state: Any, value: float) -> None:
    mean = state.mean if state.count > 1 else value
    begin_course(state.course, state.last, mean, state.long_run.level)


@kernel(allocates=False)
def chart(state: Any, runs: Runs, signals: Signals, i: int, expected: float, odd: bool) -> None:
    course, value, usual = state.course, runs.values[i], signals.usual[i]
    if not state.negative:  # forecasts do not know that
        expected, usual = max(expected, 0.0), 0.0 if usual < 0 else usual
    if not course.fired:
        course.first, course.forecast, course.fired = value, expected, state.phase >= FIRING
    season = -1 if math.isnan(usual) else int(signals.season[i])
    follow_course(course, value, usual, season, runs.local_times[i], odd)
    if signals.stuck[i] >= 1:
        note_stuck(course, signals.reading[i], signals.repeats[i])
