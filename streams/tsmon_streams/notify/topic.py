"""A Kafka topic, with a message for each event of each alert, keyed by series."""

from contextlib import suppress
from typing import Any

import msgspec

from tsmon.errors import ServiceError
from tsmon_streams.notify.channel import Away, Channel, TooLarge
from tsmon_streams.notify.message import Message
from tsmon_streams.notify.settings import KafkaReceiver

_TIMEOUT_SECONDS = 15


class Topic(Channel):
    grouped = False
    max_alerts = 2000

    def __init__(self, receiver: KafkaReceiver) -> None:
        self.receiver, self._to = receiver, receiver.to
        self._to.client_options()  # finds a secret that is not set
        self._producer: Any = None
        self._taken: set[str] = set()  # of a message that failed, so that its halves double none

    def send(self, message: Message) -> None:
        try:
            self._producer = self._producer or self._to.producer(max_block_ms=5000)
            with self._to.explained():
                fitted = self._publish_all([message.record(entry) for entry in message.entries])
        except ServiceError as error:
            self.close()
            raise Away(str(error)) from None
        if not fitted:
            raise TooLarge("The record is too large for Kafka")

    def check(self) -> str:
        self._to.count_partitions()
        return "has the topic"

    def close(self) -> None:
        if self._producer:
            self._producer.close(timeout=0)
            self._producer = None

    def _publish_all(self, records: list[dict[str, Any]]) -> bool:
        """Whether none was too large."""
        from kafka.errors import MessageSizeTooLargeError, RecordListTooLargeError

        too_large = suppress(MessageSizeTooLargeError, RecordListTooLargeError)
        keys, futures = {record["key"] for record in records}, {}
        for record in records:
            if record["key"] not in self._taken:
                with too_large:
                    futures[record["key"]] = self._publish(record)
        for key, future in futures.items():
            with too_large:
                future.get(_TIMEOUT_SECONDS)
                self._taken.add(key)
        if fitted := keys <= self._taken:
            self._taken -= keys
        return fitted

    def _publish(self, record: dict[str, Any]) -> Any:
        headers = [("idempotency-key", record["key"].encode())]
        value = msgspec.json.encode(record)
        return self._producer.send(self._to.topic, value, record["series"].encode(), headers)
