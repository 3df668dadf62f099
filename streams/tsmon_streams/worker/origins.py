"""Where the latest rows came from, for those that turn out to be bad after they were joined."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsmon.arrays import Ints
from tsmon.batch import Batch
from tsmon.engine.processor import Fate
from tsmon_streams.rejection import Rejection
from tsmon_streams.sources.source import Delivery
from tsmon_streams.worker.inputs import digests
from tsmon_streams.worker.validation import BY_FATE, failure

_MOST_ROWS = 100_000  # a delivery keeps its messages in memory


class Origins:
    def __init__(self, steps: int, by_machine: bool) -> None:
        self._steps: deque[Sequence[Delivery]] = deque(maxlen=steps)
        self._by_machine = by_machine

    def add(self, deliveries: Sequence[Delivery]) -> None:
        self._steps.append(deliveries)
        while len(self._steps) > 1 and self._rows() > _MOST_ROWS:
            self._steps.popleft()

    def _rows(self) -> int:
        return sum(len(one.batch) + len(one.rejections) for step in self._steps for one in step)

    def refuse(self, rows: Batch, error: Exception) -> Rejection:
        """For a source that answers its sender, the delivery is told too."""
        delivery, place = self._find(rows.take(slice(1)))[0]
        rejection = failure(rows, error, place)
        if delivery:
            delivery.refused.extend([rejection] * len(rows))
        return rejection

    def refuse_series(self, readings: Batch) -> None:
        """Tell the latest deliveries which of their rows the processor had no room for."""
        names = {readings.names[code] for code in np.unique(readings.codes).tolist()}
        for delivery in self._steps[-1] if self._steps else ():
            batch = delivery.batch
            at = np.flatnonzero(np.isin(batch.times, readings.times))
            whole = replace(batch.take(at), times=at)  # so that each reading has its row's number
            rows: set[int] = set()
            for form in (whole, whole.by_column()) if len(at) else ():
                own = np.array([name in names for name in form.names], bool)[form.codes]
                rows.update(form.times[own].tolist())
            kind, reason = BY_FATE[Fate.REFUSED]
            delivery.refused.extend(
                Rejection(kind, reason, delivery.place(r)) for r in sorted(rows)
            )

    def record(self, batch: Batch, row: int) -> Ints:
        """The row; or for a machine, all that one message says of it at that time.

        Half of such a message would leave the machine with sensors that it does not have.
        """
        if not self._by_machine:
            return np.array([row])
        machines = np.array([name.rpartition("/")[0] for name in batch.names], object)[batch.codes]
        rows = np.flatnonzero((batch.times == batch.times[row]) & (machines == machines[row]))
        places = np.array([f"{id(one)} {place}" for one, place in self._find(batch.take(rows))])
        return rows[np.flatnonzero(places == places[rows.searchsorted(row)])]

    def _find(self, rows: Batch) -> list[tuple[Delivery | None, str | None]]:
        """Of rows with one time. A total has no place, nor has a row that came long ago."""
        wanted, names = digests(rows), {rows.names[code] for code in rows.codes.tolist()}
        found: dict[bytes, tuple[Delivery | None, str | None]] = {}
        for delivery in (one for step in reversed(self._steps) for one in step):
            at = np.flatnonzero(delivery.batch.times == rows.times[0])
            whole = delivery.batch.take(at)
            # Times stand in for the rows' numbers, as both are carried over to each column.
            of_readings = replace(whole, times=at).by_column().times
            for form, numbers in ((whole, at), (whole.by_column(), of_readings)) if len(at) else ():
                own = np.flatnonzero(np.array([name in names for name in form.names])[form.codes])
                for row, digest in zip(own.tolist(), digests(form.take(own)), strict=True):
                    found.setdefault(digest, (delivery, delivery.place(int(numbers[row]))))
        return [found.get(digest, (None, None)) for digest in wanted]
