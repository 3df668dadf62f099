"""A Kafka topic, with a message for each event of each alert, keyed by series."""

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

    def send(self, message: Message) -> None:
        from kafka.errors import MessageSizeTooLargeError, RecordListTooLargeError

        try:
            self._producer = self._producer or self._to.producer(max_block_ms=5000)
            with self._to.explained():
                try:
                    sent = [self._publish(message.record(entry)) for entry in message.entries]
                    for future in sent:
                        future.get(_TIMEOUT_SECONDS)
                except (MessageSizeTooLargeError, RecordListTooLargeError):
                    raise TooLarge("The message is too large for Kafka") from None
        except TooLarge:
            raise
        except ServiceError as error:
            self.close()
            raise Away(str(error)) from None

    def check(self) -> str:
        self._to.count_partitions()
        return "has the topic"

    def close(self) -> None:
        if self._producer:
            self._producer.close(timeout=0)
            self._producer = None

    def _publish(self, record: dict[str, Any]) -> Any:
        headers = [("idempotency-key", record["key"].encode())]
        value = msgspec.json.encode(record)
        return self._producer.send(self._to.topic, value, record["series"].encode(), headers)
