"""Steps of preparation: in front of a model, or on their own to give a new table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from tsmon.arrays import Ints
from tsmon.columns import Schema, Table, as_frame, require_columns
from tsmon.errors import InputError
from tsmon.io.column_format import formats_of, require_settled
from tsmon.tables.base import TableTransformer, as_names
from tsmon.tables.catalogue import build_step, find
from tsmon.tables.problem import as_classes, explained, infer_task
from tsmon.tables.recipes import Recipe, as_recipe
from tsmon.tables.saving import SavedModel, new_rows


def step_parts(step: str | Recipe, task: str, rows: int) -> list[Any]:
    """A step's estimators, each of which gives a DataFrame."""
    entry = find(as_recipe(step).name)
    if entry.max_rows and rows > entry.max_rows:
        raise InputError(f"{entry.name} takes at most {entry.max_rows:,} rows. Sample them first.")
    parts = build_step(step, task)
    for part in parts:
        if hasattr(part, "transform") and not isinstance(part, TableTransformer):
            part.set_output(transform="pandas")
    return parts


def behind_steps(model: Any, steps: Sequence[str | Recipe], task: str, rows: int) -> Any:
    """One estimator that fits the steps and then the model, so that a fold leaks nothing."""
    if not steps:
        return model
    from imblearn.pipeline import Pipeline as SamplingPipeline

    parts = [part for step in steps for part in step_parts(step, task, rows)]
    named = [(f"step{at}", part) for at, part in enumerate(parts, 1)]
    return SamplingPipeline([*named, *getattr(model, "steps", [("model", model)])])


def prepare_table(
    table: Table,
    steps: Sequence[str | Recipe],
    target: str | None = None,
    keep: Sequence[str] = (),
) -> tuple[pd.DataFrame, SavedModel]:
    """Run steps of preparation on a table.

    Args:
        table: The table.
        steps: Names from the catalogue, or calls such as "select(k=5)", in the order to run them.
        target: The column that steps may learn from.
        keep: The columns that pass by the steps untouched.

    Returns:
        The new table, and a model with which `prepare_like` makes the same columns of later tables.

    Example:
        >>> table = pd.DataFrame({"id": [7, 8, 9], "age": [10, None, 30]})
        >>> prepare_table(table, ["fill_mean", "min_max"], keep=["id"])[0].to_numpy().tolist()
        [[7.0, 0.0], [8.0, 0.5], [9.0, 1.0]]
    """
    return prepare_rows(table, steps, target, keep)[:2]


def prepare_rows(
    table: Table, steps: Sequence[str | Recipe], target: str | None, keep: Sequence[str]
) -> tuple[pd.DataFrame, SavedModel, Ints]:
    """As `prepare_table`, and the source of each row of the result, or -1 for a new one."""
    frame = as_frame(table).reset_index(drop=True)
    aside = [*keep, *filter(None, [target])]
    require_columns(frame, aside)
    X, kept = as_frame(frame.drop(columns=aside)), frame[[n for n in keep if n != target]]
    y, task, schema = None, "classify", Schema.learn(X)
    if target:
        require_settled(frame, [target])
        task = infer_task(frame[target])
        as_it_is = task == "regress" or frame[target].dtype.kind in "iub"
        y = frame[target] if as_it_is else as_classes(frame[target])
    fitted: list[tuple[str, Any]] = []
    rows = np.arange(len(X))
    doubtful = [name for name, used in formats_of(frame).items() if used.doubt and name in X]
    for step in steps:
        for part in step_parts(step, task, len(X)):
            require_settled(frame, as_names(getattr(part, "columns", None) or []))
            with explained(step):
                if y is None and part.__sklearn_tags__().target_tags.required:
                    raise InputError(f"{step} needs a target.")
                if hasattr(part, "fit_resample"):
                    X, y = part.fit_resample(X, y)
                    kept = _same_rows(kept, part, step)
                    copied = hasattr(part, "sample_indices_")
                    rows = rows[part.sample_indices_] if copied else np.full(len(X), -1)
                else:
                    before, X = X, part.fit_transform(X, y)
                    require_settled(frame, [n for n in doubtful if not before[n].equals(X.get(n))])
                    fitted.append((f"step{len(fitted) + 1}", part))
    recipe = {"task": "prepare", "steps": list(map(str, steps)), "keep": list(kept)}
    model = SavedModel(Pipeline(fitted), schema, [target] if target else [], recipe)
    return _joined(kept, X, pd.DataFrame(y)), model, rows


def prepare_like(model: SavedModel, table: Table) -> pd.DataFrame:
    """Put another table through the column steps that `prepare_table` fitted. All rows are kept.

    Args:
        model: The model that `prepare_table` gave.
        table: A table with the same columns, or a file's path.

    Example:
        >>> _, model = prepare_table(pd.DataFrame({"age": [10, 30]}), ["min_max"])
        >>> prepare_like(model, pd.DataFrame({"age": [15]}))["age"].tolist()
        [0.25]
    """
    frame = as_frame(new_rows(model, table)).reset_index(drop=True)
    if model.recipe.get("task") != "prepare" or not model.schema:
        raise InputError("This model holds no steps of preparation alone. It is for predicting.")
    X = model.schema.select(frame)
    with explained("Preparation"):
        for _, step in model.estimator.steps:
            X = step.transform(X)
    return _joined(frame.filter(model.recipe["keep"]), X, frame.filter(model.targets))


def _same_rows(kept: pd.DataFrame, sampler: Any, step: object) -> pd.DataFrame:
    if hasattr(sampler, "sample_indices_"):
        return kept.iloc[sampler.sample_indices_]
    if not kept.columns.empty:
        raise InputError(f"{step} makes new rows, so no column can be kept as it is.")
    return pd.DataFrame()


def _joined(*parts: pd.DataFrame) -> pd.DataFrame:
    filled = [part.reset_index(drop=True) for part in parts if not part.columns.empty]
    joined = as_frame(pd.concat(filled, axis=1))
    joined.attrs = {}  # its columns are no longer as the file had them
    return joined
