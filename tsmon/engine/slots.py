"""The places that names hold in every array of state."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Bools, Ints
from tsmon.state import Memory


class Slots:
    """A row for each name: in `memories`, which are saved by slot, and in named columns."""

    def __init__(self, memories: Mapping[str, Memory] | None = None, **blanks: Any) -> None:
        """`blanks` gives each column's type, and what a new row holds."""
        self._memories, self._blanks = memories or {}, blanks
        self.set_columns([], {key: np.array([blank])[:0] for key, blank in blanks.items()})

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: len(self.names)]

    def claim(self, name: str) -> int:
        if name not in self.numbers:
            if not self._free:
                self._add_slot()
            self.numbers[name] = slot = self._free.pop()
            self.names[slot] = name
        return self.numbers[name]

    def _add_slot(self) -> None:
        if len(self.names) == self._capacity:
            extra = 1 + self._capacity // 8  # rows are large, so spare ones are few
            self._capacity += extra
            for key, blank in self._blanks.items():
                more = np.repeat([blank], extra, axis=0)
                self._columns[key] = np.concatenate([self._columns[key], more])
            for memory in self._memories.values():
                memory.grow(self._capacity)
        self._free.append(len(self.names))
        self.names.append("")

    def clear(self, slot: int) -> None:
        for memory in self._memories.values():
            memory.clear(slot)
        for key, blank in self._blanks.items():
            self._columns[key][slot] = blank

    def release(self, name: str) -> None:
        self.clear(slot := self.numbers.pop(name))
        self.names[slot] = ""
        self._free.append(slot)

    def in_use(self) -> Ints:
        return np.delete(np.arange(len(self.names)), self._free)

    def dump(self, slot: int) -> dict[str, bytes]:
        memories = self._memories.items()
        return {key: saved for key, memory in memories if (saved := memory.dump(slot))}

    def load(self, slot: int, sections: Mapping[str, bytes]) -> None:
        """A part with no saved section, such as a detector that was added, starts afresh."""
        for key, memory in self._memories.items():
            if key in sections:
                memory.load(slot, sections[key])

    def columns(self) -> dict[str, NDArray[Any]]:
        return {key: self[key] for key in self._blanks}

    def set_columns(self, names: list[str], columns: Mapping[str, NDArray[Any]]) -> None:
        """Replace every row. Like `keep`, it is for a table of columns alone."""
        self.names, self._capacity = names, len(names)
        self.numbers = {name: slot for slot, name in enumerate(names)}
        self._columns = {key: columns[key] for key in self._blanks}
        self._free: list[int] = []

    def keep(self, wanted: Bools) -> None:
        """Drop the other rows, and close the gaps."""
        if not wanted.all():
            names = [self.names[slot] for slot in np.flatnonzero(wanted).tolist()]
            self.set_columns(names, {key: self[key][wanted] for key in self._blanks})
