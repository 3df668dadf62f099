"""Array types, and the conversion that keeps each kernel to one compiled version."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


def as_floats(values: ArrayLike) -> Floats:
    """Numba compiles again for read-only, strided or float32 input, so none reaches it."""
    return np.require(values, np.float64, ["C", "W", "E"])


def as_ints(values: ArrayLike) -> Ints:
    return np.require(values, np.int64, ["C", "W", "E"])
