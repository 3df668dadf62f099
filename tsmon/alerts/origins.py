"""The level that a series left when an alert was raised, and whether it has come back to it.

Detectors adapt, so a low score does not show that it has. Their seasons adapt too, so a settled
alert goes by hourly means that stand still while it is open.
"""

import math
from typing import Any

from tsmon.batch import HOUR
from tsmon.compiled import inlined, kernel
from tsmon.state import record

_RECENT, _SMOOTHING, _HOUR_MEMORY, _LONG_MEMORY = 8, 100, 255, 2000  # readings
_RARE = 3  # mean distances from a mean, which no smooth cycle reaches

# Of the readings outside alerts.
LONG_RUN = record(
    count="i8",
    level="f8",
    spread="f8",  # the mean distance from the level
    misfit="f8",  # and from the hourly means
    base="f8",  # from which those are measured, so that single precision will do
    hourly=("f4", 24),
    hourly_counts=("u1", 24),
)
ORIGIN = record(
    expected="f8",
    usual="f8",  # what the season expected then, or NaN if there is none
    edge="f8",  # how far from `expected` a reading is away
    size="f8",  # how far the readings went, upwards; 0 while they are back
    before="f8",  # the level of the readings before the alert
    smoothed="f8",  # the mean distance of the latest from that; once settled, from `expected`
    back_time="i8",
    away="u4",  # readings in a row
    back="u1",
    hour="u1",
    blurred="?",  # the series' ordinary swings reach from the new level to the old
)


@inlined
def season_moved(since: Any, usual: float) -> float:
    return 0.0 if math.isnan(usual - since.usual) else usual - since.usual


@inlined
def hour_of(local_time: int) -> int:
    return local_time // HOUR % 24


@inlined
def learn_long_run(long_run: Any, value: float, hour: int, watching: bool) -> None:
    if not long_run.count:
        long_run.base = value
    long_run.count += 1
    rate = 1 / min(long_run.count, _LONG_MEMORY)
    long_run.level += rate * (value - long_run.level)
    long_run.spread += rate * (abs(value - long_run.level) - long_run.spread)
    if not watching:
        count = min(long_run.hourly_counts[hour] + 1, _HOUR_MEMORY)
        miss = value - long_run.base - long_run.hourly[hour]
        long_run.hourly[hour] += miss / count
        long_run.hourly_counts[hour] = count
        long_run.misfit += rate * (abs(miss) * (count > 1) - long_run.misfit)


@kernel(allocates=False)
def set_origin(
    origin: Any, long_run: Any, held: Any, edge: float, value: float, mean: float
) -> None:
    """From the range that was expected. The end of a burst has its origin in the long-run level."""
    origin.expected, origin.usual, origin.edge, origin.size = held.expected, held.usual, edge, 0.0
    origin.before, origin.smoothed = mean if math.isnan(held.usual) else held.usual, 0.0
    height = abs(held.expected - long_run.level)
    burst = height > _RARE * long_run.spread and not abs(held.expected - held.usual) < height / 2
    if burst and abs(value - long_run.level) < height / 2 and edge < math.inf:
        origin.expected, origin.usual, origin.edge = long_run.level, math.nan, height / 4


@inlined
def move_origin(origin: Any, regained: Any, long_run: Any, value: float) -> None:
    """To a level that was regained, which the detectors' seasons no longer know."""
    cycle = max(long_run.hourly) - min(long_run.hourly)
    origin.expected, origin.usual, origin.size = value, math.nan, 0.0
    origin.before = math.nan
    origin.edge = regained.edge + (0.0 if math.isnan(regained.usual) else cycle)


@kernel(allocates=False)
def follow_departure(
    origin: Any, long_run: Any, value: float, usual: float, high_score: bool, side: int
) -> None:
    """While the alert fires. `side` is where the reading is known to be displaced to, or 0.

    Other readings leave only for a rare level and with a high score, so that a series may wander.
    """
    deviation = value - origin.expected - season_moved(origin, usual)
    origin.smoothed += (deviation + origin.expected - origin.before - origin.smoothed) / _RECENT
    same_side = origin.size * deviation > 0
    rare = abs(value - long_run.level) > _RARE * long_run.spread
    far = rare and abs(deviation) > origin.edge and (same_side or high_score)
    if not (far or side * deviation > origin.edge):
        origin.away, origin.size = 0, 0.0
    elif same_side:
        origin.away += 1
        origin.size += (deviation - origin.size) / _RECENT
    else:
        origin.away, origin.size = 1, deviation


@kernel(allocates=False)
def notice_shift(origin: Any, long_run: Any) -> bool:
    """Whether the level has moved, by too little for any one reading to be away."""
    shift, seasonal = origin.smoothed, not math.isnan(origin.usual)
    from_home = abs(origin.before + shift - long_run.level)
    if seasonal:
        moved = abs(shift) > _RARE * long_run.misfit
    else:
        moved = abs(shift) > 2 * long_run.spread and from_home > 2 * long_run.spread
    if moved:
        origin.expected, origin.size, origin.edge = origin.before, shift, abs(shift) / 2
    return bool(moved)


@kernel(allocates=False)
def await_return(origin: Any, long_run: Any) -> None:
    """The level has settled. A reading is back once it is within the series' ordinary swings."""
    swing = _RARE * (long_run.spread if math.isnan(origin.usual) else long_run.misfit)
    origin.back, origin.smoothed = 0, origin.size
    origin.blurred = abs(origin.size) < 1.5 * swing
    origin.edge = min(max(origin.edge, swing), abs(origin.size) / 2)


@kernel(allocates=False)
def follow_return(origin: Any, long_run: Any, value: float, hour: int, time: int) -> None:
    """Count the readings that are back. They may overshoot by half the way that they had gone."""
    deviation = value - origin.expected
    if not math.isnan(origin.usual) and long_run.hourly_counts[hour]:
        deviation -= long_run.hourly[hour] - long_run.hourly[origin.hour]
    origin.smoothed += (deviation - origin.smoothed) / (_SMOOTHING if origin.blurred else 1)
    if -0.5 <= origin.smoothed / origin.size <= origin.edge / abs(origin.size):
        origin.back_time = origin.back_time if origin.back else time
        origin.back += 1
    else:
        origin.back = 0
