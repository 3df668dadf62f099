"""What the project's own estimators share: taking a table and a target as they are."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.columns import Column, Schema, Table, label
from tsmon.errors import InputError, check_choice, suggest
from tsmon.estimator import Estimator


def check_range(
    name: str, value: Any, low: float, high: float = np.inf, whole: bool = False
) -> None:
    if not isinstance(value, Integral if whole else Real) or not low <= float(value) <= high:
        allowed = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a {'whole ' * whole}number {allowed}, not {value!r}.")


class Within(NamedTuple):
    low: float
    high: float = np.inf
    whole: bool = False


class OneOf(NamedTuple):
    choices: Sequence[str]


Count = Annotated[int, Within(1, whole=True)]


def check_parameters(estimator: Any) -> None:
    """Hold each parameter to the `Within`, `OneOf` or `Literal` that it is declared with."""
    for each in fields(estimator) if is_dataclass(estimator) else ():
        value, said = getattr(estimator, each.name), get_args(each.type)
        if value is None is each.default:
            continue
        if get_origin(each.type) is Literal:
            check_choice(each.name, value, said)
        elif said and isinstance(said[-1], Within | OneOf):
            check = check_range if isinstance(said[-1], Within) else check_choice
            check(each.name, value, *said[-1])


def as_names(names: Any) -> list[str]:
    """A setting that names one column or several."""
    return [str(name) for name in (names if isinstance(names, list | tuple) else [names])]


def as_target(y: Any, rows: int) -> pd.Series:
    """The target as a Series numbered from 0, in which infinity counts as missing."""
    if y is None:
        raise InputError(
            "This needs a target: it requires y to be passed, but the target y is None."
        )
    if not isinstance(y, pd.Series | pd.Categorical):
        y = column_or_1d(y, warn=True)
    target = pd.Series(y).reset_index(drop=True).infer_objects()
    if len(target) != rows:
        raise InputError(f"The table has {rows} rows, but the target has {len(target)}.")
    if target.dtype.kind == "f":
        target = target.where(np.isfinite(target))
    if target.isna().all():
        raise InputError("The target has no values: every one is missing.")
    return target


def class_codes(y: Any, rows: int) -> tuple[Ints, Any]:
    """Each row's class as a code (-1 if missing), and the classes in declared or sorted order."""
    target = as_target(y, rows)
    if isinstance(target.dtype, pd.CategoricalDtype):
        codes, classes = target.array.codes, target.array.categories
    else:
        codes, classes = pd.factorize(target, sort=True)
        if classes.dtype.kind == "f":
            check_classification_targets(classes.to_numpy())
    return as_ints(codes), np.array(classes.tolist())


def row_weights(sample_weight: Any, rows: int) -> Floats:
    """Weights that count rows. Shares, such as boosting gives, are scaled up to average 1."""
    if sample_weight is None:
        return np.ones(rows)
    weights = as_floats(sample_weight)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("Each weight must be finite and not negative, and some above zero.")
    return weights / min(float(weights[weights > 0].mean()), 1.0)


def _keep_rows(matrix: Floats, kept: Any) -> Floats:
    if not kept.any():
        raise InputError("No row has both a target and a weight above zero.")
    return matrix if kept.all() else np.asfortranarray(matrix[kept])


class TableEstimator(Estimator):
    """An estimator that takes nominal columns and missing values as they are.

    Subclasses list their parameters as dataclass fields, and leave `eq` and `repr` to scikit-learn.
    """

    def _learn_schema(self, X: Table) -> Schema:
        check_parameters(self)
        self.schema_ = Schema.learn(X)
        self.n_features_in_ = len(self.schema_.columns)
        if self.schema_.by_name:
            self.feature_names_in_ = np.array(self.schema_.names, dtype=object)
        return self.schema_

    def _learn_columns(self, X: Table) -> Floats:
        """Remember the table's columns, and encode it."""
        return self._learn_schema(X).encode(X)

    def _encode(self, X: Table) -> Floats:
        check_is_fitted(self)
        return self.schema_.encode(X, type(self).__name__)

    def _select(self, X: Table) -> pd.DataFrame:
        check_is_fitted(self)
        return self.schema_.select(X, type(self).__name__)

    def _numeric_columns(self, names: Any = None) -> list[tuple[int, Column]]:
        """The named columns with their positions; with no names, every numeric one."""
        numeric = {c.name: (at, c) for at, c in enumerate(self.schema_.columns) if c.is_numeric}
        wanted = list(numeric) if names is None else as_names(names)
        for name in wanted:
            if name not in numeric:
                raise InputError(f"There is no numeric column {name!r}. {suggest(name, numeric)}")
        return [numeric[name] for name in wanted]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


class TableClassifier(ClassifierMixin, TableEstimator):
    """Subclasses work with class codes in declared order, so that a tie goes to the first class."""

    def _training_rows(
        self, X: Table, y: Any, sample_weight: Any = None
    ) -> tuple[Floats, Ints, Floats]:
        """The encoded rows that have a class and a weight, with their class codes and weights."""
        matrix = self._learn_columns(X)
        codes = self._learn_classes(y, len(matrix))
        weights = row_weights(sample_weight, len(matrix))
        kept = (codes >= 0) & (weights > 0)
        return _keep_rows(matrix, kept), codes[kept], weights[kept]

    def _learn_classes(self, y: Any, rows: int) -> Ints:
        codes, self.declared_classes_ = class_codes(y, rows)
        present = np.flatnonzero(np.bincount(codes[codes >= 0]))
        self.class_codes_ = present[np.argsort(self.declared_classes_[present])]
        self.classes_ = self.declared_classes_[self.class_codes_]
        return codes

    def _class_weights(self, matrix: Floats) -> Floats:
        """For each row, a weight for each declared class, in proportion to its probability."""
        raise NotImplementedError

    def _weigh(self, X: Table) -> Floats:
        return self._class_weights(self._encode(X))

    def _class_names(self) -> list[str]:
        return [label(value) for value in self.declared_classes_]

    def predict_proba(self, X: Table) -> Floats:
        weights = self._weigh(X)[:, self.class_codes_]
        return as_floats(weights / weights.sum(axis=1, keepdims=True))

    def predict(self, X: Table) -> Any:
        weights = self._weigh(X)
        present = np.sort(self.class_codes_)
        return self.declared_classes_[present[weights[:, present].argmax(axis=1)]]


class TableRegressor(RegressorMixin, TableEstimator):
    def _training_rows(
        self, X: Table, y: Any, sample_weight: Any = None
    ) -> tuple[Floats, Floats, Floats]:
        """The encoded rows that have a target and a weight, with their targets and weights."""
        matrix = self._learn_columns(X)
        target = Column("target").encode(as_target(y, len(matrix)))
        weights = row_weights(sample_weight, len(matrix))
        kept = ~np.isnan(target) & (weights > 0)
        return _keep_rows(matrix, kept), target[kept], weights[kept]


class TableTransformer(TransformerMixin, TableEstimator, auto_wrap_output_keys=None):
    """A step that changes columns. It gives a DataFrame for a DataFrame, and else an array."""

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The result for the fitted columns. `frame` is a copy, and may be assigned to."""
        raise NotImplementedError

    def _plain(self, frame: pd.DataFrame) -> Any:
        return frame.to_numpy(np.float64 if all(t.kind in "iuf" for t in frame.dtypes) else object)

    def transform(self, X: Table) -> Any:
        return self._like(X, self._change(self._select(X).copy(deep=False)))

    def _like(self, X: Table, frame: pd.DataFrame) -> Any:
        return frame if isinstance(X, pd.DataFrame) else self._plain(frame)
