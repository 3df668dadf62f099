"""What the sources share that are sent their data, and do not fetch it."""

import queue
import time
from collections.abc import Container
from typing import Any, Generic, TypeVar

from tsmon_streams.sources.source import Backlog, Source

Item = TypeVar("Item")


class QueuedSource(Source, Generic[Item]):
    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.waiting: queue.Queue[Item] = queue.Queue(capacity)
        self.receipts: Container[bytes] = ()

    def start(self, part: int, position: Any, receipts: Container[bytes]) -> None:
        self.receipts = receipts

    def take(self, seconds: float) -> list[Item]:
        """All that is waiting, as soon as anything is."""
        try:
            first = self.waiting.get(timeout=seconds)
        except queue.Empty:
            return []
        return [first, *(self.waiting.get_nowait() for _ in range(self.waiting.qsize()))]

    def backlog(self, part: int) -> Backlog | None:
        return Backlog(self.waiting.qsize(), time.monotonic())
