"""Excursions that come at the same time every day or week, such as a nightly job's spike.

They are too rare to raise a threshold, so the ensemble remembers them, and excuses the next.
"""

import math
from typing import Any

from numpy.typing import DTypeLike

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.scale import Readings
from tsmon.state import record

_HOUR, _DAY = 3600e9, 86_400e9
_PUNCTUAL = 600e9  # how far from its usual time a routine may come
_NOTABLE = 0.7  # the score from which an excursion is remembered
_EXCUSED = 0.5
_GROSS = 40  # grains, or about ten deviations of plain noise
_CALM = 24  # ordinary points that part two excursions
# Windows see an excursion for some readings after it, and a routine's tail for many times as long.
_LINGERING, _FADING_TAIL = 8, 8
_WIDER = 0.5  # of its size, by which a routine may grow
_START, _END, _LOW, _HIGH, _PEAK = range(5)


def routine_types(excursions: int) -> tuple[DTypeLike, ...]:
    return (record(count="i8", latest="i8", place="i4", excused="?"), ("f8", (excursions, 5)))


@kernel
def combine(
    readings: Readings, powers: Floats, expected: Floats, states: Any, excursions: Floats
) -> None:
    """Turn each sum of the parts' fourth powers into its score, in place, and excuse routines."""
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            state.count += 1
            score = powers[i] = math.sqrt(math.sqrt(powers[i]))
            value = readings.values[i]
            # A step that comes often enough raises the threshold for a while, but is a precedent.
            gross = score > _EXCUSED and abs(value - expected[i]) > _GROSS * readings.grain[i]
            if score >= _NOTABLE or gross:
                time = float(readings.local_times[i])
                begun = state.excused and state.count - state.latest <= _CALM
                fading = begun and score < _NOTABLE * excursions[slot, state.place, _PEAK]
                lingering = min(_LINGERING * readings.cadence[i], _HOUR)
                lingering *= _FADING_TAIL if fading else 1
                state.excused = _is_routine(excursions[slot], time, value, score, lingering)
                if state.excused:
                    powers[i] = _EXCUSED
                usual = value if math.isnan(expected[i]) else expected[i]
                _remember(state, excursions[slot], time, value, usual, max(score, gross))


@kernel
def _is_routine(
    excursions: Floats, time: float, value: float, score: float, lingering: float
) -> bool:
    """Seen on four of the last seven days, or on this day in both of the last two weeks."""
    days = 0
    for place in range(len(excursions)):
        alike = excursions[place, _LOW] <= value <= excursions[place, _HIGH]
        if alike and excursions[place, _PEAK] >= min(score / 1.5, 1.0):
            start, end = excursions[place, _START], excursions[place, _END]
            earliest, latest = start - _PUNCTUAL, end + _PUNCTUAL + lingering
            first = max(math.ceil((time - latest) / _DAY), 1)
            for back in range(first, min(math.floor((time - earliest) / _DAY), 14) + 1):
                # One long incident is no routine, so it counts only towards a weekly one.
                if end - start < _DAY or back % 7 == 0:
                    days |= 1 << back
    lately = 0
    for back in range(1, 8):
        lately += days >> back & 1
    return lately >= 4 or bool(days >> 7 & days >> 14 & 1)


@kernel
def _remember(
    state: Any, excursions: Floats, time: float, value: float, usual: float, score: float
) -> None:
    if not state.latest or state.count - state.latest > _CALM:
        least = math.inf
        for place in range(len(excursions)):
            age = time - excursions[place, _END]
            worth = 0.0 if age > 15 * _DAY else min(excursions[place, _PEAK], 2) - age / (60 * _DAY)
            if worth < least:
                least, state.place = worth, place
        fresh = excursions[state.place]
        fresh[_START], fresh[_LOW], fresh[_HIGH], fresh[_PEAK] = time, math.inf, -math.inf, 0.0
    state.latest = state.count
    excursion, room = excursions[state.place], _WIDER * abs(value - usual)
    excursion[_END], excursion[_PEAK] = time, max(excursion[_PEAK], score)
    excursion[_LOW] = min(excursion[_LOW], min(value, usual) - room)
    excursion[_HIGH] = max(excursion[_HIGH], max(value, usual) + room)
