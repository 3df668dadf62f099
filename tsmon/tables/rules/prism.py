"""Cendrowska's Prism: for each class, cover its rows with rules that admit no others."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.special import xlogy

from tsmon.arrays import Bools, Floats, Ints, as_floats
from tsmon.columns import Table
from tsmon.tables.base import OneOf, Within
from tsmon.tables.prepare.cuts import METHODS, Bins
from tsmon.tables.rules.rule_list import Condition, RuleListClassifier


class PrismClassifier(RuleListClassifier):
    """Cendrowska's Prism: for each class, rules that cover its rows and no others.

    Missing is a value of its own. A row that no rule covers gets the commonest class. Where equal
    rows disagree, their commonest class wins.

    Args:
        criterion: How a rule's next condition is chosen: by "accuracy", or by information "gain".
        discretise: How numbers are cut into intervals: any `method` of `Discretiser`.
        bins: The number of intervals, for "width" and "frequency".

    Example:
        >>> model = PrismClassifier().fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.predict([["sun"]]).tolist()
        ['walk']
    """

    criterion: Literal["accuracy", "gain"] = "accuracy"
    discretise: Annotated[str, OneOf(METHODS)] = "mdl"
    bins: Annotated[int, Within(2)] = 5

    def fit(self, X: Table, y: Any) -> Self:
        matrix, labels, _ = self._training_rows(X, y)
        self.bins_ = Bins.learn(self.schema_, matrix, self.discretise, self.bins, labels)
        codes, n_classes = self.bins_.codes(matrix), len(self.declared_classes_)
        self.rules_, counts = [], []
        for label in range(n_classes):
            for conditions, covered in self._cover(codes, labels == label):
                found = np.bincount(labels[covered], minlength=n_classes)
                if found.argmax() == label:
                    self.rules_.append(conditions)
                    counts.append(found)
        self.counts_ = as_floats([*counts, np.bincount(labels, minlength=n_classes)])
        return self

    def _cover(self, codes: Ints, wanted: Bools) -> Iterator[tuple[list[Condition], Ints]]:
        # Each value of each column is one item, which counts twice over: unwanted, then wanted.
        widths = self.bins_.sizes + 1
        starts, column_of = np.cumsum(widths) - widths, np.repeat(np.arange(len(widths)), widths)
        items = np.ascontiguousarray(2 * (codes + starts) + wanted[:, None])

        def count(rows: Ints) -> Ints:
            return np.bincount(items[rows].ravel(), minlength=2 * len(column_of)).reshape(-1, 2)

        left = np.ones(len(codes), np.bool_)
        uncovered = count(np.flatnonzero(left))
        while uncovered[:, 1].any():
            conditions: list[Condition] = []
            rows, counts, free = np.flatnonzero(left), uncovered, np.ones(len(widths), np.bool_)
            while counts[:, 0].any():
                options = np.flatnonzero((counts[:, 1] > 0) & free[column_of])
                if not len(options):
                    break
                item = options[self._best(counts[options], counts.sum(axis=0))]
                column = int(column_of[item])
                conditions.append((column, "=", int(item - starts[column])))
                rows = rows[codes[:, column][rows] == conditions[-1][2]]
                counts, free[column] = count(rows), False
            yield conditions, rows
            left[rows] = False
            uncovered = uncovered - counts

    def _best(self, counts: Ints, overall: Ints) -> int:
        """The first of the best conditions, preferring those that keep more wanted rows."""
        right = counts[:, 1]
        scores = right / counts.sum(axis=1)
        if self.criterion == "gain":
            scores = xlogy(right, scores * overall.sum() / overall[1])
        return int(np.where(scores == scores.max(), right, 0).argmax())

    def _values(self, matrix: Floats) -> Any:
        return self.bins_.codes(matrix)

    def _text(self, condition: Condition) -> str:
        return self.bins_.tests(self.schema_, condition[0])[int(condition[2])]
