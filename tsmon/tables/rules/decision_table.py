"""Kohavi's decision table: look a row up by a few well-chosen columns."""

import heapq
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.tables.base import TableClassifier, Within
from tsmon.tables.prepare.cuts import Bins, cross_count
from tsmon.tables.trees.outline import class_answer


def _cells(codes: Ints, columns: Any, cells: Any = None) -> Ints:
    """A number for each distinct combination of these columns, within any earlier `cells`."""
    cells = np.zeros(len(codes), np.int64) if cells is None else cells
    for column in columns:
        cells = pd.factorize(cells * (codes[:, column].max() + 1) + codes[:, column])[0]
    return np.asarray(cells)


class DecisionTableClassifier(TableClassifier):
    """Kohavi's decision table: looks a row up by a few well-chosen columns.

    Best-first search chooses them by leave-one-out accuracy. A row that is not in the table gets
    the commonest class.

    Args:
        patience: The search stops after this many steps with no gain.

    Example:
        >>> model = DecisionTableClassifier().fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.predict([["rain"]]).tolist()
        ['stay']
    """

    patience: Annotated[int, Within(1)] = 5

    def fit(self, X: Table, y: Any) -> Self:
        matrix, labels, _ = self._training_rows(X, y)
        self.bins_ = Bins.learn(self.schema_, matrix, "mdl", 0, labels)
        codes = self.bins_.codes(matrix)
        self.prior_ = np.bincount(labels, minlength=len(self.declared_classes_)) / len(labels)
        self.columns_ = self._search(codes, labels)
        cells = _cells(codes, self.columns_)
        self.keys_ = codes[np.unique(cells, return_index=True)[1]][:, self.columns_]
        self.counts_ = cross_count(cells, labels, (len(self.keys_), len(self.prior_)))
        return self

    def _right_when_left_out(self, cells: Ints, labels: Ints) -> int:
        counts = cross_count(cells, labels, (int(cells.max()) + 1, len(self.prior_)))
        cell, label = np.nonzero(counts)
        others = counts[cell] + self.prior_  # under one row's worth, so it only breaks ties
        others[np.arange(len(cell)), label] -= 1
        return int(counts[cell, label][others.argmax(axis=1) == label].sum())

    def _search(self, codes: Ints, labels: Ints) -> list[int]:
        best: tuple[int, tuple[int, ...]] = (
            -self._right_when_left_out(_cells(codes, []), labels),
            (),
        )
        pending, seen, stale = [best], {best[1]}, 0
        while pending and stale < self.patience:
            chosen = heapq.heappop(pending)[1]
            cells, stale = _cells(codes, chosen), stale + 1
            for column in range(codes.shape[1]):
                if (wider := tuple(sorted({*chosen, column}))) not in seen:
                    seen.add(wider)
                    right = self._right_when_left_out(_cells(codes, [column], cells), labels)
                    heapq.heappush(pending, (-right, wider))
                    if -right < best[0]:
                        best, stale = (-right, wider), 0
        return list(best[1])

    def _class_weights(self, matrix: Floats) -> Floats:
        # The keys come first and are distinct, so they are numbered in order.
        both = np.vstack([self.keys_, self.bins_.codes(matrix)[:, self.columns_]])
        cells = _cells(both, range(len(self.columns_)))[len(self.keys_) :]
        counts = np.vstack([self.counts_, np.zeros_like(self.prior_)])
        return np.asarray(counts[np.minimum(cells, len(self.keys_))] + self.prior_)

    def describe(self) -> str:
        names = self._class_names()
        tests = [self.bins_.tests(self.schema_, at) for at in self.columns_]
        rules = []
        for key, counts in sorted(
            zip(self.keys_.tolist(), self.counts_, strict=True), key=lambda row: row[0]
        ):
            conditions = " and ".join(test[code] for test, code in zip(tests, key, strict=True))
            answer = class_answer(names, counts, (counts + self.prior_).argmax())
            rules.append(f"If {conditions or 'anything'} then {answer}")
        return "\n".join([*rules, f"Otherwise {names[self.prior_.argmax()]}"])
