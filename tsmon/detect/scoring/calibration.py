"""Raw scores onto one scale, where 1 is the threshold, by the series' own history."""

import math
from typing import Any, NamedTuple

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.contract import Scores
from tsmon.detect.scale import Readings
from tsmon.detect.scoring.thresholds import (
    LEAST_MARGIN,
    RANGE_MARGIN,
    WARM_UP,
    close_block,
    ends_block,
)

_HIGHEST = 1000.0  # so that a break from a constant has a finite score
_SPEAKS = 0.7  # the part from which a later detector's expected range replaces the first one's


class Terms(NamedTuple):
    """How one detector is heard."""

    weight: float
    noise_gain: float
    quiet: float
    trial: float
    by_range: bool
    fixed: bool


class Tally(NamedTuple):
    """What the detectors so far make of each point. NaN until one has an opinion."""

    powers: Floats  # the sum of the parts' fourth powers
    lead: Floats  # the part of the detector whose expected range stands
    expected: Floats
    below: Floats
    above: Floats


@kernel
def calibrate(
    readings: Readings, raw: Scores, terms: Terms, states: Any, parts: Floats, tally: Tally
) -> None:
    """Write one detector's parts, and add them to the tally. `states` has a column a side."""
    two_sided = states.shape[1] > 1
    least = terms.noise_gain * math.exp(RANGE_MARGIN if terms.by_range else LEAST_MARGIN)
    for run, slot in enumerate(readings.slots):
        rises, falls = states[slot, 0], states[slot, -1]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            score, parts[i] = raw.score[i], math.nan
            if math.isnan(score):
                continue
            fell = two_sided and readings.values[i] < raw.expected[i]
            tried = rises.count * readings.cadence[i] >= terms.trial
            if terms.fixed or (rises.count >= WARM_UP and tried):
                floor = max(least * readings.grain[i], rises.range_share * readings.extent[i])
                above = 1.0 if terms.fixed else max(rises.threshold, floor)
                below = 1.0 if terms.fixed else max(falls.threshold, floor)
                part = parts[i] = min(terms.weight * score / (below if fell else above), _HIGHEST)
                so_far = 0.0 if math.isnan(tally.powers[i]) else tally.powers[i]
                tally.powers[i] = so_far + (part * part) ** 2
                if not math.isnan(raw.expected[i]) and (
                    math.isnan(tally.expected[i]) or part > max(tally.lead[i], _SPEAKS)
                ):
                    unit = raw.unit[i] / terms.weight
                    tally.lead[i], tally.expected[i] = part, raw.expected[i]
                    tally.below[i], tally.above[i] = below * unit, above * unit
            rises.block_peak = max(rises.block_peak, 0.0 if fell else score)
            falls.block_peak = max(falls.block_peak, score if fell else 0.0)
            falls.count = rises.count = rises.count + 1
            if ends_block(rises.count):
                noise = max(terms.noise_gain * readings.grain[i], terms.quiet)
                for side in range(states.shape[1]):
                    other = states[slot, -1 - side].rare if two_sided else 0.0
                    close_block(
                        states[slot, side], noise, other, terms.by_range, readings.cadence[i]
                    )
