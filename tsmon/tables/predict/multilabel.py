"""Several nominal targets at once, through scikit-learn's multi-output reductions."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import make_pipeline

from tsmon.columns import Table
from tsmon.tables.base import TableEstimator, class_codes
from tsmon.tables.encoder import TableEncoder


class MultilabelClassifier(ClassifierMixin, TableEstimator):
    """Predicts several targets, with one classifier for each column of y.

    A row that lacks any of its labels is left out.

    Args:
        estimator: The unfitted classifier inside, such as `build("logistic")`.
        chain: Let each classifier also see the answers for the targets before its own.

    Example:
        >>> from tsmon.tables import build
        >>> X, y = [["sun"], ["rain"]] * 2, [["walk", "hat"], ["stay", "coat"]] * 2
        >>> MultilabelClassifier(build("naive_bayes")).fit(X, y).predict([["sun"]]).tolist()
        [['walk', 'hat']]
    """

    estimator: Any = None
    chain: bool = False

    def fit(self, X: Table, y: Any) -> Self:
        frame = self._learn_schema(X).select(X)
        several = np.asarray(y).ndim == 2
        targets = (
            pd.DataFrame(y if isinstance(y, pd.DataFrame) else np.asarray(y)) if several else {0: y}
        )
        pairs = [class_codes(values, len(frame)) for _, values in targets.items()]
        codes, self.labels_ = np.array([c for c, _ in pairs]).T, [names for _, names in pairs]
        self.classes_ = self.labels_ if several else self.labels_[0]
        kept = (codes >= 0).all(axis=1)
        self.model_ = MultiOutputClassifier(self.estimator)
        if self.chain:
            self.model_ = make_pipeline(TableEncoder(), ClassifierChain(self.estimator))
        self.model_.fit(frame[kept], codes[kept])
        return self

    def predict(self, X: Table) -> Any:
        frame = self._select(X)
        codes = self.model_.predict(frame).astype(np.int64)
        found = pd.DataFrame({at: names[codes[:, at]] for at, names in enumerate(self.labels_)})
        return (found if isinstance(self.classes_, list) else found[0]).to_numpy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
