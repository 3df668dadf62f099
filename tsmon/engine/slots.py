"""The places that series hold in every array of state."""

from collections.abc import Mapping

import numpy as np

from tsmon.arrays import Bools, Ints
from tsmon.state import Memory


class Slots:
    def __init__(self, memories: Mapping[str, Memory]) -> None:
        self.names: list[str] = []
        self.changed: Bools = np.zeros(0, bool)  # since the last snapshot
        self._memories = memories
        self._free: list[int] = []

    def claim(self, name: str) -> int:
        if self._free:
            slot = self._free.pop()
            self.names[slot] = name
            return slot
        if len(self.names) == len(self.changed):
            extra = 1 + len(self.names) // 8  # rows are large, so spare ones are few
            self.changed = np.concatenate([self.changed, np.zeros(extra, bool)])
            for memory in self._memories.values():
                memory.grow(len(self.changed))
        self.names.append(name)
        return len(self.names) - 1

    def release(self, slot: int) -> None:
        for memory in self._memories.values():
            memory.clear(slot)
        self.names[slot], self.changed[slot] = "", False
        self._free.append(slot)

    def in_use(self, changed_only: bool = False) -> Ints:
        used = np.ones(len(self.names), bool)
        used[self._free] = False
        return np.flatnonzero(used & self.changed[: len(used)] if changed_only else used)

    def dump(self, slot: int) -> dict[str, bytes]:
        memories = self._memories.items()
        return {key: saved for key, memory in memories if (saved := memory.dump(slot))}

    def load(self, slot: int, sections: Mapping[str, bytes]) -> None:
        """A part with no saved section, such as a detector that was added, starts afresh."""
        for key, memory in self._memories.items():
            if key in sections:
                memory.load(slot, sections[key])
