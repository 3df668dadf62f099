"""What every clusterer shares: the distance, the choice of k, and placing new rows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.proximity.density import NOISE
from tsmon.proximity.distances import Distances, check_cluster_count, nearest
from tsmon.proximity.silhouette import choose_k
from tsmon.tables.base import TableEstimator, Within
from tsmon.tables.cluster.point_tree import PointTree
from tsmon.tables.distances import TableDistance

# Fewer anchors than this are searched faster without a tree, and with nothing to compile.
_TREE_FROM = 200


@dataclass
class Partition:
    """Each row's cluster. A new row joins the cluster of the nearest of the `anchors`."""

    labels: Ints
    anchors: Any
    anchor_labels: Ints


class Clusterer(ClusterMixin, TableEstimator):
    """`labels_` numbers the `n_clusters_` clusters from the largest down.

    `n_clusters="auto"` tries 2 to `max_clusters`, keeps the best silhouette, and lists them all in
    `silhouettes_`. `metric` is one of `TableDistance`'s; "auto" is euclidean for numeric tables
    and mixed for others. `scale` is applied before a euclidean, Minkowski or cosine distance.
    """

    metric, scale, p = "euclidean", "zscore", 2.0
    weights = None

    def fit(self, X: Table, y: Any = None) -> Self:
        """Cluster the rows. `labels_` numbers the `n_clusters_` clusters from the largest down.

        Args:
            X: A DataFrame, an array or a list of rows. It may have categories and empty cells.
            y: Ignored.

        Returns:
            The fitted model.
        """
        metric, schema = self.metric, self._learn_schema(X)
        if metric == "auto":
            metric = "euclidean" if schema.numeric.all() else "mixed"
        self.distance_ = TableDistance(metric, self.p, self.weights, self.scale).fit(X)
        found = self._partition(self.distance_.points_)
        sizes = np.bincount(found.labels[found.labels != NOISE])
        self.order_ = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        self.n_clusters_ = len(self.order_)
        used = np.isin(found.anchor_labels, self.order_)
        self.labels_ = self._renumbered(found.labels)
        self.anchors_ = found.anchors[used]
        self.anchor_labels_ = self._renumbered(found.anchor_labels[used])
        return self

    def predict(self, X: Table) -> Ints:
        """Place new rows in the fitted clusters.

        Args:
            X: A table with the fitted columns.

        Returns:
            Each row's cluster.
        """
        points = self._points(X)
        return self.anchor_labels_[self._nearest(points, self.anchors_)[0]]

    def distances(self, rows: Ints, columns: Ints) -> Floats:
        """Measure the model's distance between fitted rows.

        Args:
            rows: The numbers of some fitted rows.
            columns: The numbers of the rows to measure them against.

        Returns:
            A matrix with a row for each of `rows`, and a column for each of `columns`.
        """
        return self._between(self.distance_.points_, self.distance_.points_)(rows, columns)

    def _between(self, left: Any, right: Any) -> Distances:
        return lambda rows, columns: self.distance_.between(left[rows], right[columns])

    def _points(self, X: Table) -> Any:
        frame = self._select(X)
        return self.distance_.points(frame)

    def _renumbered(self, labels: Ints) -> Ints:
        numbers = np.full(max(labels.max(initial=0), self.order_.max(initial=0)) + 2, NOISE)
        numbers[self.order_] = np.arange(len(self.order_))
        return numbers[labels]

    def _partition(self, points: Any) -> Partition:
        raise NotImplementedError

    def _suits_tree(self) -> bool:
        return self.distance_.metric == "euclidean" and self.weights is None

    def _nearest(self, points: Any, anchors: Any) -> tuple[Ints, Floats]:
        if self._suits_tree() and len(anchors) >= _TREE_FROM:
            gaps, places = PointTree(anchors).nearest(points, 1)
            return places[:, 0], gaps[:, 0]
        return nearest(
            self._between(points, anchors), np.arange(len(points)), np.arange(len(anchors))
        )

    def _around(self, points: Any, anchors: Any, anchor_labels: Ints | None = None) -> Partition:
        """Every row joins its nearest anchor. With no labels, each anchor is a cluster."""
        labels = np.arange(len(anchors)) if anchor_labels is None else anchor_labels
        return Partition(labels[self._nearest(points, anchors)[0]], anchors, labels)


class CountedClusterer(Clusterer):
    """One that is told how many clusters to find, or tries up to `max_clusters`."""

    n_clusters: int | str = "auto"
    _: KW_ONLY
    max_clusters: Annotated[int, Within(2, whole=True)] = 10
    random_state: int | None = 0

    def _partition(self, points: Any) -> Partition:
        self.silhouettes_: dict[int, float] = {}
        if self.n_clusters != "auto":
            k = check_cluster_count(self.n_clusters, len(points))
            return self._prepare(points, k)(k)
        most = min(self.max_clusters, len(points) - 1)
        if most < 2 or not self.distances(np.arange(1), np.arange(len(points))).any():
            return self._prepare(points, 1)(1)
        found, self.silhouettes_ = choose_k(
            self._prepare(points, most),
            lambda partition: partition.labels,
            self.distances,
            len(points),
            range(2, most + 1),
            self.random_state,
        )
        return found

    def _prepare(self, points: Any, most: int) -> Callable[[int], Partition]:
        """Do the work that every k up to `most` shares, and give what does the rest for one k."""
        raise NotImplementedError


class AnyDistanceClusterer(Clusterer):
    """One that works under any `TableDistance`."""

    _: KW_ONLY
    metric: str = "auto"
    scale: str = "zscore"
    p: float = 2.0
    weights: Any = None
