"""Distance-based outliers, DB(p, d), after Knorr and Ng."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.detect.contract import Yardstick
from tsmon.detect.distance.neighbours import Members
from tsmon.detect.distance.reference import kth_least, place_in_sample, squared_distances, store
from tsmon.detect.windows import WindowDistance, Windows


class DistanceOutliers(WindowDistance, frozen=True, kw_only=True, tag="db_outlier"):
    """Scores above 1 when at least a share `p` of a sample of windows lie further off than `d`.

    With no `d`, that distance is learnt from the series.

    Args:
        p: The share of the sample that must lie further off than `d`.
        d: The distance, between windows' features.
        members: How many earlier windows are kept to compare with.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1520] += 10
        >>> 1500 <= int(np.nanargmax(DistanceOutliers(p=0.99).score(values))) < 1700
        True
    """

    p: Annotated[float, Meta(ge=0.5, le=1)] = 0.98
    d: Annotated[float, Meta(gt=0)] | None = None
    members: Members = 256

    @property
    def yardstick(self) -> Yardstick:
        return "one" if self.d else super().yardstick

    def model_types(self) -> tuple[DTypeLike, ...]:
        return ("i8", ("f4", (self.dimensions, self.members)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        _judge(windows, scores, self.p, self.d or 1.0, np.empty(self.members, np.float32), *model)


@kernel
def _judge(
    windows: Windows, scores: Floats, p: float, d: float, squares: Any, seen: Ints, members: Any
) -> None:
    size = members.shape[2]
    allowed_near = int((1 - p) * size + 1e-9)
    for run, slot in enumerate(windows.slots):
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            if seen[slot] >= size:
                squared_distances(members[slot], size, windows.features[i], squares)
                scores[i] = kth_least(squares, size, allowed_near + 1) / d
            place = place_in_sample(seen[slot], size)
            if place >= 0:
                store(members[slot], place, windows.features[i])
            seen[slot] += 1
