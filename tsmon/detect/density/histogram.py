"""Histogram density of a window's features."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.detect.scale import clip
from tsmon.detect.windows import WindowDetector, Windows

_SETTLING = 32  # windows that only place the bins
_MEMORY = 4096  # windows, after which the counts are halved
_EMPTY = 0.002  # the share of windows that an empty bin is taken to hold
_CENTRE, _SCALE = range(2)


class Histogram(WindowDetector, frozen=True, kw_only=True, tag="histogram"):
    """The root of the room that each earlier window has in this one's bin, summed over features.

    Bins follow each feature's centre and scale, and widen away from the centre, so none is ever
    out of range. It finds a value that falls between two usual ones.

    Args:
        bins: How many bins each feature has.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1520] += 10
        >>> 1500 <= int(np.nanargmax(Histogram(bins=16).score(values))) < 1700
        True
    """

    bins: Annotated[int, Meta(ge=8, le=256)] = 32

    @property
    def quiet(self) -> float:
        return 2.7

    def model_types(self) -> tuple[DTypeLike, ...]:
        return ("i8", ("f8", (self.dimensions, 2)), ("u2", (self.dimensions, self.bins)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        _judge(windows, scores, *model)


@kernel(allocates=False)
def _judge(windows: Windows, scores: Floats, seen: Ints, frames: Floats, counts: Any) -> None:
    _, dimensions, bins = counts.shape
    for run, slot in enumerate(windows.slots):
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            seen[slot] += 1
            counted, rate, room = seen[slot] - _SETTLING, 1 / min(seen[slot], _MEMORY), 0.0
            total = counted if counted < 2 * _MEMORY else _MEMORY + counted % _MEMORY
            for axis in range(dimensions):
                gap = windows.features[i, axis] - frames[slot, axis, _CENTRE]
                if counted > 0:
                    scale = max(frames[slot, axis, _SCALE], windows.grain[i])
                    width = 1 + abs(gap) / (4 * scale)
                    place = int(bins / 2 * (1 + gap / (4 * scale * width)) + 0.5)
                    place = min(max(place, 0), bins - 1)
                    room += width**2 * total / (counts[slot, axis, place] + 1 + _EMPTY * total)
                    counts[slot, axis, place] += 1
                    gap = clip(gap, 8 * scale)
                    frames[slot, axis, _CENTRE] += rate * clip(gap, scale / 4)
                else:
                    frames[slot, axis, _CENTRE] += rate * gap
                if seen[slot] > 1:
                    frames[slot, axis, _SCALE] += rate * (abs(gap) - frames[slot, axis, _SCALE])
            if counted > _SETTLING:
                scores[i] = math.sqrt(room / (dimensions * bins))
            if counted >= 2 * _MEMORY and counted % _MEMORY == 0:
                for axis in range(dimensions):
                    for place in range(bins):
                        counts[slot, axis, place] = np.uint16(counts[slot, axis, place] // 2)
