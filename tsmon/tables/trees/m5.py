"""M5 model trees (Quinlan; Wang and Witten's M5'): a regression tree with linear leaves."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.columns import Column, Table
from tsmon.tables import categories
from tsmon.tables.base import TableRegressor, Within
from tsmon.tables.trees.leaf_models import fit_linear
from tsmon.tables.trees.outline import Line, OutlinedTree, outline_of, threshold_tests
from tsmon.tables.twins import first_twins

# A nominal column becomes at most this many 0/1 columns.
_MAX_STEPS = 50


def best_cut(X: Floats, y: Floats) -> tuple[int, float] | None:
    """The cut that most lowers the fifth root of the variance, leaving a fifth on each side."""
    count = len(y)
    margin = max(count // 5, 1)
    at = np.arange(margin, count - margin - 1)
    if not len(at):
        return None
    order = np.argsort(X, axis=0)
    values, targets = np.take_along_axis(X, order, axis=0), ((y - y.mean()) / y.std())[order]
    sums, squares = np.cumsum(targets, axis=0), np.cumsum(targets**2, axis=0)

    def impurity(size: Any, total: Floats, total_squares: Floats) -> Any:
        variance = total_squares / size - (total / size) ** 2
        return size / count * np.where(variance > 1e-13, variance, 0.0) ** 0.2

    sizes = at[:, None] + 1
    left = impurity(sizes, sums[at], squares[at])
    right = impurity(count - sizes, sums[-1] - sums[at], squares[-1] - squares[at])
    remaining = np.where(values[at] < values[at + 1], left + right, np.inf).round(9)
    column, position = divmod(int(remaining.T.argmin()), len(at))
    if np.isinf(remaining[position, column]):
        return None
    below, above = values[at[position] : at[position] + 2, column]
    return column, middle if (middle := below / 2 + above / 2) < above else below


def _inflated(squared_error: float, rows: int, parameters: int) -> float:
    """The training error, raised to allow for the number of parameters that were fitted."""
    factor = (rows + 2 * parameters) / (rows - parameters) if rows > parameters else 10
    return float(np.sqrt(squared_error / rows) * factor)


class M5Regressor(OutlinedTree, TableRegressor):
    """M5: a regression tree with a linear model in each leaf.

    Missing values get the column's mean or mode.

    Args:
        min_split: A node with fewer rows than this is not split.
        smoothing: A leaf's model is blended with those above it, each counting as this many rows.
        prune: Replace a subtree by one linear model where that is no worse.

    Example:
        >>> model = M5Regressor().fit([[x] for x in range(20)], [2 * x + 1 for x in range(20)])
        >>> model.predict([[30]]).round().tolist()
        [61.0]
    """

    min_split: Annotated[int, Within(2)] = 4
    smoothing: Annotated[float, Within(0)] = 15.0
    prune: bool = True

    def fit(self, X: Table, y: Any) -> Self:
        matrix, target, _ = self._training_rows(X, y)
        features = self._learn_features(matrix, target)
        # For each inner node: its feature, its threshold and the first of its two children.
        self.splits_: dict[int, tuple[int, float, int]] = {}
        nodes, enough = [np.arange(len(target))], 0.05 * target.std()
        for node, rows in enumerate(nodes):
            varied = np.ptp(target[rows]) > 0 and target[rows].std() >= enough
            if (
                len(rows) >= self.min_split
                and varied
                and (cut := best_cut(features[rows], target[rows]))
            ):
                self.splits_[node] = cut[0], float(cut[1]), len(nodes)
                below = features[rows, cut[0]] <= cut[1]
                nodes += [rows[below], rows[~below]]
        self.sizes_ = as_ints([len(rows) for rows in nodes])
        self._keep_smoothed(self._fit_and_prune(features, target, nodes))
        return self

    def _learn_features(self, matrix: Floats, target: Floats) -> Floats:
        """Categories are ranked by their mean target, and give a 0/1 column for each step up.

        Where each has few rows, they give one column: their mean target among the other rows.
        """
        self.means_: dict[int, Floats] = {}
        held_out, twins = {}, None
        self.fills_, self.ranks_, steps = np.zeros(matrix.shape[1]), {}, []
        for at, size in enumerate(self.schema_.sizes.tolist()):
            known = matrix[~np.isnan(matrix[:, at]), at]
            if len(known):
                self.fills_[at] = np.bincount(as_ints(known)).argmax() if size else known.mean()
            if not size:
                steps.append((at, -1))
                continue
            codes = as_ints(np.nan_to_num(matrix[:, at], nan=self.fills_[at]))
            counts = np.bincount(codes, minlength=size)
            if categories.is_thin(counts):
                twins = first_twins(pd.DataFrame(matrix), target) if twins is None else twins
                means, own = categories.means(matrix[:, at], size, target[:, None], twins)
                self.means_[at], held_out[len(steps)], self.fills_[at] = (
                    means[:, 0],
                    own[:, 0],
                    size,
                )
                steps.append((at, -1))
                continue
            sums = np.bincount(codes, target - target.mean(), size)
            self.ranks_[at] = np.argsort(np.argsort(sums / np.maximum(counts, 1), kind="stable"))
            ranks = np.linspace(1, size - 1, max(min(size - 1, _MAX_STEPS), 1))
            steps += [(at, round(rank)) for rank in ranks]
        self.steps_ = as_ints(steps)
        features = self._features(matrix)
        for feature, values in held_out.items():
            features[:, feature] = values
        return features

    @property
    def _means(self) -> dict[int, Floats]:
        return getattr(self, "means_", {})  # a model that 0.1.0 saved has none

    def _features(self, matrix: Floats) -> Floats:
        matrix = np.where(np.isnan(matrix), self.fills_, matrix)
        for at, ranks in (self.ranks_ | self._means).items():
            matrix[:, at] = ranks[as_ints(matrix[:, at])]
        sources, steps = self.steps_.T
        return as_floats(np.where(steps < 0, matrix[:, sources], matrix[:, sources] >= steps))

    def _fit_and_prune(self, features: Floats, target: Floats, nodes: list[Ints]) -> Floats:
        """A node's model uses the columns tested below it, and replaces a subtree if no worse."""
        models = np.zeros((len(nodes), features.shape[1] + 1))
        tested = np.zeros((len(nodes), features.shape[1]), np.bool_)
        errors, parameters = np.zeros(len(nodes)), np.ones(len(nodes), np.int64)
        negligible = 1e-5 * target.std()
        for node, rows in reversed(list(enumerate(nodes))):
            y = target[rows]
            if node not in self.splits_:
                models[node, -1], errors[node] = y.mean(), y.var() * len(y)
                continue
            feature, _, first = self.splits_[node]
            X, children = features[rows], slice(first, first + 2)
            tested[node] = tested[children].any(axis=0)
            tested[node, feature] = True
            model = models[node] = fit_linear(X, y, np.flatnonzero(tested[node]))
            own = float(((X @ model[:-1] + model[-1] - y) ** 2).sum())
            as_leaf = own, len(rows), int(np.count_nonzero(model[:-1])) + 1
            as_tree = errors[children].sum(), len(rows), parameters[children].sum() + 1
            if self.prune and _inflated(*as_leaf) <= max(_inflated(*as_tree), negligible):
                del self.splits_[node]
            errors[node], _, parameters[node] = as_tree if node in self.splits_ else as_leaf
        return models

    def _keep_smoothed(self, models: Floats) -> None:
        self.models_: dict[int, Floats] = {}
        splits, pending = {}, [(0, 1.0, np.zeros(models.shape[1]))]
        while pending:
            node, share, inherited = pending.pop()
            if node not in self.splits_:
                self.models_[node] = inherited + share * models[node]
                continue
            splits[node] = self.splits_[node]
            for child in (splits[node][2] + 1, splits[node][2]):
                own = share * self.sizes_[child] / (self.sizes_[child] + self.smoothing)
                pending.append((child, own, inherited + (share - own) * models[node]))
        self.splits_ = splits

    def predict(self, X: Table) -> Floats:
        features = self._features(self._encode(X))
        result, pending = np.empty(len(features)), [(0, np.arange(len(features)))]
        while pending:
            node, rows = pending.pop()
            if node in self.models_:
                result[rows] = features[rows] @ self.models_[node][:-1] + self.models_[node][-1]
            elif len(rows):
                feature, threshold, first = self.splits_[node]
                below = features[rows, feature] <= threshold
                pending += [(first, rows[below]), (first + 1, rows[~below])]
        return result

    def _number(self, source: int) -> Column:
        column = self.schema_.columns[source]
        return Column(f"(mean target by {column.name})") if source in self._means else column

    def _tests(self, feature: int, threshold: float) -> list[str]:
        source, step = self.steps_[feature]
        column = self.schema_.columns[source]
        if step < 0:
            return threshold_tests(self._number(source), threshold)
        high = ", ".join(np.array(column.categories)[self.ranks_[source] >= step])
        return [f"{column.name} not in ({high})", f"{column.name} in ({high})"]

    def outline(self) -> list[Line]:
        def branches(node: int) -> Any:
            if node not in self.splits_:
                return []
            feature, threshold, first = self.splits_[node]
            return enumerate(self._tests(feature, threshold), first)

        numbers = {node: number for number, node in enumerate(self.models_, 1)}
        return outline_of(branches, lambda node: f"model {numbers[node]} ({self.sizes_[node]})")

    def describe(self) -> str:
        models = [
            f"model {number} = {model[-1]:.6g}{''.join(self._terms(model))}"
            for number, model in enumerate(self.models_.values(), 1)
        ]
        return "\n".join([super().describe(), "", *models])

    def _terms(self, model: Floats) -> Iterator[str]:
        for feature in np.flatnonzero(model[:-1]).tolist():
            source, step = self.steps_[feature]
            name = self._number(source).name if step < 0 else f"[{self._tests(feature, 0)[1]}]"
            yield f" {'-' if model[feature] < 0 else '+'} {abs(model[feature]):.6g} * {name}"
