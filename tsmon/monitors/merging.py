"""Puts all series into one order of time.

A row waits until the shared clock has passed it by the allowed lateness. So one that is stamped
ahead is neither lost nor moves the monitor on, and takes the place that it has in a replay.
"""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import count

import numpy as np

from tsmon.arrays import Ints
from tsmon.batch import Batch, concatenate
from tsmon.engine.processor import Outcome, Processor, Snapshot, join
from tsmon.engine.rows import NEVER, compact
from tsmon.monitors.clock import SharedClock
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.kind import CommonSettings, Kind
from tsmon.monitors.saving import dump, load
from tsmon.monitors.tokens import key_tokens, tokenise

_KEY = "held"
_FOREVER = 2**63 - 1
_voting = ContextVar("voting", default=True)


@contextmanager
def voting(wanted: bool) -> Iterator[None]:
    """Without it, each row moves the clock to its own time."""
    before = _voting.set(wanted)
    try:
        yield
    finally:
        _voting.reset(before)


class Merged(Delegating):
    """A row that is later still is handed on as it comes, and the monitor decides its fate."""

    def __init__(self, inner: Processor, settings: CommonSettings, kind: Kind) -> None:
        super().__init__(inner)
        self._lateness, self._kind = int(settings.allowed_lateness), kind
        self._tags = settings.fields.tags
        self._held, self._shared, self._clock = _Held(), SharedClock(), NEVER
        self._changed = False
        self.spans_series = True

    def process(self, batch: Batch) -> Outcome:
        if not len(batch):
            return self.inner.process(batch)
        if not self._held.fits(batch):
            return join([self._release(_FOREVER), self.process(batch)])
        self._changed = True
        if (batch.ordered or not batch.timed) and not self._held:  # nothing earlier can follow
            self._clock = max(self._clock, int(batch.times[-1]))
            return self.inner.process(batch)
        clocks = self._shared.advance(self._senders(batch), batch.times)
        clocks = clocks if _voting.get() else batch.times
        clocks = np.maximum(np.maximum.accumulate(clocks), self._clock)
        self._clock = int(clocks[-1])
        due = self._held.take_until(self._clock - self._lateness)
        if not len(due) and (batch.times + self._lateness <= clocks).all():
            return self.inner.process(batch)
        rows = concatenate([due, batch])
        # Each row leaves at the arrival that makes it due, so batch cuts cannot change the order.
        arrivals = np.arange(len(rows)) - len(due)
        leaving = np.maximum(arrivals, np.searchsorted(clocks, rows.times + self._lateness))
        order, ready = np.lexsort((rows.times, leaving)), int((leaving < len(batch)).sum())
        self._held.add(rows.take(order[ready:]))
        return self._hand_on(rows.take(order[:ready]))

    def _senders(self, batch: Batch) -> Ints:
        tag = batch.tags.get(self._kind.sender() or "")
        return key_tokens(batch) if tag is None else tokenise(tag)

    def tick(self, now: int) -> Outcome:
        reached = now - self._lateness
        return join([self._release(reached), self.inner.tick(reached)])

    def flush(self) -> Outcome:
        return join([self._release(_FOREVER), self.inner.flush()])

    def _release(self, until: int) -> Outcome:
        rows = self._held.take_until(until)
        self._changed |= bool(len(rows))
        return self._hand_on(rows)

    def _hand_on(self, rows: Batch) -> Outcome:
        return self.inner.process(replace(rows, ordered=False)) if len(rows) else Outcome()

    def own_state(self, changed_only: bool) -> Snapshot:
        wanted, self._changed = self._changed or not changed_only, False
        if not wanted or (self._clock == NEVER and not self._held):
            return {}
        self._held.add(rows := self._held.take_until(_FOREVER))
        return {_KEY: dump(rows=rows, clock=self._clock, votes=self._shared.dump())}

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
        if parts := load(snapshot, _KEY):
            self._held, self._clock = _Held(), parts["clock"]
            self._held.add(self._with_wanted_fields(parts["rows"]))
            if "votes" in parts:  # 0.1.0 had none
                self._shared.load(parts["votes"])

    def _with_wanted_fields(self, rows: Batch) -> Batch:
        """Rows that were held under other settings have empty cells in the fields added since."""
        rows = replace(
            rows, tags={tag: np.full(len(rows), None) for tag in self._tags} | {**rows.tags}
        )
        if (column := self._kind.event_column()) is None or column in rows.columns:
            return rows
        return replace(rows, values=np.full((len(rows), 1), np.nan), columns=(column,))


class _Held:
    """A heap of pieces that are each in order of time, so that rows which wait cost nothing."""

    def __init__(self) -> None:
        self._pieces: list[tuple[int, int, Batch]] = []  # the first time, and the order of arrival
        self._numbers = count()

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def fits(self, batch: Batch) -> bool:
        held = self._pieces[0][2] if self._pieces else batch
        return held.layout == batch.layout and held.tags.keys() == batch.tags.keys()

    def add(self, rows: Batch) -> None:
        if len(rows):
            heapq.heappush(self._pieces, (int(rows.times[0]), next(self._numbers), compact(rows)))

    def take_until(self, time: int) -> Batch:
        """The rows up to this time, by time and then by arrival."""
        taken = {}
        while self._pieces and self._pieces[0][0] <= time:
            _, number, rows = heapq.heappop(self._pieces)
            due = int(rows.times.searchsorted(time, "right"))
            taken[number] = compact(rows.take(slice(due)))
            if len(rest := rows.take(slice(due, None))):
                heapq.heappush(self._pieces, (int(rest.times[0]), number, rest))
        rows = concatenate([taken[number] for number in sorted(taken)])
        return rows.take(np.argsort(rows.times, kind="stable")) if len(taken) > 1 else rows
