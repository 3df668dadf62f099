"""SAX: a series as a short word, with a letter for the height of each segment."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from string import ascii_lowercase
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Bools, Bytes, Floats, Ints
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.series.checks import one_series, whole, window_size
from tsmon.series.forms.linear import PAA
from tsmon.series.moments import sliding_moments
from tsmon.series.preparation import znormalise
from tsmon.series.window_kernels import BREAKPOINT_SLACK

# The symbol of every segment of a window that holds a missing value.
MISSING = 255
_RUN = 1024


def sax_breakpoints(alphabet: int) -> Floats:
    """The z-scores that cut the standard normal distribution into equally likely parts.

    Args:
        alphabet: The number of parts, which is that of SAX's letters.

    Example:
        >>> sax_breakpoints(4).round(2).tolist()
        [-0.67, 0.0, 0.67]
    """
    return np.array([NormalDist().inv_cdf(i / alphabet) for i in range(1, alphabet)])


@dataclass(frozen=True)
class SAX:
    """A series as a short word, with a letter for the height of each segment.

    Series are z-normalised first. `transform` gives symbols from 0, and `words` spells them.

    Args:
        size: The letters in a word.
        alphabet: The number of different letters, from 2 to 26.

    Example:
        >>> form = SAX(size=4, alphabet=4)
        >>> form.words(form.transform([[1, 2, 3, 4], [5, 5, 5, 5]]))
        ['abcd', 'cccc']
    """

    size: int = 8
    alphabet: int = 4
    fits_any_length: ClassVar[bool] = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole(self.size, "size"))
        object.__setattr__(self, "alphabet", whole(self.alphabet, "alphabet", 2, 26))

    def transform(self, x: ArrayLike) -> Bytes:
        """The symbols of one series, or of each series of a batch."""
        return self.quantise(PAA(self.size).transform(znormalise(x)))

    def quantise(self, means: Floats) -> Bytes:
        """The symbol of each segment mean of a z-normalised series."""
        symbols = np.searchsorted(sax_breakpoints(self.alphabet), means + BREAKPOINT_SLACK, "right")
        return np.where(np.isnan(means), MISSING, symbols).astype(np.uint8)

    def sliding(self, x: ArrayLike, window: int, step: int = 1, flat: float | None = None) -> Bytes:
        """The symbols of each sliding window, a row each, in time that does not grow with it.

        Args:
            x: A series of one channel.
            window: The window's length in points.
            step: The points from the start of one window to that of the next.
            flat: The standard deviation, in the series' unit, up to which a window counts as flat.
                The default is a ten-thousandth of the usual one.
        """
        values = one_series(x, missing=True)
        window, step = window_size(window, len(values)), whole(step, "step")
        if window < self.size:
            raise InputError(f"A size of {self.size} needs as many points, but there are {window}.")
        moments = sliding_moments(values, window, flat)
        out = np.empty((len(moments.means), self.size), np.uint8)
        _slide(*moments, sax_breakpoints(self.alphabet) - BREAKPOINT_SLACK, out)
        return np.ascontiguousarray(out[::step])

    def words(self, symbols: ArrayLike) -> list[str]:
        """Each row of symbols as letters. A window with a missing value reads as question marks."""
        letters = np.frombuffer(ascii_lowercase.ljust(256, "?").encode(), np.uint8)
        rows = np.ascontiguousarray(letters[np.asarray(symbols).reshape(-1, self.size)])
        return list(rows.view(f"S{self.size}")[:, 0].astype(str).tolist())

    def levels(self, symbols: ArrayLike) -> Floats:
        """The z-score that each symbol stands for: the median of its part of the distribution."""
        return sax_breakpoints(2 * self.alphabet)[::2][self._own(symbols)]

    def embed(self, symbols: ArrayLike, length: int) -> Floats:
        """Coordinates in which Euclidean distance is that of the words' reconstructions."""
        return PAA(self.size).embed(self.levels(symbols), length)

    def reconstruct(self, symbols: ArrayLike, length: int) -> Floats:
        """The z-normalised series of `length` points that a word describes."""
        return PAA(self.size).reconstruct(self.levels(symbols), length)

    def lower_bound(self, a: ArrayLike, b: ArrayLike, length: int) -> Floats:
        """MINDIST, which never exceeds the Euclidean distance of the z-normalised series."""
        first, second = self._own(a), self._own(b)
        edges = np.concatenate(([-np.inf], sax_breakpoints(self.alphabet), [np.inf]))
        gaps = np.maximum(
            edges[np.maximum(first, second)] - edges[np.minimum(first, second) + 1], 0
        )
        return PAA(self.size).lower_bound(gaps, np.zeros(self.size), length)

    def _own(self, symbols: ArrayLike) -> Ints:
        if isinstance(symbols, str):
            symbols = [ord(letter) - ord("a") for letter in symbols]
        array = np.asarray(symbols)
        fits = array.dtype.kind in "iu" and array.shape[-1:] == (self.size,)
        if not fits or ((array < 0) | (array >= self.alphabet)).any():
            raise InputError(f"Expected words of {self.size} symbols below {self.alphabet}.")
        return array.astype(np.int64)


def reduce_numerosity(symbols: ArrayLike) -> Ints:
    """The row numbers at which a sliding word differs from the one before.

    Args:
        symbols: A row for each window, as `SAX.sliding` gives them.

    Example:
        >>> reduce_numerosity([[0, 1], [0, 1], [1, 1], [0, 1]]).tolist()
        [0, 2, 3]
    """
    rows = np.asarray(symbols)
    if len(rows) == 0:
        return np.empty(0, np.int64)
    changed = (rows[1:] != rows[:-1]).reshape(len(rows) - 1, rows[0].size).any(axis=1)
    return np.flatnonzero(np.concatenate(([True], changed)))


@kernel
def _slide(
    values: Floats, means: Floats, scales: Floats, restarts: Bools, breakpoints: Floats, out: Bytes
) -> None:
    """Segment means are differences of running sums, taken afresh for each run of windows."""
    count, segments = out.shape
    window = len(values) - count + 1
    longest = max(_RUN, window)
    sums, heights = np.zeros(longest + window + 1), np.empty(longest)
    symbols = np.empty(longest, np.int64)
    start = 0
    while start < count:
        size = 1
        while size < longest and start + size < count and not restarts[start + size]:
            size += 1
        run, run_means, run_scales = values[start:], means[start:], scales[start:]
        origin, total = means[start], 0.0
        for i in range(size + window - 1):
            total += run[i] - origin
            sums[i + 1] = total
        for segment in range(segments):
            left, right = segment * window / segments, (segment + 1) * window / segments
            before, after = sums[int(left) :], sums[int(right) :]
            left_part, right_part = left - int(left), right - int(right)
            for i in range(size):
                total = after[i] + right_part * (after[i + 1] - after[i])
                total -= before[i] + left_part * (before[i + 1] - before[i])
                heights[i] = (total * (segments / window) + origin - run_means[i]) * run_scales[i]
                symbols[i] = MISSING if math.isnan(run_scales[i]) else 0
            for level in range(len(breakpoints)):
                edge = breakpoints[level]
                for i in range(size):
                    symbols[i] += heights[i] >= edge
            words = out[start:]
            for i in range(size):
                words[i, segment] = symbols[i]
        start += size
