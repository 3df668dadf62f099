"""Classes by the vote of the nearest series."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsmon.arrays import Bools, Floats, Ints
from tsmon.errors import InputError, check_choice
from tsmon.proximity.distances import sample
from tsmon.proximity.votes import distance_weights, hubness_weights, vote_shares
from tsmon.series.checks import band_radius, whole
from tsmon.series.distances.measure import Measure
from tsmon.series.distances.neighbours import nearest_neighbours
from tsmon.series.estimators import SeriesClassifier
from tsmon.series.forms.choice import Form
from tsmon.series.jobs import Progress

WEIGHTS = ("uniform", "distance", "hubness")
# The bands that `radius="learn"` tries, as shares of the length.
BANDS = (*(percent / 100 for percent in range(21)), 0.3, 0.5, None)
# Each band is tested on at most this many series, against all the others.
_TESTED = 1000
_FIRST_BATCH = 16


class NearestNeighborClassifier(SeriesClassifier):
    """Gives a series the class that its nearest training series vote for.

    The search is exact. A tied vote goes to the class with the nearest neighbour.

    Args:
        n_neighbors: How many neighbours vote.
        metric: "dtw", "euclidean", "znormalised", "sbd", "edit" or "mindist".
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit. "learn" takes the narrowest band with the fewest leave-one-out errors, on a
            sample of up to 1,000 series.
        weights: "uniform", "distance" (the nearer count more) or "hubness" (series that are often
            neighbours of another class count less).
        representation: A form such as `PAA(8)`, or its name, to measure in place of the raw series.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Attributes:
        radius_: The radius in use. A learnt one is in points.

    Example:
        >>> model = NearestNeighborClassifier().fit([[0, 1, 0, 0], [0, -1, 0, 0]], ["peak", "dip"])
        >>> model.predict([[0, 0, 0, 2, 0]]).tolist()
        ['peak']
    """

    n_neighbors: int = 1
    metric: str = "dtw"
    radius: float | str | None = None
    weights: str = "uniform"
    representation: Form | str | None = None

    def fit(self, X: Any, y: ArrayLike, *, progress: Progress = None) -> Self:
        series = self._training_series(X)
        self._labels = self._learn_classes(y, len(series))
        check_choice("weights", self.weights, WEIGHTS)
        self._k = self._checked_k(self.n_neighbors, len(series))
        learns = isinstance(self.radius, str) and check_choice("radius", self.radius, ["learn"])
        radius = None if isinstance(self.radius, str) else self.radius
        measure = Measure.for_series(series, self.metric, radius, self.representation, self.n_jobs)
        self._known, self._trust = measure.prepare(series).copy(), np.ones(len(series))
        if learns and self.metric == "dtw":
            measure = self._with_best_band(measure, progress)
        self._measure, self.radius_ = measure, measure.radius
        if self.weights == "hubness" and len(series) > 1:
            found = self._left_out(measure, np.arange(len(series)), progress)[1]
            self._trust = hubness_weights(found, self._labels)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, *, progress: Progress = None
    ) -> tuple[Floats, Ints]:
        """The nearest training series to each of some series.

        Args:
            X: The series. With none, each training series gets its nearest among the others.
            n_neighbors: How many to give, if not the classifier's own number.
            progress: Called now and then with the share done, from 0 to 1.

        Returns:
            The distances and the row numbers, each with a row a series, nearest first.
        """
        new = None if X is None else self._new_series(X)
        queries = np.arange(len(self._known)) if new is None else self._measure.prepare(new)
        wanted = self._k if n_neighbors is None else n_neighbors
        k = self._checked_k(wanted, len(self._known) - (X is None))
        return nearest_neighbours(self._measure, self._known, queries, k, progress)

    def predict_proba(self, X: Any, *, progress: Progress = None) -> Floats:
        """Each class's share of the vote, in the order of `classes_`."""
        gaps, found = self.kneighbors(self._new_series(X), progress=progress)
        return self._shares(gaps, found)

    def predict(self, X: Any, *, progress: Progress = None) -> NDArray[Any]:
        winners = self.predict_proba(X, progress=progress).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def _shares(self, gaps: Floats, found: Ints) -> Floats:
        weights = distance_weights(gaps) if self.weights == "distance" else self._trust[found]
        weights[:, :] *= 1 + 1e-12 * 0.5 ** np.arange(found.shape[1])  # ties go to the nearest
        return vote_shares(self._labels[found], weights, len(self.classes_))

    def _left_out(self, measure: Measure, rows: Ints, progress: Progress) -> tuple[Floats, Ints]:
        k = min(self._k, len(self._known) - 1)
        return nearest_neighbours(measure, self._known, rows, k, progress)

    def _with_best_band(self, measure: Measure, progress: Progress) -> Measure:
        """A band is dropped once it has as many errors as the best one before it.

        The series that the latest bands got wrong are tested first, so that happens early, and
        the wide bands, which cost the most, are seldom tested in full.
        """
        length, count = int(self._known.lengths.max()), len(self._known)
        radii = sorted({band_radius(share, length) for share in BANDS})
        tested = sample(count, _TESTED, seed=0)
        best, fewest, doubts = 0, len(tested) + 1, np.zeros(len(tested))
        for number, radius in enumerate(radii if count > 1 else []):
            trial, order = replace(measure, radius=radius), np.argsort(-doubts, kind="stable")
            done = errors = 0
            while done < len(order) and errors < fewest:
                batch = order[done : done + max(fewest - errors, done // 4, _FIRST_BATCH)]
                wrong = self._is_misjudged(trial, tested[batch])
                doubts[batch] = doubts[batch] / 2 + wrong
                done, errors = done + len(batch), errors + int(wrong.sum())
            if errors < fewest:
                best, fewest = radius, errors
            if progress:
                progress((number + 1) / len(radii))
        return replace(measure, radius=best)

    def _is_misjudged(self, measure: Measure, rows: Ints) -> Bools:
        shares = self._shares(*self._left_out(measure, rows, None))
        return np.asarray(shares.argmax(axis=1) != self._labels[rows])

    @staticmethod
    def _checked_k(k: int, count: int) -> int:
        if whole(k, "n_neighbors") > count:
            raise InputError(f"n_neighbors is {k}, but there are only n_samples={count} series.")
        return int(k)
