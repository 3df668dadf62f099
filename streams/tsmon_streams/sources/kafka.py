"""A Kafka topic. The store says where to read; the group only shares the partitions out."""

import time
from collections.abc import Collection, Container
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors
from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from tsmon_streams.sources.kafka_records import decode_batches, fetch_whole_batches
from tsmon_streams.sources.settings import KafkaSettings
from tsmon_streams.sources.source import Backlog, Decoder, Delivery, Source

# The client's own thread can lose the partitions at any moment. A rebalance then follows.
_TAKEN_AWAY = (KeyError, ValueError, errors.IllegalStateError)
_PROBE_SECONDS = 1.0
_PROBE_TIMEOUT_MS = 3000
_GIVE_UP_SECONDS = 30.0  # of no answer, after which a new client does better than the old


class KafkaSource(Source):
    """With `shared`, a member of the group; otherwise the only reader of every partition."""

    def __init__(self, settings: KafkaSettings, decoder: Decoder, group: str, shared: bool) -> None:
        super().__init__()
        self.description = f"{settings.topic} on {settings.description}"
        self._settings, self._decoder, self._shared = settings, decoder, shared
        self._positions: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self._durable: dict[int, int] = {}
        self._probed = self._answered = self._committed = time.monotonic()
        session_ms = int(settings.session_timeout.seconds * 1000)
        self._consumer = settings.consumer(
            group_id=group,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 1000),
            partition_assignment_strategy=[StickyPartitionAssignor],
            metadata_max_age_ms=30_000,
            # The broker gathers a tenth of a second's messages, which makes one step.
            fetch_min_bytes=1 << 20,
            fetch_max_wait_ms=100,
        )
        fetch_whole_batches(self._consumer)
        self._member = _RebalanceListener(self._consumer)
        self._round = 0
        try:
            with settings.explained():
                partitions = settings.partitions(self._consumer)
                if shared:
                    self._consumer.subscribe([settings.topic], listener=self._member)
                else:
                    self._assign(partitions)
        except BaseException:
            self.close()
            raise

    def parts(self) -> Collection[int] | None:
        return self._member.parts

    def label(self, part: int) -> str:
        return f"{self._settings.topic}[{part}]"

    def start(self, part: int, position: Any, receipts: Container[bytes]) -> None:
        partition = self._partition(part)
        with self._settings.explained():
            if position is None:
                from_start = self._settings.start == "earliest"
                find = (
                    self._consumer.beginning_offsets if from_start else self._consumer.end_offsets
                )
                position = find([partition])[partition]
        self._positions[part] = position
        with suppress(*_TAKEN_AWAY):
            self._consumer.seek(partition, position)
            self._consumer.resume(partition)
        self._probed = 0

    def poll(self, seconds: float) -> list[Delivery]:
        with self._settings.explained():
            try:
                # The client drops a join that ends between two polls, so it gets long ones.
                settled = self._member.parts is not None
                fetched = self._consumer.poll(1000 * (seconds if settled else 1))
            except errors.OffsetOutOfRangeError as error:
                self._skip_gaps(error.args[0])
                return []
            if self._member.parts is None:
                self._give_up_after(_GIVE_UP_SECONDS + 2 * self._settings.session_timeout.seconds)
                return []
            if self._round != self._member.round:
                self._resume_kept()
                return []
            deliveries = self._deliveries(fetched)
            if time.monotonic() - self._probed >= _PROBE_SECONDS:
                self._probe()
            return deliveries

    def backlog(self, part: int) -> Backlog | None:
        if part not in self._ends or part not in self._positions:
            return None
        return Backlog(max(self._ends[part] - self._positions[part], 0), self._answered)

    def acknowledge(self) -> None:
        """Commit to the group too, but only for the sake of lag tools."""
        if self._ends and time.monotonic() - self._committed >= _PROBE_SECONDS:
            self._committed = time.monotonic()
            self._consumer.commit_async(self._offsets(self._positions))
        self._durable = dict(self._positions)

    def hold_back(self, parts: Collection[int]) -> None:
        with suppress(*_TAKEN_AWAY):
            self._consumer.pause(*map(self._partition, parts))
            self._consumer.resume(*map(self._partition, self._positions.keys() - set(parts)))

    def close(self) -> None:
        try:
            if self._ends and self._durable and self._member.parts is not None:
                self._consumer.commit(self._offsets(self._durable), timeout_ms=2000)
        except errors.KafkaError:
            pass  # the store has the offsets that count
        finally:
            self._consumer.close(autocommit=False, timeout_ms=2000)

    def _partition(self, part: int) -> Any:
        return TopicPartition(self._settings.topic, part)

    def _offsets(self, positions: dict[int, int]) -> dict[Any, Any]:
        return {self._partition(p): OffsetAndMetadata(at, "", -1) for p, at in positions.items()}

    def _assign(self, partitions: list[Any]) -> None:
        self._consumer.assign(partitions)
        self._member.on_partitions_assigned(partitions)
        self._resume_kept()

    def _resume_kept(self) -> None:
        """After a rebalance, carry on with the partitions that have stayed here."""
        self._round, self._answered, self._ends = self._member.round, time.monotonic(), {}
        kept = self._positions.keys() & set(self._member.parts or ())
        self._positions = {part: self._positions[part] for part in kept}
        for part in kept:
            self.start(part, self._positions[part], ())

    def _deliveries(self, fetched: dict[Any, list[Any]]) -> list[Delivery]:
        deliveries = []
        for part, before in self._positions.items():
            partition = self._partition(part)
            if batches := fetched.get(partition, []):
                position = batches[-1].offset + 1
            elif before < self._ends.get(part, 0):  # transaction markers take up offsets too
                position = self._consumer.position(partition, timeout_ms=0) or before
            else:
                position = before
            if position != before or part not in self._durable:
                self._positions[part] = position
                offsets = range(before, position)
                deliveries.append(
                    decode_batches(self._decoder, partition, batches, offsets, position=position)
                )
        return deliveries

    def _probe(self) -> None:
        """Ask where the partitions end. Only an answer shows that quiet is not an outage."""
        asked = time.monotonic()
        try:
            partitions = list(map(self._partition, self._positions))
            ends = self._consumer.end_offsets(partitions, _PROBE_TIMEOUT_MS) if partitions else {}
            self._ends = {partition.partition: end for partition, end in ends.items()}
            self._answered = asked
        except (errors.KafkaTimeoutError, errors.RetriableError):
            self._ends = {}
            self._give_up_after(_GIVE_UP_SECONDS)
        self._probed = time.monotonic()
        if not self._shared and self._ends:
            partitions = self._settings.partitions(self._consumer)
            if len(partitions) > len(self._member.parts or ()):
                self._assign(partitions)

    def _give_up_after(self, seconds: float) -> None:
        if time.monotonic() - self._answered > seconds:
            raise errors.KafkaTimeoutError()

    def _skip_gaps(self, wanted: dict[Any, int]) -> None:
        for partition, first in self._consumer.beginning_offsets(list(wanted)).items():
            name, offset = self.label(partition.partition), wanted[partition]
            if offset < first:
                message = (
                    f"Kafka's retention removed offsets {offset} to {first - 1} of {name} before "
                    f"they were read: {first - offset} messages are lost."
                )
            else:
                message = (
                    f"{name} ends before the stored offset {offset}: the topic was made anew or "
                    f"cut short. Reading it again from offset {first}."
                )
            self.notices.append(("lost offsets", message))
            self._consumer.seek(partition, first)
            self._positions[partition.partition] = first
            self._durable.pop(partition.partition, None)


class _RebalanceListener(ConsumerRebalanceListener):
    """The client calls these on its own thread, where they may only pause and take note."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self.parts: set[int] | None = None
        self.round = 0

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.parts = None

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._consumer.pause(*assigned)
        for partition in assigned:  # any position will do, to keep the client from choosing one
            self._consumer.seek(partition, 0)
        self.round += 1
        self.parts = {partition.partition for partition in assigned}
