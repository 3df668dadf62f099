"""Clusters over any distance, by the same code as the series library's."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np

from tsmon.arrays import Ints
from tsmon.columns import Table
from tsmon.errors import InputError
from tsmon.proximity.density import NOISE, choose_eps, dbscan
from tsmon.proximity.distances import Distances, blocks, from_matrix, sample
from tsmon.proximity.hierarchy import LARGEST_TREE, Dendrogram, agglomerate
from tsmon.proximity.medoids import LARGEST_MATRIX, METHODS, k_medoids
from tsmon.tables.base import Count, OneOf, Within
from tsmon.tables.cluster.base import AnyDistanceClusterer, CountedClusterer, Partition
from tsmon.tables.cluster.point_tree import PointTree

_LARGEST_PAM = 20_000  # its matrix takes 3.2 GB


class KMedoids(AnyDistanceClusterer, CountedClusterer):
    """Clusters around rows of the table, whose numbers are `medoid_indices_` after `fit`.

    Args:
        n_clusters: How many clusters to find. "auto" takes the count with the best silhouette.
        max_clusters: The most clusters that "auto" tries.
        method: "pam", "clara" or "clarans". "auto" is PAM up to 5,000 rows, and then CLARA.
        metric: One of `TableDistance`'s. "auto" is euclidean for a numeric table, or else mixed.
        scale: How numbers are scaled for a euclidean, Minkowski or cosine distance: zscore, range,
            mean_deviation or none.
        p: The power of the Minkowski distance.
        weights: A weight for each column, or a mapping from some names to weights.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> KMedoids(2).fit([[0], [1], [2], [3], [4], [20]]).medoid_indices_.tolist()
        [2, 5]
    """

    method: Annotated[str, OneOf(METHODS)] = "auto"

    def fit(self, X: Table, y: Any = None) -> Self:
        medoids = self._nearest(super().fit(X).anchors_, self.distance_.points_)[0]
        self.medoid_indices_ = medoids[np.argsort(self.anchor_labels_)]
        return self

    def _prepare(self, points: Any, most: int) -> Callable[[int], Partition]:
        count = len(points)
        distances: Distances = self.distances
        if self.method == "pam" and count > _LARGEST_PAM:
            raise InputError(f"PAM takes up to {_LARGEST_PAM:,} rows, not {count:,}. Use clara.")
        if count <= LARGEST_MATRIX:
            distances = from_matrix(self.distances(np.arange(count), np.arange(count)))

        def cluster(k: int) -> Partition:
            found = k_medoids(distances, count, k, self.method, self.random_state)
            return self._around(points, points[found.medoids])

        return cluster


class Hierarchical(AnyDistanceClusterer, CountedClusterer):
    """SciPy's agglomerative clustering. After `fit`, `merges_` is its linkage matrix.

    Args:
        n_clusters: How many clusters to find. "auto" takes the count with the best silhouette.
        max_clusters: The most clusters that "auto" tries.
        linkage: "single", "complete", "average" or "ward".
        height: The distance at which to cut the tree, in place of `n_clusters`.
        max_samples: The most rows to merge. Each other row joins the nearest of those.
        metric: One of `TableDistance`'s. "auto" is euclidean for a numeric table, or else mixed.
        scale: How numbers are scaled for a euclidean, Minkowski or cosine distance: zscore, range,
            mean_deviation or none.
        p: The power of the Minkowski distance.
        weights: A weight for each column, or a mapping from some names to weights.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> Hierarchical(2, "average").fit([[0], [1], [2], [10], [11]]).labels_.tolist()
        [0, 0, 0, 1, 1]
    """

    linkage: str = "ward"
    height: Annotated[float | None, Within(0)] = None
    max_samples: Annotated[int, Within(2, 2 * LARGEST_TREE, whole=True)] = LARGEST_TREE

    def _partition(self, points: Any) -> Partition:
        if self.height is not None and self.n_clusters != "auto":
            raise InputError("Give either n_clusters or height, not both.")
        leaves = sample(len(points), self.max_samples, self.random_state)
        among = self._between(points[leaves], points[leaves])
        tree = agglomerate(among, len(leaves), self.linkage, len(leaves))
        if len(leaves) < len(points):
            tree = Dendrogram(tree.merges, leaves, self._nearest(points, points[leaves])[0])
            tree.leaf_of[leaves] = np.arange(len(leaves))
        self.merges_, self.leaves_, self.leaf_of_ = tree.merges, tree.leaves, tree.leaf_of
        if self.height is None:
            return super()._partition(points)
        self.silhouettes_ = {}
        return self._from_labels(points, tree.cut_at(self.height))

    def _prepare(self, points: Any, most: int) -> Callable[[int], Partition]:
        tree = Dendrogram(self.merges_, self.leaves_, self.leaf_of_)
        return lambda k: self._from_labels(points, tree.cut(k))

    def _from_labels(self, points: Any, labels: Ints) -> Partition:
        return Partition(labels, points[self.leaves_], labels[self.leaves_])


class DBSCAN(AnyDistanceClusterer):
    """Dense regions of any shape. A row that is near no core row is noise, labelled -1.

    Args:
        eps: The radius of a neighbourhood, in scaled units. If None it is set where the distances
            to the `min_samples`-th neighbour start to be outliers, and kept in `eps_`.
        min_samples: How many rows within `eps`, itself included, make a row a core.
        metric: One of `TableDistance`'s. "auto" is euclidean for a numeric table, or else mixed.
        scale: How numbers are scaled for a euclidean, Minkowski or cosine distance: zscore, range,
            mean_deviation or none.
        p: The power of the Minkowski distance.
        weights: A weight for each column, or a mapping from some names to weights.

    Example:
        >>> DBSCAN(1.5, 2, scale="none").fit([[0], [1], [2], [10], [11], [30]]).labels_.tolist()
        [0, 0, 0, 1, 1, -1]
    """

    eps: Annotated[float | None, Within(0, 1e150)] = None
    min_samples: Count = 5

    def predict(self, X: Table) -> Ints:
        points = self._points(X)
        if not len(self.anchors_):
            return np.full(len(points), NOISE)
        places, gaps = self._nearest(points, self.anchors_)
        return np.where(gaps <= self.eps_ * (1 + 1e-13), self.anchor_labels_[places], NOISE)

    def _partition(self, points: Any) -> Partition:
        self.silhouettes_: dict[int, float] = {}
        if self._suits_tree() and self.min_samples <= len(points):
            tree, rows = PointTree(points), blocks(np.arange(len(points)), self.min_samples)
            radii = np.concatenate(
                [tree.nearest(points[r], self.min_samples)[0][:, -1] for r in rows]
            )
            self.eps_ = choose_eps(radii) if self.eps is None else self.eps
            cores = np.flatnonzero(is_core := radii <= self.eps_)
            labels = tree.flood(is_core, float(self.eps_))
        else:
            labels, cores, self.eps_ = dbscan(
                self.distances, len(points), self.eps, self.min_samples
            )
        return Partition(labels, points[cores], labels[cores])
