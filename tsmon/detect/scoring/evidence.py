"""Each test's score, held against that test's own past on the series.

A *test* is a detector's score, or a further test of its residual. Each gets a *part*: its score
over its calibrated threshold. Where any test stands out, the reading passes the *gate*, and gets
a row of features for the combiner. No feature depends on the series' scale or offset.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.batch import DAY
from tsmon.compiled import inlined, kernel
from tsmon.detect.contract import Scores
from tsmon.detect.scale import TINY, Readings, clip
from tsmon.detect.scoring.calibration import margin
from tsmon.detect.scoring.peaks import (
    EPOCHS,
    LARGEST,
    RANKS,
    age_excursion,
    end_hour,
    expire,
    hours_peak,
    note,
)
from tsmon.state import record

WARM_UP = 12  # scores that a test must have given before it is heard
# A part that alerts on its own has no combiner to allow for youth, so it needs more, or weeks.
_WARM_UP_ALONE, _WARM_UP_TIME = 128, 18 * DAY
HIGHEST = 1000.0  # of a part, so that a break from a constant has a finite score

_HOUR = 3_600_000_000_000
_RECENT, _SLOW = 48, 2000  # readings in the two mean scores
_WILD = 6.0  # times a mean, past which a score is learnt as if it were less
_FADING = 0.99  # of the highest recent score, a reading
_NOTABLE = 1.5  # times the second highest peak
_SPEAKS = 0.7  # the part from which a later detector's expected range replaces the first one's
_SEASONAL = 0.7  # a season counts if it leaves at most this share of the spread
_OVER_HOURLY = 3.0  # times the usual peak at that hour, from which a score stands out
_BORROWED = 0.4
_LONG_GAP = 10  # usual intervals
_RANGE_SHARE = 1 / 16
_CALM, _STRIDE = 16, 8  # readings that part two excursions; how often that is checked
# An epoch is this many readings, or more if they are quick. Peaks then last at least eight days.
_EPOCH_READINGS, _EPOCH_TIME, _LONGEST_EPOCH = 40, 8 * 24 * _HOUR // EPOCHS, 4096
_MATURE = 8192  # readings; and so that no fit can lean on a series' length, no age counts as more

# A row of features: SERIES_FEATURES, then POOLED_FEATURES, then these for each of the combiner's
# tests. The pooled ones and the ratios grow with the deviation, and the others do not depend on it.
RATIOS = ("recent", "slow", "lately", "first", "second", "fourth", "twelfth", "hourly", "extent")
CONTEXT = ("fall", "busy", "tail", "kurtosis", "scheduled", "other side", "count")
SERIES_FEATURES = (
    "count",
    "days",
    "cadence",
    "gap",
    "resumed",
    "quiet",
    "extent",
    "resolution",
    "moving",
)
POOLED_FEATURES = (
    *("top first", "top second", "top recent", "top hourly", "mean first", "mean twelfth"),
    *("record", "height", "depth"),
)
LEADING, EACH = len(SERIES_FEATURES) + len(POOLED_FEATURES), len(RATIOS) + len(CONTEXT)

TEST = record(
    weight="f8",
    discount="f8",
    noise_gain="f8",
    quiet="f8",
    trial="f8",
    side="i8",  # its row of peaks; a signed test has the next row too, for falls
    place="i8",  # among the combiner's tests, or -1
    detector="i8",
    expects="?",  # it is the score of a detector that expects a value
    seasonal="?",
    signed="?",
    fixed="?",
    by_range="?",
)
MEANS = record(count="i8", recent="f8", slow="f8", lately="f8")
CLOCK = record(
    count="i8",
    first="i8",
    last="i8",
    hour="i8",
    notable="i8",
    resumed="i8",  # the count when the last long gap ended
    level="f8",
    spread="f8",  # the mean distance from that slow level
    epoch_count="i8",
    epoch_time="i8",
    last_hour="u1",
    epoch="u1",
    heard="?",
)


class Evidence(NamedTuple):
    """What was found of each reading. NaN means that no test was heard."""

    parts: Floats  # readings by detectors: the largest part of each detector's tests
    combined: Floats  # the largest part among the combiner's tests
    alone: Floats  # and among the others
    expected: Floats
    below: Floats  # how far under `expected` a value would have a part of 1
    above: Floats
    usual: Floats  # by the season that fits best, if any fits much better than none
    gated: Ints  # the readings that passed the gate
    features: Any  # a row of float32 for each of them

    @classmethod
    def blank(cls, length: int, detectors: int, features: int) -> Self:
        parts, rows = np.full((length, detectors), np.nan), np.empty((length, features), np.float32)
        return cls._make([parts, *np.full((6, length), np.nan), np.empty(length, np.int64), rows])


@kernel(allocates=False)
def weigh(
    readings: Readings,
    raw: Scores,
    tests: Any,
    weights: Floats,
    clocks: Any,
    all_means: Any,
    all_peaks: Any,
    out: Evidence,
) -> int:
    """Returns how many readings passed the gate.

    `raw.score` has a row a test, negative for a fall. The rest of `raw` has a row a detector.
    """
    passed = 0
    for run, slot in enumerate(readings.slots):
        clock, means, peaks = clocks[slot], all_means[slot], all_peaks[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            _keep_time(readings, i, tests, weights, clock, means, peaks)
            if _judge(readings, np.uint64(i), raw, tests, clock, means, peaks, out):
                _describe(readings, i, raw.score, tests, clock, means, peaks, out.features[passed])
                out.gated[passed] = i
                passed += 1
            grain = readings.grain[i]
            for t in range(len(tests)):
                test, score = tests[t], raw.score[t, np.uint64(i)]
                if not math.isnan(score):
                    side = peaks[np.uint64(test.side + (score < 0))]
                    _learn(means[t], side, min(abs(score), LARGEST), _floor(test, grain))
            _learn_level(clock, readings.values[i], grain)
            clock.count, clock.last = clock.count + 1, readings.times[i]
    return passed


@inlined
def _judge(
    readings: Readings,
    i: Any,
    raw: Scores,
    tests: Any,
    clock: Any,
    means: Any,
    peaks: Any,
    out: Evidence,
) -> bool:
    """Write the reading's parts and range. Returns whether it passes the gate."""
    hour = np.uint64(clock.hour % 24)
    grain, cadence, stands_out = readings.grain[i], readings.cadence[i], False
    leader, lead, misfit, combined, alone = -1, _SPEAKS, _SEASONAL * clock.spread, -1.0, -1.0
    for t in range(len(tests)):
        test, mean, score = tests[t], means[t], raw.score[t, i]
        if not _is_heard(test, mean, score, cadence):
            continue
        side, size = peaks[np.uint64(test.side + (score < 0))], abs(score) * test.weight
        part, detector = (
            min(size * side.inverse_threshold * test.discount, HIGHEST),
            np.uint64(test.detector),
        )
        part = min(size, HIGHEST) if test.fixed else part
        earlier = out.parts[i, detector]
        out.parts[i, detector] = earlier if earlier > part else part
        if test.place < 0:
            alone = max(alone, part)
        else:
            combined = max(combined, part)
            hourly = math.inf
            if test.expects and side.hourly[hour]:
                hourly = max(_OVER_HOURLY * side.hourly[hour], mean.recent, _floor(test, grain))
            if size > min(side.highest[RANKS[3]], 5 * mean.recent, hourly):  # no gate is lower
                stands_out |= size > min(_gate(side, mean, _floor(test, grain)), hourly)
        if test.expects:
            if part > lead or leader < 0:
                leader, lead = t, max(part, lead)
            if test.seasonal and mean.slow < misfit:
                out.usual[i], misfit = raw.expected[detector, i], mean.slow
    clock.heard |= max(combined, alone) >= 0
    out.combined[i] = combined if combined >= 0 else math.nan
    out.alone[i] = alone if alone >= 0 else math.nan
    if leader >= 0:
        _draw_range(raw, i, tests[leader], means[leader], peaks, out)
    return stands_out


@inlined
def _is_heard(test: Any, mean: Any, score: float, cadence: float) -> bool:
    warm = (mean.count >= WARM_UP) & (mean.count * cadence >= test.trial)
    warm &= (
        (test.place >= 0) | (mean.count >= _WARM_UP_ALONE) | (mean.count * cadence >= _WARM_UP_TIME)
    )
    return bool((warm | test.fixed) & (not math.isnan(score)))


@inlined
def _learn_level(clock: Any, value: float, grain: float) -> None:
    rate, gap = 1 / min(clock.count + 1, _SLOW), value - clock.level
    if clock.count > WARM_UP:
        gap = clip(gap, _WILD * max(clock.spread, grain))
    clock.level += rate * gap
    clock.spread += rate * (abs(gap) * (clock.count > 0) - clock.spread)


@inlined
def _floor(test: Any, grain: float) -> float:
    """The least score that means anything."""
    return float(max(test.noise_gain * grain, test.quiet, TINY))


@inlined
def _gate(side: Any, mean: Any, floor: float) -> float:
    """A score stands out if it is rare, or uncommon and sudden, or very sudden and new.

    The gate only saves time: it lies well below any score that should alert.
    """
    rare = max(1.3 * side.highest[RANKS[2]], 2 * mean.slow, 1.25 * mean.recent)
    uncommon = max(side.highest[RANKS[3]], 3 * mean.recent)
    return float(max(min(rare, uncommon, max(5 * mean.recent, 1.3 * mean.lately)), 1.3 * floor))


@inlined
def _draw_range(raw: Scores, i: Any, test: Any, mean: Any, peaks: Any, out: Evidence) -> None:
    above = below = unit = raw.unit[test.detector, i] / test.weight
    if not test.fixed:
        if test.place >= 0 and mean.slow > 0:  # the combiner allows for noise that comes and goes
            unit *= min(max(mean.recent / mean.slow, 0.15), 1.5)
        else:
            unit /= test.discount
        above, below = (
            unit / peaks[test.side].inverse_threshold,
            unit / peaks[test.side + test.signed].inverse_threshold,
        )
    out.expected[i], out.below[i], out.above[i] = raw.expected[test.detector, i], below, above


@inlined
def _learn(mean: Any, side: Any, size: float, floor: float) -> None:
    mean.count += 1
    learnt = min(size, _WILD * max(mean.recent, mean.slow, floor))
    rate = 1 / _SLOW
    if mean.count < _SLOW:
        rate = 1 / mean.count
    mean.recent += (learnt - mean.recent) * max(rate, 1 / _RECENT)
    mean.slow += (learnt - mean.slow) * rate
    mean.lately = max(mean.lately * _FADING, min(size, _WILD * max(side.highest[1], floor)), TINY)
    note(side, size)


@inlined
def _keep_time(
    readings: Readings, i: int, tests: Any, weights: Floats, clock: Any, means: Any, peaks: Any
) -> None:
    """End what has run its time before this reading: hours, excursions and the oldest peaks."""
    time, hour = readings.times[i], readings.local_times[i] // _HOUR
    if not clock.count:
        clock.first, clock.last, clock.hour, clock.epoch_time = time, time, hour, time
    if time - clock.last > _LONG_GAP * readings.cadence[i] > 0:
        clock.resumed = clock.count
    new_hour, stride = hour != clock.hour, 1 if clock.count < _CALM * _CALM else _STRIDE
    if not new_hour and clock.count & (stride - 1):
        return
    waited = clock.count - clock.epoch_count
    new_epoch = waited >= _EPOCH_READINGS and (
        time - clock.epoch_time >= _EPOCH_TIME or waited >= _LONGEST_EPOCH
    )
    if new_epoch:
        clock.epoch = (clock.epoch + 1) % EPOCHS
        clock.epoch_count, clock.epoch_time = clock.count, time
    # An excursion that lasts half a day counts again, so that a new regime is learnt in the end.
    half_day = int(min(max(12 * _HOUR / (readings.cadence[i] + 1), 64), _LONGEST_EPOCH))
    passed, grain = 0 if clock.count % stride else stride, readings.grain[i]
    for t in range(len(tests)):
        test, mean = tests[t], means[t]
        if not mean.count:
            continue
        longest = min(mean.count // 16, half_day)
        # A quiet hour's noise can be far below the grain, which is the whole day's. But a side
        # that a slow residual did not visit was not quiet, so it borrows from the other.
        rises, falls = peaks[test.side], peaks[test.side + test.signed]
        least = max(_floor(test, grain) / 4, _BORROWED * max(hours_peak(rises), hours_peak(falls)))
        for fall in range(1 + test.signed):
            side = peaks[test.side + fall]
            if new_hour:
                end_hour(side, clock.last_hour, least)
            if new_epoch:
                expire(side, clock.epoch)
            ended = age_excursion(side, passed, _CALM, longest, clock.epoch)
            if ended or new_epoch or mean.count < 4 * WARM_UP or not side.inverse_threshold:
                _calibrate(test, weights, mean, side, fall, grain, readings.extent[i])
    if new_hour:
        clock.last_hour, clock.hour = clock.hour % 24, hour


@inlined
def _ranks(side: Any, floor: float) -> tuple[float, float, float, float]:
    high = side.highest
    first, second = max(high[RANKS[0]], floor), max(high[RANKS[1]], floor)
    return first, second, max(high[RANKS[2]], floor), max(high[RANKS[3]], floor)


@kernel(allocates=False)
def _calibrate(
    test: Any, weights: Floats, mean: Any, side: Any, fall: int, grain: float, extent: float
) -> None:
    floor = _floor(test, grain)
    ranks = _ranks(side, max(floor, mean.slow))
    anchor = max(ranks[3], _RANGE_SHARE * extent * test.by_range)
    slow, count = max(mean.slow, floor / 4), min(mean.count, _MATURE)
    side.inverse_threshold = 1 / (anchor * margin(weights, ranks, slow, count, fall))


@kernel(allocates=False)
def _describe(
    readings: Readings,
    i: int,
    raw: Floats,
    tests: Any,
    clock: Any,
    means: Any,
    peaks: Any,
    row: Any,
) -> None:
    grain, extent, cadence = readings.grain[i], readings.extent[i], readings.cadence[i]
    hour = clock.hour % 24
    top = top_first = over_first = over_hourly = over_recent = over_twelfth = heard = 0.0
    for t in range(len(tests)):
        test, mean = tests[t], means[t]
        if test.place < 0:
            continue
        at = LEADING + test.place * EACH
        if not _is_heard(test, mean, raw[t, i], cadence):
            for feature in range(EACH):
                row[at + feature] = np.nan
            continue
        fall, floor = raw[t, i] < 0, _floor(test, grain)
        side, size = peaks[test.side + fall], abs(raw[t, i]) * test.weight
        first, second, fourth, twelfth = _ranks(side, max(floor, mean.slow))
        recent, slow = max(mean.recent, floor / 4), max(mean.slow, floor / 4)
        hourly = max(side.hourly[hour], floor / 4) if side.hourly[hour] else np.nan
        reach = extent + grain if test.noise_gain else 1.0
        lately = max(mean.lately, floor)
        yardsticks = (recent, slow, lately, first, second, fourth, twelfth, hourly, reach)
        for feature in range(len(yardsticks)):
            ratio = size / yardsticks[feature]
            row[at + feature] = HIGHEST if ratio > HIGHEST else ratio
        busiest = np.float32(0)
        for other in range(24):
            busiest = max(busiest, side.hourly[other])
        opposite = peaks[test.side + (test.signed and not fall)].highest[RANKS[2]]
        at += len(RATIOS)
        row[at], row[at + 1], row[at + 2] = fall, recent / slow, min(second / twelfth, HIGHEST)
        row[at + 3], row[at + 4] = min(twelfth / slow, HIGHEST), min(busiest / fourth, HIGHEST)
        row[at + 5], row[at + 6] = min(opposite / fourth, HIGHEST), min(mean.count, _MATURE)
        ratio = min(size / second, HIGHEST)
        top, top_first = max(top, ratio), max(top_first, min(size / first, HIGHEST))
        over_first += min(size / first, 2.0)
        over_twelfth += min(size / twelfth, 4.0)
        over_recent, heard = max(over_recent, min(size / recent, HIGHEST)), heard + 1
        if test.seasonal and size > over_hourly * hourly:
            over_hourly = size / hourly
    _describe_series(readings, i, clock, row)
    deviation, highest = readings.values[i] - clock.level, readings.highest[i]
    record = highest - clock.level if deviation > 0 else clock.level - (highest - extent)
    height = deviation / max(clock.spread, grain)
    by_tests = (top_first, top, over_recent, over_hourly, over_first / heard, over_twelfth / heard)
    pooled = (*by_tests, abs(deviation) / max(record, grain), max(height, 0.0), max(-height, 0.0))
    for feature in range(len(pooled)):
        row[len(SERIES_FEATURES) + feature] = min(pooled[feature], HIGHEST)
    clock.notable = clock.count if top > _NOTABLE else clock.notable


@inlined
def _describe_series(readings: Readings, i: int, clock: Any, row: Any) -> None:
    time, grain, cadence = readings.times[i], readings.grain[i], readings.cadence[i]
    row[0], row[1] = min(clock.count, _MATURE), min((time - clock.first) / DAY, 28.0)
    row[2] = min(max(cadence / 1e9, 10.0), 86_400.0)
    row[3] = min(max((time - clock.last) / (cadence + TINY), 3.0), HIGHEST)
    row[4] = min(clock.count - clock.resumed, HIGHEST) if clock.resumed else HIGHEST
    row[5], row[6] = min(clock.count - clock.notable, _MATURE), min(readings.extent[i] / grain, 1e6)
    row[7], row[8] = min(max(readings.resolution[i] / grain, 0.05), HIGHEST), readings.moving[i]
