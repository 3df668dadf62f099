"""The recent events, their labels, and the totals that follow from them."""

from collections.abc import Mapping, Sequence

import numpy as np

from tsmon.arrays import Floats, Ints, as_ints
from tsmon.engine.processor import Snapshot
from tsmon.engine.rows import NEVER
from tsmon.monitors.log import Log
from tsmon.monitors.tokens import NONE, Index, pair
from tsmon.monitors.transactions.totals import (
    FACTS,
    TOTALS,
    UNLABELLED,
    Changes,
    EventColumns,
    WindowTotals,
    advance,
)

Grouping = tuple[str, ...]  # no field for the population, one for a key, two for a pair
KeyWindow = tuple[Grouping, int]

_NO_CHANGES = Changes(*np.zeros((3, 0), np.int64))
_LOOK_BACK = 200  # events
_FOREVER = 2**63 - 1


class EventHistory:
    def __init__(
        self,
        windows: Sequence[KeyWindow],
        streaks: Sequence[KeyWindow],
        kept: Sequence[str],
        length: int,
        max_events: int,
        delay: int | None,
    ) -> None:
        """`streaks` are the windows that report on their latest frauds.

        `kept` names the columns of features that each event keeps for training.
        """
        self._wanted = list(dict.fromkeys([((), length), *windows]))
        self._look_backs = as_ints([_LOOK_BACK * (window in streaks) for window in self._wanted])
        self._groupings = list(dict.fromkeys(grouping for grouping, _ in self._wanted))
        self.fields = sorted({field for grouping in self._groupings for field in grouping})
        self._max_events, self._delay = max_events, _FOREVER if delay is None else int(delay)
        blanks: dict[str, np.generic] = {
            "time": np.int64(0),
            "amount": np.float64(np.nan),
            "id": np.int64(NONE),
            "label": np.int8(UNLABELLED),
            "known": np.int64(NEVER),  # since when the label is known, if a verdict gave it
            **{f"field {field}": np.int64(NONE) for field in self.fields},
            **{f"feature {name}": np.float32(np.nan) for name in kept},
        }
        self._facts = np.empty(0)
        self.log = Log("events/", blanks)
        self._start_afresh()

    @property
    def clock(self) -> int:
        return int(self.log["time"][-1]) if len(self.log) else NEVER

    @property
    def oldest(self) -> int:
        """The first row that any window still holds."""
        return int(self._running.tails.min())

    @property
    def settled(self) -> int:
        """The first row whose label may still be on its way."""
        return int(self._running.settled[0])

    def append(self, times: Ints, amounts: Floats, ids: Ints, fields: Mapping[str, Ints]) -> None:
        """Add events, in time order. `count` must follow."""
        if self.log.drop_before(self.oldest):
            self._rebuild()
        columns = {f"field {field}": tokens for field, tokens in fields.items()}
        self.log.append(len(times), {"time": times, "amount": amounts, "id": ids, **columns})
        self._index(len(self.log) - len(times))

    def count(self, latest: int, changes: Changes) -> dict[KeyWindow, Floats]:
        """Each window's facts, as they stood just before each of the latest events.

        They last until the next call: fresh memory each time would cost more than the counting.
        """
        size = len(self._wanted) * FACTS * latest
        if size > len(self._facts):
            self._facts = np.empty(size)
        facts = self._facts[:size].reshape(-1, FACTS, latest)
        self._advance(len(self.log) - latest, changes, facts)
        return dict(zip(self._wanted, facts, strict=True))

    def restore(self, snapshot: Snapshot) -> None:
        if self.log.restore(snapshot):
            self._rebuild()

    def _advance(self, start: int, changes: Changes, facts: Floats) -> None:
        log = self.log
        events = EventColumns(log["time"], log["amount"], log["label"], self._slots, self._previous)
        span = (start, len(log))
        advance(events, self._running, changes, span, self._delay, self._max_events, facts)

    def _start_afresh(self) -> None:
        self.ids = Index()
        self._keys = [Index() for _ in self._groupings]
        self._slots, self._previous = np.zeros((2, 0, len(self._groupings)), np.int32)
        self._room = np.zeros(len(self._groupings), np.int64)
        groupings = as_ints([self._groupings.index(grouping) for grouping, _ in self._wanted])
        lengths = as_ints([window for _, window in self._wanted])
        offsets, tails, keys = np.zeros((3, len(lengths)), np.int64)
        newest, labelled = np.zeros((2, len(self._groupings), 0), np.int64)
        totals = np.zeros((0, TOTALS))
        self._running = WindowTotals(
            groupings, lengths, self._look_backs, offsets, tails, keys, totals,
            newest, labelled, as_ints([0]),
        )  # fmt: skip

    def _rebuild(self) -> None:
        self._start_afresh()
        self._index(0)
        self._advance(0, _NO_CHANGES, np.empty((0, 0, 0)))

    def _index(self, start: int) -> None:
        log, stop = self.log, len(self.log)
        self.ids.put(log["id"][start:], np.arange(start, stop))
        if stop > len(self._slots):
            more = ((0, stop * 3 // 2 - len(self._slots)), (0, 0))
            self._slots, self._previous = np.pad(self._slots, more), np.pad(self._previous, more)
        for number, grouping in enumerate(self._groupings):
            columns = [log[f"field {field}"][start:] for field in grouping]
            columns = columns or [np.ones(stop - start, np.int64)]
            tokens = pair(*columns) if len(columns) == 2 else columns[0]
            self._slots[start:stop, number] = self._keys[number].number(tokens)
        needed = as_ints([index.count for index in self._keys])
        if (needed > self._room).any():
            self._make_room(np.maximum(self._room, needed * 3 // 2))

    def _make_room(self, room: Ints) -> None:
        old, sizes = self._running, room[self._running.groupings]
        offsets, totals = sizes.cumsum() - sizes, np.zeros((sizes.sum(), TOTALS))
        for source, target, size in zip(
            old.offsets, offsets, self._room[old.groupings], strict=True
        ):
            totals[target : target + size] = old.totals[source : source + size]
        more = ((0, 0), (0, room.max() - old.newest.shape[1]))
        self._room = room
        self._running = old._replace(
            offsets=offsets,
            totals=totals,
            newest=np.pad(old.newest, more, constant_values=-1),
            newest_labelled=np.pad(old.newest_labelled, more, constant_values=-1),
        )
