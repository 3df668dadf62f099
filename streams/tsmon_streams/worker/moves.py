"""Series that change partition, as many do when partitions are added to a topic.

The new partition takes what the old one had learnt by its last checkpoint. The old one then
forgets the series, so that it is not silent there. An open alert is not handed over, since the
checkpoint may be behind: it ends, and is raised again if the fault lasts.
"""

from functools import partial
from itertools import groupby

import numpy as np

from tsmon.batch import Batch
from tsmon.engine.processor import SERIES_KEY, Moved, Outage
from tsmon.engine.snapshots import learning_alone
from tsmon_streams.store import moves as stored
from tsmon_streams.store.state import read_keys
from tsmon_streams.worker.inputs import Adopt
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff


class Moves:
    def __init__(self, partition: MonitorPartition, retry: Backoff) -> None:
        self._partition, self._claim, self._retry = partition, partition.claim, retry
        self._list_known()
        self._arrived: dict[str, int] = {}  # since the last commit, with their first times
        self._gone: list[str] = []
        self._left: set[str] = set()  # while the topic has had `_count` partitions
        self._count = 0
        self.split: set[str] = set()  # they came back, so they are on two partitions at once

    def _list_known(self) -> None:
        self._known = set(self._partition.state.processor.status().names)
        self._most_known = 2 * len(self._known) + 10_000

    def before(self, batch: Batch) -> None:
        if self._known.issuperset(batch.take(slice(0)).by_column().names):
            return
        rows = batch.by_column()
        codes, first_rows = np.unique(rows.codes, return_index=True)
        pairs = zip(codes.tolist(), rows.times[first_rows].tolist(), strict=True)
        first = {name: at for code, at in pairs if (name := rows.names[code]) not in self._known}
        if len(self._known) > self._most_known:  # it also has the refused and the forgotten
            self._list_known()
        self._known.update(first)
        self.split |= self._left & first.keys()
        found = self._retry(partial(stored.held_elsewhere, self._claim, list(first)))
        # Under state that is newer than they are, the readings would all be late.
        moved = sorted(
            (row.partition, row.name) for row in found if row.last_time < first[row.name]
        )
        store, monitor = self._claim.store, self._claim.monitor
        for former, some in groupby(moved, lambda pair: pair[0]):
            keys = [SERIES_KEY + name for _, name in some]
            saved = self._retry(partial(read_keys, store, monitor, former, keys))
            self._partition.apply(Adopt({key: learning_alone(data) for key, data in saved.items()}))
        if moved:
            self._arrived |= {name: first[name] for _, name in moved}
            self._partition.apply(Outage(max(self._arrived.values())))

    def let_go(self, count: int) -> None:
        """Forget the series that have gone on elsewhere, now that there are so many partitions."""
        if count != self._count:
            self._count, self._left, self.split = count, set(), set()
        rows = self._retry(partial(stored.taken_from, self._claim))
        if not (rows := [row for row in rows if row.name not in self.split]):
            return
        status = self._partition.state.processor.status()
        own = dict(zip(status.names, status.last_times.tolist(), strict=True))
        self._gone = [row.name for row in rows if row.name not in own]
        if names := [row.name for row in rows if own.get(row.name, row.last_time) < row.last_time]:
            self._partition.apply(Moved(names))
            self._known.difference_update(names)
            self._left.update(names)

    def committed(self) -> None:
        """Other partitions act on the store's rows, so these follow what is durable."""
        if self._arrived:
            self._retry(partial(stored.take_over, self._claim, self._arrived))
        if self._gone:
            self._retry(partial(stored.let_go, self._claim, self._gone))
        self._arrived, self._gone = {}, []
