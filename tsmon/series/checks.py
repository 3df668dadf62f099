"""Turning what callers pass into arrays that kernels can trust, or into a clear error."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, as_floats
from tsmon.errors import InputError

# Sums of products of squares stay within float64 below this size.
LARGEST = 1e100


def numbers(values: ArrayLike, name: str, missing: bool = False) -> Floats:
    """A non-empty float array. With `missing`, NaN is kept and infinity becomes NaN."""
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse, and a series is dense. Pass {name}.toarray().")
    try:
        if np.asarray(values).dtype.kind in "cmM":
            raise TypeError("they are complex numbers or times")
        array = as_floats(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers, in rows of one length: {error}") from None
    if array.size == 0:
        raise InputError(f"{name} is empty.")
    if array.min() >= -LARGEST and array.max() <= LARGEST:
        return array
    if missing:
        array = np.where(np.isfinite(array), array, np.nan)
    bad = np.argwhere(np.abs(array) > LARGEST if missing else ~(np.abs(array) <= LARGEST))
    if len(bad) == 0:
        return array
    value, place = array[tuple(bad[0])], ", ".join(map(str, bad[0]))
    if math.isfinite(value):
        raise InputError(f"{name}[{place}] is {value:g}, and the limit is {LARGEST:g}.")
    shown = "NaN" if math.isnan(value) else value
    raise InputError(f"{name}[{place}] is {shown}. Drop it, or fill it in with fill_gaps().")


def one_series(values: ArrayLike, name: str = "x", missing: bool = False) -> Floats:
    """A series of one channel. A table of one column counts as one."""
    array = numbers(values, name, missing)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one series of numbers, but its shape is {array.shape}.")
    return array


def series_or_batch(values: ArrayLike, name: str = "x") -> Floats:
    """One series, or any array whose last axis is time."""
    array = numbers(values, name)
    if array.ndim == 0:
        raise InputError(f"{name} must be a series, not one number.")
    return array


def points(values: ArrayLike, name: str) -> Floats:
    """A series as a table, with a row a point and a column a channel."""
    array = numbers(values, name)
    if array.ndim not in (1, 2):
        raise InputError(
            f"{name} must have shape (length,) or (length, channels), not {array.shape}."
        )
    refuse_channels_first(array, name)
    return array.reshape(len(array), -1)


def refuse_channels_first(series: Floats, name: str) -> None:
    """Some libraries put time last. Read as one point of many channels, that would not warp."""
    if series.ndim == 2 and series.shape[0] == 1 < series.shape[1]:
        raise InputError(
            f"{name} has shape {series.shape}, but a series is (length, channels). Transpose it."
        )


def whole(value: Any, name: str, least: int = 1, most: int | None = None) -> int:
    if not isinstance(value, Real) or not math.isfinite(value) or value != math.floor(value):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    number = round(float(value))
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be {allowed}, not {number}.")
    return number


def window_size(window: Any, length: int, least: int = 1) -> int:
    size = whole(window, "window", least)
    if size > length:
        raise InputError(f"The window of {size} points is longer than the series of {length}.")
    return size


def band_radius(radius: Any, length: int) -> int:
    """A radius in samples. None is no band, and a number between 0 and 1 is a share of `length`."""
    if radius is None or radius == math.inf:
        return length
    if type(radius) is int and radius >= 0:
        return min(radius, length)
    if isinstance(radius, float | np.floating) and 0 < radius < 1:
        return math.ceil(round(float(radius) * length, 6))
    return min(whole(radius, "radius", 0), length)
