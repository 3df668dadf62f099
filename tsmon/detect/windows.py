"""Detectors that look at sliding windows, as they are or in DFT, wavelet or SAX form."""

import math
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.compiled import kernel
from tsmon.detect.contract import Count, KernelDetector, Scores, Window, Yardstick
from tsmon.detect.scale import Readings
from tsmon.series.forms.choice import projection_matrix
from tsmon.series.forms.symbolic import SAX, sax_breakpoints
from tsmon.series.window_kernels import mean_and_spread, sax_symbol
from tsmon.state import record

ALPHABET = 4
_SLIDER = record(count="i8", origin="f8", score="f8")


class Windows(NamedTuple):
    """The features of each run's windows, laid out as `Runs` lays out points."""

    slots: Ints
    bounds: Ints
    features: Floats
    grain: Floats  # the least change of a feature that means anything


class _Recipe(NamedTuple):
    """Features are a linear map of the window, then perhaps pooled or rounded."""

    matrix: Floats
    bands: Ints  # after the first row, the rows between two of these are pooled into an amplitude
    breakpoints: Floats
    levels: Floats  # the value that stands for each SAX symbol; empty for other forms
    normalise: bool
    gain: float
    hop: int


class WindowDetector(KernelDetector, frozen=True, kw_only=True):
    """Judges a window every `hop` points, and keeps that score until the next.

    `form` gives the features. "raw": the means of `size` equal parts. "dft": the mean, and the
    amplitudes of `size` - 1 bands of frequency. "wavelet": the mean, and the latest coefficient at
    each scale. "sax": a word of `size` symbols. SAX always ignores level and size.

    Args:
        window: How many readings a window holds.
        hop: How many readings pass from one window to the next.
        form: Which features stand for a window: "raw", "dft", "wavelet" or "sax".
        size: How many features there are.
        compare: "values"; "movement" to ignore the level; or "shape" to ignore the size too.
        wavelet: Any discrete wavelet of PyWavelets, for the form "wavelet".

    Example:
        >>> from tsmon.detect import Neighbours
        >>> Neighbours(form="dft", window=32, size=5).dimensions
        5
    """

    window: Window = 16
    hop: Count = 1
    form: Literal["raw", "dft", "wavelet", "sax"] = "raw"
    size: Annotated[int, Meta(ge=2, le=256)] = 4
    compare: Literal["values", "movement", "shape"] = "values"
    wavelet: str = "haar"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size > self.window // (2 if self.form == "dft" else 1):
            raise ValueError(f"`size` {self.size} is too large for a `window` of {self.window}")
        if self.wavelet != "haar":
            _recipe(self)  # refuses a name that PyWavelets does not know

    @property
    def name(self) -> str:
        return super().name if self.form == "raw" else f"{super().name}_{self.form}"

    @property
    def dimensions(self) -> int:
        recipe = _recipe(self)
        return len(recipe.bands) or len(recipe.matrix)

    def model_types(self) -> tuple[DTypeLike, ...]:
        """The type of one series' row, for each array that `judge` is given."""
        raise NotImplementedError

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        """Score each window, then learn it."""
        raise NotImplementedError

    def row_types(self) -> tuple[DTypeLike, ...]:
        return (_SLIDER, ("f8", (self.window,)), *self.model_types())

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        sliders, rings, *model = state
        most = min(len(readings.values), len(readings.values) // self.hop + len(readings.slots))
        features, bounds = np.empty((most, self.dimensions)), np.zeros_like(readings.bounds)
        windows = Windows(readings.slots, bounds, features, np.empty(most))
        ends, scores = np.empty(most, np.int64), np.full(most, np.nan)
        scratch = np.empty(len(_recipe(self).matrix) + self.window + len(readings.values))
        _slide(readings, _recipe(self), sliders, rings, scratch, windows, ends)
        self.judge(windows, scores, *model)
        _hold(readings, sliders, bounds, ends, scores, out.score)


class WindowDistance(WindowDetector, frozen=True, kw_only=True):
    """A detector whose score is a distance between windows' features.

    Judged `against` the series' range, it finds what was never seen before, even in a wild series.

    Args:
        against: What a distance is judged by: the score's own "peaks", or the series' "range".

    Example:
        >>> from tsmon.detect import Neighbours
        >>> Neighbours(against="range").yardstick
        'range'
    """

    against: Literal["peaks", "range"] = "peaks"

    @property
    def yardstick(self) -> Yardstick:
        return self.against if self.noise_gain else "peaks"

    @property
    def noise_gain(self) -> float:
        return 0.0 if _recipe(self).normalise else _recipe(self).gain

    @property
    def quiet(self) -> float:
        if self.form == "sax":
            return 0.35 * math.sqrt(self.size)  # about one symbol in four, off by one
        return 0.07 if self.compare == "shape" else 0.0


@cache
def _recipe(detector: WindowDetector) -> _Recipe:
    window, size = detector.window, detector.size
    bands, levels = np.zeros(0, np.int64), np.zeros(0)
    if detector.form == "dft":
        matrix, bands = _fourier_bands(window, size - 1)
    elif detector.form == "wavelet":
        matrix = _latest_wavelets(window, detector.wavelet)
    else:
        matrix = projection_matrix("paa", window, size)
        matrix /= matrix.sum(axis=1, keepdims=True)
    if detector.form == "sax":
        levels = SAX(size, ALPHABET).levels(np.arange(ALPHABET)[:, None].repeat(size, 1))[:, 0]
    normalise = detector.compare == "shape" or detector.form == "sax"
    if normalise or detector.compare == "movement":
        matrix = matrix - matrix.mean(axis=1, keepdims=True)
    if detector.form == "raw":
        matrix /= math.sqrt(size)  # so that a distance is a root mean square
    gain, breakpoints = float(np.linalg.norm(matrix)), sax_breakpoints(ALPHABET)
    return _Recipe(
        as_floats(matrix), bands, breakpoints, as_floats(levels), normalise, gain, detector.hop
    )


def _fourier_bands(window: int, count: int) -> tuple[Floats, Ints]:
    """Bands widen with frequency, as octaves do. Their amplitudes ignore the phase."""
    spectrum = np.fft.rfft(np.eye(window), axis=0) / window
    waves = np.stack([spectrum.real, spectrum.imag], axis=1)[1:].reshape(-1, window)
    edges = np.unique(np.geomspace(1, len(spectrum), count + 1).round().astype(np.int64))
    return np.vstack([spectrum.real[:1], waves]), 2 * edges - 1


def _latest_wavelets(window: int, wavelet: str) -> Floats:
    """At each scale, the coefficient that the newest point moves most, in the user's units."""
    import pywt

    rest, rows = np.eye(window), []
    for _ in range(window.bit_length() - 1):
        rest, details = pywt.dwt(rest, wavelet, axis=0)
        rows.append(details[np.abs(details[:, -1]).argmax()])
    matrix = np.array([np.ones(window), *rows])
    return as_floats(matrix / np.abs(matrix).sum(axis=1, keepdims=True))


@kernel(allocates=False, fastmath={"reassoc", "contract"})
def _slide(
    readings: Readings,
    recipe: _Recipe,
    sliders: Any,
    rings: Floats,
    scratch: Floats,
    windows: Windows,
    ends: Ints,
) -> None:
    matrix, bands, features = recipe.matrix, recipe.bands, windows.features
    rows, length = matrix.shape
    line, made = scratch[rows:], 0
    for run, slot in enumerate(readings.slots):
        slider, start, stop = sliders[slot], readings.bounds[run], readings.bounds[run + 1]
        if slider.count == 0 and stop > start:
            slider.origin, slider.score = readings.values[start], np.nan
        # The ring and the run in one line, so that no window need be copied. Unsigned indices spare
        # Numba's test for negative ones, so that these loops vectorise.
        before, place = slider.count, slider.count % length
        for k in range(length - place):
            line[k] = rings[slot, np.uint64(place + k)]
        for k in range(place):
            line[np.uint64(length - place + k)] = rings[slot, k]
        for k in range(stop - start):
            line[np.uint64(length + k)] = readings.values[np.uint64(start + k)] - slider.origin
        for k in range(max(stop - start - length, 0), stop - start):
            rings[slot, (before + k) % length] = line[length + k]
        slider.count, first = before + stop - start, max(before + 1, length)
        for count in range(first + -first % recipe.hop, slider.count + 1, recipe.hop):
            i, window = start + count - before - 1, line[count - before : count - before + length]
            scale = 1.0
            if recipe.normalise:
                scale = 1 / max(mean_and_spread(window)[1], readings.grain[i])
            for row in range(rows):
                total = 0.0
                for k in range(length):
                    total += matrix[row, k] * window[k]
                scratch[row] = total * scale
            for column in range(features.shape[1]):
                feature = scratch[column]
                if len(recipe.levels):
                    feature = recipe.levels[sax_symbol(feature, recipe.breakpoints)]
                elif column and len(bands):
                    power = 0.0
                    for row in range(bands[column - 1], bands[column]):
                        power += scratch[row] ** 2
                    feature = math.sqrt(power)
                features[made, column] = feature
            windows.grain[made], ends[made] = readings.grain[i] * scale * recipe.gain, i
            made += 1
        windows.bounds[run + 1] = made


@kernel(allocates=False)
def _hold(
    readings: Readings, sliders: Any, bounds: Ints, ends: Ints, scores: Floats, out: Floats
) -> None:
    for run, slot in enumerate(readings.slots):
        slider, upcoming = sliders[slot], bounds[run]
        for i in range(readings.bounds[run], readings.bounds[run + 1]):
            if upcoming < bounds[run + 1] and ends[upcoming] == i:
                slider.score = scores[upcoming]
                upcoming += 1
            out[i] = slider.score
