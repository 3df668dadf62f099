"""Sparse matrix factorisation by regularised stochastic gradient descent."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.tables.base import Count, Within
from tsmon.tables.recommend.base import BaselineRecommender

Singles = NDArray[np.float32]

_UNBOUGHT_PER_PURCHASE = 3
_FIRST_SPREAD = 0.03


class MatrixFactorisation(BaselineRecommender):
    """Predicts the mean, plus two offsets, plus the product of a user's and an item's factors.

    Ratings are standardised first, so the settings suit any scale. For purchases, each pass also
    learns from random pairs as ones that were not bought.

    Args:
        n_factors: How many factors each user and each item has.
        n_epochs: How many passes of stochastic gradient descent to make over the ratings.
        learning_rate: The size of each step.
        regularisation: How strongly factors and offsets are pulled towards zero.
        random_state: The seed of the random draws. None gives new draws at each fit.

    Example:
        >>> seen = [["ann", "up"], ["bob", "up"], ["bob", "heat"]]
        >>> MatrixFactorisation().fit(seen, [5, 4, 5]).recommend(["ann"])["item"].tolist()
        ['heat']
    """

    n_factors: Annotated[int, Within(1, 4096, whole=True)] = 64
    n_epochs: Count = 30
    learning_rate: Annotated[float, Within(0, 1)] = 0.01
    regularisation: Annotated[float, Within(0, 100)] = 0.05
    random_state: int | None = 0

    def _fit(self, users: Ints, items: Ints, ratings: Floats) -> None:
        random = np.random.default_rng(self.random_state)
        if not self.rated_:
            users, items = (np.tile(codes, 1 + _UNBOUGHT_PER_PURCHASE) for codes in (users, items))
            ratings = np.pad(ratings, (0, len(users) - len(ratings)))
        self.centre_, self.spread_ = float(ratings.mean()), float(ratings.std()) or 1.0
        order = random.permutation(len(users))
        users, items, ratings = users[order], items[order], ratings[order]
        targets = ((ratings - self.centre_) / self.spread_).astype(np.float32)
        unbought = np.flatnonzero((ratings == 0) & (not self.rated_))
        self.user_factors_, self.item_factors_ = (
            _FIRST_SPREAD * random.standard_normal((len(names), self.n_factors), np.float32)
            for names in (self.users_, self.items_)
        )
        self.user_biases_ = np.zeros(len(self.users_), np.float32)
        self.item_biases_ = np.zeros(len(self.items_), np.float32)
        model = self.user_factors_, self.item_factors_, self.user_biases_, self.item_biases_
        rates = np.float32(self.learning_rate), np.float32(self.regularisation)
        for _ in range(self.n_epochs):
            items[unbought] = random.integers(len(self.items_), size=len(unbought))
            _descend(users, items, targets, model, *rates)
        if not all(np.isfinite(part).all() for part in model):
            raise InputError(
                "The descent ran away. Lower learning_rate, or take the logarithm of the ratings "
                "if a few are far larger than the rest."
            )

    def _score_pairs(self, users: Ints, items: Ints) -> Floats:
        products = (self.user_factors_[users] * self.item_factors_[items]).sum(axis=1)
        return self._unscaled(products + self.user_biases_[users] + self.item_biases_[items])

    def _score_users(self, users: Ints) -> Floats:
        products = self.user_factors_[users] @ self.item_factors_.T
        return self._unscaled(products + self.user_biases_[users, None] + self.item_biases_)

    def _unscaled(self, scores: Singles) -> Floats:
        return self.centre_ + self.spread_ * scores.astype(np.float64)


@kernel(fastmath={"reassoc", "contract"})
def _descend(
    users: Ints, items: Ints, targets: Singles, model: Any, rate: np.float32, penalty: np.float32
) -> None:
    user_factors, item_factors, user_biases, item_biases = model
    kept, width = np.float32(1) - rate * penalty, np.uint64(user_factors.shape[1])
    for at in range(len(targets)):
        user, item = np.uint64(users[at]), np.uint64(items[at])
        guess = user_biases[user] + item_biases[item]
        for factor in range(width):
            guess += user_factors[user, factor] * item_factors[item, factor]
        step = rate * (targets[at] - guess)
        user_biases[user] = kept * user_biases[user] + step
        item_biases[item] = kept * item_biases[item] + step
        for factor in range(width):
            taste, trait = user_factors[user, factor], item_factors[item, factor]
            user_factors[user, factor] = kept * taste + step * trait
            item_factors[item, factor] = kept * trait + step * taste
