"""How much each neighbour's vote counts. Tables of neighbours have a row an item, nearest first."""

import numpy as np

from tsmon.arrays import Floats, Ints


def distance_weights(distances: Floats) -> Floats:
    """Weights in proportion to 1 / distance. Neighbours at distance 0 take the whole vote.

    >>> distance_weights(np.array([[1.0, 4.0], [0.0, 3.0]])).tolist()
    [[1.0, 0.25], [1.0, 0.0]]
    """
    least = distances.min(axis=1, keepdims=True)
    weights = np.ones(distances.shape)
    np.divide(least, distances, out=weights, where=distances > least)
    return weights


def occurrences(neighbours: Ints) -> Ints:
    """How often each item is among the others' neighbours. Hubs have high counts."""
    return np.bincount(neighbours.ravel(), minlength=len(neighbours))


def bad_occurrences(neighbours: Ints, labels: Ints) -> Ints:
    """How often each item is a neighbour of an item of another class."""
    return np.bincount(neighbours[labels[neighbours] != labels[:, None]], minlength=len(labels))


def hubness_weights(neighbours: Ints, labels: Ints) -> Floats:
    """Each training item's weight: exp of minus its standardised count of bad occurrences.

    `neighbours` holds each training item's neighbours, without the item itself.
    """
    bad = bad_occurrences(neighbours, labels)
    return np.exp(-(bad - bad.mean()) / (bad.std() or 1.0))  # type: ignore[no-any-return]


def vote_shares(labels: Ints, weights: Floats, classes: int) -> Floats:
    """Each class's share of each row's vote, from its neighbours' class numbers and weights."""
    totals = np.zeros((len(labels), classes))
    np.add.at(totals, (np.arange(len(labels))[:, None], labels), weights)
    return totals / totals.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
