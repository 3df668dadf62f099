"""Changes of level, of spread and of trend."""

import math
from typing import Any, Literal

from numpy.typing import DTypeLike

from tsmon.compiled import kernel
from tsmon.detect.contract import KernelDetector, Scores, Window
from tsmon.detect.scale import Readings, clip
from tsmon.detect.settling import SETTLING_POINTS
from tsmon.detect.statistical.zscore import WILD
from tsmon.state import record

_BASELINE_WINDOWS = 8  # the baseline remembers this many windows
_SLACK = 0.5  # of the usual error, which CUSUM lets pass

_LEVEL = record(count="i8", baseline="f8", error="f8", mean="f8", rise="f8", fall="f8")
_SPREAD = record(count="i8", last="f8", recent="f8", usual="f8")
_TREND = record(count="i8", once="f8", twice="f8", error="f8", usual="f8")


class LevelChange(KernelDetector, frozen=True, kw_only=True, tag="level"):
    """How far about `window` readings lie from a slow baseline: by their mean, or by CUSUM.

    Args:
        window: About how many of the latest readings are compared with the baseline.
        test: "mean" or "cusum".

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:] += 2
        >>> 1500 <= int(np.nanargmax(LevelChange(window=32).score(values))) < 1700
        True
    """

    finds = "level_shift"

    window: Window = 64
    test: Literal["mean", "cusum"] = "mean"

    @property
    def noise_gain(self) -> float:
        return float(self.window**-0.5)

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_LEVEL,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _level(readings, out, self.window, self.test == "cusum", *state)


class SpreadChange(KernelDetector, frozen=True, kw_only=True, tag="spread"):
    """The chi-square test of the variance of about `window` steps against the usual variance.

    Args:
        window: About how many of the latest readings the variance is taken over.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1600:2] += 8
        >>> 1500 <= int(np.nanargmax(SpreadChange().score(values))) < 1700
        True
    """

    finds = "spread"

    window: Window = 32

    @property
    def quiet(self) -> float:
        return 2.0

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_SPREAD,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _spread(readings, out, self.window, *state)


class Activity(KernelDetector, frozen=True, kw_only=True, tag="activity"):
    """The mean size of about `window` steps, in which a spike counts little.

    Args:
        window: About how many of the latest readings are averaged.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1600:2] += 5
        >>> 1500 <= int(np.nanargmax(Activity().score(values))) < 1700
        True
    """

    finds = "spread"

    window: Window = 48

    @property
    def noise_gain(self) -> float:
        return float(self.window**-0.5)

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_SPREAD,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _activity(readings, out, self.window, *state)


class TrendChange(KernelDetector, frozen=True, kw_only=True, tag="trend"):
    """The root of the F statistic for the slope of about `window` readings against the usual.

    Args:
        window: About how many of the latest readings the slope is fitted to.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1600] += np.arange(100) / 5
        >>> 1500 <= int(np.nanargmax(TrendChange().score(values))) < 1700
        True
    """

    finds = "trend"

    window: Window = 64

    @property
    def quiet(self) -> float:
        return 2.0

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_TREND,)

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        _trend(readings, out, self.window, *state)


@kernel(allocates=False)
def _level(readings: Readings, out: Scores, window: int, cusum: bool, states: Any) -> None:
    rate = 2 / (window + 1)
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            error = readings.values[i] - state.baseline
            state.count += 1
            if state.count == 1:
                state.baseline = readings.values[i]
                continue
            learnt = clip(error, WILD * max(state.error, readings.grain[i]))
            if state.count < SETTLING_POINTS:
                learnt = error
            # A lone wild reading is for other detectors, and would linger here for many windows.
            error = clip(error, _BASELINE_WINDOWS * abs(learnt))
            state.mean += rate * (error - state.mean)
            if cusum:
                slack = _SLACK * state.error
                state.rise = max(state.rise * (1 - rate / 2) + rate * (error - slack), 0.0)
                state.fall = max(state.fall * (1 - rate / 2) - rate * (error + slack), 0.0)
            out.score[i] = max(state.rise, state.fall) if cusum else abs(state.mean)
            state.error += (abs(learnt) - state.error) / min(state.count - 1, window)
            state.baseline += learnt / min(state.count, _BASELINE_WINDOWS * window)


@kernel(allocates=False)
def _spread(readings: Readings, out: Scores, window: int, states: Any) -> None:
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            square, floor = (readings.values[i] - state.last) ** 2, readings.grain[i] ** 2
            if state.count >= SETTLING_POINTS:
                square = min(square, WILD**2 * max(state.recent, state.usual, floor))
            if state.count:
                state.recent += (square - state.recent) * max(1 / state.count, 2 / (window + 1))
                state.usual += (square - state.usual) / min(state.count, 32 * window)
            if state.count > window:
                ratio = (state.recent + floor) / (state.usual + floor)
                out.score[i] = math.sqrt(max(ratio - 1 - math.log(ratio), 0.0) * window / 2)
            state.count, state.last = state.count + 1, readings.values[i]


@kernel(allocates=False)
def _activity(readings: Readings, out: Scores, window: int, states: Any) -> None:
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            step = abs(readings.values[i] - state.last)
            if state.count >= SETTLING_POINTS:
                step = min(step, WILD / 2 * max(state.recent, state.usual, readings.grain[i]))
            if state.count:
                state.recent += (step - state.recent) * max(1 / state.count, 2 / (window + 1))
                state.usual += (step - state.usual) / min(state.count, 6 * window)
            if state.count >= SETTLING_POINTS:
                out.score[i] = state.recent
            state.count, state.last = state.count + 1, readings.values[i]


@kernel(allocates=False)
def _trend(readings: Readings, out: Scores, window: int, states: Any) -> None:
    """Smoothing twice fits a line by discounted least squares."""
    rate = 2 / (window + 1)
    for run, slot in enumerate(readings.slots):
        state = states[slot]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            if state.count == 0:
                state.once = state.twice = readings.values[i]
            state.count += 1
            fitted, noise = 2 * state.once - state.twice, max(state.error, readings.grain[i])
            error = readings.values[i] - fitted
            if state.count >= SETTLING_POINTS:
                error = clip(error, WILD * noise)
            state.once += rate * (fitted + error - state.once)
            state.twice += rate * (state.once - state.twice)
            rise = state.once - state.twice
            if state.count > window:
                out.score[i] = abs(rise - state.usual) * math.sqrt(window) / noise
            memory = min(state.count, _BASELINE_WINDOWS * window)
            state.error += (abs(error) - state.error) / memory
            state.usual += (rise - state.usual) / memory
