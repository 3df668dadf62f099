"""A classifier that is refitted, on an event-time schedule, on the events whose labels are in."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from tsmon.arrays import Floats
from tsmon.engine.processor import Snapshot
from tsmon.errors import InputError
from tsmon.monitors.saving import dump, load
from tsmon.monitors.transactions.history import EventHistory
from tsmon.monitors.transactions.totals import BAD
from tsmon.tables.catalogue import build, find, load_class

_KEY = "training"
_LEAST_OF_EACH = 20  # bad and genuine events before the first fit
_MOST_OF_EACH = 30_000  # a larger class is sampled, and the odds are corrected for that
# Few bad events and many genuine ones call for a few small trees.
_BOOSTING = {"max_iter": 40, "max_depth": 5, "l2_regularization": 10.0, "early_stopping": False}


class Learner:
    """Its saved state is the training table, from which the seeded fit is simply repeated."""

    def __init__(self, method: str, names: Sequence[str]) -> None:
        if method == "gradient_boosting":  # bare, since it needs no encoder for numbers with gaps
            self._untrained = load_class(find(method), "classify")(**_BOOSTING, random_state=0)
        else:
            self._untrained = build(method, "classify")
        if not hasattr(self._untrained, "predict_proba"):
            raise InputError(f"transactions.classifier: {method} gives no probabilities.")
        self._names = list(names)
        self._training: dict[str, Any] = {}
        self._model: Any = None
        self._changed = False

    @property
    def trained(self) -> bool:
        return bool(self._training)

    @property
    def typical(self) -> Floats:
        """The row of an ordinary genuine event."""
        return np.asarray(self._training["typical"])

    def refit(self, history: EventHistory) -> None:
        """With too few labels of either kind, the last model stays."""
        log, rows = history.log, np.arange(history.oldest, history.settled)
        bad = log["label"][rows] == BAD
        if min(bad.sum(), (~bad).sum()) < _LEAST_OF_EACH:
            return
        classes = rows[~bad], rows[bad]
        picks = [each[:: -(-len(each) // _MOST_OF_EACH)] for each in classes]
        chosen = np.concatenate(picks)
        table = np.column_stack([log[f"feature {name}"][chosen] for name in self._names])
        genuine = len(picks[0])
        self._training = {
            "names": self._names,
            "table": table,
            "genuine": genuine,
            "odds": len(classes[1]) / len(picks[1]) * genuine / len(classes[0]),
            "typical": np.sort(table[:genuine], axis=0)[genuine // 2],
        }
        self._changed = True
        self._fit()

    def _fit(self) -> None:
        from sklearn.base import clone

        table = self._training["table"].astype(np.float64)
        table[:, np.isnan(table).all(axis=0)] = 0  # boosting fails on a column with no value at all
        bad = np.arange(len(table)) >= self._training["genuine"]
        with one_thread():
            self._model = clone(self._untrained).fit(table, bad.astype(int))

    def chances(self, table: Floats) -> Floats:
        """That each event is bad."""
        with one_thread():
            sampled = self._model.predict_proba(table)[:, 1]
        weighted = sampled * self._training["odds"]
        return np.asarray(weighted / (weighted + 1 - sampled))

    def snapshot(self, changed_only: bool) -> Snapshot:
        wanted, self._changed = self._changed or not changed_only, False
        return {_KEY: dump(**self._training)} if wanted and self.trained else {}

    def restore(self, snapshot: Snapshot) -> None:
        if (training := load(snapshot, _KEY)).get("names") == self._names:
            self._training = training
            self._fit()


def one_thread() -> Any:
    """Sums split among threads differ in their last bits, and small jobs gain nothing by them."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
