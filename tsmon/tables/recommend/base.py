"""What every recommender shares: users and items, the baseline, and top-N lists."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from tsmon.arrays import Bools, Floats, Ints
from tsmon.columns import Column, Table, as_frame, label
from tsmon.errors import InputError
from tsmon.estimator import Estimator
from tsmon.proximity.distances import blocks
from tsmon.tables.base import as_target, check_parameters, check_range
from tsmon.tables.recommend.ranking import item_axes, pick_chances

# An average is pulled towards the overall mean as if by this many ordinary ratings.
_DAMPING = 10
_BASELINE_ROUNDS = 4


class BaselineRecommender(RegressorMixin, Estimator):
    """Predicts the overall mean rating, plus the user's and the item's damped offsets.

    Every other recommender falls back on this for a user or an item that it has not met.

    Example:
        >>> bought = [["ann", "tea"], ["bob", "tea"], ["bob", "jam"]]
        >>> BaselineRecommender().fit(bought).recommend(["ann", "eve"], 1)["item"].tolist()
        ['jam', 'tea']
    """

    def fit(self, X: Table, y: Any = None) -> Self:
        """Learn from ratings or purchases.

        Args:
            X: A table whose first two columns are the user and the item.
            y: Each row's rating. A pair's last rating counts. If None, each row is a purchase, and
                scores only rank the items.

        Returns:
            The fitted model.
        """
        check_parameters(self)
        frame = user_item_columns(X)
        self.n_features_in_, self.rated_ = frame.shape[1], y is not None
        self.columns_, ratings = list(frame.columns[:2]), np.ones(len(frame))
        if y is not None:
            target = as_target(y, len(frame))
            ratings = Column(str(target.name or "rating")).encode(target)
        users, self.users_ = _numbered(frame.iloc[:, 0])
        items, self.items_ = _numbered(frame.iloc[:, 1])
        known = np.flatnonzero((users >= 0) & (items >= 0) & ~np.isnan(ratings))
        if not len(known):
            raise InputError(f"No row has a user and an item{' and a rating' * self.rated_}.")
        pairs = users[known] * len(self.items_) + items[known]
        order = np.argsort(pairs, kind="stable")
        last = known[order[np.append(np.diff(pairs[order]) != 0, True)]]
        users, items, ratings = users[last], items[last], ratings[last]
        self.starts_ = np.searchsorted(users, np.arange(len(self.users_) + 1))
        self.held_, self.range_ = items, (float(ratings.min()), float(ratings.max()))
        self.axes_: Floats | None = None
        self._fit_baseline(users, items, ratings)
        self._fit(users, items, ratings)
        return self

    def predict(self, X: Table) -> Floats:
        """Predict how users would rate items.

        Args:
            X: A table with the fitted user and item columns.

        Returns:
            Each pair's rating, within the range of those fitted. For purchases, its score.
        """
        check_is_fitted(self)
        frame = as_frame(X)
        if frame.shape[1] < 2 or (frame is not X and frame.shape[1] != self.n_features_in_):
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if set(self.columns_) <= set(frame.columns):
            frame = frame[self.columns_]
        users, items = _find(self.users_, frame.iloc[:, 0]), _find(self.items_, frame.iloc[:, 1])
        scores = self._baseline(users, items)
        for rows in blocks(np.flatnonzero((users >= 0) & (items >= 0)), 256):
            scores[rows] = self._score_pairs(users[rows], items[rows])
        return self._in_range(scores)

    def recommend(self, users: Any = None, n: int = 10) -> pd.DataFrame:
        """List the best items for each user, among those that they do not have.

        With ratings, `score` is in proportion to the chance that the user picks the item, times the
        chance that they like it. By predicted rating alone, an item that a few people loved would
        go to everyone.

        Args:
            users: The users to recommend to. None means every fitted user.
            n: The most items for each user.

        Returns:
            The columns `user`, `rank`, `item` and `score`, and with ratings the predicted `rating`.
        """
        check_is_fitted(self)
        check_range("n", n, 1, whole=True)
        names = pd.Series(self.users_ if users is None else users)
        codes, n = _find(self.users_, names), min(n, len(self.items_))
        best, scores = np.empty((len(codes), n), np.int64), np.empty((len(codes), n))
        ratings = np.empty_like(scores)
        held = self._matrix(np.ones(len(self.held_)))
        popularity = held.mean(axis=0)
        for rows in blocks(np.arange(len(codes)), len(self.items_)):
            met = codes[rows] >= 0
            table = np.empty((len(rows), len(self.items_)))
            table[~met] = self._baseline(np.array([-1]), np.arange(len(self.items_)))
            table[met] = self._score_users(codes[rows[met]])
            predicted = table
            if self.rated_:
                histories = sparse.diags_array(met * 1.0) @ held[np.maximum(codes[rows], 0)]
                picked = pick_chances(histories, self._item_axes(held), popularity)
                table = picked * expit((predicted - self.mean_) / (np.ptp(self.range_) / 8 or 1))
            owners, had = held[codes[rows[met]]].nonzero()
            table[np.flatnonzero(met)[owners], had] = -np.inf
            top = np.sort(np.argpartition(table, -n, axis=1)[:, -n:], axis=1)
            values = np.take_along_axis(table, top, axis=1)
            order = np.argsort(-values, axis=1, kind="stable")
            best[rows], scores[rows] = (np.take_along_axis(a, order, 1) for a in (top, values))
            ratings[rows] = np.take_along_axis(predicted, best[rows], axis=1)
        owners, ranks = np.nonzero(scores > -np.inf)
        columns = {"user": names.to_numpy()[owners], "rank": ranks + 1}
        columns |= {"item": self.items_[best[owners, ranks]], "score": scores[owners, ranks]}
        rated = {"rating": self._in_range(ratings[owners, ranks])} if self.rated_ else {}
        return pd.DataFrame(columns | rated)

    def _item_axes(self, held: Any) -> Floats:
        """Learnt when a list is first asked for, since predicting ratings does not need them."""
        if getattr(self, "axes_", None) is None:
            personal = type(self) is not BaselineRecommender
            self.axes_ = item_axes(held) if personal else np.zeros((held.shape[1], 0))
        return np.asarray(self.axes_)

    def knows(self, users: Any) -> Bools:
        """Tell which users were fitted. The others get the list that suits everyone.

        Args:
            users: The users to look up.

        Returns:
            True for each fitted user.
        """
        return _find(self.users_, pd.Series(users)) >= 0

    def _fit_baseline(self, users: Ints, items: Ints, ratings: Floats) -> None:
        """Each array of offsets ends with a zero, which the code -1 of a stranger picks."""
        by_user = np.bincount(users, minlength=len(self.users_) + 1)
        by_item = np.bincount(items, minlength=len(self.items_) + 1)
        self.mean_, self.user_offsets_ = 0.0, np.zeros(len(by_user))
        self.item_offsets_ = by_item / len(self.users_)
        if self.rated_:
            self.mean_ = float(ratings.mean())
            for _ in range(_BASELINE_ROUNDS):
                errors = ratings - self.mean_ - self.user_offsets_[users]
                self.item_offsets_ = np.bincount(items, errors, len(by_item)) / (by_item + _DAMPING)
                errors = ratings - self.mean_ - self.item_offsets_[items]
                self.user_offsets_ = np.bincount(users, errors, len(by_user)) / (by_user + _DAMPING)

    def _baseline(self, users: Ints, items: Ints) -> Floats:
        return np.asarray(self.mean_ + self.user_offsets_[users] + self.item_offsets_[items])

    def _in_range(self, scores: Floats) -> Floats:
        return np.clip(scores, *self.range_) if self.rated_ else scores

    def _matrix(self, values: Floats) -> Any:
        """Users by items, with a value for each fitted pair."""
        shape = len(self.users_), len(self.items_)
        return sparse.csr_array((values, self.held_, self.starts_), shape=shape)

    def _fit(self, users: Ints, items: Ints, ratings: Floats) -> None:
        """The pairs are distinct, and sorted by user and then by item."""

    def _score_pairs(self, users: Ints, items: Ints) -> Floats:
        return self._baseline(users, items)

    def _score_users(self, users: Ints) -> Floats:
        """A row for each of these users, and a column for every item."""
        return self._baseline(users[:, None], np.arange(len(self.items_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = False
        tags.regressor_tags.poor_score = True  # on a table that is not users and items
        return tags


def user_item_columns(X: Table) -> pd.DataFrame:
    frame = as_frame(X)
    if frame.shape[1] < 2:
        raise InputError("Recommending needs a user and an item column, but n_features=1.")
    return frame


def _numbered(values: pd.Series) -> tuple[Ints, Any]:
    """Each row's code, or -1, and each code's name: a whole number if all are, or else text."""
    codes, names = pd.factorize(values)
    if names.dtype.kind in "iu":
        return codes, names.to_numpy(names.dtype.type)
    merged, texts = pd.factorize(np.array([label(name) for name in names], dtype=object))
    return np.append(merged, -1)[codes], texts


def _find(names: Any, values: pd.Series) -> Ints:
    """7, 7.0 and "7" are one name, since files and command lines differ in how they give it."""
    codes, wanted = _numbered(values)
    if (wanted.dtype == object) != (names.dtype == object):
        wanted, names = wanted.astype(str), names.astype(str)
    return np.asarray(np.append(pd.Index(names).get_indexer(wanted), -1)[codes])
