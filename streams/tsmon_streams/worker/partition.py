"""One partition of one monitor: inputs go in, and each commit stores them with their outcome.

The store holds a checkpoint and a journal of the inputs since. Loading replays the journal, whose
outcomes are stored already, so nothing is read twice from the source and nothing is stored twice.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tsmon.alerts.alert import Alert, instant
from tsmon.batch import Batch
from tsmon.engine.processor import SERIES_KEY, Fate, Outage, Outcome, Points, Processor, join
from tsmon_streams.rejection import Rejection
from tsmon_streams.store import state as stored
from tsmon_streams.store.alerts import alerts_by_id
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.store.partitions import Claim, Step
from tsmon_streams.store.schema import WHOLE
from tsmon_streams.worker import inputs
from tsmon_streams.worker.checkpoint import checkpoint
from tsmon_streams.worker.inputs import Adopt, Input, Listed
from tsmon_streams.worker.retry import Backoff
from tsmon_streams.worker.state import OWN_KEYS, State
from tsmon_streams.worker.validation import rejected_by_fate

Route = Callable[[Alert], Sequence[str]]  # to the names of an alert's receivers


class MonitorPartition:
    """With `on_demand`, it loads a series only once readings of it come. Its journal is empty."""

    def __init__(
        self, claim: Claim, processor: Processor, retry: Backoff, on_demand: bool = False
    ) -> None:
        self.claim, self.progress = claim, claim.progress
        self.state = State(processor)
        self.unsaved = False  # whether there is anything for a checkpoint to save
        self._retry = retry
        self._inputs: list[Input] = []
        self._outcomes: list[Outcome] = []
        self._rejections: list[Rejection] = []
        self._in_history: set[str] = set()
        self._on_demand, self._met = on_demand, set[str]()
        self._load()

    @property
    def has_results(self) -> bool:
        return bool(self._outcomes or self._rejections)

    def apply(self, given: Input) -> Outcome:
        journalled = given
        if isinstance(given, Batch) and self._in_history:
            self._adopt_series(given)
        elif isinstance(given, Batch) and self._on_demand:
            if keys := _keys_of(given) - self._met:
                self.state.restore(self._read_history(keys))
                self._met |= keys
            # A recovery loads every series, and the others must not go by this batch's clock.
            journalled = replace(given, ordered=False)
        elif isinstance(given, Adopt):
            self._in_history.difference_update(given.state)
        self._inputs.append(journalled)
        outcome = self.state.apply(given)
        if outcome and (outcome.alerts or len(outcome.points.batch)):
            self._outcomes.append(outcome)
        return outcome or Outcome()

    def keep_unscored(self, batch: Batch) -> None:
        """Store readings that the processor is not to see."""
        self._outcomes.append(Outcome(Points.unscored(batch.by_column())))

    def reject(self, rejections: Sequence[Rejection]) -> None:
        self._rejections += rejections

    def commit(self, route: Route | None = None) -> tuple[list[Alert], Counter[str]]:
        """Store all since the last commit. Gives the new alerts, and the readings by fate."""
        outcome = join(self._outcomes)
        points, block = outcome.points, PointBlock.of(outcome.points)
        fates = np.bincount(points.fates, minlength=len(Fate)).tolist()
        counts = Counter({fate.name.lower(): fates[fate] for fate in Fate if fates[fate]})
        counts.update(rejection.kind for rejection in self._rejections)
        if any(fates[Fate.LATE :]):
            self._rejections += rejected_by_fate(points)
            block = block.take(points.fates <= Fate.LATE)
        self.progress.counts = dict(counts + Counter(self.progress.counts))
        if outcome.alerts:
            self._inputs.append(Listed({one.id: one.end is not None for one in outcome.alerts}))
        step = Step(
            inputs.pack(self._inputs) if self._inputs else None,
            block,
            outcome.alerts,
            self._rejections,
            [(name, alert) for alert in outcome.alerts for name in (route(alert) if route else ())],
        )
        raised = self._retry(lambda: self.claim.commit(step))
        self.unsaved |= bool(self._inputs)
        self._inputs, self._outcomes, self._rejections = [], [], []
        return raised, counts

    def checkpoint(self) -> Iterator[None]:
        """Call it right after a commit. Steps may follow each `yield`."""
        self.unsaved = False
        return checkpoint(self.claim, self.state, self._retry)

    def _load(self) -> None:
        store, monitor, number = self.claim.store, self.claim.monitor, self.claim.partition
        self.state.restore(stored.read_shared_state(store, monitor, number))
        if self._on_demand:
            return
        for page in stored.read_series_state(store, monitor, number):
            self.state.restore(page)
        adopted = self._replay_journal()
        if number == WHOLE:
            return
        if history := stored.series_keys(store, monitor, WHOLE):
            self._in_history = history - adopted - stored.series_keys(store, monitor, number)
        if not self.claim.step:
            shared = stored.read_shared_state(store, monitor, WHOLE)
            if shared := {key: data for key, data in shared.items() if key not in OWN_KEYS}:
                self.apply(Adopt(shared))

    def _replay_journal(self) -> set[str]:
        """Gives the keys that were adopted from history."""
        adopted: set[str] = set()
        was_over: dict[str, bool] = {}
        replayed: dict[str, Alert] = {}
        for data in self.claim.journal():
            self.unsaved = True
            for given in inputs.unpack(data):
                outcome = self.state.apply(given)
                replayed.update((alert.id, alert) for alert in (outcome.alerts if outcome else ()))
                adopted.update(given.state if isinstance(given, Adopt) else ())
                was_over.update(given.over if isinstance(given, Listed) else {})
        self._reconcile(was_over, replayed)
        return adopted

    def _reconcile(self, was_over: dict[str, bool], replayed: dict[str, Alert]) -> None:
        """Under new settings the journal can give other alerts. None may be left open for ever."""
        news = [
            alert
            for alert in replayed.values()
            if alert.id not in was_over or (alert.end is not None and not was_over[alert.id])
        ]
        orphans = [id_ for id_, over in was_over.items() if not over and id_ not in replayed]
        for alert in alerts_by_id(self.claim.store, orphans):
            news.append(replace(alert, end=max(alert.raised, instant(self.progress.newest or 0))))
        if news:
            self._outcomes.append(Outcome(alerts=news))

    def _adopt_series(self, batch: Batch) -> None:
        """History belongs to no partition, so a series is taken from it when it first arrives."""
        if keys := self._in_history & _keys_of(batch):
            self.apply(Adopt(self._read_history(keys)))
            self._in_history -= keys
            # The gap between history and a series' first live reading is no silence.
            _, first_rows = np.unique(batch.codes, return_index=True)
            self.apply(Outage(int(batch.times[first_rows].max(initial=0))))

    def _read_history(self, keys: set[str]) -> dict[str, bytes]:
        store, monitor = self.claim.store, self.claim.monitor
        return self._retry(lambda: stored.read_keys(store, monitor, WHOLE, sorted(keys)))


def _keys_of(batch: Batch) -> set[str]:
    return {SERIES_KEY + name for name in (*batch.names, *batch.take(slice(0)).by_column().names)}
