"""Prometheus Alertmanager, which groups and routes alerts by itself."""

from typing import Any

from tsmon.alerts.alert import instant, nanoseconds
from tsmon.batch import SECOND
from tsmon_streams.notification import OutboxEntry
from tsmon_streams.notify.channel import Channel
from tsmon_streams.notify.endpoint import Endpoint
from tsmon_streams.notify.message import Message, iso
from tsmon_streams.notify.settings import AlertmanagerReceiver

# Alertmanager tells nobody of an alert that ends within its own group_wait, 30 s by default.
SHORTEST_FIRING = 90 * SECOND


class Alertmanager(Channel):
    grouped = False
    forgets = True
    repeat = 60 * SECOND

    def __init__(self, receiver: AlertmanagerReceiver, place: str) -> None:
        self.receiver, self._labels = receiver, receiver.labels
        self._endpoint = Endpoint(receiver, place)

    def send(self, message: Message) -> None:
        alerts = [self._translate(message, entry) for entry in message.entries]
        self._endpoint.call("POST", alerts, below="/api/v2/alerts")

    def check(self) -> str:
        self._endpoint.call("GET", below="/api/v2/status")
        return "answers"

    def _translate(self, message: Message, entry: OutboxEntry) -> dict[str, Any]:
        alert = entry.alert
        # Labels are the alert's identity there, so they hold only what never changes.
        labels = {name: getattr(alert, name) for name in ("monitor", "series", "severity")}
        translated: dict[str, Any] = {
            "labels": self._labels | labels | {"alertname": alert.kind, "alert_id": alert.id},
            "annotations": {"summary": alert.summary, "shape": alert.shape or ""},
            "startsAt": iso(min(alert.start, instant(message.now))),
        }
        if link := message.link(alert):
            translated["generatorURL"] = link
        if alert.end is not None:
            fired = nanoseconds(alert.raised) if entry.announced else message.now
            ends = max(fired + SHORTEST_FIRING, nanoseconds(alert.end))
            translated["endsAt"] = iso(instant(ends))
        return translated
