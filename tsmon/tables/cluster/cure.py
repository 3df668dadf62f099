"""CURE (Guha, Rastogi and Shim): a cluster is a few scattered points, shrunk towards its mean."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from scipy.spatial.distance import cdist

from tsmon.arrays import Floats, Ints
from tsmon.proximity.distances import sample
from tsmon.tables.base import Count, Within, check_range
from tsmon.tables.cluster.base import CountedClusterer, Partition

# A cluster that is this many times smaller than the average is taken for outliers.
_STUNTED = 5


class CURE(CountedClusterer):
    """Merges clusters by a few scattered points of each, so that it follows long, uneven shapes.

    Clusters that are slow to grow are dropped along the way, so that stray rows neither form
    clusters nor join two.

    Args:
        n_clusters: How many clusters to find. "auto" takes the count with the best silhouette.
        max_clusters: The most clusters that "auto" tries.
        n_representatives: How many points stand for a cluster.
        shrink: How far those points move towards their cluster's mean: from 0, like single linkage,
            to 1, like centroid linkage.
        scale: How numbers are scaled first: zscore, range, mean_deviation or none.
        max_samples: The most rows to merge. Every row then joins its nearest representative.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> CURE(2).fit([[0], [1], [2], [10], [11]]).labels_.tolist()
        [0, 0, 0, 1, 1]
    """

    n_representatives: Count = 10
    shrink: Annotated[float, Within(0, 1)] = 0.3
    scale: str = "zscore"
    max_samples: int = 2500

    def _prepare(self, points: Floats, most: int) -> Callable[[int], Partition]:
        check_range("max_samples", self.max_samples, most, 10_000, whole=True)
        chosen = points[sample(len(points), self.max_samples, self.random_state)]
        merger, stages = _Merger(chosen, self.n_representatives, self.shrink), {}
        for count in sorted({len(chosen) // 3, 3 * most}, reverse=True):
            if most < count < len(merger.members):
                merger.merge_down_to(count)
                merger.drop_smaller_than(max(2, len(chosen) / count / _STUNTED), keep=most)
        for k in range(most, 0, -1):
            merger.merge_down_to(k)
            standing = np.flatnonzero(merger.owners >= 0)
            labels = np.unique(merger.owners[standing], return_inverse=True)[1]
            stages[k] = merger.shrunk[standing], labels
        return lambda k: self._around(points, *stages[k])


class _Merger:
    """A cluster is named by one of its points. A point that represents a cluster has that name in
    `owners`, and its moved place in `shrunk`."""

    def __init__(self, points: Floats, representatives: int, shrink: float) -> None:
        self.points, self.representatives, self.shrink = points, representatives, shrink
        self.members = {row: [row] for row in range(len(points))}
        self.owners, self.shrunk = np.arange(len(points)), points.copy()
        self.gaps = cdist(points, points)
        np.fill_diagonal(self.gaps, np.inf)
        self.closest = self.gaps.argmin(axis=1)
        self.least = self.gaps.min(axis=1)

    def merge_down_to(self, count: int) -> None:
        while len(self.members) > count:
            kept = int(self.least.argmin())
            gone = int(self.closest[kept])
            # As in the paper, the new representatives are chosen among the old ones.
            candidates = np.flatnonzero((self.owners == kept) | (self.owners == gone))
            self.members[kept] += self.members[gone]
            self._remove(gone)
            self._represent(kept, candidates)
            self._find_closest([kept, gone], kept)

    def drop_smaller_than(self, size: float, keep: int) -> None:
        by_size = sorted(self.members, key=lambda name: -len(self.members[name]))
        dropped = [name for name in by_size[keep:] if len(self.members[name]) < size]
        for name in dropped:
            self._remove(name)
        self._find_closest(dropped, by_size[0])

    def _remove(self, name: int) -> None:
        del self.members[name]
        self.owners[self.owners == name] = -1
        self.gaps[name] = self.gaps[:, name] = self.least[name] = np.inf

    def _represent(self, name: int, candidates: Ints) -> None:
        mean, places = self.points[self.members[name]].mean(axis=0), self.points[candidates]
        self.owners[candidates] = -1
        if len(candidates) > self.representatives:
            apart = cdist(places, places)
            scattered = [np.linalg.norm(places - mean, axis=1).argmax()]
            while len(scattered) < self.representatives:
                scattered.append(apart[scattered].min(axis=0).argmax())
            candidates, places = candidates[scattered], places[scattered]
        self.shrunk[candidates] = places + self.shrink * (mean - places)
        others, gaps = np.flatnonzero(self.owners >= 0), np.full(len(self.points), np.inf)
        to_others = cdist(self.shrunk[candidates], self.shrunk[others]).min(axis=0)
        np.minimum.at(gaps, self.owners[others], to_others)
        self.owners[candidates] = name
        self.gaps[name] = self.gaps[:, name] = gaps

    def _find_closest(self, changed: list[int], grown: int) -> None:
        """Look again for those whose closest changed, unless the grown cluster is as close."""
        nearer = self.gaps[grown] <= self.least
        stale = np.isin(self.closest, changed) & ~nearer
        stale[grown] = True
        self.closest[nearer], self.least[nearer] = grown, self.gaps[grown, nearer]
        rows = self.gaps[stale]
        self.closest[stale], self.least[stale] = rows.argmin(axis=1), rows.min(axis=1)
