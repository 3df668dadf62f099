"""The distance to the k-th nearest earlier window."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.distance.reference import (
    PROTOTYPES,
    match_prototypes,
    prefetch_next,
    squared_distances,
    store,
)
from tsmon.detect.windows import WindowDistance, Windows

Members = Annotated[int, Meta(ge=16, le=4096)]


class Neighbours(WindowDistance, frozen=True, kw_only=True, tag="knn"):
    """Keeps up to `members` prototypes. Windows that overlap this one by half are no neighbours.

    Args:
        k: The score is the distance to the k-th nearest prototype.
        members: How many earlier windows are kept to compare with.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1520] += 10
        >>> 1500 <= int(np.nanargmax(Neighbours(form="wavelet").score(values))) < 1700
        True
    """

    k: Annotated[int, Meta(ge=1, le=15)] = 1
    members: Members = 128

    @property
    def delay(self) -> int:
        return max(self.window // (2 * self.hop), 1)

    def model_types(self) -> tuple[DTypeLike, ...]:
        return (PROTOTYPES, ("f4", (self.dimensions, self.members)), ("i4", (self.members,)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        _judge(windows, scores, self.k, self.delay, np.empty(self.members, np.float32), *model)


@kernel(allocates=False)
def _judge(
    windows: Windows,
    scores: Floats,
    k: int,
    delay: int,
    squares: Any,
    states: Any,
    members: Any,
    uses: Any,
) -> None:
    for run, slot in enumerate(windows.slots):
        state, own, used = states[slot], members[slot], uses[slot]
        prefetch_next(windows, run, members, uses)
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            features = windows.features[i]
            squared_distances(own, state.members, features, squares)
            scores[i], place = match_prototypes(state, used, squares, k, delay)
            if place >= 0:
                store(own, place, features)
