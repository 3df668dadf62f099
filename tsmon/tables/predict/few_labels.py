"""Learning when labels are scarce: from unlabelled rows, by asking, and from a related table."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import entr
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import check_random_state

from tsmon.arrays import Floats, Ints
from tsmon.columns import Column, Table, label, require_columns
from tsmon.errors import InputError, suggest
from tsmon.tables.base import Count, TableClassifier, Within, check_range
from tsmon.tables.encoder import TableEncoder
from tsmon.tables.predict.wrapper import Wrapper


class SelfTrainer(TableClassifier):
    """Labels the unlabelled rows that it is surest of, and fits again.

    It is scikit-learn's self-training, with a missing class as the mark of an unlabelled row.

    Args:
        estimator: The unfitted classifier inside, such as `build("logistic")`. It must give
            probabilities.
        threshold: The probability above which a row gets a label.
        max_iter: The most rounds of labelling.

    Example:
        >>> from tsmon.tables import build
        >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low", "low", None, None, "high", "high"]
        >>> SelfTrainer(build("logistic")).fit(X, y).predict([[3]]).tolist()
        ['low']
    """

    estimator: Any = None
    threshold: float = 0.75
    max_iter: int = 10

    def fit(self, X: Table, y: Any) -> Self:
        self._learn_schema(X)
        self.encoder_ = TableEncoder()
        numbers = self.encoder_.fit_transform(X)
        labels = self._learn_classes(y, len(numbers))
        model = SelfTrainingClassifier(self.estimator, self.threshold, max_iter=self.max_iter)
        self.model_ = model.fit(numbers, labels)
        self.n_iter_ = max(self.model_.n_iter_, 1)
        return self

    def _class_weights(self, matrix: Floats) -> Floats:
        shares = np.zeros((len(matrix), len(self.declared_classes_)))
        shares[:, self.model_.classes_] = self.model_.predict_proba(self.encoder_.expand(matrix))
        return shares


class ActiveLearner(Wrapper):
    """Names the unlabelled rows that are most worth labelling: those that it is least sure of.

    `query` does the same for the rows of any table.

    Args:
        estimator: The unfitted classifier inside, such as `build("logistic")`.
        strategy: How sureness is measured: "margin", "entropy" or "confidence".
        batch: How many rows to ask for at a time.
        budget: To try the idea out, use only this many of the given labels, a batch at a time.
        random_state: The seed that picks the first labels of a budget.

    Attributes:
        ask_: The numbers, from 0, of the unlabelled training rows to label next.
        used_: The numbers of the rows whose labels were used.

    Example:
        >>> from tsmon.tables import build
        >>> X, y = [[0], [1], [5], [10]], ["low", None, None, "high"]
        >>> ActiveLearner(build("logistic"), batch=1).fit(X, y).ask_.tolist()
        [2]
    """

    strategy: Literal["margin", "entropy", "confidence"] = "margin"
    batch: Count = 10
    budget: int | None = None
    random_state: Any = 0

    def fit(self, X: Table, y: Any) -> Self:
        frame, labels = self._rows(X, y)
        used = labelled = np.flatnonzero(labels >= 0)
        if self.budget is not None:
            check_range("budget", self.budget, len(self.classes_), whole=True)
            shuffled = check_random_state(self.random_state).permutation(labelled)
            used = shuffled[np.unique(labels[shuffled], return_index=True)[1]]
            used = np.union1d(used, shuffled[: min(self.batch, self.budget - len(used))])
        while True:
            self.estimator_ = self._fitted(frame.iloc[used], labels[used])
            if not (left := min(self.budget or len(used), len(labelled)) - len(used)):
                break
            used = np.union1d(used, self._ask(frame, np.setdiff1d(labelled, used))[:left])
        self.used_, self.ask_ = used, self._ask(frame, np.flatnonzero(labels < 0))
        return self

    def query(self, X: Table) -> Ints:
        frame = self._select(X)
        return self._ask(frame, np.arange(len(frame)))

    def _ask(self, frame: pd.DataFrame, rows: Ints) -> Ints:
        if not len(rows):
            return rows
        shares = np.sort(self._shares(self.estimator_, frame.iloc[rows]), axis=1)
        sureness = -entr(shares).sum(axis=1) if self.strategy == "entropy" else shares[:, -1]
        if self.strategy == "margin" and shares.shape[1] > 1:
            sureness = sureness - shares[:, -2]
        return rows[np.argsort(sureness, kind="stable")[: self.batch]]

    def describe(self) -> str:
        rows = ", ".join(map(str, self.ask_ + 1))
        return super().describe() + (f"\n\nLabel these rows next: {rows}." if rows else "")


class TransferClassifier(Wrapper):
    """Learns for a small group of rows, with help from the related rows of other groups.

    The other rows get the weight, from none to full, that does best in cross-validation on the
    group's own rows. So a misleading source is left out.

    Args:
        estimator: The unfitted classifier inside, such as `build("logistic")`. It must take
            weights.
        domain: The column that tells the groups apart. With none, all rows are one group.
        target: That column's value in the rows to learn for.
        folds: The number of parts in the cross-validation.

    Attributes:
        source_weight_: The weight that the other rows got, from 0 to 1.

    Example:
        >>> from tsmon.tables import build
        >>> X = pd.DataFrame({"site": ["new"] * 6 + ["old"] * 60, "load": ["a", "b"] * 33})
        >>> y = ["ok", "hot"] * 3 + ["hot", "ok"] * 30
        >>> model = TransferClassifier(build("naive_bayes"), "site", "new").fit(X, y)
        >>> model.source_weight_ < 0.1  # the old site says the opposite
        True
    """

    _WEIGHTS = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0)

    domain: str | None = None
    target: Any = None
    folds: Annotated[int, Within(2, whole=True)] = 5

    def fit(self, X: Table, y: Any) -> Self:
        frame, labels = self._rows(X, y)
        own = self._own_rows(frame) & (labels >= 0)
        rows = np.flatnonzero(own)[np.argsort(labels[own], kind="stable")]
        parts = [rows[at :: self.folds] for at in range(min(self.folds, len(rows)))]

        def loss(weight: float) -> float:
            total = 0.0
            for held in parts:
                weights = np.where(own, 1.0, weight)
                weights[held] = 0
                if len(np.unique(labels[(weights > 0) & (labels >= 0)])) < 2:
                    return np.inf
                shares = self._shares(self._fitted(frame, labels, weights), frame.iloc[held])
                shares[np.arange(len(held)), labels[held]] -= 1
                total += float((shares**2).sum())
            return total

        self.source_weight_ = min(self._WEIGHTS[::-1], key=loss) if not own.all() else 1.0
        self.estimator_ = self._fitted(frame, labels, np.where(own, 1.0, self.source_weight_))
        return self

    def _own_rows(self, frame: pd.DataFrame) -> Any:
        if self.domain is None and self.target is None:
            return np.ones(len(frame), np.bool_)
        if self.domain is None or self.target is None:
            raise InputError("transfer needs domain=COLUMN, and target=VALUE to pick its rows.")
        require_columns(frame, [self.domain])
        values, wanted = frame[self.domain].map(label, na_action="ignore"), label(self.target)
        column = Column.learn(self.domain, values.astype(object))
        own = column.encode(values) == column.codes_of([wanted])[0]
        if not own.any():
            hint = suggest(wanted, column.categories)
            raise InputError(f"No row has {self.domain} = {wanted!r}. {hint}")
        return own

    def describe(self) -> str:
        if self.domain is None:
            return f"{super().describe()}\n\nNo domain was named, so nothing was transferred."
        return f"{super().describe()}\n\nOther rows have weight {self.source_weight_:g}."
