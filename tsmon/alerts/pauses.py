"""Pauses that a series makes as a matter of course, such as a solar sensor's night."""

from typing import Any

from tsmon.batch import DAY
from tsmon.compiled import kernel
from tsmon.state import record

_REMEMBERED = 16  # two weekends' worth of nights
_SAME_TIME_OF_DAY = 2 / 24
_MARGIN = 1.5

PAUSES = record(count="i8", phases=("f4", _REMEMBERED), lengths=("f4", _REMEMBERED))


@kernel
def remember_pause(pauses: Any, start: int, length: float) -> None:
    place = pauses.count % _REMEMBERED
    pauses.phases[place], pauses.lengths[place] = start / DAY % 1, length
    pauses.count += 1


@kernel
def usual_pause(pauses: Any, start: int) -> float:
    """How long a pause from `start` may last and still be usual; 0 if there is none.

    A usual pause is one seen twice at this time of day, or three times on no schedule. So a nightly
    pause does not excuse one at noon, and one outage does not excuse the next.
    """
    known = min(pauses.count, _REMEMBERED)
    longest = 0.0
    for one in range(known):
        length = pauses.lengths[one]
        if length <= longest:
            continue
        at_this_time = on_its_schedule = as_long = 0
        for other in range(known):
            if pauses.lengths[other] >= length:
                as_long += 1
                at_this_time += _near(pauses.phases[other], start / DAY % 1)
                on_its_schedule += _near(pauses.phases[other], pauses.phases[one])
        if at_this_time >= 2 or as_long - on_its_schedule >= max(2, as_long // 2):
            longest = length
    return _MARGIN * longest


@kernel
def _near(phase: float, other: float) -> bool:
    apart = abs(phase - other)
    return min(apart, 1 - apart) <= _SAME_TIME_OF_DAY
