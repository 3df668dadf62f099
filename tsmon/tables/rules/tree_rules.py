"""Rules read off a C4.5 tree, each then shortened on its own."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from tsmon.arrays import Bytes, Floats
from tsmon.columns import Table
from tsmon.tables.rules.rule_list import Condition, RuleListClassifier, holds
from tsmon.tables.trees.builder import Tree
from tsmon.tables.trees.classifiers import C45Classifier
from tsmon.tables.trees.outline import cut_text
from tsmon.tables.trees.pruning import normal_limit, upper_errors


def _paths(tree: Tree) -> Iterator[tuple[list[Condition], int]]:
    """The conditions that lead to each leaf with rows, and its class."""
    pending: list[tuple[int, list[Condition]]] = [(0, [])]
    while pending:
        node, conditions = pending.pop()
        column, threshold = int(tree.column[node]), float(tree.threshold[node])
        for branch, child in enumerate(tree.children(node)):
            sign, value = ("=", branch) if np.isnan(threshold) else (("<=", ">")[branch], threshold)
            others = [other for other in conditions if other[:2] != (column, sign)]
            pending.append((child, [*others, (column, sign, value)]))
        if conditions and not tree.width[node] and tree.counts[node].any():
            yield conditions, int(tree.counts[node].argmax())


def _count(bits: Any) -> int:
    return int(np.bitwise_count(bits).sum())


class TreeRulesClassifier(RuleListClassifier):
    """Rules read off a C4.5 tree, each then shortened on its own.

    Each path to a leaf drops conditions while its pessimistic error rate does not rise. The surest
    rules come first, and a rule that is mostly wrong about the rows left to it goes. A condition on
    a missing value does not hold.

    Args:
        confidence: The confidence level of the error rates, up to 0.5. A lower one prunes more.
        min_leaf: At least two branches of each split of the tree hold this many rows.

    Example:
        >>> model = TreeRulesClassifier().fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.predict([["sun"]]).tolist()
        ['walk']
    """

    confidence: float = 0.25
    min_leaf: float = 2

    def fit(self, X: Table, y: Any) -> Self:
        tree = C45Classifier(self.confidence, self.min_leaf).fit(X, y).tree_
        matrix, labels, _ = self._training_rows(X, y)
        paths = list(_paths(tree))
        # Sets of rows are bits, since every rule is counted many times over.
        passing = {c: np.packbits(holds(c, matrix)) for c in {c for path, _ in paths for c in path}}
        classes = [np.packbits(labels == label) for label in range(len(self.declared_classes_))]
        shortened = [self._shorten(path, passing, classes[label]) for path, label in paths]
        left = np.packbits(np.ones(len(labels), np.bool_))
        self.rules_, counts = [], []
        for at in np.argsort([rate for rate, _ in shortened], kind="stable"):
            conditions = shortened[at][1]
            covered = np.bitwise_and.reduce([left, *(passing[c] for c in conditions)])
            found = np.array([_count(covered & members) for members in classes])
            if found.any() and found.argmax() == paths[at][1]:
                self.rules_.append(conditions)
                counts.append(found)
                left &= ~covered
        rest = [_count(left & members) + _count(members) / len(labels) for members in classes]
        self.counts_: Floats = np.array([*counts, rest], np.float64)
        return self

    def _shorten(
        self, conditions: list[Condition], passing: dict[Condition, Any], right: Bytes
    ) -> tuple[float, list[Condition]]:
        limits = float(self.confidence), normal_limit(self.confidence)

        def error_rate(covered: Any) -> float:
            total = float(_count(covered))
            wrong = total - _count(covered & right)
            return upper_errors(total, wrong, *limits) / total if total else 1.0

        best = error_rate(np.bitwise_and.reduce([passing[c] for c in conditions]))
        while len(conditions) > 1:
            sets = np.array([passing[c] for c in conditions])
            rates = [
                error_rate(np.bitwise_and.reduce(np.delete(sets, at, 0))) for at in range(len(sets))
            ]
            if min(rates) > best:
                break
            best, dropped = min(rates), int(np.argmin(rates))
            conditions = conditions[:dropped] + conditions[dropped + 1 :]
        return best, conditions

    def _text(self, condition: Condition) -> str:
        at, sign, value = condition
        column = self.schema_.columns[at]
        text = column.categories[int(value)] if sign == "=" else cut_text(column, value)
        return f"{column.name} {sign} {text}"
