"""Outliers that lie far from their neighbours, or from every large cluster."""

import math
from typing import Annotated, Literal

import numpy as np
from scipy.spatial.distance import cdist

from tsmon.arrays import Floats, Ints
from tsmon.proximity.distances import blocks
from tsmon.tables.base import Count, Within, check_range
from tsmon.tables.cluster.centres import fit_quietly
from tsmon.tables.cluster.point_tree import PointTree
from tsmon.tables.outliers.base import OutlierScorer, fence


def _distance_fence(scores: Floats, scale: str) -> float:
    """With few columns rows lie so close that any thin tail would pass the plain fence."""
    return max(fence(scores), 1.0 if scale in ("robust", "zscore") else 0.0)


def _neighbours(tree: PointTree, points: Floats, k: int, n_jobs: int | None) -> tuple[Floats, Ints]:
    """The k nearest. A point that is in the tree is not its own neighbour."""
    distances, found = tree.nearest(points, min(k + 1, len(tree.points)), n_jobs)
    own = distances[:, :1] == 0
    return (
        np.where(own, distances[:, 1:], distances[:, :-1]),
        np.where(own, found[:, 1:], found[:, :-1]),
    )


class KNNOutliers(OutlierScorer):
    """Scores a row by its distance to the nearest other rows.

    Args:
        n_neighbors: How many nearest rows count.
        method: Whether the score is the "largest" or the "mean" of their distances.
        scale: How numbers are scaled first: robust, zscore, range or none.
        max_samples: The size of a sample to take the neighbours from. None uses every row.
        n_jobs: How many threads to use. None uses every core.
        random_state: The seed of the random draws. None gives new draws at each fit.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> KNNOutliers(n_neighbors=1, scale="none").fit([[0], [1], [2], [9]]).scores_.tolist()
        [1.0, 1.0, 1.0, 7.0]
    """

    n_neighbors: Count = 5
    method: Literal["largest", "mean"] = "largest"
    scale: str = "robust"
    max_samples: int | None = None
    n_jobs: int | None = None
    random_state: int | None = 0

    def _fit(self, matrix: Floats) -> None:
        self.tree_ = PointTree(self._sampled_points(matrix, self.max_samples, self.random_state))

    def _score(self, matrix: Floats) -> Floats:
        points = self.space_.points(matrix)
        return _distances(self.tree_, points, self.n_neighbors, self.method, self.n_jobs)

    def _threshold(self, scores: Floats) -> float:
        return _distance_fence(scores, self.scale)


def _distances(tree: PointTree, points: Floats, k: int, method: str, n_jobs: int | None) -> Floats:
    scores = np.empty(len(points))
    for rows in blocks(np.arange(len(points)), k):
        distances, _ = _neighbours(tree, points[rows], k, n_jobs)
        scores[rows] = distances[:, -1] if method == "largest" else distances.mean(axis=1)
    return scores


class DistanceOutliers(OutlierScorer):
    """DB(p, d): a row is an outlier if at least a share `p` of the others lie further than `d`.

    The score is the `d` at which the row stops being one.

    Args:
        p: The share of rows. If None it is 0.99, or more where that would leave over 100 rows.
        d: The distance, in scaled units. If None it is chosen from the scores.
        scale: How numbers are scaled first: robust, zscore, range or none.
        n_jobs: How many threads to use. None uses every core.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> DistanceOutliers(0.9, 5, scale="none").fit_predict([[0], [1], [2], [9]]).tolist()
        [1, 1, 1, -1]
    """

    p: float | None = None
    d: Annotated[float | None, Within(0)] = None
    scale: str = "robust"
    n_jobs: int | None = None

    def _fit(self, matrix: Floats) -> None:
        others = len(matrix) - 1
        self.p_ = max(0.99, 1 - 100 / others) if self.p is None else self.p
        check_range("p", self.p_, 1e-9, 1)
        self.n_neighbors_ = others - math.ceil(self.p_ * others * (1 - 1e-12)) + 1
        self.tree_ = PointTree(self.space_.points(matrix))

    def _score(self, matrix: Floats) -> Floats:
        points = self.space_.points(matrix)
        return _distances(self.tree_, points, self.n_neighbors_, "largest", self.n_jobs)

    def _threshold(self, scores: Floats) -> float:
        return _distance_fence(scores, self.scale) if self.d is None else float(self.d)


class LOFOutliers(OutlierScorer):
    """The local outlier factor: how many times denser a row's neighbours lie than it does.

    A heap of equal rows counts as no denser than the densest other place, not as infinitely dense.

    Args:
        n_neighbors: How many nearest rows make a neighbourhood.
        scale: How numbers are scaled first: robust, zscore, range or none.
        n_jobs: How many threads to use. None uses every core.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> LOFOutliers(2).fit_predict([[0], [1], [2], [3], [4], [30]]).tolist()
        [1, 1, 1, 1, 1, -1]
    """

    n_neighbors: Count = 20
    scale: str = "robust"
    n_jobs: int | None = None

    def _fit(self, matrix: Floats) -> Floats:
        self.tree_ = tree = PointTree(self.space_.points(matrix))
        distances, found = _neighbours(tree, tree.points, self.n_neighbors, self.n_jobs)
        self.radii_ = distances[:, -1].copy()
        reaches = np.maximum(distances, self.radii_[found]).mean(axis=1)
        self.reaches_ = np.maximum(reaches, reaches[reaches > 0].min() if reaches.any() else 1.0)
        return self._factors(distances, found)

    def _score(self, matrix: Floats) -> Floats:
        points = self.space_.points(matrix)
        return self._factors(*_neighbours(self.tree_, points, self.n_neighbors, self.n_jobs))

    def _factors(self, distances: Floats, found: Ints) -> Floats:
        reaches = np.maximum(distances, self.radii_[found]).mean(axis=1)
        densities = (1 / self.reaches_[found]).mean(axis=1)
        return np.asarray(np.maximum(reaches, self.reaches_.min()) * densities)

    def _threshold(self, scores: Floats) -> float:
        return max(fence(scores), 2.0)  # factors crowd round 1, so a fence alone sits too low


class ClusterOutliers(OutlierScorer):
    """CBLOF: scores a row by its distance to the centre of the nearest large k-means cluster.

    Args:
        n_clusters: How many clusters k-means finds.
        alpha: The large clusters are the fewest that hold this share of the rows.
        beta: Fewer count as large if they hold half the rows, and the next is this many times
            smaller.
        weighted: Multiply each score by the size of the row's own cluster.
        scale: How numbers are scaled first: robust, zscore, range or none.
        random_state: The seed of the random draws. None gives new draws at each fit.
        contamination: The share of rows to flag. "auto" flags only those that stand clear.

    Example:
        >>> int(ClusterOutliers(2).fit([[20], [21], [22]] * 10 + [[95]]).scores_.argmax())
        30
    """

    n_clusters: Count = 8
    alpha: Annotated[float, Within(0, 1)] = 0.9
    beta: Annotated[float, Within(1)] = 5.0
    weighted: bool = False
    scale: str = "robust"
    random_state: int | None = 0

    def _fit(self, matrix: Floats) -> None:
        from sklearn.cluster import KMeans

        k = min(self.n_clusters, len(matrix))
        model = fit_quietly(KMeans(k, random_state=self.random_state), self.space_.points(matrix))
        sizes = np.bincount(model.labels_, minlength=k)
        order = np.argsort(-sizes, kind="stable")
        self.centres_, self.sizes_ = model.cluster_centers_[order], sizes[order]
        held = np.cumsum(self.sizes_) / len(matrix)
        steep = self.sizes_ >= self.beta * np.append(self.sizes_[1:], 0)
        self.n_large_ = int(np.argmax((held >= self.alpha) | (steep & (held >= 0.5)))) + 1

    def _score(self, matrix: Floats) -> Floats:
        distances = cdist(self.space_.points(matrix), self.centres_)
        weights = self.sizes_[distances.argmin(axis=1)] if self.weighted else 1
        return np.asarray(distances[:, : self.n_large_].min(axis=1) * weights)
