"""How an alert stops: the readings come back, or their level settles and may return later."""

import math
from typing import Any

import numpy as np

from tsmon.alerts.lifecycle import MOST_SETTLED
from tsmon.alerts.limits import has_recovery
from tsmon.alerts.origins import (
    await_return,
    follow_return,
    move_origin,
    notice_shift,
)
from tsmon.alerts.states import (
    ENDED,
    LIMIT,
    NO_CAUSE,
    NORMAL,
    ODD,
    RETURNED,
    SETTLED,
    STUCK,
    UNWANTED,
    AlertRule,
    Transitions,
    write,
)
from tsmon.batch import DAY
from tsmon.compiled import inlined, kernel

# Recovery takes this many readings. A long alert has a longer aftermath, so a quarter of its
# length is added, up to a limit.
CALM_POINTS, _MOST_ADDED = 13, 50
_RECOVERED_POINTS = 3  # past a recovery threshold
# A level settles once it has lasted this many readings, or fewer that span two days.
_SETTLING_POINTS, _SETTLING_SLOW_POINTS, _SETTLING_TIME = 300, 48, 2 * DAY


@inlined
def has_calmed(state: Any, rule: AlertRule) -> bool:
    if has_own_end(state, rule):
        return bool(state.calm >= _RECOVERED_POINTS)
    busy = state.count - state.onset - state.before_limit - state.calm
    return bool(state.calm >= CALM_POINTS + min(max(busy, 0) // 4, _MOST_ADDED))


@inlined
def has_own_end(state: Any, rule: AlertRule) -> bool:
    """Whether the user has said, with a threshold, what recovery is."""
    return state.cause == LIMIT and has_recovery(state.course.limits, rule)


@kernel(allocates=False)
def has_settled(state: Any, time: int) -> bool:
    lasted = is_long(state.count - state.onset - state.waited, time - state.onset_time)
    return bool(state.displaced and state.cause <= ODD and lasted)


@inlined
def is_long(readings: int, time: int) -> bool:
    slow = readings >= _SETTLING_SLOW_POINTS and time >= _SETTLING_TIME
    return readings >= _SETTLING_POINTS or slow


@kernel(allocates=False)
def close(
    out: Transitions, rows: int, run: int, i: int, state: Any, rule: AlertRule, time: int
) -> int:
    level = state.origin.away >= CALM_POINTS  # or else the readings still cross the edge
    if not level and state.cause == ODD and state.edge == math.inf:
        level = notice_shift(state.origin, state.long_run)
    if not state.origin.size or has_own_end(state, rule):
        return write(out, rows, run, i, ENDED, state, state.course.until)
    state.critical &= level
    if state.critical:
        if state.watching == MOST_SETTLED:
            _unwatch(state, 0)
        await_return(state.origin, state.long_run)
        state.watched[state.watching] = state.origin
        state.watching += 1
    return write(out, rows, run, i, SETTLED, state, time)


@kernel(allocates=False)
def end(state: Any, high_score: bool) -> None:
    if state.cause >= STUCK and high_score:  # it is over, but the detectors have not calmed down
        state.cause, state.calm, state.edge = UNWANTED, 0, math.inf
        state.range.low, state.range.high = -math.inf, math.inf
    else:
        state.phase, state.cause, state.calm = NORMAL, NO_CAUSE, 0


@kernel(allocates=False)
def watch(
    out: Transitions, rows: int, run: int, i: int, state: Any, value: float, hour: int, time: int
) -> int:
    for place in range(np.int64(state.watching) - 1, -1, -1):
        origin = state.watched[place]
        follow_return(origin, state.long_run, value, hour, time)
        if origin.back >= CALM_POINTS:
            rows = write(out, rows, run, i, RETURNED, state, origin.back_time, place)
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
