"""Classes by the nearest class average."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsmon.errors import check_choice
from tsmon.series.cluster.centres import AVERAGING_METRICS, improve, medoid
from tsmon.series.collection import Collection
from tsmon.series.distances.measure import Measure
from tsmon.series.estimators import SeriesClassifier
from tsmon.series.jobs import Progress


class NearestCentroidClassifier(SeriesClassifier):
    """Gives a series the class whose average series is nearest.

    Args:
        metric: "dtw" for barycentres, "euclidean" or "znormalised" for means, or "sbd" for shapes.
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Attributes:
        centroids_: The average series of each class, in the order of `classes_`.

    Example:
        >>> model = NearestCentroidClassifier().fit([[0, 2, 0], [0, 4, 0], [0, -1, 0]], [1, 1, 2])
        >>> model.centroids_.tolist(), model.predict([[0, 0, 0, -2, 0]]).tolist()
        ([[0.0, 3.0, 0.0], [0.0, -1.0, 0.0]], [2])
    """

    metric: str = "dtw"
    radius: float | None = None

    def fit(self, X: Any, y: ArrayLike, *, progress: Progress = None) -> Self:
        series = self._training_series(X)
        labels = self._learn_classes(y, len(series))
        check_choice("centroid metric", self.metric, AVERAGING_METRICS)
        measure = Measure.for_series(series, self.metric, self.radius, None, self.n_jobs)
        prepared, centres = measure.prepare(series), []
        for label in range(len(self.classes_)):
            members = prepared.take(np.flatnonzero(labels == label))
            centres.append(improve(measure, members[medoid(measure, members)], members))
            if progress:
                progress((label + 1) / len(self.classes_))
        self._measure, self._centres = measure, Collection.of_tables(centres)
        self.centroids_ = self._centres.unpacked()
        return self

    def predict(self, X: Any, *, progress: Progress = None) -> NDArray[Any]:
        series = self._new_series(X)
        gaps = self._measure.between(self._centres, self._measure.prepare(series), progress)
        return self.classes_[gaps.argmin(axis=0)]  # type: ignore[no-any-return]
