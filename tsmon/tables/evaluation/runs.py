"""Training with a search, cross-validation and learning curves.

Fits run on joblib's threads, or on any backend that the caller has chosen, such as Dask.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from tsmon.arrays import Ints
from tsmon.columns import Column, Table, as_frame, label, require_columns
from tsmon.errors import InputError, check_choice
from tsmon.io.column_format import require_settled
from tsmon.tables.evaluation.answers import Answers, answer, gather
from tsmon.tables.evaluation.predictions import Predictions
from tsmon.tables.evaluation.splits import Split, Splits
from tsmon.tables.models import Plan, fit
from tsmon.tables.problem import Problem, explained
from tsmon.tables.saving import SavedModel, new_rows
from tsmon.threads import thread_count

_LESS_IS_BETTER = ("error", "loss", "MSE", "MAE")
_SHARES = (0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Trial:
    """How to test plans.

    Args:
        splits: How rows are divided into training and test rows. The default is ten folds.
        measure: The measure that a search goes by, such as "AUC". The default is accuracy or MSE.
        n_jobs: How many splits are fitted at once. The default is one a core.
        progress: Called after each fit with the share done, from 0 to 1.

    Example:
        >>> problem = Problem.of(pd.DataFrame({"heat": range(20), "coat": [1] * 10 + [0] * 10}))
        >>> evaluate(problem, Plan("zero_r"), Trial(Splits(folds=2))).n_splits
        2
    """

    splits: Splits = Splits()  # noqa: RUF009 (it is frozen)
    measure: str | None = None
    n_jobs: int | None = None
    progress: Callable[[float], object] | None = None


_USUAL = Trial()


def train(problem: Problem, plan: Plan, trial: Trial = _USUAL) -> SavedModel:
    """Fit a plan on every row, with the searched values that do best in cross-validation.

    Args:
        problem: The table and its target, from `Problem.of`.
        plan: The method, its steps and any search.
        trial: How a search is judged. With no search, it is not used.

    Returns:
        A `SavedModel`, for `predict_table`, `evaluate_on` and `save_model`.

    Example:
        >>> problem = Problem.of(pd.DataFrame({"heat": range(20), "coat": [1] * 10 + [0] * 10}))
        >>> train(problem, Plan("naive_bayes")).targets
        ['coat']
    """
    if plan.search:
        candidates = plan.candidates(problem.task)
        outcomes = evaluate_all(problem, candidates, replace(trial, splits=trial.splits.inner()))
        plan = candidates[int(np.argmax([merit(outcome, trial.measure) for outcome in outcomes]))]
    model = fit(problem, plan)
    if problem.task == "regress":
        model.recipe["target_mean"] = float(problem.y.mean())
    return model


def merit(outcome: Predictions, measure: str | None) -> float:
    """A measure, with its sign turned if need be so that more is better."""
    measures, measure = outcome.measures(), measure or outcome.HEADLINE
    check_choice("The measure", measure, [name for name in measures if "%" not in name])
    value = -measures[measure] if measure.endswith(_LESS_IS_BETTER) else measures[measure]
    return -np.inf if np.isnan(value) else value


def evaluate(problem: Problem, plan: Plan, trial: Trial = _USUAL) -> Predictions:
    """Test a plan on rows that it has not seen.

    Steps and any search are fitted inside each split, on its training rows alone.

    Args:
        problem: The table and its target, from `Problem.of`.
        plan: The method, its steps and any search.
        trial: The splits, the measure and the number of threads. The default is ten folds.

    Returns:
        The predictions of all splits. Their `measures()` are accuracy, MSE and the like, by name.

    Example:
        >>> table = pd.DataFrame({"heat": range(20), "wear": ["coat"] * 10 + ["shirt"] * 10})
        >>> evaluate(Problem.of(table), Plan("zero_r")).measures()["accuracy"]
        0.5
    """
    return evaluate_all(problem, [plan], trial)[0]


def evaluate_all(
    problem: Problem, plans: Sequence[Plan], trial: Trial = _USUAL
) -> list[Predictions]:
    """Test several plans on the same splits, for `ranking` or `paired_t_test`.

    Args:
        problem: The table and its target, from `Problem.of`.
        plans: The plans to compare.
        trial: The splits, the measure and the number of threads. The default is ten folds.

    Returns:
        What `evaluate` gives, for each plan in turn.

    Example:
        >>> problem = Problem.of(pd.DataFrame({"heat": range(20), "coat": [1] * 10 + [0] * 10}))
        >>> guess, bayes = evaluate_all(problem, [Plan("zero_r"), Plan("naive_bayes")])
        >>> guess.measures()["accuracy"] < bayes.measures()["accuracy"]
        True
    """
    splits = trial.splits.of(problem)
    return _run(problem, [(plan, splits) for plan in plans], trial)


def learning_curve(problem: Problem, plan: Plan, trial: Trial = _USUAL) -> pd.DataFrame:
    """How a plan does when it is given only a part of each split's training rows.

    Args:
        problem: The table and its target, from `Problem.of`.
        plan: The method, its steps and any search.
        trial: The splits, the measure and the number of threads. The default is ten folds.

    Returns:
        A row for each size tried, with the number of `training rows` and the measures.

    Example:
        >>> problem = Problem.of(pd.DataFrame({"heat": range(40), "coat": [1] * 20 + [0] * 20}))
        >>> curve = learning_curve(problem, Plan("zero_r"), Trial(Splits(folds=2)))
        >>> curve["training rows"].tolist()
        [10, 15, 20]
    """
    splits, random = trial.splits.of(problem), np.random.default_rng(trial.splits.seed)
    orders = [_fair_order(problem, random.permutation(rows)) for rows, _ in splits]
    least = 3 * len(problem.classes) if problem.task == "classify" else 6
    shares = [s for s in _SHARES if s == 1 or s * min(map(len, orders)) >= max(least, 10)]
    runs = [
        [
            (np.sort(o[: round(s * len(o))]), test)
            for o, (_, test) in zip(orders, splits, strict=True)
        ]
        for s in shares
    ]
    outcomes = _run(problem, [(plan, smaller) for smaller in runs], trial)
    curve = pd.DataFrame([outcome.measures() for outcome in outcomes])
    curve.insert(0, "training rows", [round(np.mean([len(r) for r, _ in run])) for run in runs])
    return curve


def evaluate_on(model: SavedModel, table: Table) -> tuple[Problem, Predictions]:
    """Test a fitted model on another table. Classes that it never saw count as errors.

    Args:
        model: A model from `train` or `load_model`.
        table: A table, or a file's path, with the model's columns and its target.

    Returns:
        The table as a `Problem`, and the predictions, as `evaluate` gives them.

    Example:
        >>> table = pd.DataFrame({"heat": range(20), "coat": [1] * 10 + [0] * 10})
        >>> model = train(Problem.of(table), Plan("naive_bayes"))
        >>> evaluate_on(model, table.head(5))[1].measures()["accuracy"]
        1.0
    """
    frame, task = as_frame(new_rows(model, table)).reset_index(drop=True), model.recipe.get("task")
    if task not in ("classify", "regress", "multilabel") or not model.schema:
        raise InputError("Only a model made by training on a target can be evaluated.")
    require_columns(frame, model.targets)
    require_settled(frame, model.targets)
    name = model.targets[0]
    if task == "regress":
        y = pd.Series(Column(name).encode(frame[name]), name=name)
    elif task == "classify":
        y = _with_classes(frame[name], model.estimator.classes_)
    else:
        pairs = zip(model.targets, model.estimator.classes_, strict=True)
        y = pd.DataFrame({name: _with_classes(frame[name], known) for name, known in pairs})
    problem = Problem(model.schema.select(frame), y, task)
    if not len(rows := np.flatnonzero(problem.labelled)):
        raise InputError(f"No row of the test table has a value for {name!r}.")
    with explained(model.recipe["method"]):
        answers = answer(model.estimator, problem, rows, model.recipe.get("target_mean", np.nan))
    return problem, gather(problem, [answers])


def _with_classes(target: pd.Series, known: Any) -> pd.Series:
    column = Column("", "nominal", [label(value) for value in known])
    unseen = target[np.isnan(column.encode(target))].dropna().unique()
    if strange := sorted({label(value) for value in unseen}):
        share = "Some" if np.isfinite(column.encode(target)).any() else "All"
        warnings.warn(
            f"{share} of the test labels in {target.name!r} are unknown to the model, and count as "
            f"errors: {_listed(strange)}. It learnt {_listed(column.categories)}. "
            "Spell them alike in both tables.",
            stacklevel=3,
        )
    column.categories += strange
    return pd.Series(column.decode(column.encode(target)), name=target.name)


def _listed(labels: list[str]) -> str:
    return ", ".join(map(repr, labels[:6])) + " and more" * (len(labels) > 6)


def _fair_order(problem: Problem, rows: Ints) -> Ints:
    """An order whose every beginning has each class, in about its share."""
    if problem.task != "classify":
        return rows
    classes = pd.Series(rows).groupby(problem.y.cat.codes.to_numpy()[rows])
    return rows[
        np.argsort((classes.cumcount() / classes.transform("size")).to_numpy(), stable=True)
    ]


def _run(problem: Problem, runs: list[tuple[Plan, list[Split]]], trial: Trial) -> list[Predictions]:
    for plan, _ in runs:  # a slip in the last plan should not wait for the others to finish
        plan.estimator(problem)
    jobs = [(plan, split) for plan, splits in runs for split in splits]
    inside = Trial(trial.splits, trial.measure, n_jobs=1)
    pool = Parallel(thread_count(trial.n_jobs), prefer="threads", return_as="generator")
    answers = []
    for found in pool(delayed(_fold)(problem, plan, split, inside) for plan, split in jobs):
        answers.append(found)
        if trial.progress:
            trial.progress(len(answers) / len(jobs))
    pending = iter(answers)
    return [
        replace(
            gather(problem, [next(pending) for _ in splits]),
            trained_on=float(np.mean([len(rows) for rows, _ in splits])),
        )
        for _, splits in runs
    ]


def _fold(problem: Problem, plan: Plan, split: Split, trial: Trial) -> Answers:
    problem = plan.inputs(problem)
    training = problem.take(split[0])
    if problem.task == "classify" and training.y.nunique() == 1:
        plan = Plan("zero_r")  # what any method would answer, though some refuse to fit
    with parallel_config("sequential"):  # the folds have the cores already
        model = train(training, plan, trial)
    with explained(model.recipe["method"]), parallel_config("sequential"):
        return answer(model.estimator, problem, split[1], model.recipe.get("target_mean", np.nan))
