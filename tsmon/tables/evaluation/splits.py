"""Ways to divide rows into those to learn from and those to test on."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection

from tsmon.arrays import Ints
from tsmon.columns import Column, require_columns
from tsmon.errors import InputError, check_choice
from tsmon.io.column_format import require_settled
from tsmon.tables.base import check_range
from tsmon.tables.problem import Problem

KINDS = ("kfold", "holdout", "subsample", "loo", "time")
MAX_FITS = 10_000

Split = tuple[Ints, Ints]


@dataclass(frozen=True)
class Splits:
    """How rows are divided into those to learn from and those to test on.

    Classes keep their shares where they can, and copies of a row stay together.

    Args:
        kind: "kfold", "holdout", "subsample" (repeated hold-outs), "loo" (leave one out) or "time"
            (each stretch is predicted from all rows before it).
        folds: The number of parts for "kfold", or of stretches for "time".
        repeats: How many times to run "kfold" (by default once) or "subsample" (ten times).
        test_share: The share of the rows to test on, for "holdout" and "subsample".
        order_by: The column that orders the rows, for "time". The default is the table's order.
        seed: The seed of the shuffling.

    Example:
        >>> problem = Problem.of(pd.DataFrame({"heat": range(6), "coat": [1, 0] * 3}))
        >>> [test.tolist() for _, test in Splits("time", folds=2).of(problem)]
        [[2, 3], [4, 5]]
    """

    kind: str = "kfold"
    folds: int = 10
    repeats: int | None = None
    test_share: float = 1 / 3
    order_by: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("The split", self.kind, KINDS)
        check_range("folds", self.folds, 2, MAX_FITS, whole=True)
        check_range("repeats", self._repeats, 1, MAX_FITS // self.folds, whole=True)
        check_range("The test share", self.test_share, 0.001, 0.999)
        check_range("seed", self.seed, 0, 2**32 - 1, whole=True)
        if self.order_by and self.kind != "time":
            raise InputError("An order of the rows only applies to the split named time.")
        if self._repeats > 1 and self.kind not in ("kfold", "subsample"):
            raise InputError("Only the splits named kfold and subsample can be repeated.")

    @property
    def _repeats(self) -> int:
        return (10 if self.kind == "subsample" else 1) if self.repeats is None else self.repeats

    def summary(self, count: int) -> str:
        """In words, given how many splits there were."""
        repeated = f", repeated {self._repeats} times" * (self._repeats > 1)
        if self.kind in ("holdout", "subsample"):
            return f"a hold-out of {self.test_share:.0%}{repeated}"
        if self.kind == "kfold":
            return f"{count // self._repeats}-fold cross-validation{repeated}"
        return "leave-one-out" if self.kind == "loo" else f"{count} time-ordered splits"

    def inner(self) -> "Splits":
        """For a search within the training rows."""
        if self.kind == "time":
            return Splits("time", 3, order_by=self.order_by)
        return Splits(folds=5, seed=self.seed)

    def of(self, problem: Problem) -> list[Split]:
        """Row numbers. A row with no target is never tested on, nor one whose copy is learnt."""
        labelled, twins = problem.labelled, problem.twins
        rows = np.flatnonzero(labelled & (twins == np.arange(len(twins))))
        if len(rows) < 3:
            raise InputError(
                f"Evaluation needs at least 3 different rows with a target, not {len(rows)}."
            )
        if self.kind == "time":
            splits = self._in_time(problem)
            fresh = [(past, test[~np.isin(twins[test], twins[past])]) for past, test in splits]
            if not (fresh := [(past, test) for past, test in fresh if len(test)]):
                raise InputError("Every later row is a copy of an earlier one.")
            return fresh
        classes = problem.y.cat.codes.to_numpy()[rows] if problem.task == "classify" else rows
        with warnings.catch_warnings():  # a class with fewer rows than folds does no harm
            warnings.filterwarnings("ignore", "The (least populated|number of unique) class")
            splits = list(self._splitter(np.bincount(classes)).split(rows, classes))
        # Each copy follows its first row, and the order of the test rows is kept.
        copies = np.flatnonzero(twins != np.arange(len(twins)))
        tests = [np.r_[rows[t], copies[np.isin(twins[copies], rows[t])]] for _, t in splits]
        return [(np.delete(np.arange(len(twins)), test), test) for test in tests]

    def _splitter(self, counts: Ints) -> Any:
        rows, counts = int(counts.sum()), counts[counts > 0]
        if self.kind == "loo":
            if rows > 5000:
                raise InputError("Leave-one-out takes at most 5,000 rows. Use kfold.")
            return model_selection.LeaveOneOut()
        if self.kind == "kfold":
            folds = min(self.folds, rows)
            kind = model_selection.RepeatedKFold
            if counts.max() >= folds:
                kind = model_selection.RepeatedStratifiedKFold
            return kind(n_splits=folds, n_repeats=self._repeats, random_state=self.seed)
        size = min(max(round(rows * self.test_share), 1), rows - 1)
        kind = model_selection.ShuffleSplit
        if counts.min() > 1 and min(size, rows - size) >= len(counts):
            kind = model_selection.StratifiedShuffleSplit
        return kind(self._repeats, test_size=size, random_state=self.seed)

    def _in_time(self, problem: Problem) -> list[Split]:
        times = np.arange(len(problem.X), dtype=np.float64)
        if self.order_by:
            require_settled(problem.X, [self.order_by])
            require_columns(frame := pd.concat([problem.X, problem.aside], axis=1), [self.order_by])
            column = Column.learn(self.order_by, frame[self.order_by])
            times = column.encode(frame[self.order_by])
            if column.kind == "nominal" or np.isnan(times).any():
                raise InputError(f"{self.order_by!r} must hold a time or a number in every row.")
        rows = np.flatnonzero(problem.labelled)
        ordered = np.sort(times[rows])
        stretches = model_selection.TimeSeriesSplit(min(self.folds, len(rows) - 1)).split(rows)
        # Rows of one time stay together, so that none is predicted from its own moment.
        starts = [
            t for t in pd.unique(ordered[[test[0] for _, test in stretches]]) if t > ordered[0]
        ]
        if not starts:
            raise InputError(f"{self.order_by!r} has too few different times to split by.")
        return [
            (np.flatnonzero(times < start), rows[(times[rows] >= start) & (times[rows] < end)])
            for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
        ]
