"""Whether a reading is a cause for an alert, and if it is odd but no cause, why not."""

from typing import Any

from tsmon.alerts.origins import (
    season_moved,
)
from tsmon.alerts.states import (
    AFTERMATH,
    LIMIT,
    NO_CAUSE,
    NOT_HELD,
    ODD,
    SETTLED_LEVEL,
    STUCK,
    TOO_SMALL,
    UNWANTED,
    WAITING,
    WRONG_WAY,
    AlertRule,
    Signals,
)
from tsmon.compiled import inlined

_NEW_NOISE = 5  # steps, within which a reading keeps to a settled level noisier than the old


@inlined
def find_cause(
    state: Any, rule: AlertRule, signals: Signals, i: int, value: float, expected: float
) -> int:
    limits, stuck = state.course.limits, signals.stuck[i] >= 1
    state.held_back = WAITING if limits.warning.past and not limits.due else NOT_HELD
    if limits.due:
        return LIMIT
    if not (stuck or signals.score[i] >= rule.threshold):
        return NO_CAUSE
    deviation = value - (state.mean if stuck else expected)
    if rule.direction != 0 and rule.direction * deviation <= 0:
        reason = WRONG_WAY
    elif state.cause == UNWANTED and _is_within(state.range, value, signals.usual[i]):
        reason = AFTERMATH
    elif stuck:
        return STUCK
    elif state.left_time and _is_settled_level(state, signals, i, value):
        reason = SETTLED_LEVEL
    elif is_small(rule, deviation, expected):
        reason = TOO_SMALL
    else:
        return ODD
    state.held_back = state.held_back or reason
    return UNWANTED


@inlined
def is_small(rule: AlertRule, deviation: float, expected: float) -> bool:
    return abs(deviation) < max(rule.min_deviation, rule.min_share * (rule.period or abs(expected)))


@inlined
def has_strayed(state: Any, rule: AlertRule, value: float, expected: float) -> bool:
    """Whether only the forecast has made a move that counts, as after a constant's first step."""
    moved = value - state.mean
    return (
        is_small(rule, value - state.last, state.last)
        and (is_small(rule, moved, state.mean) or rule.direction * moved < 0)
        and not is_small(rule, value - expected, expected)
    )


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
def _is_within(range_: Any, value: float, usual: float) -> bool:
    return bool(range_.low <= value - season_moved(range_, usual) <= range_.high)
