"""Discords: stretches unlike any earlier one, by Euclidean distance or DTW."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.contract import Count, Window
from tsmon.detect.distance.neighbours import Members, Neighbours
from tsmon.detect.distance.reference import match_prototypes, squared_distances, store
from tsmon.detect.windows import Windows
from tsmon.series.distances.warping import squared_dtw


class Discords(Neighbours, frozen=True, kw_only=True, tag="discord"):
    """The nearest neighbour of a long window's shape. DTW may warp by `radius` features.

    Args:
        metric: "euclidean", or "dtw" for a cycle whose pace varies.
        radius: By how many features DTW may shift one window against the other.

    Example:
        >>> values = np.sin(np.arange(2000) * np.pi / 20)
        >>> values[1500:1560] = 0
        >>> 1500 <= int(np.nanargmax(Discords(window=40, hop=1).score(values))) < 1700
        True
    """

    window: Window = 128
    hop: Count = 8
    size: Annotated[int, Meta(ge=2, le=256)] = 16
    compare: Literal["values", "movement", "shape"] = "shape"
    members: Members = 96
    metric: Literal["euclidean", "dtw"] = "euclidean"
    radius: Count = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.metric == "dtw" and self.form in ("dft", "wavelet"):
            raise ValueError('DTW warps time, so it needs the `form` "raw" or "sax"')

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        if self.metric == "euclidean":
            super().judge(windows, scores, *model)
        else:
            scratch = np.empty(self.members, np.float32), np.empty((2, self.size + 1))
            _judge(windows, scores, self.k, self.delay, self.radius, *scratch, *model)


@kernel
def _judge(
    windows: Windows,
    scores: Floats,
    k: int,
    delay: int,
    radius: int,
    squares: Any,
    scratch: Floats,
    states: Any,
    members: Any,
    uses: Any,
) -> None:
    other, row = scratch[0, :-1], scratch[1]
    for run, slot in enumerate(windows.slots):
        state, own, used = states[slot], members[slot], uses[slot]
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            features = windows.features[i]
            squared_distances(own, state.members, features, squares)
            for j in range(state.members):
                for axis in range(len(other)):
                    other[axis] = own[axis, j]
                # Warping can only shorten a distance, so the straight one bounds the search.
                warped = squared_dtw(features, other, radius, np.float64(squares[j]), row)
                squares[j] = min(squares[j], warped)
            scores[i], place = match_prototypes(state, used, squares, k, delay)
            if place >= 0:
                store(own, place, features)
