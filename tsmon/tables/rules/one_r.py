"""Holte's OneR: the one column that predicts the class best on its own."""

from typing import Annotated, Any, Self

import numpy as np

from tsmon.arrays import Floats
from tsmon.columns import Table
from tsmon.tables.base import TableClassifier, Within
from tsmon.tables.prepare.cuts import Bins, cross_count
from tsmon.tables.trees.outline import class_answer


class OneRClassifier(TableClassifier):
    """Holte's OneR: rules on the one column that predicts best. Missing is a value of its own.

    Args:
        min_bucket: The fewest rows of one class in an interval of a numeric column.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"sky": ["sun", "rain", "sun"], "day": ["mon", "mon", "tue"]})
        >>> print(OneRClassifier().fit(table, ["walk", "stay", "walk"]).describe())
        If sky = rain then stay (1)
        If sky = sun then walk (2)
        Otherwise walk
    """

    min_bucket: Annotated[int, Within(1)] = 6

    def fit(self, X: Table, y: Any) -> Self:
        matrix, labels, _ = self._training_rows(X, y)
        self.bins_ = Bins.learn(self.schema_, matrix, "one_r", 0, labels, self.min_bucket)
        self.bins_.upward = True  # as in Weka
        tables = [
            cross_count(codes, labels, (size + 1, len(self.declared_classes_)))
            for codes, size in zip(self.bins_.codes(matrix).T, self.bins_.sizes, strict=True)
        ]
        self.column_ = int(np.argmax([table.max(axis=1).sum() for table in tables]))
        self.counts_ = tables[self.column_]
        return self

    def _class_weights(self, matrix: Floats) -> Floats:
        counts = self.counts_[self.bins_.codes(matrix)[:, self.column_]]
        return np.where(counts.any(axis=1, keepdims=True), counts, self.counts_.sum(axis=0))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # it looks at one column only
        return tags

    def describe(self) -> str:
        names, tests = self._class_names(), self.bins_.tests(self.schema_, self.column_)
        rules = [
            f"If {test} then {class_answer(names, counts)}"
            for test, counts in zip(tests, self.counts_, strict=True)
            if counts.any()
        ]
        return "\n".join([*rules, f"Otherwise {names[self.counts_.sum(axis=0).argmax()]}"])
