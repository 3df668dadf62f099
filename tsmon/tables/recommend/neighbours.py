"""Collaborative filtering: what similar users thought of an item, or a user of similar items."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from scipy import sparse

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.compiled import kernel
from tsmon.tables.base import Count, Within
from tsmon.tables.recommend.base import BaselineRecommender
from tsmon.threads import map_threads

# The baseline has this much say beside the neighbours, so that one weak vote moves little.
_BASELINE_WEIGHT = 0.1
_TIE_BREAK = 1e-6


class NeighbourRecommender(BaselineRecommender):
    """Collaborative filtering: the baseline, corrected by the votes of similar users or items.

    A vote is a rating's departure from its own baseline, weighted by similarity: the cosine between
    departures, times `shared / (shared + shrinkage)` for `shared` ratings in common. For purchases
    the score is the summed similarity of the neighbours that vote, and popularity breaks ties.

    Args:
        kind: Who votes: similar users ("user"), similar items ("item"), or both ("hybrid").
        n_neighbors: How many of the most similar each user or item keeps.
        shrinkage: The number of ratings in common at which a similarity is halved.
        user_share: The weight of users' votes in a hybrid, from 0 to 1.
        n_jobs: How many threads to use. None uses every core.

    Example:
        >>> bought = [["ann", "tea"], ["bob", "tea"], ["bob", "jam"], ["eve", "ham"]]
        >>> NeighbourRecommender().fit(bought).recommend(["ann"], 1)["item"].tolist()
        ['jam']
    """

    kind: Literal["user", "item", "hybrid"] = "hybrid"
    n_neighbors: Count = 100
    shrinkage: Annotated[float, Within(0)] = 10.0
    user_share: Annotated[float, Within(0, 1)] = 0.5
    n_jobs: int | None = None

    def _fit(self, users: Ints, items: Ints, ratings: Floats) -> None:
        self.departures_ = ratings - self._baseline(users, items) if self.rated_ else ratings
        table = self._matrix(self.departures_)
        share = {"user": 1.0, "item": 0.0}.get(self.kind, self.user_share)
        self.similar_users_ = self._similarities(table, share)
        self.similar_items_ = self._similarities(table.T.tocsr(), 1 - share)

    def _similarities(self, table: Any, weight: float) -> tuple[Ints, Floats]:
        """Each row's nearest others, and their similarities times `weight`."""
        count = table.shape[0]
        k = min(self.n_neighbors, count) if weight else 0
        found, weights = np.zeros((count, k), np.int64), np.zeros((count, k))
        by_row, by_column = [
            (as_ints(side.indptr), as_ints(side.indices), as_floats(side.data))
            for side in (table, table.tocsc())
        ]
        norms = np.sqrt(table.power(2).sum(axis=1))
        map_threads(
            lambda rows: _most_similar(
                rows, by_row, by_column, norms, float(self.shrinkage), found, weights
            ),
            np.array_split(np.arange(count if k else 0), 16),
            self.n_jobs,
        )
        return found, weight * weights

    def _score_pairs(self, users: Ints, items: Ints) -> Floats:
        def votes(values: Floats) -> Floats:
            pairs = self.starts_, as_ints(self.held_), values
            return _pair_votes(users, items, pairs, self.similar_users_, self.similar_items_)

        return self._blend(self._baseline(users, items), votes)

    def _score_users(self, users: Ints) -> Floats:
        def votes(values: Floats) -> Floats:
            table = self._matrix(values)
            by_users = _square(*self.similar_users_)[users] @ table
            by_items = _square(*self.similar_items_) @ table[users].T
            return np.asarray(by_users.toarray() + by_items.toarray().T)

        return self._blend(super()._score_users(users), votes)

    def _blend(self, baseline: Floats, votes: Callable[[Floats], Floats]) -> Floats:
        """`votes` sums a value of each fitted pair over the neighbours, weighted by similarity."""
        weights = votes(np.ones(len(self.departures_)))
        if not self.rated_:
            return weights + _TIE_BREAK * baseline
        return baseline + votes(self.departures_) / (weights + _BASELINE_WEIGHT)


def _square(found: Ints, weights: Floats) -> Any:
    count, k = found.shape
    parts = weights.ravel(), found.ravel(), k * np.arange(count + 1)
    return sparse.csr_array(parts, shape=(count, count))


@kernel
def _most_similar(
    rows: Ints,
    by_row: tuple[Ints, Ints, Floats],
    by_column: tuple[Ints, Ints, Floats],
    norms: Floats,
    shrinkage: float,
    found: Ints,
    weights: Floats,
) -> None:
    """Fill these rows of `found` and `weights`. Only rows with a column in common are visited."""
    (starts, columns, values), (column_starts, holders, held) = by_row, by_column
    sums, met = np.zeros((len(norms), 2)), np.empty(len(norms) + 1, np.int64)
    for row in rows:
        n_met = 0
        for at in range(starts[row], starts[row + 1]):
            for place in range(column_starts[columns[at]], column_starts[columns[at] + 1]):
                holder = np.uint64(holders[np.uint64(place)])
                met[np.uint64(n_met)] = holder
                n_met += sums[holder, 1] == 0
                sums[holder, 0] += values[at] * held[np.uint64(place)]
                sums[holder, 1] += 1
        weakest = 0
        for other in met[:n_met]:
            product, shared = sums[other, 0], sums[other, 1]
            sums[other, 0] = sums[other, 1] = 0
            similarity = product * shared / (norms[row] * norms[other] * (shared + shrinkage))
            if other != row and similarity > weights[row, weakest]:
                found[row, weakest], weights[row, weakest] = other, similarity
                for slot in range(weights.shape[1]):
                    if weights[row, slot] < weights[row, weakest]:
                        weakest = slot


@kernel
def _pair_votes(
    users: Ints,
    items: Ints,
    pairs: tuple[Ints, Ints, Floats],
    similar_users: tuple[Ints, Floats],
    similar_items: tuple[Ints, Floats],
) -> Floats:
    totals = np.zeros(len(users))
    for at in range(len(users)):
        user, item = users[at], items[at]
        for slot, other in enumerate(similar_users[0][user]):
            totals[at] += similar_users[1][user, slot] * _value(pairs, other, item)
        for slot, other in enumerate(similar_items[0][item]):
            totals[at] += similar_items[1][item, slot] * _value(pairs, user, other)
    return totals


@kernel
def _value(pairs: tuple[Ints, Ints, Floats], user: int, item: int) -> float:
    starts, held, values = pairs
    low, high = starts[user], starts[user + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if held[middle] < item else (low, middle)
    return values[low] if low < starts[user + 1] and held[low] == item else 0.0
