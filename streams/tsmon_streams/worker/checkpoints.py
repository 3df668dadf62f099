"""When to checkpoint: one partition at a time, between steps, for a bounded share of the time."""

import time
from collections.abc import Callable, Iterator, Mapping

from tsmon_streams.worker.partition import MonitorPartition

_FIRST_SECONDS = 2.0  # the interval doubles from here, so that new series are soon listed
_WORK_SECONDS = 0.05  # between two steps, or half as long as a step took
_REST = 10  # times as long as it took, before a large partition's next checkpoint


class Checkpoints:
    def __init__(self, every: float, commit: Callable[[int], None]) -> None:
        self._every, self._commit = every, commit
        self._due: dict[int, tuple[float, float]] = {}  # each with the interval that led to it
        self._slices: Iterator[None] | None = None
        self.number: int | None = None  # of the partition being saved
        self._spent = self._left = 0.0

    def work(self, partitions: Mapping[int, MonitorPartition]) -> None:
        started = time.monotonic()
        if self._slices is None and not self._begin(partitions, started):
            self._left = started
            return
        assert self._slices is not None and self.number is not None
        until = started + max(_WORK_SECONDS, min(started - self._left, 2.0) / 2)
        finished = all(time.monotonic() < until for _ in self._slices)
        self._left = time.monotonic()
        self._spent += self._left - started
        if finished:
            interval = min(2 * self._due[self.number][1], self._every)
            rest = max(interval, _REST * self._spent * len(partitions))
            self._due[self.number] = (self._left + rest, interval)
            self._slices = self.number = None

    def finish(self, partitions: Mapping[int, MonitorPartition]) -> None:
        """Save everything now."""
        for _ in self._slices or ():
            pass
        self._slices = self.number = None
        for number, partition in partitions.items():
            self._commit(number)
            for _ in partition.checkpoint() if partition.unsaved else ():
                pass

    def forget(self, number: int) -> None:
        self._due.pop(number, None)
        if number == self.number:
            self._slices = self.number = None

    def _begin(self, partitions: Mapping[int, MonitorPartition], now: float) -> bool:
        first = min(_FIRST_SECONDS, self._every)
        due = {
            number: self._due.setdefault(number, (now + first, first))[0]
            for number, partition in partitions.items()
            if partition.unsaved
        }
        if not due or due[number := min(due, key=due.__getitem__)] > now:
            return False
        self._commit(number)
        self._slices, self.number, self._spent = partitions[number].checkpoint(), number, 0.0
        return True
