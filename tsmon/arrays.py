"""Array types, the conversion that keeps each kernel to one compiled version, and the codec."""

from typing import Any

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


def pack_array(array: NDArray[Any]) -> tuple[str, tuple[int, ...], Any]:
    """Values that MessagePack can hold. Stores keep them, so the form must not change."""
    if array.dtype.kind in "OUT":
        return "O", array.shape, array.ravel().tolist()
    return array.dtype.str, array.shape, array.tobytes()


def unpack_array(dtype: str, shape: tuple[int, ...], cells: Any) -> NDArray[Any]:
    flat = np.array(cells, object) if dtype == "O" else np.frombuffer(cells, dtype).copy()
    return flat.reshape(shape)
