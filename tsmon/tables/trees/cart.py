"""CART: scikit-learn's binary trees, with a cost-complexity penalty chosen by cross-validation."""

from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tsmon.arrays import Bools, Floats, as_floats
from tsmon.columns import Column, Table
from tsmon.tables.base import TableClassifier, TableEstimator, TableRegressor, Within
from tsmon.tables.target_encoder import TargetAwareEncoder
from tsmon.tables.trees.outline import (
    Line,
    OutlinedTree,
    class_answer,
    number,
    outline_of,
    subset_tests,
    threshold_tests,
)
from tsmon.tables.trees.subsets import Subset, find_subsets, indicators

_CANDIDATES = 40
_MOST_SEARCHED = 255  # categories, for the best subset at each node


def _held_out_losses(model: Any, X: Floats, y: Any, penalties: Floats) -> Floats:
    """A fitted tree's total loss on these rows when pruned by each penalty, with no refitting."""
    tree, reached = model.tree_, model.decision_path(X).tocoo()
    values = tree.value[:, 0]
    if is_classifier(model):
        misses = model.classes_[values.argmax(axis=1)][reached.col] != y[reached.row]
    else:
        misses = (values[reached.col, 0] - y[reached.row]) ** 2
    losses = np.bincount(reached.col, misses, tree.node_count)[:, None].repeat(len(penalties), 1)
    shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    costs = (tree.impurity * shares)[:, None] + penalties
    lefts, rights = tree.children_left, tree.children_right
    for node in np.flatnonzero(lefts >= 0)[::-1]:
        split = costs[lefts[node]] + costs[rights[node]]
        better = split < costs[node]
        costs[node, better] = split[better]
        losses[node, better] = (losses[lefts[node]] + losses[rights[node]])[better]
    return as_floats(losses[0])


def _origin_and_unit(values: Floats) -> tuple[float, float]:
    """The trees work in float32 with a fixed epsilon, which would blur times and tiny units."""
    if not len(distinct := np.unique(values[~np.isnan(values)])):
        return 0.0, 1.0
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    return middle, (high - low) or 1.0


class _Cart(OutlinedTree, TableEstimator):
    ccp_alpha: float | None = None
    min_leaf: int = 2
    max_depth: int | None = None
    folds: Annotated[int, Within(2)] = 5
    random_state: Any = 0

    def _fit(self, kind: Any, matrix: Floats, target: Any) -> Self:
        options = {"max_depth": self.max_depth, "random_state": self.random_state}
        model, penalty = kind(min_samples_leaf=self.min_leaf, **options), self.ccp_alpha
        scalings = [
            _origin_and_unit(matrix[:, at]) if column.is_numeric else (0.0, 1.0)
            for at, column in enumerate(self.schema_.columns)
        ]
        if penalty is None:
            penalty = self._choose(model, matrix, target, scalings)
        numbers = self._learn_numbers(model, matrix, target, scalings)
        ranked = {
            int(self.encoder_.sources_[at]): len(lookup)
            for at, (lookup, meaning) in self.encoder_.lookups_.items()
            if meaning == "rank" and len(lookup) <= _MOST_SEARCHED
        }
        self.subsets_ = find_subsets(model, numbers, matrix, ranked, target)
        numbers = np.column_stack([numbers, *indicators(matrix, self.subsets_)])
        self.model_ = model.set_params(ccp_alpha=penalty).fit(numbers, target)
        return self

    def _learn_numbers(self, model: Any, matrix: Floats, target: Any, scalings: Any) -> Any:
        task: Any = "classify" if is_classifier(model) else "regress"
        self.encoder_ = TargetAwareEncoder(fill=False, task=task, nominal="ranks")
        self.encoder_.schema_ = self.schema_
        numbers = self.encoder_.fit_expand(matrix.copy(order="F"), target)
        self.origins_, self.units_ = np.array(scalings)[self.encoder_.sources_].T
        return self._scaled(numbers)

    def _scaled(self, numbers: Floats) -> Any:
        return ((numbers - self.origins_) / self.units_).clip(-1e30, 1e30)

    def _numbers(self, matrix: Floats) -> Any:
        added = indicators(matrix, self._subsets)
        numbers = self._scaled(self.encoder_.expand(matrix))
        return np.column_stack([numbers, *added]) if added else numbers

    @property
    def _subsets(self) -> list[Subset]:
        return getattr(self, "subsets_", [])  # a model that 0.1.0 saved has none

    def _choose(self, model: Any, matrix: Floats, y: Any, scalings: Any) -> float:
        """The largest of the penalties with the least loss on held-out rows.

        For speed, these trees split categories only in the order that all their rows give.
        """
        if len(y) < self.folds:
            return 0.0
        root = 1 - ((np.bincount(y) / len(y)) ** 2).sum() if is_classifier(model) else np.var(y)
        penalties = root * np.geomspace(1, min(0.1 / len(y), 1e-5), _CANDIDATES)
        losses = np.zeros(len(penalties))
        for train, test in KFold(self.folds, shuffle=True, random_state=0).split(matrix):
            numbers = self._learn_numbers(model, matrix[train], y[train], scalings)
            held = self._scaled(self.encoder_.expand(matrix[test]))
            losses += _held_out_losses(
                clone(model).fit(numbers, y[train]), held, y[test], penalties
            )
        return float(penalties[np.argmin(losses)])

    def _answer(self, node: int) -> str:
        raise NotImplementedError

    def outline(self) -> list[Line]:
        tree = self.model_.tree_
        # For each node, the categories that the tests above it leave of each nominal column.
        left: dict[int, dict[int, Bools]] = {0: {}}

        def branches(node: int) -> Any:
            if tree.children_left[node] < 0:
                return []
            children = tree.children_left[node], tree.children_right[node]
            feature, threshold = tree.feature[node], tree.threshold[node]
            source, values = self._feature(feature)
            column = self.schema_.columns[source]
            left.update(dict.fromkeys(children, left[node]))
            if np.isinf(threshold):
                tests = [f"{column.name} is known", f"{column.name} is missing"]
            elif values is None:
                tests = self._ordered_tests(column, feature, threshold)
            else:
                reached = left[node].get(source, ~np.isnan(values))
                sides = reached & (values <= threshold), reached & (values > threshold)
                for child, side in zip(children, sides, strict=True):
                    left[child] = left[node] | {source: side}
                tests = subset_tests(column, *sides)
            return zip(children, tests, strict=True)

        return outline_of(branches, self._answer)

    def _feature(self, feature: int) -> tuple[int, Floats | None]:
        """Its column, and for a nominal one the value that it gives each category."""
        encoder = self.encoder_
        if feature >= len(encoder.sources_):
            source, inside = self._subsets[feature - len(encoder.sources_)]
            return source, as_floats(inside)
        source, code = encoder.sources_[feature], encoder.codes_[feature]
        if feature in encoder.lookups_:
            lookup = encoder.lookups_[feature][0]
            return source, (lookup - encoder.centres_[feature]) / encoder.spreads_[feature]
        size = self.schema_.sizes[source]
        return source, None if code < 0 else as_floats(np.arange(size) == code)

    def _ordered_tests(self, column: Column, feature: int, threshold: float) -> list[str]:
        if column.is_numeric:
            offset, unit = threshold * self.units_[feature], self.units_[feature]
            return threshold_tests(column, self.origins_[feature] + offset, max(abs(offset), unit))
        return [f"{column.name} {sign} {column.categories[int(threshold)]}" for sign in ("<=", ">")]


class CartClassifier(_Cart, TableClassifier):
    """CART: a binary tree by the Gini index, which splits categories into two subsets.

    Args:
        ccp_alpha: The cost-complexity penalty for each leaf. By default, cross-validation chooses.
        min_leaf: The fewest rows in a leaf.
        max_depth: The most tests on the way to a leaf. None is no limit.
        folds: The number of parts in that cross-validation.
        random_state: The seed that breaks ties between splits.

    Example:
        >>> model = CartClassifier().fit(np.arange(20)[:, None], ["coat"] * 10 + ["no"] * 10)
        >>> model.predict([[3], [17]]).tolist()
        ['coat', 'no']
    """

    def fit(self, X: Table, y: Any) -> Self:
        return self._fit(DecisionTreeClassifier, *self._training_rows(X, y)[:2])

    def _class_weights(self, matrix: Floats) -> Floats:
        weights = np.zeros((len(matrix), len(self.declared_classes_)))
        weights[:, self.model_.classes_] = self.model_.predict_proba(self._numbers(matrix))
        return weights

    def _answer(self, node: int) -> str:
        tree, names = self.model_.tree_, self._class_names()
        counts = tree.value[node, 0] * tree.n_node_samples[node]
        return class_answer([names[code] for code in self.model_.classes_], counts)


class CartRegressor(_Cart, TableRegressor):
    """CART for numbers: a binary tree with a mean in each leaf.

    Args:
        ccp_alpha: The cost-complexity penalty for each leaf, as a share of the target's variance.
            By default, cross-validation chooses.
        min_leaf: The fewest rows in a leaf.
        max_depth: The most tests on the way to a leaf. None is no limit.
        folds: The number of parts in that cross-validation.
        random_state: The seed that breaks ties between splits.

    Example:
        >>> model = CartRegressor().fit(np.arange(20)[:, None], [5] * 10 + [9] * 10)
        >>> model.predict([[3], [17]]).tolist()
        [5.0, 9.0]
    """

    def fit(self, X: Table, y: Any) -> Self:
        matrix, target, _ = self._training_rows(X, y)
        # The trees compare variances with a fixed epsilon.
        self.centre_, self.spread_ = float(target.mean()), float(target.std()) or 1.0
        return self._fit(DecisionTreeRegressor, matrix, (target - self.centre_) / self.spread_)

    def predict(self, X: Table) -> Floats:
        numbers = self._numbers(self._encode(X))
        return as_floats(self.model_.predict(numbers) * self.spread_ + self.centre_)

    def _answer(self, node: int) -> str:
        tree = self.model_.tree_
        value = tree.value[node, 0, 0] * self.spread_ + self.centre_
        return f"{number(value, noise=self.spread_)} ({tree.n_node_samples[node]})"
