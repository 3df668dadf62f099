"""Keeping the columns that matter. A nominal column is kept or dropped whole."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, cross_val_score

from tsmon.arrays import Floats
from tsmon.columns import Column, Table
from tsmon.tables.association import associate
from tsmon.tables.base import TableTransformer, Within, as_target
from tsmon.tables.prepare.cuts import Bins, cross_count, equal_frequency, information


class _Selector(TableTransformer):
    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[[name for name in frame.columns if name in self.kept_]]

    def describe(self) -> str:
        return f"Kept: {', '.join(self.kept_)}"


class FilterSelector(_Selector):
    """Keeps the columns that say most about the target, each judged on its own.

    Args:
        k: How many columns to keep, or what share of them if under 1.
        by: "gain" or "gain_ratio" (both on MDL intervals), or "test" (chi-square or F).

    Attributes:
        kept_: The names of the columns kept, best first.
        scores_: Each column's score, by name.

    Example:
        >>> table = pd.DataFrame({"day": ["mon", "mon", "tue", "tue"], "sky": ["sun", "rain"] * 2})
        >>> FilterSelector(k=1).fit(table, ["walk", "stay"] * 2).kept_
        ['sky']
    """

    k: Annotated[float, Within(1e-9)] = 0.5
    by: Literal["gain", "gain_ratio", "test"] = "gain_ratio"

    def fit(self, X: Table, y: Any) -> Self:
        matrix, names = self._learn_columns(X), self.schema_.names
        target = as_target(y, len(matrix))
        column = Column.learn("target", target)
        values = column.encode(target)
        matrix, values = matrix[~np.isnan(values)], values[~np.isnan(values)]
        if self.by == "test":
            pairs = zip(matrix.T, self.schema_.numeric, strict=True)
            tests = [associate(*pair, values, column.is_numeric) for pair in pairs]
            # Strength breaks ties between p-values that are too small for a float.
            scores = [-np.log10(max(t.p_value, 1e-300)) + 1e-6 * t.strength for t in tests]
        else:
            if column.is_numeric:
                values = np.searchsorted(equal_frequency(values, 10), values).astype(np.float64)
            scores = self._gains(matrix, values)
        order = np.argsort(-np.array(scores), kind="stable")
        self.scores_ = {names[at]: float(scores[at]) for at in order}
        self.kept_ = list(self.scores_)[
            : int(np.ceil(self.k * len(names)) if self.k < 1 else self.k)
        ]
        return self

    def _gains(self, matrix: Floats, classes: Floats) -> list[Any]:
        labels, scores = classes.astype(np.int64), []
        bins = Bins.learn(self.schema_, matrix, "mdl", 0, labels)
        for codes, size in zip(bins.codes(matrix).T, bins.sizes, strict=True):
            table = cross_count(codes, labels, (size + 1, int(labels.max()) + 1))
            gain = information(table[:-1].sum(axis=0)) - information(table[:-1]).sum()
            whole = information(table.sum(axis=1)) if self.by == "gain_ratio" else len(labels)
            scores.append(gain / max(whole, 1e-9))
        return scores

    def describe(self) -> str:
        return "\n".join(
            f"{score:8.4f}  {name}{'' if name in self.kept_ else ' (dropped)'}"
            for name, score in self.scores_.items()
        )


class WrapperSelector(_Selector):
    """Adds or removes columns one at a time, by what each does for a cross-validated model.

    Args:
        estimator: The unfitted model, such as `build("naive_bayes")`.
        direction: "forward" starts with no column and adds. "backward" starts with all and removes.
        k: How many columns to end with. By default, it stops when no step helps.
        folds: The number of parts in the cross-validation.

    Attributes:
        kept_: The names of the columns kept.

    Example:
        >>> from tsmon.tables import build
        >>> table = pd.DataFrame({"day": ["mon"] * 10, "sky": ["sun", "rain"] * 5})
        >>> WrapperSelector(build("naive_bayes")).fit(table, ["walk", "stay"] * 5).kept_
        ['sky']
    """

    estimator: Any = None
    direction: Literal["forward", "backward"] = "forward"
    k: Annotated[int | None, Within(1, whole=True)] = None
    folds: int = 5

    def fit(self, X: Table, y: Any) -> Self:
        frame = self._learn_schema(X).select(X)
        target = as_target(y, len(frame))
        frame, target = frame[target.notna().to_numpy()], target.dropna()
        folds = KFold(min(self.folds, max(len(frame), 2)), shuffle=True, random_state=0)
        scoring = "accuracy" if is_classifier(self.estimator) else "neg_mean_squared_error"

        def score(names: list[str]) -> float:
            options = {"cv": folds, "scoring": scoring, "error_score": "raise"}
            return float(cross_val_score(self.estimator, frame[names], target, **options).mean())

        forward, names = self.direction == "forward", self.schema_.names
        kept, best = ([], -np.inf) if forward else (names, score(names))
        goal = min(self.k or (len(names) if forward else 1), len(names))
        while len(kept) != goal:
            moves = [name for name in names if (name in kept) != forward]
            options = [[n for n in names if (n in kept) != (n == move)] for move in moves]
            scores = [score(option) for option in options]
            if self.k is None and max(scores) < best + (1e-12 if forward else -1e-12):
                break
            kept, best = options[int(np.argmax(scores))], max(scores)
        self.kept_ = kept
        return self
