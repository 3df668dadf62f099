"""A processor that hands everything to another; subclasses change one thing."""

from collections import ChainMap
from typing import Any

from tsmon.batch import Batch
from tsmon.engine.processor import Feedback, Outcome, Processor, Snapshot, Status
from tsmon.engine.screening import screened


class Delegating:
    def __init__(self, inner: Processor) -> None:
        self.inner, self.spans_series = inner, inner.spans_series

    def review(self, outcome: Outcome) -> Outcome:
        """Each of the inner processor's outcomes passes through here."""
        return outcome

    def process(self, batch: Batch) -> Outcome:
        return self.review(self.inner.process(batch))

    def tick(self, now: int) -> Outcome:
        return self.review(self.inner.tick(now))

    def flush(self) -> Outcome:
        return self.review(self.inner.flush())

    def tell(self, feedback: Feedback) -> None:
        self.inner.tell(feedback)

    def seal(self) -> None:
        self.inner.seal()

    def capacity(self, spare_bytes: int) -> int:
        return self.inner.capacity(spare_bytes)

    def status(self, changed_only: bool = False) -> Status:
        return self.inner.status(changed_only)

    def own_state(self, changed_only: bool) -> Snapshot:
        return {}

    def snapshot(self, changed_only: bool = False) -> Snapshot:
        # Chained, not copied: the engine writes each series' state only when it is read.
        parts: list[Any] = [self.own_state(changed_only), self.inner.snapshot(changed_only)]
        return ChainMap(*parts) if parts[0] else parts[1]

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)


class Screened(Delegating):
    """A stage at which single rows can be taken out."""

    def process(self, batch: Batch) -> Outcome:
        return self.inner.process(batch) if len(batch := screened(batch)) else Outcome()
