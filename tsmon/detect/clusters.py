"""Online micro-clusters."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.distance.neighbours import Members
from tsmon.detect.distance.reference import least, squared_distances, store
from tsmon.detect.scale import narrow
from tsmon.detect.windows import WindowDistance, Windows
from tsmon.state import record

_MEMORY = 4096  # windows, after which the weights are halved
_FOUNDING_RATE = 1 / 64  # the radius settles where this share of windows found a cluster
_STATE = record(count="i8", clusters="i8", total="f8", radius="f8")


class MicroClusters(WindowDistance, frozen=True, kw_only=True, tag="clusters"):
    """The distance to the nearest centre of a cluster that is not rare.

    A cluster is rare while it holds under `rare` of the windows, so a pattern that has come back
    a few times still stands out.

    Args:
        clusters: How many clusters of windows are kept.
        rare: The share of all windows under which a cluster is rare.

    Example:
        >>> values = np.random.default_rng(0).normal(20, 1, 2000)
        >>> values[1500:1520] += 10
        >>> 1500 <= int(np.nanargmax(MicroClusters().score(values))) < 1700
        True
    """

    clusters: Members = 32
    rare: Annotated[float, Meta(ge=0, le=0.5)] = 0.005

    def model_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE, ("f4", (self.dimensions, self.clusters)), ("f4", (self.clusters,)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        _judge(windows, scores, self.rare, np.empty(self.clusters, np.float32), *model)


@kernel
def _judge(
    windows: Windows,
    scores: Floats,
    rare: float,
    squares: Any,
    states: Any,
    centres: Any,
    all_weights: Any,
) -> None:
    for run, slot in enumerate(windows.slots):
        state, own, weights = states[slot], centres[slot], all_weights[slot]
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            squared_distances(own, state.clusters, windows.features[i], squares)
            if state.count >= len(weights):
                enough = min(rare * state.total, weights.max())
                best = np.inf
                for j in range(state.clusters):
                    best = min(best, squares[j]) if weights[j] >= enough else best
                scores[i] = math.sqrt(best)
            _learn(state, own, weights, windows.features[i], squares)


@kernel
def _learn(state: Any, centres: Any, weights: Any, features: Floats, squares: Any) -> None:
    nearest = least(squares, state.clusters) if state.clusters else 0
    apart = math.sqrt(squares[nearest]) if state.clusters else np.inf
    if apart > state.radius:
        if state.clusters < len(weights):
            place = state.clusters
            state.clusters += 1
        else:
            place = least(weights, len(weights))
            state.radius = min(1.2 * state.radius, apart) if state.radius else apart
        store(centres, place, features)
        weights[place] = 1
    else:
        state.radius *= 1 - 0.2 * _FOUNDING_RATE
        weights[nearest] += 1
        for axis in range(len(features)):
            gap = narrow(features[axis]) - centres[axis, nearest]
            centres[axis, nearest] += gap / weights[nearest]
    state.count, state.total = state.count + 1, state.total + 1
    if state.count % _MEMORY == 0:
        state.total /= 2
        for j in range(len(weights)):
            weights[j] /= 2
