"""Which inputs must be played together, and their rows merged by time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tsmon.batch import Batch, concatenate
from tsmon.errors import InputError
from tsmon.offline.recording import Block, Recording, by_time, compact, recode

BATCH_READINGS = 500_000


@dataclass(frozen=True)
class Group:
    """Inputs that share a clock and a processor, in the order of their names."""

    recordings: Sequence[Recording]

    def __post_init__(self) -> None:
        names = {recording.timed: recording.name for recording in self.recordings}
        if len(names) > 1:
            raise InputError(
                f"{names[True]} has times and {names[False]} has none, so their rows cannot be "
                "put in one order. Replay them apart, or keep their series apart with --per-file."
            )

    @property
    def timed(self) -> bool:
        return self.recordings[0].timed

    @property
    def readings(self) -> int:
        return sum(recording.readings for recording in self.recordings)

    @cached_property
    def series(self) -> set[str]:
        return set().union(*(recording.series for recording in self.recordings))

    @property
    def span(self) -> tuple[int, int]:
        """The first time and the last."""
        shifted = zip(self.recordings, _row_shifts(self.recordings), strict=True)
        edges = [edge + shift for recording, shift in shifted for edge in recording.span]
        return min(edges), max(edges)

    def time_at(self, share: float) -> int:
        """The time by which this share of the readings has come."""
        remaining = int(share * self.readings)
        for batch in self.batches():
            if remaining < batch.values.size:
                return int(batch.times[remaining // len(batch.columns)])
            remaining -= batch.values.size
        return self.span[1]

    def batches(self) -> Iterator[Batch]:
        """Every row once, by time. Equal times keep the order of the inputs and of their rows."""
        blocks = _Blocks(self.recordings)
        queue = sorted(range(len(blocks.firsts)), key=blocks.firsts.__getitem__)
        held: dict[int, Batch] = {}
        loaded = 0
        for rank, following in zip(queue, [*queue[1:], None], strict=True):
            held[rank] = blocks.load(rank)
            loaded += held[rank].values.size
            if following is None or loaded >= BATCH_READINGS:
                loaded = 0
                ready = _release(held, None if following is None else blocks.firsts[following])
                for batch in _cut_between_times(ready, 2 * BATCH_READINGS):
                    yield replace(compact(batch), ordered=True)


def form_groups(recordings: Sequence[Recording], together: bool) -> list[Group]:
    """Inputs that share a series, directly or through others, are one group."""
    members = sorted((r for r in recordings if r.blocks), key=lambda r: _natural(r.name))
    if together:
        return [Group(members)] if members else []
    leaders = list(range(len(members)))

    def leader(member: int) -> int:
        while leaders[member] != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return member

    first_holder: dict[str, int] = {}
    for member, recording in enumerate(members):
        for other in {first_holder.setdefault(name, member) for name in recording.series}:
            leaders[leader(member)] = leader(other)
    groups = defaultdict(list)
    for member, recording in enumerate(members):
        groups[leader(member)].append(recording)
    return [Group(group) for group in groups.values()]


class _Blocks:
    """The blocks of several recordings, loaded with one table of names and one set of columns."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        layouts = [layout for recording in recordings for layout in recording.layouts]
        alike = len({(frozenset(columns), keyed) for columns, keyed in layouts}) == 1
        self._columns = layouts[0][0] if alike else None
        self._keys = [list(recording.keys) for recording in recordings]
        self._code_of: dict[str, int] = {}
        self._codes = [
            recode(recording.keys if alike else recording.series, self._code_of)
            for recording in recordings
        ]
        self._names = list(self._code_of)
        self._shifts = _row_shifts(recordings)
        self._blocks: list[tuple[int, Block]] = [
            (owner, block) for owner, r in enumerate(recordings) for block in r.blocks
        ]
        self.firsts = [block.first + self._shifts[owner] for owner, block in self._blocks]

    def load(self, rank: int) -> Batch:
        owner, block = self._blocks[rank]
        batch = block.parcel.batch()
        batch = replace(batch, times=batch.times + self._shifts[owner])
        if self._columns is None:
            batch = compact(replace(batch, names=self._keys[owner])).by_column()
            codes = recode(batch.names, self._code_of)[batch.codes]
            return replace(batch, names=self._names, codes=codes, columns=("value",), keyed=True)
        if batch.columns != self._columns:
            order = [batch.columns.index(column) for column in self._columns]
            batch = replace(batch, values=batch.values[:, order], columns=self._columns)
        return replace(batch, names=self._names, codes=self._codes[owner][batch.codes])


def _release(held: dict[int, Batch], before: int | None) -> Batch:
    """Take out the rows that no block still to come can precede."""
    ready = []
    for rank in sorted(held):
        batch = held.pop(rank)
        count = len(batch) if before is None else int(batch.times.searchsorted(before))
        ready.append(batch.take(slice(count)))
        if count < len(batch):
            held[rank] = batch.take(slice(count, None))
    return by_time(concatenate(ready))


def _cut_between_times(batch: Batch, readings: int) -> Iterator[Batch]:
    """Rows of one time stay together, so that copies meet."""
    rows = max(1, readings // len(batch.columns))
    starts = np.unique(batch.times.searchsorted(batch.times[::rows])).tolist()
    for start, stop in pairwise([*starts, len(batch)]):
        yield batch.take(slice(start, stop))


def _row_shifts(recordings: Sequence[Recording]) -> list[int]:
    """With no times to merge by, a file's rows follow those of earlier files of its series."""
    if recordings[0].timed:
        return [0] * len(recordings)
    shifts = []
    next_row: dict[str, int] = {}
    for recording in recordings:
        shifts.append(max(next_row.get(name, 0) for name in recording.series))
        next_row.update(dict.fromkeys(recording.series, shifts[-1] + recording.span[1] + 1))
    return shifts


def _natural(name: str) -> tuple[str, str]:
    """So that part2 comes before part10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name), name
