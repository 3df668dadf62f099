"""From the outbox to one receiver: filter, group, send, record. Time is an argument."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from tsmon_streams import logs
from tsmon_streams.notification import Outbox, OutboxEntry
from tsmon_streams.notify.channel import Channel, Refused, Undelivered
from tsmon_streams.notify.message import Message
from tsmon_streams.notify.routing import EntryFilter
from tsmon_streams.notify.settings import NotifySettings

MOST_REFUSALS = 10  # after which a message is given up, so that later ones can go


class Dispatcher:
    def __init__(self, channel: Channel, settings: NotifySettings, outbox: Outbox) -> None:
        self._channel, self._settings, self._outbox = channel, settings, outbox
        self._name = channel.receiver.name
        self._gathering_until = self._refusals = 0

    def deliver(self, now: int, at_once: bool = False) -> bool:
        """Send a message if one is ready, and say so. After Undelivered, the same one is next."""
        if now < self._gathering_until and not at_once:
            return False
        entries = self._outbox.due(self._name, now)
        key = next((entry.message_key for entry in entries if entry.message_key), None)
        if key is None:
            entries = self._filter(entries, now)
            if not entries or (not at_once and self._is_gathering(entries, now)):
                return False
            key = _key(self._name, entries)
            entries = [replace(entry, message_key=key) for entry in entries]
            self._outbox.update(self._name, entries)
        self._send(key, [entry for entry in entries if entry.message_key == key], now)
        return True

    def _filter(self, entries: Sequence[OutboxEntry], now: int) -> list[OutboxEntry]:
        if not entries:
            return []
        since = min(entry.created for entry in entries) - self._settings.stale_after
        entry_filter = EntryFilter(self._channel, self._settings, self._outbox.silences(since), now)
        verdicts = [entry_filter.set_aside(entry) for entry in entries]
        self._outbox.update(self._name, [kept for kept in verdicts if kept])
        return [entry for entry, kept in zip(entries, verdicts, strict=True) if not kept]

    def _is_gathering(self, entries: Sequence[OutboxEntry], now: int) -> bool:
        """While alerts keep coming they wait for each other, so that a storm is one message."""
        if self._channel.grouped:
            times = [entry.due or now for entry in entries]
            self._gathering_until = min(
                max(times) + self._settings.group_wait, min(times) + self._settings.group_limit
            )
        return now < self._gathering_until

    def _send(self, key: str, entries: Sequence[OutboxEntry], now: int) -> None:
        message = Message(key, entries, now, self._settings.dashboard_url)
        try:
            self._channel.send(message)
        except Undelivered as error:
            failed = [replace(e, attempts=e.attempts + 1, detail=str(error)) for e in entries]
            self._refusals = self._refusals + 1 if isinstance(error, Refused) else 0
            if self._refusals >= MOST_REFUSALS:
                logs.warning("notification given up", receiver=self._name, title=message.title)
                failed = [replace(e, status="skipped", due=None, message_key=None) for e in failed]
                self._refusals = 0
            self._outbox.update(self._name, failed)
            raise
        self._refusals = 0
        self._outbox.update(self._name, [self._as_sent(entry, now) for entry in entries])
        if not all(entry.is_repeat for entry in entries):
            logs.info("notified", receiver=self._name, title=message.title)

    def _as_sent(self, entry: OutboxEntry, now: int) -> OutboxEntry:
        repeat = self._channel.repeat if entry.alert.end is None else None
        due = now + repeat if repeat else None
        return replace(entry, status="sent", sent=now, due=due, detail=None, message_key=None)


def _key(receiver: str, entries: Sequence[OutboxEntry]) -> str:
    events = sorted(f"{entry.alert.id} {entry.event} {entry.sent}" for entry in entries)
    return hashlib.sha256("\n".join([receiver, *events]).encode()).hexdigest()[:32]
