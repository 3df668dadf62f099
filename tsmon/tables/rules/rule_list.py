"""An ordered list of rules, of which the first that matches a row decides."""

from typing import Any

import numpy as np

from tsmon.arrays import Bools, Floats
from tsmon.tables.base import TableClassifier
from tsmon.tables.trees.outline import class_answer

# A column's position, one of the signs below, and a value.
Condition = tuple[int, str, float]
_SIGNS = {"=": np.equal, "<=": np.less_equal, ">": np.greater}


def holds(condition: Condition, matrix: Any, rows: Any = slice(None)) -> Bools:
    column, sign, value = condition
    return np.asarray(_SIGNS[sign](matrix[:, column][rows], value))


class RuleListClassifier(TableClassifier):
    """`rules_` holds each rule's conditions. `counts_` holds the classes of the training rows
    that each covers, and last those behind the answer for rows that match none.
    """

    def _values(self, matrix: Floats) -> Any:
        """The matrix that conditions are tested on."""
        return matrix

    def _text(self, condition: Condition) -> str:
        raise NotImplementedError

    def _class_weights(self, matrix: Floats) -> Floats:
        values, deciding = self._values(matrix), np.full(len(matrix), len(self.rules_))
        waiting = np.arange(len(matrix))
        for number, conditions in enumerate(self.rules_):
            rows = waiting
            for condition in conditions:
                rows = rows[holds(condition, values, rows)]
            if len(rows):
                deciding[rows] = number
                waiting = waiting[deciding[waiting] > number]
        return np.asarray(self.counts_[deciding])

    def describe(self) -> str:
        names = self._class_names()
        tests = [" and ".join(map(self._text, rule)) or "anything" for rule in self.rules_]
        rules = [
            f"If {test} then {class_answer(names, counts)}"
            for test, counts in zip(tests, self.counts_, strict=False)
        ]
        return "\n".join([*rules, f"Otherwise {names[self.counts_[-1].argmax()]}"])
