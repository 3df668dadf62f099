"""Representations that are linear in the series: Fourier, wavelet and segment means."""

import math
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, as_floats
from tsmon.compiled import kernel
from tsmon.errors import InputError, check_choice
from tsmon.series.checks import one_series, series_or_batch, whole, window_size
from tsmon.series.moments import sliding_moments
from tsmon.series.preparation import segment_means
from tsmon.series.window_kernels import project_into


@dataclass(frozen=True)
class LinearForm(ABC):
    """A series as its `size` coarsest coefficients. Time is the last axis of every array."""

    size: int = 8
    fits_any_length: ClassVar[bool] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole(self.size, "size"))

    def transform(self, x: ArrayLike) -> Floats:
        """The coefficients of one series, or of each series of a batch."""
        values = series_or_batch(x)
        self._checked(values.shape[-1])
        return self._transform(values)

    def reconstruct(self, coefficients: ArrayLike, length: int) -> Floats:
        """The series of `length` points that the coefficients describe."""
        return self._reconstruct(self._own(coefficients), self._checked(length))

    def lower_bound(self, a: ArrayLike, b: ArrayLike, length: int) -> Floats:
        """A distance between coefficients that never exceeds their series' Euclidean distance."""
        gaps = self.embed(self._own(a) - self._own(b), length)
        return np.sqrt(np.square(gaps).sum(axis=-1))  # type: ignore[no-any-return]

    def embed(self, coefficients: Floats, length: int) -> Floats:
        """Coordinates in which Euclidean distance is `lower_bound`."""
        return coefficients

    def matrix(self, window: int) -> Floats:
        """The (size, window) matrix whose product with a window is its coefficients."""
        return as_floats(self._matrix(self._checked(window)))

    def sliding(
        self,
        x: ArrayLike,
        window: int,
        step: int = 1,
        normalise: bool = False,
        flat: float | None = None,
    ) -> Floats:
        """The coefficients of each sliding window, a row each. A gap gives rows of NaN.

        Args:
            x: A series of one channel.
            window: The window's length in points.
            step: The points from the start of one window to that of the next.
            normalise: Z-normalise each window first.
            flat: The standard deviation, in the series' unit, up to which a window counts as flat.
                The default is a ten-thousandth of the usual one.
        """
        values = one_series(x, missing=True)
        window, step = window_size(window, len(values)), whole(step, "step")
        count = len(values) - window + 1
        if normalise:
            values, means, scales, _ = sliding_moments(values, window, flat)
        else:
            means, scales = np.zeros(count), np.ones(count)
        out = np.empty(((count - 1) // step + 1, self.size))
        _project_windows(values, means, scales, step, self.matrix(window), out)
        return out

    def _checked(self, length: int) -> int:
        if whole(length, "length") < self.size:
            raise InputError(f"A size of {self.size} needs as many points, but there are {length}.")
        return int(length)

    def _own(self, coefficients: ArrayLike) -> Floats:
        values = series_or_batch(coefficients, "coefficients")
        if values.shape[-1] != self.size:
            raise InputError(f"Expected {self.size} coefficients, not {values.shape[-1]}.")
        return values

    @abstractmethod
    def _transform(self, values: Floats) -> Floats: ...

    @abstractmethod
    def _reconstruct(self, coefficients: Floats, length: int) -> Floats: ...

    @abstractmethod
    def _matrix(self, window: int) -> Floats: ...


@dataclass(frozen=True)
class DFT(LinearForm):
    """A series as its lowest frequencies: the level, then each real and imaginary part.

    They are scaled so that the full set keeps Euclidean distances.

    Args:
        size: How many real numbers to keep.

    Example:
        >>> DFT(3).transform([3, 2, 1, 2]).round(3).tolist()
        [4.0, 1.414, 0.0]
    """

    def _layout(self, length: int) -> tuple[Any, Floats]:
        """Where each coefficient lies in a spectrum seen as floats, and its weight."""
        places = np.arange(1, self.size + 1)
        places[0] = 0
        unpaired = (places == 0) | (places == length)
        return places, np.where(unpaired, 1.0, math.sqrt(2))

    def _transform(self, values: Floats) -> Floats:
        places, weights = self._layout(values.shape[-1])
        spectrum = np.ascontiguousarray(np.fft.rfft(values, norm="ortho"))
        return spectrum.view(np.float64)[..., places] * weights

    def _reconstruct(self, coefficients: Floats, length: int) -> Floats:
        places, weights = self._layout(length)
        spectrum = np.zeros((*coefficients.shape[:-1], length // 2 + 1), np.complex128)
        spectrum.view(np.float64)[..., places] = coefficients / weights
        return np.fft.irfft(spectrum, length, norm="ortho")

    def _matrix(self, window: int) -> Floats:
        return self._reconstruct(np.eye(self.size), window)


@dataclass(frozen=True)
class PAA(LinearForm):
    """Piecewise aggregate approximation: a series as the means of equal segments.

    Args:
        size: The number of segments.

    Example:
        >>> PAA(2).transform([1, 3, 5, 9]).tolist()
        [2.0, 7.0]
    """

    fits_any_length = True

    def embed(self, coefficients: Floats, length: int) -> Floats:
        return coefficients * math.sqrt(self._checked(length) / self.size)

    def _transform(self, values: Floats) -> Floats:
        return segment_means(values, self.size)

    def _reconstruct(self, coefficients: Floats, length: int) -> Floats:
        return segment_means(coefficients, length)

    def _matrix(self, window: int) -> Floats:
        return segment_means(np.eye(self.size), window) * (self.size / window)


@dataclass(frozen=True)
class Wavelet(LinearForm):
    """A series as the coarsest coefficients of its discrete wavelet transform.

    The transform goes to its full depth, and takes the series as periodic.

    Args:
        size: How many coefficients to keep.
        name: Any discrete wavelet of PyWavelets, such as "haar" or "db2".

    Example:
        >>> Wavelet(2, "haar").transform([1, 3, 5, 7]).round(3).tolist()
        [8.0, -4.0]
    """

    name: str = "haar"

    def __post_init__(self) -> None:
        import pywt

        super().__post_init__()
        check_choice("wavelet", self.name, pywt.wavelist(kind="discrete"))

    def embed(self, coefficients: Floats, length: int) -> Floats:
        import pywt

        exact = pywt.Wavelet(self.name).orthogonal and self.name != "dmey"
        if exact and self._checked(length).bit_count() == 1:
            return coefficients
        # Padding at odd lengths, and biorthogonal filters, stretch some directions. Undo that.
        directions, stretch, _ = np.linalg.svd(self.matrix(length), full_matrices=False)
        kept = stretch > 1e-9 * stretch[0]
        return coefficients @ (directions[:, kept] / stretch[kept])  # type: ignore[no-any-return]

    def _levels(self, values: Floats) -> list[Floats]:
        import pywt

        depth = (values.shape[-1] - 1).bit_length()
        with warnings.catch_warnings(action="ignore"):  # deep levels wrap around, as they should
            return list(pywt.wavedec(values, self.name, "periodization", depth))

    def _checked(self, length: int) -> int:
        # Each odd level is padded, so there can be more coefficients than points.
        if self.size > sum(_level_sizes(whole(length, "length"))):
            super()._checked(length)
        return int(length)

    def _transform(self, values: Floats) -> Floats:
        return np.concatenate(self._levels(values), axis=-1)[..., : self.size].copy()

    def _split(self, coefficients: Floats, length: int) -> list[Floats]:
        borders = np.cumsum(_level_sizes(length))
        padded = np.zeros((*coefficients.shape[:-1], borders[-1]))
        padded[..., : self.size] = coefficients
        return np.split(padded, borders[:-1], axis=-1)

    def _reconstruct(self, coefficients: Floats, length: int) -> Floats:
        import pywt

        series = pywt.waverec(self._split(coefficients, length), self.name, "periodization")
        return as_floats(series[..., :length])

    def _matrix(self, window: int) -> Floats:
        import pywt

        # Synthesis with the analysis filters reversed is the transform's transpose.
        low, high, _, _ = pywt.Wavelet(self.name).filter_bank
        transposed = pywt.Wavelet(filter_bank=(low, high, low[::-1], high[::-1]))
        rows, *details = self._split(np.eye(self.size), window)
        for detail, length in zip(details, [*_level_sizes(window), window][2:], strict=True):
            rows = pywt.idwt(rows, detail, transposed, "periodization")
            if length % 2:  # the transform padded this level with its last value
                rows[:, -2] += rows[:, -1]
            rows = rows[:, :length]
        return rows


def _level_sizes(length: int) -> list[int]:
    sizes = []
    while length > 1:
        length = (length + 1) // 2
        sizes.append(length)
    return [1, *reversed(sizes)]


@kernel
def _project_windows(
    values: Floats, means: Floats, scales: Floats, step: int, matrix: Floats, out: Floats
) -> None:
    shape = np.empty(matrix.shape[1])
    for row in range(len(out)):
        start = row * step
        window, mean, scale = values[start:], means[start], scales[start]
        for i in range(len(shape)):
            shape[i] = (window[i] - mean) * scale
        project_into(matrix, shape, out[row])
