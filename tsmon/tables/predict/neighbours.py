"""Nearest neighbours under any table distance, with votes weighted against bad hubs."""

from typing import Any, Literal, Self

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.proximity.distances import blocks
from tsmon.proximity.euclidean import EuclideanSearch
from tsmon.proximity.votes import distance_weights, hubness_weights, vote_shares
from tsmon.tables.base import Count, TableClassifier
from tsmon.tables.distances import TableDistance


def nearest_rows(distance: TableDistance, k: int, points: Any = None) -> tuple[Ints, Floats]:
    """The k nearest fitted rows and their distances, in no order. With no points, those of each
    fitted row among the others.
    """
    fitted = distance.points_
    queries = fitted if points is None else points
    if distance.is_euclidean:
        own = np.arange(len(queries)) if points is None else np.full(len(queries), -1)
        places, lengths = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
        search = EuclideanSearch(distance.weighted(fitted), len(queries))
        search.fill(distance.weighted(queries), own, lengths, places)
        return places, lengths
    found, gaps = [], []
    for rows in blocks(np.arange(len(queries)), len(fitted)):
        table = distance.between(queries[rows], fitted)
        if points is None:
            table[np.arange(len(rows)), rows] = np.inf
        found.append(np.argpartition(table, k - 1, axis=1)[:, :k].copy())
        gaps.append(np.take_along_axis(table, found[-1], axis=1))
    return np.concatenate(found), np.concatenate(gaps)


class NeighbourClassifier(TableClassifier):
    """k nearest neighbours under any table distance.

    Args:
        n_neighbors: How many neighbours vote.
        weights: "uniform", "distance" (the nearer count more) or "hubness". With hubness, a row's
            vote is exp of minus the standardised count of times that it is a neighbour of a row of
            another class.
        metric: Any metric of `TableDistance`.
        p: The power, for "minkowski".
        column_weights: A number for each column, or a mapping from some columns' names to numbers.

    Example:
        >>> NeighbourClassifier(1).fit([[0], [10]], ["low", "high"]).predict([[8]]).tolist()
        ['high']
    """

    n_neighbors: Count = 5
    weights: Literal["uniform", "distance", "hubness"] = "uniform"
    metric: str = "mixed"
    p: float = 2.0
    column_weights: Any = None

    def fit(self, X: Table, y: Any) -> Self:
        matrix, self.labels_, _ = self._training_rows(X, y)
        self.distance_ = TableDistance(self.metric, self.p, self.column_weights, scale="range")
        self.distance_.fit(self.schema_.decode(matrix))
        self.votes_ = np.ones(len(matrix))
        if self.weights == "hubness" and (k := min(self.n_neighbors, len(matrix) - 1)):
            self.votes_ = hubness_weights(nearest_rows(self.distance_, k)[0], self.labels_)
        return self

    def _weigh(self, X: Table) -> Floats:
        frame, k = self._select(X), min(self.n_neighbors, len(self.labels_))
        found, gaps = nearest_rows(self.distance_, k, self.distance_.points(frame))
        votes = distance_weights(gaps) if self.weights == "distance" else self.votes_[found]
        return vote_shares(self.labels_[found], votes, len(self.declared_classes_)).round(12)
