"""Linear classifiers that scikit-learn lacks: Winnow, and Rocchio with negative examples."""

from typing import Annotated, Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from tsmon.arrays import Bools, Floats, Ints, as_floats
from tsmon.columns import Table
from tsmon.compiled import kernel
from tsmon.tables.base import Count, TableClassifier, Within
from tsmon.tables.encoder import TableEncoder


@kernel
def _winnow(
    rows: Floats, wanted: Bools, order: Ints, alpha: float, balanced: bool, epochs: int
) -> Floats:
    """The mean over the last pass of the weights, which are tested against a threshold of 1."""
    width = rows.shape[1]
    plus, minus = np.full(width, (1 + balanced) / width), np.full(width, balanced / width)
    mean = np.zeros(width)
    for _ in range(epochs):
        mistakes = 0
        for at in range(width):
            mean[at] = 0.0
        for row in order:
            total = 0.0
            for at in range(width):
                total += (plus[at] - minus[at]) * rows[row, at]
                mean[at] += (plus[at] - minus[at]) / len(order)
            if (total > 1) != wanted[row]:
                mistakes += 1
                for at in range(width):
                    factor = alpha ** (rows[row, at] if wanted[row] else -rows[row, at])
                    plus[at] = min(plus[at] * factor, 1e100)
                    minus[at] = min(minus[at] / factor, 1e100)
        if not mistakes:
            break
    return mean


class WinnowClassifier(TableClassifier):
    """Littlestone's Winnow, one class against the rest, for tables with many irrelevant columns.

    Columns are scaled to 0..1. Probabilities rank the rows, but are not calibrated.

    Args:
        alpha: A mistake multiplies or divides the weights of the row's active inputs by this.
        balanced: Give each input a negative weight too. Otherwise weights are positive, and the
            model also sees each input's complement.
        epochs: The most passes over the rows.
        random_state: The seed of the rows' order.

    Example:
        >>> model = WinnowClassifier().fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.predict([["rain"]]).tolist()
        ['stay']
    """

    alpha: Annotated[float, Within(1.0001, 100)] = 2.0
    balanced: bool = False
    epochs: Count = 20
    random_state: Any = 0

    def fit(self, X: Table, y: Any) -> Self:
        matrix, labels, _ = self._training_rows(X, y)
        self.encoder_ = TableEncoder("range").fit(X)
        rows = self._inputs(matrix)
        order = check_random_state(self.random_state).permutation(len(labels))
        options = float(self.alpha), bool(self.balanced), int(self.epochs)
        codes = range(len(self.declared_classes_))
        self.weights_ = np.array([_winnow(rows, labels == c, order, *options) for c in codes])
        return self

    def _inputs(self, matrix: Floats) -> Floats:
        inputs = self.encoder_.expand(matrix).clip(0, 1)
        return as_floats(
            np.hstack([inputs, np.ones((len(inputs), 1)) if self.balanced else 1 - inputs])
        )

    def _class_weights(self, matrix: Floats) -> Floats:
        margins = self._inputs(matrix) @ self.weights_.T - 1
        return as_floats(softmax(4 * np.arcsinh(margins), axis=1) + 1e-300)


class RocchioClassifier(TableClassifier):
    """Gives a row the class of the prototype with the greatest cosine to it.

    Probabilities are not calibrated.

    Args:
        beta: The weight, in a class's prototype, of the mean of its own rows.
        gamma: The weight of the mean of the other rows, which is subtracted.
        scale: "none", "range", "zscore" or "mean_deviation". "none" suits counts of words.

    Example:
        >>> model = RocchioClassifier(scale="none").fit([[3, 0], [0, 2]], ["sport", "art"])
        >>> model.predict([[5, 1]]).tolist()
        ['sport']
    """

    beta: Annotated[float, Within(1e-9)] = 16.0
    gamma: Annotated[float, Within(0)] = 4.0
    scale: str = "zscore"

    def fit(self, X: Table, y: Any) -> Self:
        matrix, labels, _ = self._training_rows(X, y)
        self.encoder_ = TableEncoder(self.scale).fit(X)
        rows, count = normalize(self.encoder_.expand(matrix)), len(self.declared_classes_)
        sums = np.array([np.bincount(labels, values, count) for values in rows.T]).T
        sizes = np.bincount(labels, minlength=count)[:, None]
        others = (sums.sum(axis=0) - sums) / np.maximum(len(rows) - sizes, 1)
        self.prototypes_ = normalize(self.beta * sums / np.maximum(sizes, 1) - self.gamma * others)
        return self

    def _class_weights(self, matrix: Floats) -> Floats:
        return as_floats(np.exp(5 * normalize(self.encoder_.expand(matrix)) @ self.prototypes_.T))
