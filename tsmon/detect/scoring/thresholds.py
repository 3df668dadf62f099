"""A detector's threshold on one series, from the peaks of its own earlier scores.

It keeps the highest peaks of its latest blocks of points. Their ranks say how high the score
usually goes and how long its tail is, and the threshold lies further out along that tail. So a
detector that suits a series has a low threshold there, and one that often fires has a high one.
An incident fills only a few blocks, and barely moves the ranks that matter.

Levels and margins are natural logarithms. docs/detectors.md says which data chose the margins.
"""

import math
from typing import Any

from tsmon.compiled import kernel
from tsmon.detect.scale import TINY
from tsmon.state import record

WARM_UP = 128  # scores that a detector must have given before it is heard
_BLOCK = 32
_HORIZON = 255  # blocks for which a peak is kept
_RARE = 512  # the rare level is passed once in this many points; the common one, four times
_KEPT = 64
_APART = 8  # blocks between two peaks that are not of one incident
_GROSS = 2  # times the threshold; a streak of such peaks is one incident, and is learnt once
_FADING = _BLOCK / 8000  # of the two worst peaks, a block

LEAST_MARGIN = 0.88  # over the rare level
_TAIL_MARGIN, _TAIL_WEIGHT, _LONGEST_TAIL = 0.16, 2.25, 1.25
_REPEAT_WEIGHT, _LONGEST_REPEAT = 1.62, 1.17  # for a series that has had large incidents, twice
_OVER_HIGHEST = 0.35  # this far above every kept peak always alerts
_OTHER_SIDE = 0.3  # a side that never moves borrows this share of the other's rare level
# Few peaks say little, so a young series is allowed more.
_YOUNG_TAIL, _YOUNG_RANGE, _NEWBORN = 1.04, 1.73, 1.58
# A distance that is judged against the series' range must also clear the noise and the peaks.
_RANGE_SHARE, RANGE_MARGIN, _RANGE_UNDER_HIGHEST = -2.04, 2.11, 0.76
# A slow series has few points in which to show something new, so each counts for more.
_BRISK, _SLOWEST, _SLOW_WEIGHT = 300e9, 3600e9, 0.14

THRESHOLD = record(
    count="i8",
    threshold="f8",
    block_peak="f8",
    rare="f8",
    range_share="f4",
    worst="f4",
    second_worst="f4",
    since_worst="u1",
    streak="u1",
    blocks="u1",  # wraps around, as `born` does
    kept="u1",
    peaks=("f4", _KEPT),  # highest first
    born=("u1", _KEPT),
)


@kernel(inline="always")
def ends_block(count: int) -> bool:
    """The first blocks are half as long, to have some peaks by the end of the warm-up."""
    return count % (_BLOCK // 2) == 0 and (count <= _RARE or count % _BLOCK == 0)


@kernel
def close_block(state: Any, noise: float, other: float, by_range: bool, cadence: float) -> None:
    """Learn the block's peak and set the threshold. No level counts as less than the noise."""
    floor = math.log(max(noise, _OTHER_SIDE * other, TINY))
    peak = max(math.log(max(state.block_peak, TINY)), floor - 1)
    _keep_worst(state, peak)
    gross = state.count > WARM_UP and state.block_peak > _GROSS * state.threshold
    state.streak = min(state.streak + 1, _APART + 1) if gross else 0
    _keep_peak(state, floor - 1 if 1 < state.streak <= _APART else peak)
    state.block_peak = 0.0

    # Never the highest peak, which may be an incident.
    rank = max(min(state.count, _HORIZON * _BLOCK) / _RARE, 2.0)
    common = max(_level(state, min(4 * rank, max(rank + 1, 0.75 * state.kept))), floor)
    rare, highest = max(_level(state, rank), floor), max(state.peaks[0], floor)
    youth = 10 / math.sqrt(max(state.count, WARM_UP))
    newborn = _NEWBORN * youth**4
    if by_range:
        slowness = _SLOW_WEIGHT * math.log(min(max(cadence, _BRISK), _SLOWEST) / _BRISK)
        state.range_share = math.exp(_RANGE_SHARE + _YOUNG_RANGE * youth + newborn - slowness)
        level = max(rare, highest - _RANGE_UNDER_HIGHEST)
    else:
        repeat = state.second_worst - max(_level(state, rank / 4), floor)
        tail = _TAIL_MARGIN + _TAIL_WEIGHT * min(rare - common, _LONGEST_TAIL)
        tail += min(_REPEAT_WEIGHT * max(repeat, 0.0), _LONGEST_REPEAT) + _YOUNG_TAIL * youth
        level = rare + max(LEAST_MARGIN, min(tail, highest - rare + _OVER_HIGHEST))
    state.rare, state.threshold = math.exp(_level(state, rank)), math.exp(level + newborn)


@kernel(inline="always")
def _keep_worst(state: Any, peak: float) -> None:
    """The second worst incident is what counts, so that one wild value blinds nothing."""
    if not state.kept:
        state.worst = state.second_worst = -math.inf
    state.worst, state.second_worst = state.worst - _FADING, state.second_worst - _FADING
    if state.since_worst >= _APART:
        state.second_worst = max(state.second_worst, min(state.worst, peak))
    state.since_worst = 0 if peak > state.worst else min(state.since_worst + 1, _APART)
    state.worst = max(state.worst, peak)


@kernel(inline="always")
def _keep_peak(state: Any, peak: float) -> None:
    state.blocks, kept = (state.blocks + 1) % _HORIZON, 0
    for place in range(state.kept):
        if state.born[place] != state.blocks:
            state.peaks[kept], state.born[kept] = state.peaks[place], state.born[place]
            kept += 1
    state.kept = min(kept + 1, _KEPT)
    while kept and state.peaks[kept - 1] < peak:
        if kept < _KEPT:
            state.peaks[kept], state.born[kept] = state.peaks[kept - 1], state.born[kept - 1]
        kept -= 1
    if kept < _KEPT:
        state.peaks[kept], state.born[kept] = peak, state.blocks


@kernel
def _level(state: Any, rank: float) -> float:
    place = min(max(rank, 1.0), state.kept) - 1
    higher = int(place)
    step = state.peaks[min(higher + 1, state.kept - 1)] - state.peaks[higher]
    return float(state.peaks[higher] + step * (place - higher))
