"""Clusters around means or medians."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy import sparse

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.proximity.distances import check_cluster_count, sample
from tsmon.proximity.hierarchy import agglomerate
from tsmon.tables.base import Count, Within, check_range
from tsmon.tables.cluster.base import CountedClusterer, Partition
from tsmon.tables.cluster.centres import fit_quietly, typical_row

_MOST_ROUNDS = 100
# Restarts are tried on a sample of this size, and only the best start goes on to every row.
_TRIAL_ROWS = 20_000
_TREE_ROWS = 3000


class KMeans(CountedClusterer):
    """scikit-learn's k-means, on scaled numbers and a 0/1 column for each category.

    After `fit`, `cluster_centers_` holds the centres in the table's units.

    Args:
        n_clusters: How many clusters to find. "auto" takes the count with the best silhouette.
        max_clusters: The most clusters that "auto" tries.
        variant: "lloyd", "elkan", "minibatch" or "bisecting".
        n_init: How many random starts to try.
        scale: How numbers are scaled first: zscore, range, mean_deviation or none.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> KMeans().fit([[0], [1], [2], [10], [11]]).labels_.tolist()
        [0, 0, 0, 1, 1]
    """

    variant: Literal["lloyd", "elkan", "minibatch", "bisecting"] = "lloyd"
    n_init: Count = 5
    scale: str = "zscore"

    def fit(self, X: Table, y: Any = None) -> Self:
        encoder = super().fit(X).distance_.encoder_
        centres = self.anchors_[np.argsort(self.anchor_labels_)]
        self.cluster_centers_ = centres * encoder.spreads_ + encoder.centres_
        return self

    def _prepare(self, points: Floats, most: int) -> Callable[[int], Partition]:
        return lambda k: self._around(points, self._centres(points, k))

    def _centres(self, points: Floats, k: int) -> Any:
        from sklearn import cluster

        options = {"n_init": self.n_init, "random_state": self.random_state}
        if self.variant == "minibatch":
            model = cluster.MiniBatchKMeans(k, compute_labels=False, **options)
        elif self.variant == "bisecting":
            model = cluster.BisectingKMeans(k, init="k-means++", **options)
        else:
            model = cluster.KMeans(k, algorithm=self.variant, **options)
            if len(points) > (size := max(_TRIAL_ROWS, 100 * k)):
                fit_quietly(model, points[sample(len(points), size, self.random_state)])
                model.set_params(init=model.cluster_centers_, n_init=1)
        return fit_quietly(model, points).cluster_centers_


class KMedians(CountedClusterer):
    """Clusters around medians and modes, under the mixed distance. On categories it is k-modes.

    Args:
        n_clusters: How many clusters to find. "auto" takes the count with the best silhouette.
        max_clusters: The most clusters that "auto" tries.
        n_init: How many random starts to try.
        weights: A weight for each column, or a mapping from some names to weights.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> KMedians(2).fit([[0], [1], [2], [10], [11]]).labels_.tolist()
        [0, 0, 0, 1, 1]
    """

    metric = "mixed"

    n_init: Count = 5
    weights: Any = None

    def _prepare(self, points: Floats, most: int) -> Callable[[int], Partition]:
        trial = points[sample(len(points), max(_TRIAL_ROWS // 4, 100 * most), self.random_state)]

        def cluster(k: int) -> Partition:
            random = np.random.default_rng(self.random_state)
            runs = [self._settle(trial, self._seeds(trial, k, random)) for _ in range(self.n_init)]
            centres, _ = min(runs, key=lambda run: run[1])
            return self._around(points, self._settle(points, centres)[0])

        return cluster

    def _seeds(self, points: Floats, k: int, random: np.random.Generator) -> Floats:
        """Each next seed is drawn in proportion to its squared distance from those before."""
        chosen: list[int] = []
        gaps = np.ones(len(points))
        while len(chosen) < k and gaps.any():
            chosen.append(random.choice(len(points), p=gaps**2 / (gaps @ gaps)))
            gaps = np.minimum(gaps, self.distance_.between(points[chosen[-1:]], points)[0])
        return points[chosen]

    def _settle(self, points: Floats, centres: Floats) -> tuple[Floats, float]:
        labels, gaps = self._nearest(points, centres)
        for _ in range(_MOST_ROUNDS):
            groups = (points[labels == label] for label in np.unique(labels))
            centres = np.array([typical_row(rows, self.schema_.nominal) for rows in groups])
            before, (labels, gaps) = gaps.sum(), self._nearest(points, centres)
            if gaps.sum() >= before * (1 - 1e-5):
                break
        return centres, float(gaps.sum())


class GaussianClusters(CountedClusterer):
    """scikit-learn's Gaussian mixture, fitted by EM. `memberships` gives soft clusters.

    Args:
        n_clusters: How many clusters to find. "auto" takes the best by BIC, which may be one.
        max_clusters: The most clusters that "auto" tries.
        covariance_type: The clusters' shape: "full", "tied", "diag" or "spherical".
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> GaussianClusters(2).fit([[0], [1], [2], [10], [11]]).labels_.tolist()
        [0, 0, 0, 1, 1]
    """

    covariance_type: Literal["full", "tied", "diag", "spherical"] = "full"

    def memberships(self, X: Table) -> Floats:
        """Give each row's probability of belonging to each cluster.

        Args:
            X: A table with the fitted columns.

        Returns:
            A matrix with a column for each cluster. Each row sums to 1.
        """
        points = self._points(X)
        shares = self.mixture_.predict_proba(points)[:, self.order_] + 1e-300
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Table) -> Ints:
        return np.asarray(self.memberships(X).argmax(axis=1))

    def _partition(self, points: Floats) -> Partition:
        """A mixture has a likelihood, so "auto" goes by BIC, and may find a single cluster."""
        from sklearn.mixture import GaussianMixture

        counts = range(1, min(self.max_clusters, max(1, len(points) // 5)) + 1)
        if self.n_clusters != "auto":
            counts = range(k := check_cluster_count(self.n_clusters, len(points)), k + 1)
        trial = points[sample(len(points), max(_TRIAL_ROWS, 100 * counts[-1]), self.random_state)]
        trial = trial if len(trial) > 1 else trial[[0, 0]]  # scikit-learn asks for two rows
        options = {"covariance_type": self.covariance_type, "random_state": self.random_state}
        # Without some slack, a component wins by shrinking onto one value of a 0/1 column.
        mixtures = (GaussianMixture(k, reg_covar=1e-3, n_init=2, **options) for k in counts)
        self.mixture_ = min((fit_quietly(m, trial) for m in mixtures), key=lambda m: m.bic(trial))
        self.silhouettes_ = {}
        means = self.mixture_.means_
        return Partition(self.mixture_.predict(points), means, np.arange(len(means)))


class Birch(CountedClusterer):
    """scikit-learn's BIRCH packs the rows into summaries, and Ward's method merges those.

    Each row then joins the cluster with the nearest mean, as in the last phase of BIRCH.

    Args:
        n_clusters: How many clusters to find. "auto" takes the count with the best silhouette.
        max_clusters: The most clusters that "auto" tries.
        threshold: A summary's greatest radius, in scaled units. If None it is chosen from the
            table and kept in `threshold_`. The tree then grows on 3,000 rows, and coarser trees
            take the rows that lie far from all its summaries.
        branching_factor: The most entries in a node of the tree of summaries.
        scale: How numbers are scaled first: zscore, range, mean_deviation or none.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> Birch().fit([[0], [1], [2], [10], [11]]).labels_.tolist()
        [0, 0, 0, 1, 1]
    """

    threshold: float | None = None
    branching_factor: Annotated[int, Within(2, whole=True)] = 50
    scale: str = "zscore"

    def _prepare(self, points: Floats, most: int) -> Callable[[int], Partition]:
        self.threshold_ = self._radius(points, most) if self.threshold is None else self.threshold
        check_range("threshold", self.threshold_, 1e-300)
        centres, places = self._summaries(points, most)
        tree = agglomerate(self._between(centres, centres), len(centres), "ward")

        def cut(k: int) -> Partition:
            labels = tree.cut(min(k, len(tree.leaves)))[places]
            sizes = np.bincount(labels)
            sums = sparse.csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
            return self._around(points, (sums @ points)[sizes > 0] / sizes[sizes > 0, None])

        return cut

    def _summaries(self, points: Floats, most: int) -> tuple[Floats, Ints]:
        """The summaries' centres, and each row's summary.

        A tree over every row gains summaries without end, and Ward's method needs their square in
        memory. So it is grown on a sample, and the rows beyond its reach get a coarser tree.
        """
        from sklearn import cluster
        from sklearn.metrics import pairwise_distances_argmin_min

        size = max(_TREE_ROWS, 100 * most) if self.threshold is None else len(points)
        options = {"branching_factor": self.branching_factor, "compute_labels": False}
        centres, places = points[:0], np.empty(len(points), np.int64)
        rest, radius = np.arange(len(points)), self.threshold_
        while True:
            chosen = rest[sample(len(rest), size, self.random_state)]
            # Sums of squares lose the low digits of points far from zero.
            middle = points[chosen].mean(axis=0)
            model = cluster.Birch(threshold=radius, n_clusters=None, **options)
            found = model.fit(points[chosen] - middle).subcluster_centers_
            far = np.zeros(len(points), bool)
            for rows in np.split(rest, range(_TRIAL_ROWS, len(rest), _TRIAL_ROWS)):
                nearest, gaps = pairwise_distances_argmin_min(points[rows] - middle, found)
                # A summary of one row would take in another up to twice the radius away.
                places[rows], far[rows] = len(centres) + nearest, gaps > 2 * radius
            far[chosen] = False
            centres, rest = np.vstack([centres, found + middle]), np.flatnonzero(far)
            if not len(rest):
                return centres, places
            radius = 2 * max(radius, self._radius(points[rest], most))

    def _radius(self, points: Floats, most: int) -> float:
        """Most of the usual gap between neighbours in a sample of the wanted size."""
        few = np.unique(points[sample(len(points), max(300, 10 * most), self.random_state)], axis=0)
        if len(few) < 2:
            return 1.0
        gaps = np.partition(self.distance_.between(few, few), 1, axis=1)[:, 1]
        return float(np.median(gaps)) * (0.75 if len(few) >= 10 * most else 0.25)
