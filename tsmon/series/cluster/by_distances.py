"""Clusters from distances alone, under any metric and representation. Centres are medoids."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from tsmon.arrays import Ints
from tsmon.errors import InputError
from tsmon.proximity.density import NOISE, dbscan
from tsmon.proximity.distances import Distances, from_matrix
from tsmon.proximity.hierarchy import agglomerate
from tsmon.proximity.medoids import LARGEST_MATRIX, k_medoids
from tsmon.series.cluster.base import ClusterCount, SeriesClusterer
from tsmon.series.cluster.centres import medoid
from tsmon.series.collection import Collection
from tsmon.series.distances.measure import Measure
from tsmon.series.estimators import generator
from tsmon.series.forms.choice import Form
from tsmon.series.jobs import Progress


class _DistanceClusterer(SeriesClusterer):
    # Up to this many series, every distance is computed once and kept.
    _largest_table = 2048

    def _prepare(
        self, series: Collection, progress: Progress
    ) -> tuple[Measure, Collection, Distances]:
        options = self.metric, self.radius, self.representation, self.n_jobs
        measure = Measure.for_series(series, *options)
        prepared = measure.prepare(series)
        if len(series) > self._largest_table:
            return measure, prepared, measure.among(prepared, progress)
        return measure, prepared, from_matrix(measure.between(prepared, prepared, progress))

    def _keep_centres(self, series: Collection, medoids: Ints) -> None:
        self.medoid_indices_ = medoids
        self.cluster_centers_ = series.take(medoids).copy().unpacked() if len(medoids) else []

    def _find_medoids(self, prepared: Collection) -> Ints:
        clusters = (np.flatnonzero(self.labels_ == label) for label in range(self.n_clusters_))
        found = [members[medoid(self._measure, prepared.take(members))] for members in clusters]
        return np.array(found, np.int64)


class KMedoids(_DistanceClusterer):
    """Clusters whose centres are series of the training set itself.

    Args:
        n_clusters: A number, a list of numbers to try, or "auto" for 2 to 10. The best silhouette
            decides.
        metric: "dtw", "euclidean", "znormalised", "sbd", "edit" or "mindist".
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        representation: A form such as `PAA(8)`, or its name, to measure in place of the raw series.
        method: "pam", "clara" or "clarans". "auto" is PAM up to 5,000 series, and then CLARA.
        random_state: The seed of its random choices.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Attributes:
        labels_: Each series' cluster number.
        medoid_indices_: The row number of each cluster's centre.
        inertia_: The sum of each series' distance to its centre.

    Example:
        >>> X = [[0, 1], [0, 2], [0, 3], [9, 7], [9, 8], [9, 9]]
        >>> sorted(KMedoids(2).fit(X).medoid_indices_.tolist())
        [1, 4]
    """

    _largest_table = LARGEST_MATRIX

    n_clusters: ClusterCount = "auto"
    metric: str = "dtw"
    radius: float | None = None
    _: KW_ONLY
    representation: Form | str | None = None
    method: str = "auto"
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None, *, progress: Progress = None) -> Self:
        series, seed = self._training_series(X), int(generator(self.random_state).integers(2**31))
        measure, prepared, distances = self._prepare(series, progress)
        medoids, labels, self.inertia_ = self._with_best_k(
            lambda k, _: k_medoids(distances, len(series), k, self.method, seed),
            lambda result: result.labels,
            distances,
            len(series),
            None,
        )
        self._keep(measure, labels, prepared.take(medoids), np.arange(len(medoids)))
        self._keep_centres(series, medoids)
        return self


class Hierarchical(_DistanceClusterer):
    """Agglomerative clustering: the two nearest clusters are merged, again and again.

    Of more than 10,000 series, a sample is merged and the rest join their nearest.

    Args:
        n_clusters: A number, a list of numbers to try, or "auto" for 2 to 10. The best silhouette
            decides.
        metric: "dtw", "euclidean", "znormalised", "sbd", "edit" or "mindist".
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        representation: A form such as `PAA(8)`, or its name, to measure in place of the raw series.
        linkage: How far apart two clusters are, such as "single", "average" or "complete".
        distance_threshold: Stop merging at this distance, and ignore `n_clusters`.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Attributes:
        labels_: Each series' cluster number.
        merges_: SciPy's linkage matrix, over the series whose row numbers are in `leaves_`.

    Example:
        >>> Hierarchical(distance_threshold=2).fit([[0, 1], [0, 2], [9, 7]]).n_clusters_
        2
    """

    n_clusters: ClusterCount = "auto"
    metric: str = "dtw"
    radius: float | None = None
    _: KW_ONLY
    representation: Form | str | None = None
    linkage: str = "average"
    distance_threshold: float | None = None

    def fit(self, X: Any, y: Any = None, *, progress: Progress = None) -> Self:
        series, height = self._training_series(X), self.distance_threshold
        if height is not None and not height >= 0:
            raise InputError(f"distance_threshold must be at least 0, not {height}.")
        measure, prepared, distances = self._prepare(series, progress)
        tree = agglomerate(distances, len(series), self.linkage)
        if height is None:
            labels = self._with_best_k(
                lambda k, _: tree.cut(k), lambda labels: labels, distances, len(series), None
            )
        else:
            labels, self.silhouettes_ = tree.cut_at(height), {}
        self.merges_, self.leaves_ = tree.merges, tree.leaves
        self._keep(measure, labels, prepared, labels)
        self._keep_centres(series, self._find_medoids(prepared))
        return self


class DBSCAN(_DistanceClusterer):
    """Clusters of series that have many close neighbours. The rest are noise, with the label -1.

    Args:
        eps: The distance within which series are neighbours. By default, it is the distance past
            which a series is unusually far from its nearest ones.
        metric: "dtw", "euclidean", "znormalised", "sbd", "edit" or "mindist".
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        min_samples: How many series, itself included, must be within `eps` of a core series.
        representation: A form such as `PAA(8)`, or its name, to measure in place of the raw series.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Attributes:
        labels_: Each series' cluster number, or -1.
        eps_: The distance that was used.

    Example:
        >>> DBSCAN(eps=2, min_samples=2).fit([[0, 1], [0, 2], [9, 7]]).labels_.tolist()
        [0, 0, -1]
    """

    eps: float | None = None
    metric: str = "dtw"
    radius: float | None = None
    _: KW_ONLY
    min_samples: int = 5
    representation: Form | str | None = None

    def fit(self, X: Any, y: Any = None, *, progress: Progress = None) -> Self:
        series = self._training_series(X)
        measure, prepared, distances = self._prepare(series, progress)
        labels, core, self.eps_ = dbscan(distances, len(series), self.eps, self.min_samples)
        self.core_sample_indices_ = core
        # With no core series all are noise, and so is whatever lies nearest to the first.
        exemplars = core if len(core) else np.arange(1)
        self._keep(measure, labels, prepared.take(exemplars), labels[exemplars])
        self._keep_centres(series, self._find_medoids(prepared))
        return self

    def predict(self, X: Any) -> Ints:
        """The cluster of the nearest core series, or -1 if that is further than `eps_`."""
        labels, gaps = self._nearest(X)
        return np.where(gaps <= self.eps_, labels, NOISE)
