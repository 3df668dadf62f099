"""One partition of one monitor: inputs go in, and each commit stores them with their outcome.

The store holds a checkpoint and a journal of the inputs since. Loading replays the journal, whose
outcomes are stored already, so nothing is read twice from the source and nothing is stored twice.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tsmon.alerts.alert import Alert
from tsmon.batch import Batch
from tsmon.engine.processor import SERIES_KEY, Fate, Outcome, Processor, join
from tsmon_streams.rejection import Rejection
from tsmon_streams.store import state as stored
from tsmon_streams.store.blocks import Block
from tsmon_streams.store.partitions import Claim, Step
from tsmon_streams.store.schema import WHOLE
from tsmon_streams.worker import inputs
from tsmon_streams.worker.checkpoint import checkpoint
from tsmon_streams.worker.inputs import Adopt, Input
from tsmon_streams.worker.patience import Patience
from tsmon_streams.worker.screening import rejected_by_fate
from tsmon_streams.worker.state import OWN_KEYS, State

Route = Callable[[Alert], Sequence[str]]  # to the names of an alert's receivers


class Partition:
    def __init__(self, claim: Claim, processor: Processor, patiently: Patience) -> None:
        self.claim, self.progress = claim, claim.progress
        self.state = State(processor)
        self.unsaved = False  # whether there is anything for a checkpoint to save
        self._patiently = patiently
        self._inputs: list[Input] = []
        self._outcomes: list[Outcome] = []
        self._rejections: list[Rejection] = []
        self._in_history: set[str] = set()
        self._load()

    @property
    def has_results(self) -> bool:
        return bool(self._outcomes or self._rejections)

    def apply(self, given: Input) -> Outcome:
        if self._in_history and isinstance(given, Batch):
            self._adopt_series(given)
        self._inputs.append(given)
        outcome = self.state.apply(given)
        if outcome and (outcome.alerts or len(outcome.points.batch)):
            self._outcomes.append(outcome)
        return outcome or Outcome()

    def reject(self, rejections: Sequence[Rejection]) -> None:
        self._rejections += rejections

    def commit(self, route: Route | None = None) -> tuple[list[Alert], Counter[str]]:
        """Store all since the last commit. Gives the new alerts, and the readings by fate."""
        outcome = join(self._outcomes)
        points, block = outcome.points, Block.of(outcome.points)
        fates = np.bincount(points.fates, minlength=len(Fate)).tolist()
        counts = Counter({fate.name.lower(): fates[fate] for fate in Fate if fates[fate]})
        counts.update(rejection.kind for rejection in self._rejections)
        if any(fates[Fate.LATE :]):
            self._rejections += rejected_by_fate(points)
            block = block.take(points.fates <= Fate.LATE)
        self.progress.counts = dict(counts + Counter(self.progress.counts))
        step = Step(
            inputs.pack(self._inputs) if self._inputs else None,
            block,
            outcome.alerts,
            self._rejections,
            [(name, alert) for alert in outcome.alerts for name in (route(alert) if route else ())],
        )
        raised = self._patiently(lambda: self.claim.commit(step))
        self.unsaved |= bool(self._inputs)
        self._inputs, self._outcomes, self._rejections = [], [], []
        return raised, counts

    def checkpoint(self) -> Iterator[None]:
        """Call it right after a commit. Steps may follow each `yield`."""
        self.unsaved = False
        return checkpoint(self.claim, self.state, self._patiently)

    def _load(self) -> None:
        store, monitor, number = self.claim.store, self.claim.monitor, self.claim.partition
        self.state.restore(stored.read_shared_state(store, monitor, number))
        for page in stored.read_series_state(store, monitor, number):
            self.state.restore(page)
        adopted: set[str] = set()
        for data in self.claim.journal():
            self.unsaved = True
            for given in inputs.unpack(data):
                self.state.apply(given)
                adopted.update(given.state if isinstance(given, Adopt) else ())
        if number == WHOLE:
            return
        if history := stored.series_keys(store, monitor, WHOLE):
            self._in_history = history - adopted - stored.series_keys(store, monitor, number)
        if not self.claim.step:
            shared = stored.read_shared_state(store, monitor, WHOLE)
            if shared := {key: data for key, data in shared.items() if key not in OWN_KEYS}:
                self.apply(Adopt(shared))

    def _adopt_series(self, batch: Batch) -> None:
        """History belongs to no partition, so a series is taken from it when it first arrives."""
        names = {*batch.names, *batch.take(slice(0)).by_column().names}
        if keys := sorted(self._in_history.intersection(SERIES_KEY + name for name in names)):
            store, monitor = self.claim.store, self.claim.monitor
            self.apply(
                Adopt(self._patiently(lambda: stored.read_keys(store, monitor, WHOLE, keys)))
            )
            self._in_history.difference_update(keys)
