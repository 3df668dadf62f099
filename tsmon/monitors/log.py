"""Columns that grow at one end and are dropped at the other, saved a page at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Ints
from tsmon.engine.processor import Snapshot
from tsmon.monitors.saving import dump, load_all

PAGE = 4096


class Log:
    """Row `i` of each column is the record numbered `base + i` since the start."""

    def __init__(self, prefix: str, blanks: Mapping[str, np.generic]) -> None:
        """`blanks` gives each column's type, and its value where none was given or saved."""
        self._prefix, self._blanks = prefix, blanks
        self._columns = {name: np.full(0, blank) for name, blank in blanks.items()}
        self.base = self._length = self._capacity = 0
        self._changed: set[int] = set()

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self._length]

    def append(self, count: int, columns: Mapping[str, NDArray[Any]]) -> None:
        start, self._length = self._length, self._length + count
        if self._length > self._capacity:
            self._capacity = self._length * 3 // 2
            for name, column in self._columns.items():
                self._columns[name] = np.empty(self._capacity, column.dtype)
                self._columns[name][:start] = column[:start]
        for name, column in self._columns.items():
            column[start : self._length] = columns.get(name, self._blanks[name])
        self._changed.update(self._pages(start, self._length))

    def touch(self, rows: Ints) -> None:
        """Say that rows were edited."""
        self._changed.update(((self.base + rows) // PAGE).tolist())

    def drop_before(self, row: int) -> bool:
        """Drop old pages, but only once they are a third of the log: owners then re-index it."""
        row -= row % PAGE
        if not row or 3 * row < self._length:
            return False
        self._changed.update(self._pages(0, row))
        for column in self._columns.values():
            column[: self._length - row] = column[row : self._length]
        self.base, self._length = self.base + row, self._length - row
        return True

    def snapshot(self, changed_only: bool) -> Snapshot:
        pages = self._changed if changed_only else {*self._changed, *self._pages(0, self._length)}
        self._changed = set()
        return {f"{self._prefix}{page}": self._dump(page * PAGE - self.base) for page in pages}

    def restore(self, snapshot: Snapshot) -> bool:
        """Whether the snapshot held this log."""
        pages = {int(page): parts for page, parts in load_all(snapshot, self._prefix).items()}
        if pages:
            self.base, self._length = min(pages) * PAGE, 0
            for page in sorted(pages):
                self.append(pages[page]["count"], pages[page]["columns"])
            self._changed.clear()
        return bool(pages)

    def _pages(self, start: int, stop: int) -> range:
        return range((self.base + start) // PAGE, -(-(self.base + stop) // PAGE))

    def _dump(self, start: int) -> bytes | None:
        if start < 0:
            return None
        columns = {name: self[name][start : start + PAGE] for name in self._columns}
        return dump(count=min(PAGE, self._length - start), columns=columns)
