"""Scores events with a table estimator that was fitted elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from tsmon.arrays import Floats, as_floats
from tsmon.errors import InputError, suggest
from tsmon.monitors.tokens import as_text
from tsmon.monitors.transactions.learning import one_thread
from tsmon.tables.saving import load_model


class FittedModel:
    def __init__(self, path: str, bad_class: str | None, has_threshold: bool) -> None:
        saved = load_model(path)
        self._path, self._estimator = path, saved.estimator
        self._names = list(getattr(saved.estimator, "feature_names_in_", []))
        if saved.schema and saved.schema.by_name:
            self._names = list(saved.schema.names)
        self._score = self._choose_score(bad_class)
        if self._score in (self._prediction, self._distance) and not has_threshold:
            raise InputError(f"{path} gives no probability, so `transactions` needs a `threshold`.")

    def scores(self, columns: Mapping[str, Any], unnamed: Floats) -> Floats:
        """A model that was fitted with no column names gets `unnamed`, the value columns."""
        for name in self._names:
            if name not in columns:
                raise InputError(
                    f"{self._path} needs a column {name!r}, which is no feature, value or tag. "
                    + suggest(name, columns)
                )
        table = pd.DataFrame({name: columns[name] for name in self._names}) if self._names else None
        try:
            with one_thread():
                return as_floats(self._score(unnamed if table is None else table))
        except ValueError as error:
            raise InputError(f"{self._path} cannot score these events: {error}") from None

    def _choose_score(self, bad_class: str | None) -> Any:
        estimator = self._estimator
        if is_classifier(estimator):
            classes = [as_text(label) for label in estimator.classes_.tolist()]
            if bad_class is not None and bad_class not in classes:
                raise InputError(
                    f"{self._path} has no class {bad_class!r}. {suggest(bad_class, classes)}"
                )
            self._bad = -1 if bad_class is None else classes.index(bad_class)
            return self._probability
        if is_regressor(estimator):
            return self._prediction
        if hasattr(estimator, "decision_function"):
            return self._outlyingness
        if hasattr(estimator, "transform") and hasattr(estimator, "predict"):
            return self._distance
        raise InputError(f"{self._path} holds a model that cannot score new rows.")

    def _probability(self, table: Any) -> Any:
        if hasattr(self._estimator, "predict_proba"):
            return self._estimator.predict_proba(table)[:, self._bad]
        return self._estimator.predict(table) == self._estimator.classes_[self._bad]

    def _prediction(self, table: Any) -> Any:
        return self._estimator.predict(table)

    def _outlyingness(self, table: Any) -> Any:
        """From 0 to 1, with a half where the detector itself draws the line."""
        margin = self._estimator.decision_function(table)
        return 0.5 - 0.5 * margin / (1 + np.abs(margin))

    def _distance(self, table: Any) -> Any:
        """To the nearest cluster."""
        return np.min(self._estimator.transform(table), axis=1)
