"""Naive Bayes on nominal and numeric columns together."""

from typing import Annotated, Any, Self

import numpy as np
from scipy.special import ndtr

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.columns import Table
from tsmon.tables.base import TableClassifier, Within
from tsmon.tables.prepare.cuts import cross_count

# No one column may rule a class out altogether.
_LEAST_LIKELIHOOD = 1e-75


class NaiveBayesClassifier(TableClassifier):
    """Naive Bayes on nominal and numeric columns together. A missing value is left out.

    A numeric column is normal within each class. As in Weka, it is read at the precision of the
    mean gap between its distinct values, which keeps a column of few values from dominating.

    Args:
        alpha: The number at which each count starts. 1 is Laplace's smoothing.

    Example:
        >>> model = NaiveBayesClassifier().fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.predict_proba([["rain"]]).round(2).tolist()
        [[0.8, 0.2]]
    """

    alpha: Annotated[float, Within(1e-12)] = 1.0

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Self:
        matrix, labels, weights = self._training_rows(X, y, sample_weight)
        n_classes = len(self.declared_classes_)
        self.class_counts_ = np.bincount(labels, weights, n_classes) + self.alpha
        self.counts_: dict[int, Floats] = {}
        self.normals_: dict[int, tuple[float, Floats, Floats]] = {}
        for at, size in enumerate(self.schema_.sizes.tolist()):
            known = ~np.isnan(matrix[:, at])
            values, rest = matrix[known, at], (labels[known], weights[known])
            if size:
                counts = cross_count(as_ints(values), rest[0], (size, n_classes), rest[1])
                self.counts_[at] = counts + self.alpha
            elif len(values) and np.ptp(values) > 0:
                self.normals_[at] = self._normals(values, *rest)
        return self

    def _normals(
        self, values: Floats, labels: Ints, weights: Floats
    ) -> tuple[float, Floats, Floats]:
        """The column's precision, and each class's mean and deviation. One with none gets all's."""
        precision = float(np.ptp(values)) / (len(np.unique(values)) - 1)
        values = np.rint(values / precision) * precision
        sizes = np.bincount(labels, weights, len(self.declared_classes_))

        def class_means(of: Floats) -> Floats:
            pooled = np.full(len(sizes), np.average(of, weights=weights))
            sums = np.bincount(labels, weights * of, len(sizes))
            return np.divide(sums, sizes, out=pooled, where=sizes > 0)

        means = class_means(values)
        deviations = np.sqrt(class_means((values - means[labels]) ** 2))
        return precision, means, np.maximum(deviations, precision / 6)

    def _class_weights(self, matrix: Floats) -> Floats:
        logs = np.tile(np.log(self.class_counts_), (len(matrix), 1))
        for at, counts in self.counts_.items():
            table = np.vstack([np.log(counts / counts.sum(axis=0)), np.zeros(counts.shape[1])])
            logs += table[as_ints(np.nan_to_num(matrix[:, at], nan=-1))]
        for at, (precision, means, deviations) in self.normals_.items():
            gaps = np.abs(np.rint(matrix[:, [at]] / precision) * precision - means)
            upper, lower = ((edge * precision - gaps) / deviations for edge in (0.5, -0.5))
            logs += np.nan_to_num(np.log(np.maximum(ndtr(upper) - ndtr(lower), _LEAST_LIKELIHOOD)))
        return as_floats(
            np.exp(np.minimum(logs - logs[:, self.class_codes_].max(axis=1, keepdims=True), 0))
        )

    def describe(self) -> str:
        rows = [["", *self._class_names()]]

        def add(title: str, values: Floats, form: str) -> None:
            rows.append([title, *(format(value, form) for value in values)])

        add("share", self.class_counts_ / self.class_counts_.sum(), ".3f")
        for at, column in enumerate(self.schema_.columns):
            if at in self.normals_:
                add(f"{column.name}, mean", self.normals_[at][1], ".6g")
                add(f"{column.name}, deviation", self.normals_[at][2], ".6g")
            elif at in self.counts_:
                shares = self.counts_[at] / self.counts_[at].sum(axis=0)
                for category, values in zip(column.categories, shares, strict=True):
                    add(f"{column.name} = {category}", values, ".3f")
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
