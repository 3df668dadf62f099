"""Clusters around averages: k-means and k-Shape."""

import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.utils import TransformerTags

from tsmon.arrays import Floats, as_floats
from tsmon.errors import check_choice
from tsmon.series.checks import whole
from tsmon.series.cluster.base import ClusterCount, SeriesClusterer
from tsmon.series.cluster.lloyd import LloydResult, lloyd
from tsmon.series.collection import Collection
from tsmon.series.distances.measure import Measure
from tsmon.series.estimators import generator
from tsmon.series.jobs import Progress


class _CentreClusterer(SeriesClusterer):
    def transform(self, X: Any) -> Floats:
        """The distance from each series to each centre."""
        series = self._new_series(X)
        return self._measure.between(self._measure.prepare(series), self._exemplars)

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return np.asarray(self.fit(X).transform(X))

    def _fit_centres(self, measure: Measure, series: Collection, progress: Progress) -> Collection:
        prepared, random = measure.prepare(series), generator(self.random_state)
        runs, rounds = whole(self.n_init, "n_init"), whole(self.max_iter, "max_iter")

        def cluster(k: int, progress: Progress) -> LloydResult:
            if measure.metric in ("euclidean", "znormalised"):
                return _euclidean_partition(prepared, k, runs, rounds, self.tol, random)
            return lloyd(measure, prepared, k, runs, rounds, self.tol, random, progress)

        best = self._with_best_k(
            cluster, lambda run: run.labels, measure.among(prepared), len(series), progress
        )
        self._keep(measure, best.labels, best.centres, np.arange(len(best.centres)))
        self.inertia_, self.n_iter_ = best.inertia, best.rounds
        return best.centres

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags


class KMeans(_CentreClusterer):
    """k-means for series, around DTW barycentres or plain means.

    Args:
        n_clusters: A number, a list of numbers to try, or "auto" for 2 to 10. The best silhouette
            decides.
        metric: "dtw" for barycentres, or "euclidean" or "znormalised" for means.
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        n_init: The number of starts. The most promising one is run to the end.
        max_iter: The most rounds of that run.
        tol: The run ends when a round lowers `inertia_` by less than this share.
        random_state: The seed of its random choices.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Attributes:
        labels_: Each series' cluster number.
        cluster_centers_: Each cluster's average series.
        inertia_: The sum of each series' squared distance to its centre.

    Example:
        >>> X = [[0, 5, 0, 0], [0, 0, 5, 0], [0, -5, 0, 0], [0, 0, -5, 0]]
        >>> model = KMeans(2).fit(X)
        >>> model.inertia_, len(set(model.labels_[:2]))
        (0.0, 1)
    """

    n_clusters: ClusterCount = "auto"
    metric: str = "dtw"
    radius: float | None = None
    _: KW_ONLY
    n_init: int = 5
    max_iter: int = 50
    tol: float = 1e-3
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None, *, progress: Progress = None) -> Self:
        series = self._training_series(X)
        check_choice("k-means metric", self.metric, ("dtw", "euclidean", "znormalised"))
        measure = Measure.for_series(series, self.metric, self.radius, None, self.n_jobs)
        self.cluster_centers_ = self._fit_centres(measure, series, progress).unpacked()
        return self


class KShape(_CentreClusterer):
    """Paparrizos and Gravano's k-Shape: clusters of one shape at any shift, level and scale.

    All series must have one length.

    Args:
        n_clusters: A number, a list of numbers to try, or "auto" for 2 to 10. The best silhouette
            decides.
        n_init: The number of starts. The most promising one is run to the end.
        max_iter: The most rounds of that run.
        tol: The run ends when a round lowers `inertia_` by less than this share.
        random_state: The seed of its random choices.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Attributes:
        labels_: Each series' cluster number.
        cluster_centers_: Each cluster's shape, z-normalised.
        inertia_: The sum of each series' squared shape-based distance to its centre.

    Example:
        >>> X = [[0, 1, 0, 0, 0, 0], [5, 5, 9, 5, 5, 5], [1, 2, 3, 4, 5, 6]]
        >>> peak, later_peak, ramp = KShape(2).fit(X).labels_.tolist()
        >>> peak == later_peak != ramp
        True
    """

    n_clusters: ClusterCount = "auto"
    _: KW_ONLY
    n_init: int = 4
    max_iter: int = 100
    tol: float = 1e-3
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None, *, progress: Progress = None) -> Self:
        series = self._training_series(X)
        size = series.stacked("k-Shape")[0].size
        measure = Measure.for_series(series, "sbd", None, None, self.n_jobs)
        centres = self._fit_centres(measure, series, progress)
        self.cluster_centers_ = centres.unpacked() * math.sqrt(size)
        return self


def _euclidean_partition(
    series: Collection, k: int, runs: int, rounds: int, tol: float, random: np.random.Generator
) -> LloydResult:
    from sklearn import cluster

    seed = int(random.integers(2**31))
    model = cluster.KMeans(k, n_init=runs, max_iter=rounds, tol=tol, random_state=seed)
    model.fit(series.values.reshape(len(series), -1))
    centres = Collection(
        as_floats(model.cluster_centers_).reshape(-1), series.starts[: k + 1], series.channels
    )
    return LloydResult(centres, model.labels_.astype(np.int64), model.inertia_, model.n_iter_)
