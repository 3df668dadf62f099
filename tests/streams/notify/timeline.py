"""Scripted time over a real outbox."""

from dataclasses import replace
from datetime import UTC, datetime

from tsmon.alerts.alert import Alert, instant
from tsmon.batch import SECOND
from tsmon_streams.notify.channel import Channel
from tsmon_streams.notify.channels import open_channels
from tsmon_streams.notify.dispatch import Dispatcher
from tsmon_streams.store import outbox
from tsmon_streams.store.blocks import merge
from tsmon_streams.store.partitions import Claim, Step
from tsmon_streams.store.queries_health import oldest_undelivered

NOON = int(datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()) * SECOND  # on a Monday
HOOK = {"name": "hook", "kind": "webhook", "url": "http://127.0.0.1/"}


class Timeline(Channel):
    """It is the receiver too, unless a `real` one is asked for. `told` holds what it got."""

    def __init__(self, store, settings, real):
        self.store, self.now, self.failure = store, NOON, None
        self.receiver, self.repeat = (
            settings.receivers[0],
            None if real else settings.receivers[0].repeat,
        )
        self.told, self.keys = [], []
        self.claim = Claim(store, "plant", 0, None)
        self.claim.progress.caught_up, self.claim.progress.lag = True, 0
        self._real = real
        self.restart(settings)

    def restart(self, settings=None):
        self._settings = settings or self._settings
        self.channels = open_channels(self._settings) if self._real else [self]
        self._dispatchers = [
            Dispatcher(channel, self._settings, outbox.StoredOutbox(self.store), lambda: self.now)
            for channel in self.channels
        ]

    def undelivered(self):
        rows = oldest_undelivered(self.store, None)
        return [f"{row.status} {row.event} {row.series}" for row in rows]

    def send(self, message):
        self.keys.append(message.key)
        if self.failure:
            raise self.failure
        records = map(message.record, message.entries)
        self.told.append([f"{record['event']} {record['series']}" for record in records])
        self.last = message

    def alert(self, series, ago=0, **more):
        time = instant(self.now - ago * SECOND)
        fields = {"id": f"{series}-{self.now}", "kind": "spike", "severity": "warning"} | more
        words = {"detector": "forecast", "summary": "Rose.", "monitor": "plant"}
        return Alert(series=series, start=time, raised=time, score=2.0, **words, **fields)

    def commit(self, *alerts):
        receivers = [channel.receiver for channel in self.channels]
        routed = [(one.name, alert) for alert in alerts for one in receivers if one.wants(alert)]
        self.claim.commit(Step(None, merge([]), alerts, [], routed))
        return alerts[0]

    def end(self, alert, ago=0):
        self.commit(replace(alert, end=instant(self.now - ago * SECOND)))

    def wait(self, seconds, step=2):
        for _ in range(seconds // step):
            self.now += step * SECOND
            for dispatcher in self._dispatchers:
                list(dispatcher.deliver())
