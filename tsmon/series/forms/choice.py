"""Representations by name, and over the windows of a stream."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.errors import check_choice
from tsmon.series.checks import one_series, whole
from tsmon.series.forms.linear import DFT, PAA, LinearForm, Wavelet
from tsmon.series.forms.symbolic import SAX
from tsmon.series.moments import FLAT_STATE_SIZE, checked_flat, learn_flat
from tsmon.series.window_kernels import project_into, znormalise_into

Form = LinearForm | SAX
FORMS = ("dft", "wavelet", "paa", "sax")


def representation(name: str, size: int = 8, wavelet: str = "haar", alphabet: int = 4) -> Form:
    """A representation by its name.

    Args:
        name: "dft", "wavelet", "paa" or "sax".
        size: How many coefficients, segments or letters it keeps.
        wavelet: For "wavelet", the name of a discrete wavelet of PyWavelets.
        alphabet: For "sax", the number of different letters, from 2 to 26.

    Example:
        >>> representation("sax", size=4)
        SAX(size=4, alphabet=4)
    """
    if check_choice("representation", name, FORMS) == "sax":
        return SAX(size, alphabet)
    return _linear_form(name, size, wavelet)


def projection_matrix(form: str, window: int, size: int, wavelet: str = "haar") -> Floats:
    """The matrix, shaped (size, window), whose product with a window is its coefficients.

    Args:
        form: "dft", "wavelet" or "paa".
        window: The window's length in points.
        size: The number of coefficients.
        wavelet: For "wavelet", the name of a discrete wavelet of PyWavelets.

    Example:
        >>> projection_matrix("paa", window=4, size=2).tolist()
        [[0.5, 0.5, 0.0, 0.0], [0.0, 0.0, 0.5, 0.5]]
    """
    return _linear_form(form, size, wavelet).matrix(window)


def _linear_form(name: str, size: int, wavelet: str) -> LinearForm:
    if check_choice("representation", name, FORMS[:3]) == "wavelet":
        return Wavelet(size, wavelet)
    return DFT(size) if name == "dft" else PAA(size)


class StreamingWindows:
    """Each sliding window of a stream in a chosen form, however the points are cut into batches.

    Args:
        form: The representation, such as `PAA(8)` or `SAX(8, 4)`.
        window: The window's length in points.
        step: The points from the start of one window to that of the next.
        normalise: Z-normalise each window first. For SAX, that is always done.
        flat: The standard deviation, in the series' unit, up to which a window counts as flat. By
            default it is judged from the points so far.

    Example:
        >>> windows = StreamingWindows(PAA(2), window=4)
        >>> windows.update([1, 3, 5]).tolist(), windows.update([7, 9]).tolist()
        ([], [[2.0, 6.0], [4.0, 8.0]])
    """

    def __init__(
        self,
        form: Form,
        window: int,
        step: int = 1,
        normalise: bool = False,
        flat: float | None = None,
    ) -> None:
        self.form, self.window, self.step = form, whole(window, "window"), whole(step, "step")
        self._normalise = normalise or isinstance(form, SAX)
        self._matrix = (PAA(form.size) if isinstance(form, SAX) else form).matrix(self.window)
        self._learns_flat = flat is None
        self._flat = np.zeros(FLAT_STATE_SIZE)
        self._flat[0] = checked_flat(flat or 0.0)
        self._tail = np.empty(0)
        self._passed = 0

    def update(self, points: ArrayLike) -> NDArray[Any]:
        """A row for each window that these points complete. Row k overall starts at k * step."""
        values = self._tail
        if np.size(points):
            values = np.concatenate((values, one_series(np.atleast_1d(points), "points", True)))
        count = max(0, len(values) - self.window + 1)
        out = np.empty((len(range(-self._passed % self.step, count, self.step)), self.form.size))
        options = self.step, self._normalise, self._learns_flat
        _project_stream(values, self._passed, *options, self._flat, self._matrix, out)
        self._tail, self._passed = values[count:].copy(), self._passed + count
        return self.form.quantise(out) if isinstance(self.form, SAX) else out


@kernel
def _project_stream(
    values: Floats,
    passed: int,
    step: int,
    normalise: bool,
    learns_flat: bool,
    flat: Floats,
    matrix: Floats,
    out: Floats,
) -> None:
    size, row = matrix.shape[1], 0
    shape = np.empty(size)
    for start in range(len(values) - size + 1):
        window = values[start : start + size]
        wanted, due = (passed + start) % step == 0, (passed + start) % size == 0
        if normalise and (wanted or due):
            spread = znormalise_into(window, flat[0], shape)
            if due and learns_flat and spread >= 0:
                learn_flat(flat, spread)
        if wanted:
            project_into(matrix, shape if normalise else window, out[row])
            row += 1
