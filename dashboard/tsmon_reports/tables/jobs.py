"""Profiling, training, evaluating and comparing, from a table to a result that can be shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from tsmon.tables import profiling
from tsmon.tables.catalogue import PANEL
from tsmon.tables.evaluation import runs
from tsmon.tables.evaluation.answers import as_table
from tsmon.tables.evaluation.comparing import ranking
from tsmon.tables.evaluation.runs import Trial
from tsmon.tables.models import Plan, predict_table, unseen_notes, with_predictions
from tsmon.tables.problem import Problem
from tsmon.tables.recipes import Recipe
from tsmon.tables.saving import SavedModel
from tsmon_reports.document import Document, is_text_only
from tsmon_reports.tables import results


@dataclass(frozen=True)
class TableResult:
    lay_out: Callable[[Document], None]
    rows: Callable[[], pd.DataFrame] | None = None  # for a file, made only if one is wanted
    model: SavedModel | None = None


def profile(frame: pd.DataFrame, target: str | None) -> TableResult:
    return TableResult(partial(results.add_profile, profile=profiling.profile(frame, target)))


def train(problem: Problem, plan: Plan, trial: Trial) -> TableResult:
    model = runs.train(problem, plan, trial)

    def lay_out(document: Document) -> None:
        document.text(problem.summary())
        results.add_model(document, model)

    return TableResult(lay_out, model=model)


def predict(model: SavedModel, frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table with its predictions, and notes on the categories that the model never saw."""
    return with_predictions(frame, predict_table(model, frame)), unseen_notes(model, frame)


def evaluate(
    problem: Problem,
    plan: Plan,
    trial: Trial,
    curve: bool,
    with_model: bool,
    test: tuple[str, pd.DataFrame] | None = None,
) -> TableResult:
    """On the trial's splits, or on a `test` table with its name. `with_model` also fits on all."""
    model = runs.train(problem, plan, trial) if test or with_model else None
    if test and model:
        (tested, outcome), how = runs.evaluate_on(model, test[1]), f"on {test[0]}"
    else:
        tested, outcome = problem, runs.evaluate(problem, plan, trial)
        how = f"by {trial.splits.summary(outcome.n_splits)}"
    growth = runs.learning_curve(problem, plan, trial) if curve else None

    def lay_out(document: Document) -> None:
        document.text(problem.summary())
        costs = plan.method.settings.get("costs") if isinstance(plan.method, Recipe) else None
        results.add_outcome(document, outcome, f"{plan.method}, {how}", costs)
        if growth is not None:
            results.add_learning_curve(document, growth)
        if model and not is_text_only(document):
            results.add_model(document, model)

    return TableResult(lay_out, partial(as_table, tested, outcome), model)


def compare(
    problem: Problem, methods: Sequence[str], steps: list[str], trial: Trial
) -> TableResult:
    """With no methods, the usual ones for the task."""
    names = methods or PANEL[problem.task]
    outcomes = runs.evaluate_all(problem, [Plan(name, steps) for name in names], trial)
    table = ranking(names, outcomes)

    def lay_out(document: Document) -> None:
        document.text(problem.summary())
        title = f"By {trial.splits.summary(outcomes[0].n_splits)}"
        results.add_comparison(document, table, dict(zip(names, outcomes, strict=True)), title)

    return TableResult(lay_out, lambda: table)
