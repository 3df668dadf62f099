"""Raw scores onto one scale, where 1 is the threshold, by the series' own history.

Each detector keeps the highest peaks of its latest blocks of points. Their ranks say how high its
score usually goes and how long its tail is, and the threshold lies further out along that tail.
So a detector that suits a series has a low threshold there, and one that often fires has a high
one. An incident fills only a few blocks, and barely moves the ranks that matter.

Levels and margins are natural logarithms. docs/detectors.md says which data chose the margins.
"""

import math
from typing import Any, NamedTuple

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.contract import Scores
from tsmon.detect.gauge import TINY, Readings
from tsmon.state import record

WARM_UP = 150  # scores that a detector must have given before it is heard
_HIGHEST = 1000.0  # so that a break from a constant has a finite score
_SPEAKS = 0.7  # the part from which a later detector's expected range replaces the first one's
_BLOCK = 32
_HORIZON = 8192  # points for which a peak is kept
_RARE = (
    512  # the rare level is passed once in this many points; the common one, four times as often
)
_PEAKS = 4 * _HORIZON // _RARE

_MARGIN = 0.78  # the least above the rare level
_TAIL_WEIGHT, _LONGEST_TAIL = 2.0, 1.5
_RECORD_WEIGHT, _LONGEST_RECORD = 0.8, 1.0
_OVER_RECORD = 0.2  # this far above the highest peak always alerts
_YOUNG_TAIL, _YOUNG_RECORD, _YOUNG_RANGE, _NEWBORN = 0.4, 1.0, 2.1, 1.2
_RANGE_SHARE, _RANGE_GRAIN, _RANGE_RARE, _RANGE_RECORD = -2.05, 2.45, 0.35, -1.15

CALIBRATION = record(
    count="i8",
    threshold="f8",
    range_share="f8",
    block_peak="f8",
    block_age="i4",
    kept="i4",
    peaks=("f4", _PEAKS),
    born=("u2", _PEAKS),
)


class Terms(NamedTuple):
    """How one detector is heard."""

    weight: float
    noise_gain: float
    by_range: bool
    fixed: bool


class Tally(NamedTuple):
    """What the detectors so far make of each point."""

    cubes: Floats
    lead: Floats  # the part of the detector whose expected range stands
    expected: Floats
    below: Floats
    above: Floats


@kernel
def calibrate(
    readings: Readings, raw: Scores, terms: Terms, states: Any, parts: Floats, tally: Tally
) -> None:
    """Write one detector's parts, and add them to the tally. `states` has a column a side."""
    last_side = states.shape[1] - 1
    least = terms.noise_gain * math.exp(_RANGE_GRAIN if terms.by_range else _MARGIN)
    for run, slot in enumerate(readings.slots):
        rises, falls = states[slot, 0], states[slot, last_side]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            score, parts[i] = raw.score[i], math.nan
            if math.isnan(score):
                continue
            fell = last_side > 0 and readings.values[i] < raw.expected[i]
            if terms.fixed or rises.count >= WARM_UP:
                floor = max(least * readings.grain[i], rises.range_share * readings.extent[i])
                above = 1.0 if terms.fixed else max(rises.threshold, floor)
                below = 1.0 if terms.fixed else max(falls.threshold, floor)
                part = parts[i] = min(terms.weight * score / (below if fell else above), _HIGHEST)
                so_far = 0.0 if math.isnan(tally.cubes[i]) else tally.cubes[i]
                tally.cubes[i] = so_far + part * part * part
                if not math.isnan(raw.expected[i]) and (
                    math.isnan(tally.expected[i]) or part > max(tally.lead[i], _SPEAKS)
                ):
                    unit = raw.unit[i] / terms.weight
                    tally.lead[i], tally.expected[i] = part, raw.expected[i]
                    tally.below[i], tally.above[i] = below * unit, above * unit
            for side in range(last_side + 1):
                state = states[slot, side]
                state.count += 1
                state.block_age += 1
                if side == fell:
                    state.block_peak = max(state.block_peak, score)
                if state.block_age >= (_BLOCK if state.count > _RARE else _BLOCK // 2):
                    noise = math.log(max(terms.noise_gain * readings.grain[i], TINY))
                    _keep_peak(state, noise)
                    _set_threshold(state, noise, terms.by_range)


@kernel
def _keep_peak(state: Any, noise: float) -> None:
    """Peaks are kept highest first, each with the count at which it was made."""
    kept = 0
    for place in range(state.kept):
        if (state.count - state.born[place]) % 65_536 < _HORIZON:
            state.peaks[kept], state.born[kept] = state.peaks[place], state.born[place]
            kept += 1
    peak, place = max(math.log(max(state.block_peak, TINY)), noise - 0.7), kept
    while place and state.peaks[place - 1] < peak:
        if place < _PEAKS:
            state.peaks[place], state.born[place] = state.peaks[place - 1], state.born[place - 1]
        place -= 1
    if place < _PEAKS:
        state.peaks[place], state.born[place] = peak, state.count % 65_536
    state.kept, state.block_peak, state.block_age = min(kept + 1, _PEAKS), 0.0, 0


@kernel
def _set_threshold(state: Any, noise: float, by_range: bool) -> None:
    rank = max(min(state.count, _HORIZON) / _RARE, 2.0)  # never the highest: it may be an incident
    common = max(_level(state, min(4 * rank, max(rank + 1, 0.75 * state.kept))), noise)
    rare, rarer = max(_level(state, rank), noise), max(_level(state, rank / 4), noise)
    highest = max(state.peaks[0], noise)
    youth = 10 / math.sqrt(max(state.count, WARM_UP))  # few peaks say little, so allow more
    newborn = _NEWBORN * youth**4
    if by_range:
        state.range_share = math.exp(_RANGE_SHARE + _YOUNG_RANGE * youth + newborn)
        level = max(rare + _RANGE_RARE, highest + _RANGE_RECORD)
    else:
        tail = _TAIL_WEIGHT * min(rare - common, _LONGEST_TAIL)
        tail += _RECORD_WEIGHT * min(highest - rarer, _LONGEST_RECORD) + _YOUNG_TAIL * youth
        over_record = highest - rare + _OVER_RECORD + _YOUNG_RECORD * youth
        level = rare + max(_MARGIN, min(tail, over_record))
    state.threshold = math.exp(level + newborn)


@kernel
def _level(state: Any, rank: float) -> float:
    place = min(max(rank, 1.0), state.kept) - 1
    higher = int(place)
    lower = min(higher + 1, state.kept - 1)
    return float(
        state.peaks[higher] + (state.peaks[lower] - state.peaks[higher]) * (place - higher)
    )
