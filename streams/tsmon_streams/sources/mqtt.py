"""MQTT topics, in a session that the broker keeps. A message is acknowledged once it is stored."""

import hashlib
import queue
import threading
import time
from collections.abc import Container
from typing import Any

from tsmon.errors import InputError, ServiceError, import_extra
from tsmon_streams.addresses import split_address
from tsmon_streams.environment import expand
from tsmon_streams.sources.queued import QueuedSource
from tsmon_streams.sources.settings import MqttSettings
from tsmon_streams.sources.source import Backlog, Decoder, Delivery, deliver
from tsmon_streams.tls import Tls

_IN_FLIGHT = 10_000
_SESSION_SECONDS = 7 * 86_400
_CONNECT_SECONDS = 10
_SETTLE_SECONDS = 1.0  # for the broker to send what it has kept


class MqttSource(QueuedSource[tuple[Any, int]]):
    misses_downtime = True  # a broker keeps only so much, and nothing that is sent with QoS 0

    def __init__(self, settings: MqttSettings, decoder: Decoder, client_id: str) -> None:
        super().__init__(capacity=2 * _IN_FLIGHT)
        self._paho = paho = import_extra("paho.mqtt.client", "mqtt")
        self.description = f"MQTT at {settings.server}"
        self._settings, self._decoder = settings, decoder
        self._is_5 = settings.protocol == "5"
        self._taken: list[Any] = []
        self._answered = threading.Event()
        self._failure: str | None = None
        self._subscribed = float("inf")
        self._client = client = paho.Client(
            paho.CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._is_5 else not client_id,
            protocol=paho.MQTTv5 if self._is_5 else paho.MQTTv311,
            reconnect_on_failure=False,  # the worker reconnects, and so knows of the outage
            manual_ack=True,
        )
        client.on_connect = client.on_disconnect = self._on_link
        client.on_subscribe, client.on_message = self._on_subscribe, self._on_message
        if settings.username:
            password = settings.password and expand(settings.password, "source.password")
            client.username_pw_set(expand(settings.username, "source.username"), password)
        if settings.tls:
            client.tls_set_context((Tls() if settings.tls is True else settings.tls).context())
        try:
            self._connect(keep_session=bool(client_id))
        except BaseException:
            self.close()
            raise

    def start(self, part: int, position: Any, receipts: Container[bytes]) -> None:
        super().start(part, position, receipts)
        topics: list[Any] = [(topic, 1) for topic in self._settings.topics]
        if self._is_5:  # a retained message is an old one, which would come again at each start
            options = self._paho.SubscribeOptions(qos=1, retainHandling=2)
            topics = [(topic, options) for topic in self._settings.topics]
        try:
            self._client.subscribe(topics)
        except ValueError as error:
            raise InputError(f"source.topics: {error}") from None

    def poll(self, seconds: float) -> list[Delivery]:
        arrived = self.take(seconds)
        if not arrived:
            self._raise_failure()
            return []
        self._taken += [message for message, _ in arrived]
        fresh = [
            (message, at, receipt)
            for message, at in arrived
            for receipt in [_receipt(message)]
            if not message.retain and not (message.dup and receipt in self.receipts)
        ]
        return [
            deliver(
                self._decoder,
                [message.payload for message, _, _ in fresh],
                lambda at: f"topic {fresh[at][0].topic}",
                [message.topic.encode() for message, _, _ in fresh],
                [at for _, at, _ in fresh],
                receipts=[receipt for message, _, receipt in fresh if message.qos],
            )
        ]

    def backlog(self, part: int) -> Backlog | None:
        settled = time.monotonic() - self._subscribed > _SETTLE_SECONDS
        return super().backlog(part) if settled and not self._failure else None

    def acknowledge(self) -> None:
        for message in self._taken:
            self._client.ack(message.mid, message.qos)
        self._taken = []

    def close(self) -> None:
        self._failure = "closed"
        self._client.disconnect()
        self._client.loop_stop()

    def _connect(self, keep_session: bool) -> None:
        address = split_address(self._settings.server, 8883 if self._settings.tls else 1883)
        session = {}
        if self._is_5 and keep_session:
            properties = self._paho.Properties(self._paho.PacketTypes.CONNECT)
            properties.SessionExpiryInterval = _SESSION_SECONDS
            properties.ReceiveMaximum = _IN_FLIGHT
            session = {"clean_start": False, "properties": properties}
        try:
            self._client.connect(*address, keepalive=15, **session)
        except OSError as error:
            raise ServiceError(f"Cannot reach {self.description}: {error}") from None
        self._client.loop_start()
        if not self._answered.wait(_CONNECT_SECONDS):
            self._failure = "no answer"
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            raise ServiceError(f"Cannot use {self.description}: {self._failure}")

    def _on_link(self, client: Any, _: Any, flags: Any, reason: Any, __: Any) -> None:
        if reason.is_failure or isinstance(flags, self._paho.DisconnectFlags):
            self._failure = self._failure or f"disconnected ({reason})"
        self._answered.set()

    def _on_subscribe(self, client: Any, _: Any, mid: int, reasons: list[Any], __: Any) -> None:
        if refused := [reason for reason in reasons if reason.is_failure]:
            self._failure = f"it refuses a topic ({refused[0]})"
        self._subscribed = time.monotonic()

    def _on_message(self, client: Any, _: Any, message: Any) -> None:
        while not self._failure:
            try:
                return self.waiting.put((message, time.time_ns() // 1_000_000), timeout=0.1)
            except queue.Full:
                continue
        return None


def _receipt(message: Any) -> bytes:
    """A message that is sent again has the same packet id, topic and payload."""
    identity = f"{message.mid} {message.topic} ".encode() + message.payload
    return hashlib.sha256(identity).digest()[:12]
