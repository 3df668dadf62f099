"""The Mahalanobis distance of a window's features."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.detect.windows import WindowDetector, Windows

_MEMORY = 4000  # windows
_REFRESH = 16
_WILD = 3.0  # times the usual distance, past which a window is learnt as if it were nearer


class Mahalanobis(WindowDetector, frozen=True, kw_only=True, tag="mahalanobis"):
    """The distance from the mean window, allowing for how its features vary together.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1520] += 10
        >>> 1500 <= int(np.nanargmax(Mahalanobis().score(values))) < 1700
        True
    """

    @property
    def quiet(self) -> float:
        return math.sqrt(self.dimensions) + 1.5

    def model_types(self) -> tuple[DTypeLike, ...]:
        size = self.dimensions
        return ("i8", ("f8", (size,)), ("f8", (size, size)), ("f8", (size, size)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        _judge(windows, scores, np.empty((2, self.dimensions)), *model)


@kernel
def _judge(
    windows: Windows,
    scores: Floats,
    scratch: Floats,
    counts: Ints,
    means: Floats,
    covariances: Floats,
    roots: Floats,
) -> None:
    size = means.shape[1]
    gap, white = scratch[0], scratch[1]
    for run, slot in enumerate(windows.slots):
        mean, covariance, root = means[slot], covariances[slot], roots[slot]
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            for a in range(size):
                gap[a] = windows.features[i, a] - mean[a]
            shrink = 1.0
            if counts[slot] >= _REFRESH * (1 + size // 4):
                if counts[slot] % _REFRESH == 0:
                    _cholesky(covariance, windows.grain[i] ** 2 / size, root)
                total = 0.0
                for a in range(size):
                    rest = gap[a]
                    for b in range(a):
                        rest -= root[a, b] * white[b]
                    white[a] = rest / root[a, a]
                    total += white[a] ** 2
                scores[i] = math.sqrt(total)
                shrink = min(_WILD * math.sqrt(size / total), 1.0)
            counts[slot] += 1
            rate = 1 / min(counts[slot], _MEMORY)
            for a in range(size):
                mean[a] += rate * shrink * gap[a]
                for b in range(a + 1):
                    product = shrink**2 * gap[a] * gap[b]
                    covariance[a, b] = (1 - rate) * (covariance[a, b] + rate * product)


@kernel
def _cholesky(covariance: Floats, ridge: float, root: Floats) -> None:
    """LAPACK's would cost more to call than to run, and fails on a series that is constant."""
    for a in range(len(root)):
        for b in range(a + 1):
            rest = covariance[a, b]
            for c in range(b):
                rest -= root[a, c] * root[b, c]
            if a == b:
                root[a, a] = math.sqrt(max(rest, 1e-12 * covariance[a, a]) + ridge)
            else:
                root[a, b] = rest / root[b, b]
