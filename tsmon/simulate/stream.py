"""What every simulated stream shares: any time range gives the same rows, however it is cut."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.batch import SECOND, Batch, concatenate
from tsmon.engine.processor import Verdicts


@dataclass(frozen=True)
class Fault:
    """An injected fault. Times are nanoseconds since 1970, and `end` is just past its last row."""

    monitor: str
    series: str
    kind: str
    start: int
    end: int


Episode = tuple[Batch, list[Fault]]


class Stream(ABC):
    """An endless stream from `origin`, made in episodes that each have their own seed."""

    name: str
    episode_steps: int

    def __init__(self, origin: int, seed: int = 0, step: int = SECOND) -> None:
        self.origin, self.seed, self.step = origin, seed, step
        # A live demo asks for the same episode many times over.
        self._episode = lru_cache(maxsize=2)(self._seeded_episode)

    @property
    def settings(self) -> dict[str, Any]:
        """The `[[monitors]]` table that watches this stream."""
        return {"name": self.name}

    @abstractmethod
    def make_episode(self, number: int, steps: Ints, random: np.random.Generator) -> Episode:
        """The rows, in time order, and the faults of the steps that count from the origin."""

    def batch(self, start: int, end: int) -> Batch:
        """The rows with `start <= time < end`, in time order."""
        rows = concatenate([batch for batch, _ in self._episodes(start, end)])
        first, last = np.searchsorted(rows.times, [start, end])
        return replace(rows.take(slice(first, last)), ordered=True)

    def faults(self, start: int, end: int) -> list[Fault]:
        """The faults that begin in a time range."""
        every = (fault for _, faults in self._episodes(start, end) for fault in faults)
        return [fault for fault in every if start <= fault.start < end]

    def verdicts(self, start: int, end: int) -> Verdicts | None:
        """Of the events in a time range, if this stream has labels."""
        return None

    def time_of(self, step: int) -> int:
        return self.origin + int(step) * self.step

    def fault(self, series: str, kind: str, steps: Ints) -> Fault:
        return Fault(self.name, series, kind, self.time_of(steps[0]), self.time_of(steps[-1] + 1))

    def long_batch(self, names: Sequence[str], steps: Ints, readings: Floats) -> Batch:
        """One row a reading, from a matrix of steps by series. NaN is a reading never sent."""
        rows, codes = np.nonzero(np.isfinite(readings))
        times = self.origin + steps[rows] * self.step
        return Batch(names, codes, times, readings[rows, codes, None].round(3))

    def _episodes(self, start: int, end: int) -> Iterator[Episode]:
        length = self.episode_steps * self.step
        first = max(start - self.origin, 0) // length
        last = max((end - 1 - self.origin) // length, first)
        return map(self._episode, range(first, last + 1))

    def _seeded_episode(self, number: int) -> Episode:
        random = np.random.default_rng([self.seed, zlib.crc32(self.name.encode()), number])
        steps = number * self.episode_steps + np.arange(self.episode_steps)
        return self.make_episode(number, steps, random)
