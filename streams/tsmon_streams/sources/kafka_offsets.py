"""Places in a Kafka partition: how far it has been read, and how far it goes."""

from copy import copy
from typing import Any, NamedTuple, Self

from kafka import OffsetAndMetadata
from kafka.consumer.fetcher import IsolationLevel


class Position(NamedTuple):
    """An offset alone would also fit a log that was cut short, or a topic that was made anew."""

    offset: int
    epoch: int = -1  # of the leader that wrote the message before `offset`; -1 if not known
    topic_id: str | None = None  # brokers give one since Kafka 2.8
    rewinds: int = 0  # how often it went back, so that the later of two positions can be told
    partitions: int | None = None  # of the topic, when it was first read

    @classmethod
    def of(cls, stored: int | dict[str, Any]) -> Self:
        """Version 0.1.0 stored the offset alone."""
        return cls(stored) if isinstance(stored, int) else cls(**stored)

    def rewound(self, offset: int, epoch: int = -1) -> Self:
        return self._replace(offset=offset, epoch=epoch, rewinds=self.rewinds + 1)


class End(NamedTuple):
    stable: int  # where the oldest open transaction starts; nothing after it can be read yet
    written: int
    # `written` as it once was, kept until it is reached. Some producers always have a transaction
    # open, so the reader has caught up once it has all that was written by an earlier time.
    awaited: int

    def waiting(self, offset: int) -> int:
        return 0 if offset >= max(self.stable, self.awaited) else self.written - offset


class Offsets:
    """What the client knows, but has no public call for."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._uncommitted = copy(consumer._fetcher)
        self._uncommitted._isolation_level = IsolationLevel.READ_UNCOMMITTED

    def seek(self, partition: Any, position: Position) -> None:
        """With the epoch, the broker is asked whether its log still holds what was read."""
        at = OffsetAndMetadata(position.offset, "", position.epoch)
        self._consumer._subscription.seek(partition, at)

    def fetched(self, partition: Any) -> tuple[int, int]:
        """The next offset to fetch, and the epoch before it."""
        state = self._consumer._subscription.assignment.get(partition)
        at = state and state.position
        return (at.offset, at.leader_epoch) if at else (0, -1)

    def written(self, partitions: list[Any], timeout_ms: int) -> dict[Any, int]:
        """The ends, open transactions included."""
        return dict(self._uncommitted.end_offsets(partitions, timeout_ms))

    def refresh(self, timeout_ms: int) -> None:
        consumer = self._consumer
        consumer._net.run(
            consumer._manager.wait_for, consumer._cluster.request_update(), timeout_ms
        )

    def topic_id(self, topic: str) -> str | None:
        found = self._consumer._cluster.topic_id(topic)
        return str(found) if found else None
