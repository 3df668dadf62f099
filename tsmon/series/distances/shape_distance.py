"""Shape-based distance: one less the best cross-correlation of two z-normalised series."""

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Floats, Ints
from tsmon.series.collection import Collection
from tsmon.series.preparation import znormalise

Spectra = NDArray[np.complex128]


def unit_shapes(series: Collection) -> Collection:
    """Each series z-normalised and scaled to a norm of 1. A flat one is zeros."""
    shapes = series.map(znormalise)
    norms = np.sqrt(np.add.reduceat(np.square(shapes.values), shapes.starts[:-1]))
    values = shapes.values / np.repeat(np.where(norms > 0, norms, 1.0), np.diff(shapes.starts))
    return Collection(values, shapes.starts, shapes.channels)


def transform_size(first: int, second: int) -> int:
    """An even, quick length of transform at which no shift of these lengths wraps around."""
    power = 1 << (first + second - 1).bit_length()
    return next(
        size
        for size in (power * 5 // 8, power * 3 // 4, power)
        if size >= first + second and size % 2 == 0
    )


def spectra(shapes: Collection, size: int) -> Spectra:
    """Shaped (series, channels, frequencies)."""
    out = np.empty((len(shapes), shapes.channels, size // 2 + 1), np.complex128)
    for group in shapes.groups():
        out[group] = np.fft.rfft(np.swapaxes(shapes.take(group).stacked(""), 1, 2), size)
    return out


def best_shifts(one: Spectra, many: Spectra) -> tuple[Floats, Ints]:
    """The distance from one shape to each of many, and how far to delay each to match it best."""
    products = one[0] * many[:, 0].conj()
    for channel in range(1, len(one)):
        products += one[channel] * many[:, channel].conj()
    correlations = np.fft.irfft(products)
    size, shifts = correlations.shape[1], correlations.argmax(axis=1)
    best = correlations[np.arange(len(many)), shifts]
    if not one.any():
        best = np.where(many.any(axis=(1, 2)), 0.0, 1.0)  # two flat series have one shape
    return np.maximum(1 - best, 0.0), np.where(shifts > size // 2, shifts - size, shifts)
