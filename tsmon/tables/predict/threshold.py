"""Choosing the point on the ROC curve at which a classifier of two classes answers."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.errors import InputError
from tsmon.tables.base import Within
from tsmon.tables.predict.costs import by_class
from tsmon.tables.predict.wrapper import Wrapper
from tsmon.tables.twins import first_twins


class ThresholdClassifier(Wrapper):
    """For two classes, chooses the probability from which to answer with the positive one.

    It takes the best point on the ROC curve of cross-validated probabilities.

    Args:
        estimator: The unfitted classifier inside, such as `build("logistic")`. It must give
            probabilities.
        rule: Which point is best: "youden" (the most recall less false positives), "corner"
            (nearest the top left), "f" or "accuracy".
        positive: The positive class. The default is the rarer one.
        min_recall: In place of `rule`, take the fewest false positives that give this recall.
        max_false_positives: In place of `rule`, take the most recall within this rate, from 0 to 1.
        folds: The number of parts in the cross-validation.

    Attributes:
        threshold_: The probability that was chosen.

    Example:
        >>> from tsmon.tables import build
        >>> X, y = np.arange(20)[:, None], ["fine"] * 16 + ["fraud"] * 4
        >>> model = ThresholdClassifier(build("logistic"), min_recall=1).fit(X, y)
        >>> model.predict([[2], [17]]).tolist()
        ['fine', 'fraud']
    """

    rule: Literal["youden", "corner", "f", "accuracy"] = "youden"
    positive: Any = None
    min_recall: Annotated[float | None, Within(0, 1)] = None
    max_false_positives: Annotated[float | None, Within(0, 1)] = None
    folds: Annotated[int, Within(2, whole=True)] = 5

    def fit(self, X: Table, y: Any) -> Self:
        frame, labels = self._rows(X, y)
        if (count := len(self.classes_)) != 2:
            raise InputError(
                f"Only binary classification is supported by a threshold, not {count} class(es)."
            )
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError("A threshold needs probabilities. Use calibrated(estimator=...).")
        if self.min_recall is not None and self.max_false_positives is not None:
            raise InputError("Give either min_recall or max_false_positives.")
        frame, labels = frame[labels >= 0], labels[labels >= 0]
        self.positive_ = int(min(self.class_codes_[::-1], key=np.bincount(labels).__getitem__))
        if self.positive is not None:
            (self.positive_,) = by_class("positive", {self.positive: 1}, self._class_names())
        wanted = labels == self.positive_
        false, true, cuts = roc_curve(
            wanted, self._held_out(frame, labels), drop_intermediate=False
        )
        best = int(np.argmax(self._merits(false, true, float(wanted.mean()))))
        # Halfway to the next score, which leaves new rows a margin on both sides.
        self.threshold_ = float((cuts[best] + np.append(cuts, 0)[best + 1]) / 2)
        self.recall_, self.false_positives_ = float(true[best]), float(false[best])
        self.estimator_ = self._fitted(frame, labels)
        return self

    def _held_out(self, frame: pd.DataFrame, labels: Ints) -> Floats:
        """Each row's probability, from a model that saw neither it nor a copy of it."""
        twins, folds = first_twins(frame, labels), np.zeros(len(labels), np.int64)
        firsts = np.random.default_rng(0).permutation(np.unique(twins))
        if np.bincount(labels[firsts])[self.class_codes_].min() < 2:
            raise InputError("Choosing a threshold needs two different rows of each class.")
        folds[firsts[np.argsort(labels[firsts], kind="stable")]] = np.arange(len(firsts))
        folds, scores = folds[twins] % self.folds, np.zeros(len(labels))
        for held in (folds == fold for fold in np.unique(folds)):
            model = self._fitted(frame[~held], labels[~held])
            scores[held] = self._shares(model, frame[held])[:, self.positive_]
        return scores

    def _merits(self, false: Floats, true: Floats, share: float) -> Floats:
        if self.min_recall is not None:
            return np.where(true >= self.min_recall, 1e-9 * true - false, -np.inf)
        if self.max_false_positives is not None:
            return np.where(false <= self.max_false_positives, true, -np.inf)
        hits, alarms = true * share, false * (1 - share)
        merits = {"youden": true - false, "corner": -np.hypot(false, 1 - true)}
        return (merits | {"f": hits / (share + hits + alarms), "accuracy": hits - alarms})[
            self.rule
        ]

    def predict(self, X: Table) -> Any:
        chosen = self._weigh(X)[:, self.positive_] >= self.threshold_
        other = self.class_codes_.sum() - self.positive_
        return self.declared_classes_[np.where(chosen, self.positive_, other)]

    def describe(self) -> str:
        return (
            f"Answer {self._class_names()[self.positive_]} where its probability is at least "
            f"{self.threshold_:.4g}. In cross-validation that gave a recall of {self.recall_:.3g}, "
            f"with a false positive rate of {self.false_positives_:.3g}.\n\n{super().describe()}"
        ).strip()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
