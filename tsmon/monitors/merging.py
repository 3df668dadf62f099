"""Holds rows back for the allowed lateness, to put all series into one order of time."""

from dataclasses import replace

import numpy as np

from tsmon.batch import Batch, concatenate
from tsmon.engine.processor import Outcome, Processor, Snapshot, join
from tsmon.engine.rows import NEVER, compact
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.saving import dump, load

_KEY = "held"


class Merged(Delegating):
    """A row that is later still is handed on as it comes, and the monitor decides its fate."""

    def __init__(self, inner: Processor, lateness: int) -> None:
        super().__init__(inner)
        self._lateness, self._held, self._clock = int(lateness), Batch.empty(), NEVER
        self._changed = False
        self.spans_series = True

    def process(self, batch: Batch) -> Outcome:
        if not (len(batch) and (self._lateness or len(self._held))):
            return self.inner.process(batch)
        if batch.ordered and not len(self._held):  # nothing earlier can follow
            return self.inner.process(batch)
        rows = concatenate([self._held, batch])
        clocks = np.maximum(np.maximum.accumulate(batch.times), self._clock)
        self._clock = int(clocks[-1])
        # Each row leaves at the arrival that makes it due, so batch cuts cannot change the order.
        arrivals = np.arange(len(rows)) - len(self._held)
        leaving = np.maximum(arrivals, np.searchsorted(clocks, rows.times + self._lateness))
        order = np.lexsort((rows.times, leaving))
        return self._release(rows.take(order), int((leaving < len(batch)).sum()))

    def tick(self, now: int) -> Outcome:
        reached = now - self._lateness
        due = int(np.searchsorted(self._held.times, reached, "right"))
        return join([self._release(self._held, due), self.inner.tick(reached)])

    def flush(self) -> Outcome:
        return join([self._release(self._held, len(self._held)), self.inner.flush()])

    def _release(self, rows: Batch, count: int) -> Outcome:
        if not len(rows):
            return Outcome()
        self._held, self._changed = compact(rows.take(slice(count, None))), True
        return self.inner.process(replace(rows.take(slice(count)), ordered=False))

    def own_state(self, changed_only: bool) -> Snapshot:
        wanted, self._changed = self._changed or (self._clock != NEVER and not changed_only), False
        return {_KEY: dump(rows=self._held, clock=self._clock)} if wanted else {}

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
        if parts := load(snapshot, _KEY):
            self._held, self._clock = parts["rows"], parts["clock"]
