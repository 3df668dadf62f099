"""Classes that matter unequally: weights when fitting, and costs when deciding."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from tsmon.arrays import Floats
from tsmon.columns import Column, Table, label
from tsmon.errors import InputError, suggest
from tsmon.tables.base import check_range
from tsmon.tables.predict.wrapper import Wrapper


def by_class(name: str, given: Any, classes: list[str]) -> dict[int, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{name} maps classes to numbers, as in {{{classes[-1]!r}: 5}}.")
    texts = [label(key) for key in given]
    codes = Column(name, "nominal", classes).codes_of(texts)
    for text, code in zip(texts, codes, strict=True):
        if np.isnan(code):
            raise InputError(f"{name} names {text!r}, which is no class. {suggest(text, classes)}")
    return {int(code): value for code, value in zip(codes, given.values(), strict=True)}


def cost_matrix(costs: Any, classes: list[str]) -> Floats:
    """A row for each true class, and a column for each answer. A mistake not listed costs 1.

    `costs` maps a true class to the cost of missing it, or to a cost for each answer.

    >>> cost_matrix({"fraud": 5, "fine": {"fraud": 2}}, ["fine", "fraud"]).tolist()
    [[0.0, 2.0], [5.0, 0.0]]
    """
    matrix = 1 - np.eye(len(classes))
    for actual, row in by_class("costs", costs or {}, classes).items():
        if not isinstance(row, Mapping):
            row = {name: row for at, name in enumerate(classes) if at != actual}
        for answer, cost in by_class("costs", row, classes).items():
            check_range("A cost", cost, -1e100, 1e100)
            matrix[actual, answer] = cost
    return matrix


class CostSensitiveClassifier(Wrapper):
    """Gives the answer with the least expected cost, rather than the likeliest.

    Args:
        estimator: The unfitted classifier inside, such as `build("logistic")`. It must give
            probabilities.
        costs: Each true class mapped to the cost of missing it, as in {"fraud": 20}, or to a cost
            for each answer, as in {"fine": {"fraud": 2}}. A mistake not listed costs 1.

    Example:
        >>> from tsmon.tables import build
        >>> model = CostSensitiveClassifier(build("zero_r"), costs={"fraud": 20})
        >>> model.fit([[0]] * 10, ["fine"] * 9 + ["fraud"]).predict([[0]]).tolist()
        ['fraud']
    """

    costs: Any = None

    def fit(self, X: Table, y: Any) -> Self:
        frame, labels = self._rows(X, y)
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError("Costs need probabilities. Use calibrated(estimator=...) inside.")
        self.costs_ = cost_matrix(self.costs, self._class_names())
        self.estimator_ = self._fitted(frame, labels)
        return self

    def predict(self, X: Table) -> Any:
        expected, present = self._weigh(X) @ self.costs_, np.sort(self.class_codes_)
        return self.declared_classes_[present[expected[:, present].argmin(axis=1)]]


class ClassWeightedClassifier(Wrapper):
    """Fits a classifier with more weight on the rows of some classes.

    Args:
        estimator: The unfitted classifier inside, such as `build("logistic")`. It must take
            weights.
        weights: Classes mapped to weights, or "balanced" for an equal total in each class.

    Example:
        >>> from tsmon.tables import build
        >>> model = ClassWeightedClassifier(build("zero_r")).fit([[0]] * 4, ["a", "a", "a", "b"])
        >>> model.predict_proba([[0]]).round(2).tolist()
        [[0.5, 0.5]]
    """

    weights: Any = "balanced"

    def fit(self, X: Table, y: Any) -> Self:
        frame, labels = self._rows(X, y)
        counts = np.bincount(labels[labels >= 0], minlength=len(self.declared_classes_))
        weights = counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
        if self.weights != "balanced":
            weights[:] = 1
            for code, weight in by_class("weights", self.weights, self._class_names()).items():
                check_range("A weight", weight, 0, 1e100)
                weights[code] = weight
        self.estimator_ = self._fitted(frame, labels, weights[labels])
        return self
