"""From a method's name to a fitted model, and from that to a table of predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from tsmon.columns import Schema, Table, as_frame, label
from tsmon.errors import InputError
from tsmon.tables.base import as_names
from tsmon.tables.catalogue import USUAL, build, find
from tsmon.tables.preparing import behind_steps
from tsmon.tables.problem import Problem, explained
from tsmon.tables.recipes import Recipe, as_recipe
from tsmon.tables.saving import SavedModel, new_rows

MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Plan:
    """What to fit: a method, the steps that come before it, and any settings to search.

    Args:
        method: A name from the catalogue, or a call such as "c45(min_leaf=5)". The default is "c45"
            for classes and "m5" for numbers.
        steps: Steps of preparation, written the same way, in the order in which they run.
        search: The names of some of the method's settings, each mapped to a list of values to try.

    Example:
        >>> plan = Plan("knn", steps=["fill_median"], search={"n_neighbors": [1, 3]})
        >>> [str(each.method) for each in plan.candidates("classify")]
        ['knn(n_neighbors=1)', 'knn(n_neighbors=3)']
    """

    method: str | Recipe | None = None
    steps: Sequence[str | Recipe] = ()
    search: Mapping[str, Any] = field(default_factory=dict)

    def recipe(self, task: str) -> Recipe:
        """With several targets, an ordinary classifier is fitted once for each."""
        recipe = as_recipe(self.method or USUAL[task])
        if task == "multilabel" and task not in find(recipe.name).classes:
            return Recipe("multilabel", {"estimator": recipe})
        return recipe

    def candidates(self, task: str) -> list[Self]:
        """A plan for each combination of the values to search."""
        for name, values in self.search.items():
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"A search needs a list of values, as in {name}=1,3,5.")
        if prod(map(len, self.search.values())) > MAX_CANDIDATES:
            raise InputError(f"A search tries at most {MAX_CANDIDATES:,} combinations.")
        base = as_recipe(self.method or USUAL[task])
        tried = (dict(zip(self.search, row, strict=True)) for row in product(*self.search.values()))
        return [
            replace(self, method=Recipe(base.name, base.settings | s), search={}) for s in tried
        ]

    def inputs(self, problem: Problem) -> Problem:
        """With the text that a step will turn into words."""
        for step in map(as_recipe, self.steps):
            if step.name == "words":
                problem = problem.with_texts(as_names(step.settings.get("columns") or []))
        return problem

    def estimator(self, problem: Problem) -> Any:
        model = build(self.recipe(problem.task), problem.task)
        return behind_steps(model, self.steps, problem.task, len(problem.X))


def fit(problem: Problem, plan: Plan) -> SavedModel:
    """Fit a plan as it stands, with no search."""
    recipe, labelled, problem = plan.recipe(problem.task), problem.labelled, plan.inputs(problem)
    if not labelled.all() and not find(recipe.name).unlabelled:
        problem = problem.take(np.flatnonzero(labelled))
    y = problem.y
    if problem.task == "classify" and y.cat.categories.dtype == bool and y.notna().all():
        y = y.astype(bool)  # scikit-learn would turn such categories into 0.0 and 1.0
    with explained(", then ".join(map(str, [*plan.steps, recipe]))):
        estimator = plan.estimator(problem).fit(problem.X, y)
    made = {"task": problem.task, "method": str(recipe), "steps": list(map(str, plan.steps))}
    return SavedModel(estimator, Schema.learn(problem.X), problem.targets, made)


def predict_table(model: SavedModel, table: Table) -> pd.DataFrame:
    """A model's answers for the rows of a table.

    Args:
        model: A model from `train` or `load_model`.
        table: A table with the model's columns, or the path of a file, which is read as the
            training file was.

    Returns:
        A column `predicted_TARGET` for each target, and `p_CLASS` for each class if the model gives
        probabilities.

    Example:
        >>> from tsmon.tables import train
        >>> table = pd.DataFrame({"sky": ["sun", "rain"] * 3, "plan": ["walk", "stay"] * 3})
        >>> model = train(Problem.of(table), Plan("naive_bayes"))
        >>> predict_table(model, table.head(1)).round(2).to_dict("records")
        [{'predicted_plan': 'walk', 'p_stay': 0.2, 'p_walk': 0.8}]
    """
    estimator, table = model.estimator, new_rows(model, table)
    if model.recipe.get("task") == "prepare" or not hasattr(estimator, "predict"):
        raise InputError("This model makes no predictions.")
    X = model.schema.select(table) if model.schema else as_frame(table)
    with explained(model.recipe.get("method", "The model")):
        names = [f"predicted_{name}" for name in model.targets] or ["predicted"]
        result = pd.DataFrame(estimator.predict(X), X.index, names).infer_objects()
        if hasattr(estimator, "predict_proba"):
            names = [f"p_{label(value)}" for value in estimator.classes_]
            result = pd.concat(
                [result, pd.DataFrame(estimator.predict_proba(X), X.index, names)], axis=1
            )
    return result


def with_predictions(table: Table, predictions: pd.DataFrame) -> pd.DataFrame:
    """The table, then the predictions. A name that the table has already gets `_new` added."""
    frame, names = as_frame(table), list(predictions.columns)
    while frame.columns.isin(names).any():
        names = [f"{name}_new" for name in names]
    return pd.concat([frame, predictions.set_axis(names, axis=1)], axis=1)


def unseen_notes(model: SavedModel, table: Table) -> list[str]:
    counts = model.schema.count_unseen(table) if model.schema else {}
    for _, step in getattr(model.estimator, "steps", ()):
        counts = {n: c for n, c in counts.items() if n not in getattr(step, "vectorisers_", ())}
    return [
        f"{name}: a category that training never saw counts as missing, in {count:,} of the rows."
        for name, count in counts.items()
    ]
