"""How well clusters are set apart, and the number of clusters that sets them apart best."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError
from tsmon.proximity.distances import Distances, sample

Result = TypeVar("Result")

SAMPLE_SIZE = 2000


def silhouette(
    distances: Distances, labels: Ints, seed: int | None = 0, most: int = SAMPLE_SIZE
) -> float:
    """The mean silhouette of up to `most` items. Noise is left out; one cluster gives NaN."""
    clustered = np.flatnonzero(labels >= 0)
    items = clustered[sample(len(clustered), most, seed)]
    return _mean_silhouette(distances(items, items), labels[items]) if len(items) else np.nan


def choose_k(
    cluster: Callable[[int], Result],
    labels_of: Callable[[Result], Ints],
    distances: Distances,
    count: int,
    candidates: Iterable[int] = range(2, 11),
    seed: int | None = 0,
    most: int = SAMPLE_SIZE,
) -> tuple[Result, dict[int, float]]:
    """The result of `cluster(k)` with the best silhouette, and the silhouette of each k tried."""
    results = {k: cluster(k) for k in candidates if 2 <= k < count}
    if not results:
        raise InputError(f"Choosing k needs more items than clusters, but n_samples={count}.")
    items = sample(count, most, seed)
    matrix = distances(items, items)
    scores = {k: _mean_silhouette(matrix, labels_of(r)[items]) for k, r in results.items()}
    return results[max(scores, key=lambda k: np.nan_to_num(scores[k], nan=-2))], scores


def _mean_silhouette(matrix: Floats, labels: Ints) -> float:
    from sklearn.metrics import silhouette_score

    if not 1 < len(np.unique(labels)) < len(labels):
        return np.nan
    matrix = np.where(np.eye(len(matrix), dtype=np.bool_), 0.0, matrix)
    return float(silhouette_score(matrix, labels, metric="precomputed"))
