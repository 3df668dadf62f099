"""Holds readings back for the allowed lateness, to put them in order.

Each series has a skew heap of its readings, by time and then by arrival. So a batch costs the
same however many readings wait, as when a sender's clock has stopped.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from tsmon.arrays import Bools, Ints, as_floats, as_ints
from tsmon.batch import Batch, concatenate, is_stale
from tsmon.compiled import kernel
from tsmon.engine.rows import NEVER, compact, groups_of
from tsmon.engine.slots import Slots
from tsmon.state import record

_FOREVER = 2**63 - 1
_NONE = -1
_NODE = record(time="i8", value="f8", slot="i8", left="i8", right="i8")


class Reorder:
    def __init__(self, lateness: int) -> None:
        self._lateness = int(lateness)
        self._series = Slots(root=_NONE, newest=NEVER)
        # In the order of arrival. One that has left has no slot, until there is a need for room.
        self._nodes, self._used, self._held = np.zeros(0, _NODE), 0, 0
        self._ids: Any = None  # the nodes' event ids, once there has been one
        self._like = Batch.empty()  # the latest batch without its rows
        self.changed: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._lateness or self._held)

    def push(self, batch: Batch) -> tuple[Batch, Batch]:
        """The readings that are now in order, and those that came too late to be held."""
        if not len(batch):
            return batch, batch
        batch = compact(replace(batch, tags={}))
        self.changed.update(batch.names)
        if batch.ordered and not self._held:  # nothing earlier can follow, so none need wait
            return batch, batch.take(slice(0))
        present = np.isfinite(batch.values[:, 0]) | is_stale(batch.values[:, 0])
        slots, late = self._hold(batch, present, self._lateness)
        until = self._series["newest"][slots] - self._lateness
        due = self.advance(None) if batch.ordered else self._release(slots, until)
        due = _by_time(concatenate([due, batch.take(~present)]))
        return replace(due, ordered=batch.ordered), batch.take(late)

    def advance(self, now: int | None) -> Batch:
        """What has waited long enough by `now`; or everything."""
        slots = np.flatnonzero(self._series["root"] != _NONE)
        until = np.full(len(slots), _FOREVER if now is None else now - self._lateness)
        due = _by_time(self._release(slots, until))
        self.changed.update(due.names)
        return due

    def _hold(self, batch: Batch, present: Bools, lateness: int) -> tuple[Ints, Bools]:
        """Gives the slots of the batch's names, and which rows are too late."""
        if self._used + len(batch) > len(self._nodes):
            self._make_room(len(batch))
        slots, late = (
            as_ints(list(map(self._series.claim, batch.names))),
            np.zeros(len(batch), bool),
        )
        if batch.event_ids is not None and self._ids is None:
            self._ids = np.full(len(self._nodes), None)
        places = slice(self._used, self._used + len(batch))
        nodes = self._nodes[places]
        nodes["time"], nodes["value"] = batch.times, batch.values[:, 0]
        nodes["slot"] = np.where(present, slots[batch.codes], _NONE)
        if self._ids is not None:
            self._ids[places] = batch.event_ids
        roots, newest = self._series["root"], self._series["newest"]
        self._held += _insert(self._nodes, self._used, lateness, roots, newest, late)
        self._used, self._like = places.stop, batch.take(slice(0))
        return slots, late

    def _make_room(self, more: int) -> None:
        """Drop the nodes that have left, and the series that have none."""
        waiting = self._rows(self._waiting())
        self._nodes, self._ids = np.zeros(4 * (len(waiting) + more), _NODE), None
        self._series, self._used, self._held = Slots(root=_NONE, newest=NEVER), 0, 0
        self._hold(waiting, np.ones(len(waiting), bool), _FOREVER)

    def _waiting(self) -> Ints:
        return np.flatnonzero(self._nodes["slot"][: self._used] != _NONE)

    def _release(self, slots: Ints, until: Ints) -> Batch:
        places = np.empty(self._held if len(slots) else 0, np.int64)
        roots, newest = self._series["root"], self._series["newest"]
        if len(slots):  # so that a monitor that holds nothing back never compiles this
            places = np.sort(places[: _remove(self._nodes, slots, until, roots, newest, places)])
        rows = self._rows(places)
        self._nodes["slot"][places], self._held = _NONE, self._held - len(places)
        return rows

    def _rows(self, places: Ints) -> Batch:
        slots, codes = np.unique(self._nodes["slot"][places], return_inverse=True)
        return replace(
            self._like,
            names=[self._series.names[slot] for slot in slots.tolist()],
            codes=codes,
            times=self._nodes["time"][places],
            values=self._nodes["value"][places][:, None],
            event_ids=None if self._ids is None else self._ids[places],
            ordered=False,
        )

    def dump(self) -> Iterator[tuple[str, bytes]]:
        rows = _by_time(self._rows(self._waiting()))
        for code, places in groups_of(rows.codes):
            name, own = rows.names[code], rows.take(places)
            ids = None if own.event_ids is None else own.event_ids.tolist()
            yield name, msgspec.msgpack.encode((own.times.tolist(), own.values.tolist(), ids))

    def load(self, name: str, saved: bytes) -> None:
        times, values, ids = msgspec.msgpack.decode(saved)
        codes, event_ids = np.zeros(len(times), np.int64), ids and np.array(ids, object)
        rows = Batch([name], codes, as_ints(times), as_floats(values), event_ids=event_ids)
        self._hold(rows, np.ones(len(rows), bool), _FOREVER)


def _by_time(rows: Batch) -> Batch:
    return rows.take(np.argsort(rows.times, kind="stable"))


@kernel
def _insert(nodes: Any, first: int, lateness: int, roots: Ints, newest: Ints, late: Bools) -> int:
    """Lateness is judged as each reading arrives, so that it does not depend on batch cuts."""
    count = 0
    for row in range(len(late)):
        node = nodes[first + row]
        slot = node.slot
        if slot != _NONE:
            late[row] = node.time < newest[slot] and newest[slot] - node.time > lateness
            if late[row]:
                node.slot = _NONE
                continue
            node.left = node.right = _NONE
            roots[slot] = _merge(nodes, roots[slot], first + row)
            newest[slot] = max(newest[slot], node.time)
            count += 1
    return count


@kernel
def _remove(nodes: Any, slots: Ints, until: Ints, roots: Ints, newest: Ints, places: Ints) -> int:
    count = 0
    for at, slot in enumerate(slots):
        while roots[slot] != _NONE and nodes[roots[slot]].time <= until[at]:
            root = roots[slot]
            places[count], roots[slot] = root, _merge(nodes, nodes[root].left, nodes[root].right)
            count += 1
        if roots[slot] == _NONE:
            newest[slot] = NEVER
    return count


@kernel
def _merge(nodes: Any, one: int, other: int) -> int:
    root = last = _NONE
    while one != _NONE or other != _NONE:
        if one == _NONE or (other != _NONE and (nodes[other].time, other) < (nodes[one].time, one)):
            one, other = other, one
        if last == _NONE:
            root = one
        else:
            nodes[last].left = one
        if other == _NONE:
            break
        last, one = one, nodes[one].right
        nodes[last].right = nodes[last].left
    return root
