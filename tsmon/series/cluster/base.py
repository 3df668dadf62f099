"""What the series clusterers share: choosing k, and placing new series."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError, check_choice
from tsmon.proximity import silhouette as silhouettes
from tsmon.proximity.distances import Distances, check_cluster_count
from tsmon.series.checks import whole
from tsmon.series.collection import Collection
from tsmon.series.distances.measure import Measure
from tsmon.series.distances.neighbours import nearest_neighbours
from tsmon.series.estimators import SeriesEstimator
from tsmon.series.forms.choice import Form
from tsmon.series.jobs import Progress, stage

Result = TypeVar("Result")
# A number, or "auto" for the best of 2 to 10, or the numbers to try.
ClusterCount = int | str | Sequence[int]

# Silhouettes need every distance within their sample, and warping distances are dear.
SILHOUETTE_SAMPLE = 600


def silhouette(
    X: Any,
    labels: ArrayLike,
    metric: str = "dtw",
    radius: float | None = None,
    *,
    representation: Form | str | None = None,
    n_jobs: int | None = None,
) -> float:
    """How well clusters are set apart, from -1 (mixed up) to 1, on a sample of up to 600 series.

    Args:
        X: The series: an array shaped (series, length) or (series, length, channels), or a list of
            series of any lengths.
        labels: Each series' cluster number. Noise, numbered -1, is left out.
        metric: "dtw", "euclidean", "znormalised", "sbd", "edit" or "mindist".
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        representation: A form such as `PAA(8)`, or its name, to measure in place of the raw series.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Example:
        >>> silhouette([[0, 1], [0, 1], [9, 5], [9, 5]], [0, 0, 1, 1])
        1.0
    """
    series, clusters = Collection.of(X), np.asarray(labels)
    if clusters.shape != (len(series),) or clusters.dtype.kind not in "iu":
        raise InputError(f"labels must hold a cluster number for each of {len(series)} series.")
    measure = Measure.for_series(series, metric, radius, representation, n_jobs)
    distances = measure.among(measure.prepare(series))
    return silhouettes.silhouette(distances, clusters, most=SILHOUETTE_SAMPLE)


class SeriesClusterer(ClusterMixin, SeriesEstimator):
    """Fitting gives `labels_`, `n_clusters_` and `cluster_centers_`.

    Where k was chosen, `silhouettes_` holds the silhouette of each k tried.
    """

    def predict(self, X: Any) -> Ints:
        """The cluster of each new series."""
        return self._nearest(X)[0]

    def _nearest(self, X: Any) -> tuple[Ints, Floats]:
        series = self._new_series(X)
        prepared = self._measure.prepare(series)
        gaps, found = nearest_neighbours(self._measure, self._exemplars, prepared, 1)
        return self._exemplar_labels[found[:, 0]], gaps[:, 0]

    def _keep(
        self, measure: Measure, labels: Ints, exemplars: Collection, exemplar_labels: Ints
    ) -> None:
        """A new series takes the label of the nearest of these prepared series."""
        self.labels_, self.n_clusters_ = labels, int(exemplar_labels.max()) + 1
        self._measure, self._exemplar_labels = measure, exemplar_labels
        self._exemplars = exemplars.copy()

    def _with_best_k(
        self,
        cluster: Callable[[int, Progress], Result],
        labels_of: Callable[[Result], Ints],
        distances: Distances,
        count: int,
        progress: Progress,
    ) -> Result:
        wanted, self.silhouettes_ = self.n_clusters, dict[int, float]()
        if isinstance(wanted, str):
            check_choice("n_clusters", wanted, ["auto"])
            wanted = range(2, 11)
        if np.ndim(wanted) == 0:
            return cluster(check_cluster_count(wanted, count), progress)
        tried = [whole(k, "n_clusters", 2) for k in wanted]
        result, self.silhouettes_ = silhouettes.choose_k(
            lambda k: cluster(k, stage(progress, tried.index(k), len(tried))),
            labels_of,
            distances,
            count,
            tried,
            most=SILHOUETTE_SAMPLE,
        )
        return result
