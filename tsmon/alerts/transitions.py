"""The state machine that turns one series' scores into the raising, changing and ending of alerts.

    NORMAL <-> PENDING --> FIRING <-> RECOVERING --> NORMAL
                             |                         ^
                             +-- the level has lasted -+

NORMAL      Nothing is the matter. A score at the threshold, a limit or a stuck reading fires.
PENDING     The score is elevated. If it goes on to fire, the alert starts here.
FIRING      The score is elevated, or the reading is still where the anomaly took it.
RECOVERING  Neither is so. Enough such readings in a row lead back to NORMAL.

Under a rule's `for`, an alert is *waiting* until its fault has lasted that long. It goes through
the same states, but nothing is written of it.

An alert can escalate while FIRING. On the way back to NORMAL it has ENDED if the readings are back
at their origin, and has SETTLED if not. The origin of a settled critical alert is then watched, in
every state, until the readings have RETURNED.
"""

import math
from typing import Any

from tsmon.alerts.causes import find_cause, has_strayed
from tsmon.alerts.course import (
    is_outdated,
    keep_time,
    learn_misfit,
)
from tsmon.alerts.firing import (
    begin,
    chart,
    fire,
    follow,
    has_waited,
    is_away,
    is_odd,
    set_out,
    weigh,
)
from tsmon.alerts.limits import follow_limits, has_limits
from tsmon.alerts.origins import (
    hour_of,
    learn_long_run,
    season_moved,
)
from tsmon.alerts.recovery import (
    CALM_POINTS,
    close,
    end,
    has_calmed,
    has_settled,
    watch,
)
from tsmon.alerts.states import (
    ESCALATED,
    FIRING,
    FROZE,
    LIMIT,
    NO_CAUSE,
    NORMAL,
    ODD,
    OUTGROWN,
    PENDING,
    PROGRESSED,
    RAISED,
    STUCK,
    UNWANTED,
    AlertRule,
    Signals,
    Transitions,
    alert_size,
    is_announced,
    write,
)
from tsmon.batch import DAY
from tsmon.compiled import inlined, kernel
from tsmon.state import Runs

_RETURN_TIME = 3 * DAY  # after it settles, for which neither that level nor the way back is news
_ELEVATED = 0.7  # of the threshold
_NOISE = 0.65  # but ordinary readings reach this score, and must not keep an alert open
_FROZEN = 5  # times its limit of repeats, from which a spike or a drop is called stuck
_MEAN_MEMORY, _STEP_MEMORY = 100, 32


@kernel(allocates=False)
def find_transitions(
    runs: Runs, signals: Signals, rule: AlertRule, states: Any, out: Transitions
) -> int:
    """Write a row of `out` for each change. Returns how many."""
    limited = has_limits(rule)
    rows, elevated = 0, min(max(_ELEVATED * rule.threshold, _NOISE), rule.threshold)
    for run, slot in enumerate(runs.slots):
        state = states[slot]
        for i in range(runs.bounds[run], runs.bounds[run + 1]):
            value, time, high_score = runs.values[i], runs.times[i], signals.score[i] >= elevated
            expected = state.mean if math.isnan(signals.expected[i]) else signals.expected[i]
            if has_strayed(state, rule, value, expected) and math.isnan(signals.usual[i]):
                expected = signals.expected[i] = state.last
            state.count += 1
            state.left_time *= time - state.left_time <= _RETURN_TIME
            course, limits = state.course, state.course.limits
            keep_time(course, time)
            fresh = crossed = False
            if limited:
                reading, alerting = signals.reading[i], is_announced(state)
                crossed = follow_limits(
                    limits, rule, reading, state.count, time, alerting, state.cause == LIMIT
                )
            else:
                limits.due = limits.near = limits.warning.past = limits.critical.past = False
            cause = find_cause(state, rule, signals, i, value, expected)
            if state.phase == NORMAL or (state.cause == UNWANTED and cause > UNWANTED):
                state.onset, state.onset_time = state.count, time
            if state.phase <= PENDING:
                state.phase = PENDING if high_score else NORMAL
            hour = hour_of(runs.local_times[i])
            if state.watching:
                rows = watch(out, rows, run, i, state, value, hour, time)

            if cause > state.cause and (state.cause <= UNWANTED or cause == LIMIT):
                fresh, crossed = state.cause <= UNWANTED, state.cause > UNWANTED
                state.before_limit = (state.count - state.onset) * crossed
                fire(state, signals, i, cause, value, expected)
                if fresh:
                    set_out(state, value, hour)

            if state.phase >= FIRING:
                follow(state, signals, i, value, time, cause, high_score)
                raised = rose = False
                if state.onset == state.count:
                    begin(state, value)
                if state.cause > UNWANTED:
                    away = is_away(state, signals, i, value, high_score)
                    raised = state.waiting and has_waited(
                        state, rule, signals, i, value, time, away
                    )
                    rose = weigh(state, rule, signals, i, time, away)
                chart(state, runs, signals, i, expected, fresh or is_odd(state, rule))
                age, announced = state.count - state.onset, is_announced(state)
                if raised:
                    rows = write(out, rows, run, i, RAISED, state, state.onset_time)
                elif announced and (rose or crossed):
                    rows = write(out, rows, run, i, ESCALATED, state, time)
                elif announced and is_outdated(course, alert_size(state), age):
                    rows = write(out, rows, run, i, PROGRESSED, state, time)
                if announced and age == rule.history - rule.lead - 1:
                    rows = write(out, rows, run, i, OUTGROWN, state, time)
                if state.cause == ODD and signals.stuck[i] >= (_FROZEN if state.displaced else 1):
                    state.cause = STUCK
                    if announced:
                        rows = write(out, rows, run, i, FROZE, state, time)
                elif state.waiting and state.last_away:
                    state.calm = min(state.calm, CALM_POINTS)  # it is too early to say
                elif not high_score and signals.stuck[i] < 1 and has_settled(state, time):
                    if announced:
                        rows = close(out, rows, run, i, state, rule, time)
                        state.old, state.left_time, state.shift = state.range, time, math.nan
                    state.phase, state.cause = NORMAL, NO_CAUSE
                elif has_calmed(state, rule):
                    if announced:
                        rows = close(out, rows, run, i, state, rule, time)
                    end(state, high_score)
            else:
                learn_long_run(state.long_run, value, hour, state.watching > 0)
                learn_misfit(course, value, signals.usual[i])
                if state.phase == PENDING:
                    if state.onset == state.count:
                        begin(state, value)
                    chart(state, runs, signals, i, expected, True)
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
