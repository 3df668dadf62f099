"""Holds readings back for the allowed lateness, to put them in order."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from tsmon.arrays import Bools, Ints, as_floats, as_ints
from tsmon.batch import Batch, concatenate
from tsmon.compiled import kernel
from tsmon.engine.rows import NEVER, compact, groups_of


class Reorder:
    def __init__(self, lateness: int) -> None:
        self._lateness = int(lateness)
        self._held: list[Batch] = []
        self.changed: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._lateness or self._held)

    def push(self, batch: Batch) -> tuple[Batch, Batch]:
        """The readings that are now in order, and those that came too late to be held."""
        rows = concatenate([*self._held, replace(batch, tags={})])
        present = np.isfinite(rows.values[:, 0])
        newest, late = np.full(len(rows.names), NEVER), np.zeros(len(rows), bool)
        _find_late(as_ints(rows.codes), as_ints(rows.times), present, self._lateness, newest, late)
        self.changed.update(batch.names[code] for code in np.unique(batch.codes).tolist())
        waiting = present & (rows.times + self._lateness > newest[rows.codes])
        # Nothing earlier can follow an ordered batch, so none of it need wait.
        due = self._release(rows.take(~late), waiting[~late] & (not batch.ordered))
        return replace(due, ordered=batch.ordered), rows.take(late)

    def advance(self, now: int | None) -> Batch:
        """What has waited long enough by `now`; or everything."""
        rows = concatenate(self._held)
        waiting = np.zeros(len(rows), bool) if now is None else rows.times + self._lateness > now
        self.changed.update(rows.names[code] for code in np.unique(rows.codes[~waiting]).tolist())
        return self._release(rows, waiting)

    def _release(self, rows: Batch, waiting: Bools) -> Batch:
        order = np.argsort(rows.times, kind="stable")
        held = compact(rows.take(order[waiting[order]]))
        self._held = [held] if len(held) else []
        return replace(rows.take(order[~waiting[order]]), ordered=False)

    def dump(self) -> Iterator[tuple[str, bytes]]:
        rows = concatenate(self._held)
        for code, places in groups_of(rows.codes):
            name, own = rows.names[code], rows.take(places)
            ids = None if own.event_ids is None else own.event_ids.tolist()
            yield name, msgspec.msgpack.encode((own.times.tolist(), own.values.tolist(), ids))

    def load(self, name: str, saved: bytes) -> None:
        times, values, ids = msgspec.msgpack.decode(saved)
        codes, event_ids = np.zeros(len(times), np.int64), ids and np.array(ids, object)
        self._held.append(
            Batch([name], codes, as_ints(times), as_floats(values), event_ids=event_ids)
        )


@kernel
def _find_late(
    codes: Ints, times: Ints, present: Bools, lateness: int, newest: Ints, late: Bools
) -> None:
    """Lateness is judged as each reading arrives, so that it does not depend on batch cuts."""
    for row, code in enumerate(codes):
        if present[row]:
            late[row] = times[row] + lateness < newest[code]
            newest[code] = max(newest[code], times[row])
