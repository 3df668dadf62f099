"""The blocks of several recordings, merged by time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tsmon.batch import Batch
from tsmon.engine.rows import compact
from tsmon.offline.execution.shards import Shard
from tsmon.offline.inputs.recording import Recording, SortedBlock, by_time, recode, stack

BATCH_READINGS = 500_000


def merged(recordings: Sequence[Recording], shard: Shard | None) -> Iterator[Batch]:
    """Every row once, by time. Equal times keep the order of the inputs and of their rows."""
    blocks = _Blocks(recordings, shard)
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


def row_shifts(recordings: Sequence[Recording]) -> list[int]:
    """With no times to merge by, a file's rows follow those of earlier files of its series."""
    if recordings[0].timed:
        return [0] * len(recordings)
    shifts = []
    next_row: dict[str, int] = {}
    for recording in recordings:
        shifts.append(max(next_row.get(name, 0) for name in recording.series))
        next_row.update(dict.fromkeys(recording.series, shifts[-1] + recording.span[1] + 1))
    return shifts


class _Blocks:
    """Loads every block with one table of names and one set of columns."""

    def __init__(self, recordings: Sequence[Recording], shard: Shard | None) -> None:
        layouts = [layout for recording in recordings for layout in recording.layouts]
        alike = len({(frozenset(columns), *flags) for columns, *flags in layouts}) == 1
        self._columns = layouts[0][0] if alike else None
        self._keys = [list(recording.keys) for recording in recordings]
        self._code_of: dict[str, int] = {}
        self._codes = [
            recode(recording.keys if alike else sorted(recording.series), self._code_of)
            for recording in recordings
        ]
        self._shard = shard
        self._names = [*self._code_of, *([shard.CLOCK] if shard else [])]
        self._shifts = row_shifts(recordings)
        self._blocks: list[tuple[int, SortedBlock]] = [
            (owner, block) for owner, r in enumerate(recordings) for block in r.blocks
        ]
        self.firsts = [block.first + self._shifts[owner] for owner, block in self._blocks]

    def load(self, rank: int) -> Batch:
        batch = self._whole(*self._blocks[rank])
        return self._shard.of(batch) if self._shard else batch

    def _whole(self, owner: int, block: SortedBlock) -> Batch:
        batch = block.entry.batch()
        batch = replace(batch, times=batch.times + self._shifts[owner])
        if self._columns is None:
            batch = compact(replace(batch, names=self._keys[owner])).by_column()
            codes = recode(batch.names, self._code_of)[batch.codes]
            return replace(batch, names=self._names, codes=codes, columns=("value",), keyed=True)
        if batch.columns != self._columns:
            place_of = {column: place for place, column in enumerate(batch.columns)}
            order = [place_of[column] for column in self._columns]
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
    return by_time(stack(ready))


def _cut_between_times(batch: Batch, readings: int) -> Iterator[Batch]:
    """Rows of one time stay together, so that copies meet."""
    rows = max(1, readings // len(batch.columns))
    starts = np.unique(batch.times.searchsorted(batch.times[::rows])).tolist()
    for start, stop in pairwise([*starts, len(batch)]):
        yield batch.take(slice(start, stop))
