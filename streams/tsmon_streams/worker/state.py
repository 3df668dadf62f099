"""A partition's state in memory. Only inputs change it, so the journal can rebuild it exactly."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import msgspec
import numpy as np

from tsmon.batch import Batch, concatenate
from tsmon.engine.processor import Moved, Outage, Outcome, Processor, join
from tsmon_streams.worker import inputs
from tsmon_streams.worker.inputs import Adopt, Flush, Hold, Input, Release, Remember, Seal, Tick

RECEIPTS_KEPT = 100_000
OWN_KEYS = _HELD, _RECEIPTS = "service/held", "service/receipts"


def joined(batches: Sequence[Batch]) -> list[Batch]:
    """As few batches as their columns allow, in the same order."""
    runs = groupby(batches, lambda batch: (batch.layout, tuple(batch.tags)))
    return [concatenate(list(run)) for _, run in runs]


class State:
    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.receipts: OrderedDict[bytes, None] = OrderedDict()
        self.held: list[Hold] = []
        self._adopted: dict[str, bytes] = {}
        self._outages: list[Outage] = []  # the latest, which a processor does not save

    def apply(self, given: Input) -> Outcome | None:
        match given:
            case Batch():
                return self.processor.process(given)
            case Tick():
                return self.processor.tick(given.now)
            case Release():
                return self._release(given.before)
            case Flush():
                return self.processor.flush()
            case Hold():
                self.held.append(given)
            case Adopt():
                self.processor.restore(given.state)
                self._adopted |= given.state
            case Remember():
                self._remember(given.receipts)
            case Seal():
                self.processor.seal()
            case Outage():
                self._outages = [max([given, *self._outages], key=lambda outage: outage.until)]
                self.processor.tell(self._outages[0])
            case Moved():
                self.processor.tell(given)
                return self.processor.process(Batch.empty())
            case inputs.Listed():
                pass
            case _:
                self.processor.tell(given)
        return None

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        """The keys that have changed since the last call."""
        snapshot = self.processor.snapshot(changed_only=True)
        changed = set(snapshot) if self._adopted else ()
        yield from ((key, data) for key, data in self._adopted.items() if key not in changed)
        self._adopted = {}
        yield from snapshot.items()
        yield _HELD, inputs.pack([*self.held, *self._outages])
        yield _RECEIPTS, msgspec.msgpack.encode(list(self.receipts))

    def restore(self, saved: Mapping[str, bytes]) -> None:
        if _HELD in saved:
            for given in inputs.unpack(saved[_HELD]):
                self.apply(given)
            self._remember(msgspec.msgpack.decode(saved[_RECEIPTS]))
        if rest := {key: data for key, data in saved.items() if key not in OWN_KEYS}:
            self.processor.restore(rest)

    def _remember(self, receipts: list[bytes]) -> None:
        self.receipts.update(dict.fromkeys(receipts))
        while len(self.receipts) > RECEIPTS_KEPT:
            self.receipts.popitem(last=False)

    def _release(self, before: int) -> Outcome:
        """Process held rows by time. Equal times go by part, so arrival has no say."""
        ready, kept = [], []
        for hold in sorted(self.held, key=lambda hold: hold.part):
            due = hold.batch.times < before
            if due.any():
                ready.append(hold.batch.take(due))
            if not due.all():
                kept.append(Hold(hold.part, hold.batch.take(~due)))
        self.held = kept
        by_time = (batch.take(np.argsort(batch.times, kind="stable")) for batch in joined(ready))
        return join([self.processor.process(batch) for batch in by_time])
