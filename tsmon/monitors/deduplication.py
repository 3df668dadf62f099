"""Sets aside events whose id was seen before."""

from dataclasses import replace

import numpy as np

from tsmon.arrays import Bools, Ints
from tsmon.batch import Batch
from tsmon.compiled import kernel
from tsmon.engine.processor import Fate, Outcome, Points, Processor, Snapshot, join
from tsmon.engine.rows import column_of
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.log import Log
from tsmon.monitors.settings import MonitorSettings
from tsmon.monitors.tokens import NONE, Index, key_tokens, pair, place_of, tokenise


class Deduplicated(Delegating):
    """Remembers the latest `remember_ids` ids. An event with no id is never a duplicate."""

    def __init__(self, inner: Processor, settings: MonitorSettings) -> None:
        super().__init__(inner)
        self._horizon, self._kind = settings.remember_ids, settings.kind
        self._log = Log("ids/", {"id": np.int64(NONE)})
        self._index = Index()
        self.spans_series = True  # the ids are one list, which cannot follow a series elsewhere

    def process(self, batch: Batch) -> Outcome:
        if batch.event_ids is None or not len(batch):
            return self.inner.process(batch)
        ids = tokenise(batch.event_ids)
        if not self._kind.scores_events:
            # Devices often number their own messages, so two series may share an id.
            ids = pair(key_tokens(batch), ids)
        repeated = self._remember(ids)
        if not repeated.any():
            return self.inner.process(batch)
        copies = Points.unscored(self._as_readings(batch.take(repeated)), Fate.DUPLICATE)
        return join([self.inner.process(batch.take(~repeated)), Outcome(copies)])

    def _remember(self, ids: Ints) -> Bools:
        log, repeated = self._log, np.zeros(len(ids), bool)
        if log.drop_before(max(len(log) - self._horizon, 0)):
            self._reindex()
        self._index.reserve(len(ids))
        self._index.count += _mark(self._index.table, ids, len(log), self._horizon, repeated)
        fresh = ids[~repeated & (ids != NONE)]
        log.append(len(fresh), {"id": fresh})
        return repeated

    def _reindex(self) -> None:
        self._index = Index()
        self._index.put(self._log["id"], np.arange(len(self._log)))

    def _as_readings(self, batch: Batch) -> Batch:
        if not self._kind.scores_events and batch.columns:
            return batch.by_column()
        amounts = column_of(batch, self._kind.event_column())
        return replace(batch, values=amounts[:, None], columns=("value",))

    def own_state(self, changed_only: bool) -> Snapshot:
        return self._log.snapshot(changed_only)

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
        if self._log.restore(snapshot):
            self._reindex()


@kernel
def _mark(table: Ints, ids: Ints, position: int, horizon: int, repeated: Bools) -> int:
    added = 0
    for row, token in enumerate(ids):
        if token != NONE:
            place = place_of(table, token)
            if table[place, 0] != NONE and table[place, 1] >= position - horizon:
                repeated[row] = True
            else:
                added += table[place, 0] == NONE
                table[place, 0], table[place, 1] = token, position
                position += 1
    return added
