"""A processor that hands everything to another; subclasses change one thing."""

from tsmon.batch import Batch
from tsmon.engine.processor import Feedback, Outcome, Processor, Snapshot, Status


class Wrapper:
    def __init__(self, inner: Processor) -> None:
        self.inner = inner

    @property
    def spans_series(self) -> bool:
        return self.inner.spans_series

    def process(self, batch: Batch) -> Outcome:
        return self.inner.process(batch)

    def tick(self, now: int) -> Outcome:
        return self.inner.tick(now)

    def flush(self) -> Outcome:
        return self.inner.flush()

    def tell(self, feedback: Feedback) -> None:
        self.inner.tell(feedback)

    def seal(self) -> None:
        self.inner.seal()

    def status(self, changed_only: bool = False) -> Status:
        return self.inner.status(changed_only)

    def snapshot(self, changed_only: bool = False) -> Snapshot:
        return self.inner.snapshot(changed_only)

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
