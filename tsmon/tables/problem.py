"""A table split into inputs and a target, with the task that suits the target."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from tsmon.arrays import Bools, Ints
from tsmon.columns import NUMBER_TYPES, Column, Table, as_frame, label, require_columns
from tsmon.errors import InputError, check_choice
from tsmon.io import vocabulary
from tsmon.io.column_format import require_settled
from tsmon.tables.catalogue import find
from tsmon.tables.twins import first_twins, row_hashes

MAX_CLASSES = 1000
# Whole numbers with no more values than this are taken as classes.
_FEW_VALUES = 10
# A column that is named just one of these holds its number.
_NUMBERED = {
    *("account", "case", "client", "customer", "employee", "invoice", "key", "member", "num"),
    *("order", "patient", "sample", "student", "subject", "ticket", "transaction", "user"),
}


@contextmanager
def explained(method: object) -> Iterator[None]:
    """A library's complaint about a setting or a table, as an error that the user can mend."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, ArithmeticError, MemoryError) as error:
        raise InputError(f"{method} failed: {str(error).strip()[:600]}") from error


def infer_task(target: pd.Series, methods: Sequence[str] = ()) -> str:
    """Whether to classify or regress. For numbers, a method that does only one decides."""
    if not (column := Column.learn("", target)).is_numeric:
        return "classify"
    for name in methods:
        if len(tasks := {"classify", "regress"} & set(find(name).classes)) == 1:
            return tasks.pop()
    values = column.encode(target)
    distinct = np.unique(values[~np.isnan(values)])
    few = len(distinct) <= min(_FEW_VALUES, max(len(values) // 2, 2))
    return "classify" if few and (distinct == distinct.round()).all() else "regress"


def as_classes(target: pd.Series) -> pd.Series:
    """Categories of one type: whole numbers or truth values if all are, and else text."""
    if target.dtype.kind == "f":
        target = target.where(np.isfinite(target))
    categories = target.astype("category").cat.remove_unused_categories()
    values, name = categories.cat.categories.tolist(), target.name
    if len(values) > MAX_CLASSES or (
        target.dtype.kind in "iuf" and len(values) > max(len(target) / 4, 20)
    ):
        raise InputError(
            f"The target {name!r} has {len(values):,} different values, too many to be classes. "
            "Choose another target or, for numbers, a method that can regress."
        )
    if all(isinstance(value, float) and value.is_integer() for value in values):
        return categories.cat.rename_categories([int(value) for value in values])
    if any(all(type(value) is kind for value in values) for kind in (str, int, bool)):
        return categories
    return target.map(label, na_action="ignore").astype("category")


def _is_identifier(name: str, frame: pd.DataFrame) -> bool:
    """Text or serial numbers that seldom repeat. In a sorted file they give the class away."""
    values = frame[name]
    named = vocabulary.names_id(name) or vocabulary.names_counter(name)
    if values.dtype.kind in "iuf":
        serial = vocabulary.is_unnamed(name) or set(vocabulary.words(name)) <= _NUMBERED
        if not (named or serial) or (values.dropna() % 1).any():
            return False
        if vocabulary.is_unnamed(name) and _share_counting(values) <= 0.9:
            return False
    elif values.dtype not in ("str", object) or types.infer_dtype(values) in NUMBER_TYPES:
        return False
    if (distinct := values.nunique()) < 18:
        return False
    # Copies of a row say nothing of whether its id is its own.
    share = 0.5 if named else 0.9
    return bool(
        distinct > share * values.count()
        or distinct > share * values[~pd.Series(row_hashes(frame)).duplicated()].count()
    )


def _share_counting(values: pd.Series) -> float:
    steps = np.diff(np.sort(values.dropna().unique()))
    return float((steps == 1).mean()) if len(steps) else 0.0


def is_prose(values: pd.Series) -> bool:
    """Whether a column holds text of several words a cell."""
    some = values.dropna()[:500]
    return types.infer_dtype(some) == "string" and bool(some.str.split().str.len().mean() >= 3)


@dataclass(frozen=True)
class Problem:
    """A table split into inputs and a target. Make one with `Problem.of`.

    Args:
        X: The input columns.
        y: The target, as a Series; or several, as a DataFrame.
        task: "classify", "regress" or "multilabel".
        aside: Columns that no model sees, such as identifiers. They may still order the rows.
        texts: The names of those set aside only because their text never repeats. The step `words`
            may use them.

    Example:
        >>> table = pd.DataFrame({"heat": [30, 12, 24], "plan": ["walk", "stay", "walk"]})
        >>> Problem.of(table, target="plan").summary()
        'Predicting plan as 2 classes, from 1 columns and 3 rows.'
    """

    X: pd.DataFrame
    y: Any
    task: str
    aside: pd.DataFrame | None = None
    texts: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        table: Table,
        target: str | Sequence[str] | None = None,
        task: str | None = None,
        methods: Sequence[str] = (),
        ignore: Sequence[str] = (),
    ) -> Self:
        """Split a table, choose the task, and set identifiers aside.

        Args:
            table: The table.
            target: The column to predict, or several for multilabel. The default is the last.
            task: "classify" or "regress". By default, text and whole numbers of up to 10 values are
                classes.
            methods: The names of the methods to be used. One that does only one task decides it.
            ignore: The columns to keep from the model.
        """
        frame = as_frame(table).reset_index(drop=True)
        names = (
            [target]
            if isinstance(target, str)
            else list(dict.fromkeys(target or frame.columns[-1:]))
        )
        require_columns(frame, names)
        if len(names) == frame.shape[1]:
            raise InputError("The table has no column to predict from.")
        for name in names:
            if frame[name].isna().all():
                raise InputError(f"The target {name!r} has no values: every one is missing.")
        require_settled(frame, [name for name in frame if name not in ignore])
        problem = cls(frame.drop(columns=names), *cls._target(frame, names, task, methods))
        problem = problem.without(list(ignore))
        identifiers = [name for name in problem.X if _is_identifier(name, frame)]
        if len(identifiers) == problem.X.shape[1]:
            identifiers = [name for name in identifiers if frame[name].dtype.kind in "iuf"]
        if len(identifiers) == problem.X.shape[1]:
            return problem
        texts = tuple(name for name in identifiers if frame[name].dtype.kind not in "iuf")
        return replace(problem.without(identifiers), texts=texts)

    @staticmethod
    def _target(
        frame: pd.DataFrame, names: list[str], task: str | None, methods: Sequence[str]
    ) -> tuple[Any, str]:
        y = frame[names[0]]
        if len(names) > 1:
            if task == "regress":
                raise InputError("Regression takes one target at a time.")
            return pd.DataFrame({n: as_classes(frame[n]) for n in names}), "multilabel"
        task = task or infer_task(y, methods)
        check_choice("The task", task, ("classify", "regress"))
        if task == "regress":
            return pd.Series(Column(names[0]).encode(y), name=names[0]), task
        if len((y := as_classes(y)).cat.categories) == 1:
            only = label(y.cat.categories[0])
            raise InputError(
                f"The target {y.name!r} is always {only!r}, so there is nothing to learn."
            )
        return y, task

    @property
    def targets(self) -> list[str]:
        return list(self.y.columns) if self.task == "multilabel" else [self.y.name]

    @property
    def labelled(self) -> Bools:
        return np.asarray(pd.DataFrame(self.y).notna().all(axis=1))

    @property
    def classes(self) -> list[str]:
        return [label(value) for value in self.y.cat.categories]

    @cached_property
    def twins(self) -> Ints:
        """For each row, the first that it is a copy of, whether or not under the same id."""
        first = first_twins(self.X, self.y)
        if self.aside is None or self.aside.columns.empty:
            return first
        return first[first_twins(pd.concat([self.X, self.aside], axis=1), self.y)]

    def take(self, rows: Ints) -> Self:
        aside = None if self.aside is None else self.aside.iloc[rows]
        return replace(self, X=self.X.iloc[rows], y=self.y.iloc[rows], aside=aside)

    def without(self, names: list[str]) -> Self:
        """The same, with these inputs set aside."""
        require_columns(pd.concat([self.X, self.aside], axis=1), names)
        aside = pd.concat([self.aside, self.X.filter(names)], axis=1)
        X = as_frame(self.X.drop(columns=names, errors="ignore"))
        return replace(self, X=X, aside=aside, texts=tuple(n for n in self.texts if n not in names))

    def with_texts(self, names: Sequence[str] | None) -> Self:
        """The same, with these `texts` among the inputs again; by default, those of many words."""
        if self.aside is None:
            return self
        back = [n for n in self.texts if (n in names if names else is_prose(self.aside[n]))]
        X, texts = self.X.assign(**self.aside[back]), tuple(n for n in self.texts if n not in back)
        return replace(self, X=X, aside=self.aside.drop(columns=back), texts=texts)

    def summary(self) -> str:
        kind = {"regress": "as a number", "multilabel": "as labels"}.get(self.task)
        left_out = "" if self.aside is None else ", ".join(self.aside.columns)
        prose = ", ".join(self.with_texts(None).X.columns[self.X.shape[1] :])
        unlabelled = len(self.X) - int(self.labelled.sum())
        return (
            f"Predicting {', '.join(self.targets)} {kind or f'as {len(self.classes)} classes'}, "
            f"from {self.X.shape[1]:,} columns and {len(self.X):,} rows"
            + (f", of which {unlabelled:,} have no target." if unlabelled else ".")
            + (f" Left out: {left_out}." if left_out else "")
            + (f" The step named words would learn from {prose}." if prose else "")
        )
