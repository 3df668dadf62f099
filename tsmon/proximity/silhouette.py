"""How well clusters are set apart, and the number of clusters that sets them apart best."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError
from tsmon.proximity.distances import Distances, sample

Result = TypeVar("Result")

SAMPLE_SIZE = 2000
_ROWS_AT_ONCE = 64


def silhouette(
    distances: Distances, labels: Ints, seed: int | None = 0, most: int = SAMPLE_SIZE
) -> float:
    """The mean silhouette of up to `most` items. Noise is left out; one cluster gives NaN."""
    clustered = np.flatnonzero(labels >= 0)
    items = clustered[sample(len(clustered), most, seed)]
    return _mean_silhouettes(distances, items, [labels[items]])[0]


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
    labellings = [labels_of(result)[items] for result in results.values()]
    scores = dict(zip(results, _mean_silhouettes(distances, items, labellings), strict=True))
    return results[max(scores, key=lambda k: np.nan_to_num(scores[k], nan=-2))], scores


def _mean_silhouettes(distances: Distances, items: Ints, labellings: list[Ints]) -> list[float]:
    """One pass over half the distances serves every labelling, and holds few of them at once."""
    codes = [np.unique(labels, return_inverse=True)[1] for labels in labellings]
    members = [np.equal.outer(own, np.arange(own.max(initial=0) + 1)) * 1.0 for own in codes]
    sums = [np.zeros(member.shape) for member in members]
    for start in range(0, len(items), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        upper = np.triu(distances(items[start:end], items[start:]), 1)
        for member, total in zip(members, sums, strict=True):
            total[start:end] += upper @ member[start:]
            total[start:] += upper.T @ member[start:end]
    return [_mean_silhouette(total, own) for total, own in zip(sums, codes, strict=True)]


def _mean_silhouette(sums: Floats, labels: Ints) -> float:
    """From each item's summed distance to each cluster. An item alone in its cluster scores 0."""
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if not 1 < len(sizes) < len(labels):
        return np.nan
    means = sums / sizes
    means[own] = np.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        within, between = sums[own] / (sizes[labels] - 1), means.min(axis=1)
        return float(np.nan_to_num((between - within) / np.maximum(within, between)).mean())
