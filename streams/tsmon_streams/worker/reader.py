"""An open source, with its failures told apart from the store's."""

from collections.abc import Callable, Collection, Container, Iterator
from contextlib import contextmanager
from typing import Any

from tsmon.errors import ServiceError
from tsmon_streams.sources.source import Backlog, Delivery, Source


class SourceFailed(Exception):
    def __init__(self, error: ServiceError) -> None:
        self.error = error


@contextmanager
def _watched() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise SourceFailed(error) from None


class SourceReader:
    def __init__(self, open_source: Callable[[], Source], prefix: str) -> None:
        with _watched():
            self.source = open_source()
        self._prefix = prefix
        self.started: set[int] = set()

    def label(self, part: int) -> str:
        return self._prefix + self.source.label(part)

    def unstarted(self) -> list[int]:
        return sorted(set(self.source.parts() or ()) - self.started)

    def start(self, part: int, position: Any, receipts: Container[bytes]) -> None:
        with _watched():
            self.source.start(part, position, receipts)
        self.started.add(part)

    def poll(self, seconds: float) -> list[Delivery]:
        """What comes of a part that was dropped is left out: it is read again when it starts."""
        with _watched():
            return [one for one in self.source.poll(seconds) if one.part in self.started]

    def acknowledge(self) -> None:
        with _watched():
            self.source.acknowledge()

    def backlogs(self, parts: Collection[int]) -> dict[int, Backlog | None]:
        return {part: self.source.backlog(part) if part in self.started else None for part in parts}

    def is_drained(self) -> bool:
        parts = self.source.parts()
        backlogs = self.backlogs(parts or ()).values()
        return parts is not None and all(b is not None and not b.waiting for b in backlogs)
