"""Fitted models on test rows, gathered into one set of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.columns import Column, label
from tsmon.tables.evaluation.predictions import Classification, Labelling, Predictions, Regression
from tsmon.tables.problem import Problem


@dataclass
class Answers:
    """One model's predictions for some rows. `extra` is class scores, or else a baseline."""

    rows: Ints
    predicted: Any
    extra: Any = None
    probable: bool = False


def _codes(target: pd.Series, values: Any) -> Ints:
    return as_ints(Column.learn("", target).encode(pd.Series(values)))


def answer(estimator: Any, problem: Problem, rows: Ints, baseline: float = np.nan) -> Answers:
    X = problem.X.iloc[rows]
    predicted = estimator.predict(X)
    if problem.task == "regress":
        return Answers(rows, as_floats(predicted), np.full(len(rows), baseline))
    if problem.task == "multilabel":
        columns = [_codes(problem.y[name], predicted[:, at]) for at, name in enumerate(problem.y)]
        return Answers(rows, np.array(columns).T)
    predicted, probable = _codes(problem.y, predicted), hasattr(estimator, "predict_proba")
    known = _codes(problem.y, [label(value) for value in estimator.classes_])
    if probable:
        found = estimator.predict_proba(X)
    elif hasattr(estimator, "decision_function"):
        found = estimator.decision_function(X)
        found = found if found.ndim == 2 else np.array([-found, found]).T
    else:
        found = predicted[:, None] == known
    scores: Floats = np.full((len(rows), len(problem.classes)), 0.0 if probable else found.min())
    scores[:, known] = found
    return Answers(rows, predicted, scores, probable)


def gather(problem: Problem, parts: Sequence[Answers]) -> Predictions:
    rows = np.concatenate([part.rows for part in parts])
    folds = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])
    predicted = np.concatenate([part.predicted for part in parts])
    if problem.task == "multilabel":
        actual = np.array([values.cat.codes for _, values in problem.y.items()]).T
        return Labelling(rows, folds, actual[rows], predicted, problem.targets)
    extra = np.concatenate([part.extra for part in parts])
    if problem.task == "regress":
        return Regression(rows, folds, problem.y.to_numpy()[rows], predicted, extra)
    actual, probable = as_ints(problem.y.cat.codes)[rows], all(part.probable for part in parts)
    return Classification(rows, folds, actual, predicted, problem.classes, extra, probable)


def as_table(problem: Problem, outcome: Predictions) -> pd.DataFrame:
    """Each tested row's number (from 1), its split, its target and the prediction."""
    columns: dict[str, Any] = {"row": outcome.rows + 1, "split": outcome.folds + 1}
    predicted = outcome.predicted.reshape(len(outcome.rows), -1).T
    for (name, target), found in zip(pd.DataFrame(problem.y).items(), predicted, strict=True):
        columns[f"actual_{name}"] = target.array[outcome.rows]
        numeric = problem.task == "regress"
        columns[f"predicted_{name}"] = found if numeric else target.cat.categories[found]
    if isinstance(outcome, Classification) and outcome.probable:
        columns |= {f"p_{name}": outcome.scores[:, at] for at, name in enumerate(outcome.classes)}
    return pd.DataFrame(columns).sort_values(["row", "split"], ignore_index=True)
