"""A change of rhythm, seen in the DFT."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.detect.contract import Count, Window
from tsmon.detect.windows import WindowDetector, Windows

_MEMORY = 256  # windows


class SpectralChange(WindowDetector, frozen=True, kw_only=True, tag="spectrum"):
    """How far the bands' log amplitudes lie from their means, each in its own deviations.

    Example:
        >>> import numpy as np
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1600] += 9 * np.sin(np.arange(100))
        >>> 1500 <= int(np.nanargmax(SpectralChange().score(values))) < 1700
        True
    """

    finds = "rhythm"

    window: Window = 64
    hop: Count = 8
    form: Literal["dft"] = "dft"
    size: Annotated[int, Meta(ge=2, le=256)] = 6

    @property
    def name(self) -> str:
        return "spectrum"

    @property
    def quiet(self) -> float:
        return math.sqrt(self.dimensions)

    def model_types(self) -> tuple[DTypeLike, ...]:
        return ("i8", ("f8", (2, self.dimensions)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        _judge(windows, scores, *model)


@kernel
def _judge(windows: Windows, scores: Floats, counts: Ints, moments: Floats) -> None:
    for run, slot in enumerate(windows.slots):
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            counts[slot] += 1
            rate, total = 1 / min(counts[slot], _MEMORY), 0.0
            for band in range(1, windows.features.shape[1]):
                level = math.log(windows.features[i, band] + windows.grain[i] / 2)
                error = level - moments[slot, 0, band]
                total += error**2 / (moments[slot, 1, band] + 0.01)
                moments[slot, 0, band] += rate * error
                if counts[slot] > 1:
                    moments[slot, 1, band] += rate * (min(error**2, 4.0) - moments[slot, 1, band])
            if counts[slot] > 16:
                scores[i] = math.sqrt(total)
