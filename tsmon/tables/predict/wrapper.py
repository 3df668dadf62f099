"""A classifier built around another, which gets the table as it is."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.columns import Table
from tsmon.errors import InputError
from tsmon.tables.base import TableClassifier
from tsmon.tables.describing import describe


class Wrapper(TableClassifier):
    """`estimator_` is fitted on the classes' names."""

    estimator: Any = None

    def _rows(self, X: Table, y: Any) -> tuple[pd.DataFrame, Ints]:
        """Every row, and its class code or -1."""
        frame = self._learn_schema(X).select(X)
        return frame, self._learn_classes(y, len(frame))

    def _fitted(self, frame: pd.DataFrame, labels: Ints, weights: Floats | None = None) -> Any:
        """A copy of the estimator, fitted on the rows that have a class and a weight."""
        model, kept, options = clone(self.estimator), labels >= 0, {}
        if weights is not None:
            kept &= weights > 0
            name, last = model.steps[-1] if hasattr(model, "steps") else ("", model)
            if not has_fit_parameter(last, "sample_weight"):
                raise InputError(f"{type(last).__name__} takes no weights. Choose another method.")
            options[f"{name}__sample_weight" if name else "sample_weight"] = weights[kept]
        classes = pd.Categorical.from_codes(labels[kept], self._class_names())
        return model.fit(frame[kept], pd.Series(classes), **options)

    def _shares(self, model: Any, frame: pd.DataFrame) -> Floats:
        """Probabilities by class code. A model that gives none is sure of its answer."""
        names = pd.Index(self._class_names())
        shares = np.zeros((len(frame), len(names)))
        if hasattr(model, "predict_proba"):
            shares[:, names.get_indexer(model.classes_)] = model.predict_proba(frame)
        else:
            shares[np.arange(len(frame)), names.get_indexer(model.predict(frame))] = 1
        return shares

    def _weigh(self, X: Table) -> Floats:
        frame = self._select(X)
        return as_floats(self._shares(self.estimator_, frame))

    def describe(self) -> str:
        return describe(self.estimator_)
