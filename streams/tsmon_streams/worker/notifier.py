"""One receiver's loop. It has a thread of its own, so a dead receiver holds up nothing else."""

import threading
import time
from contextlib import closing

from tsmon_streams.metrics import Metrics
from tsmon_streams.notify.channel import Channel, Undelivered
from tsmon_streams.notify.dispatch import Dispatcher
from tsmon_streams.notify.settings import NotifySettings
from tsmon_streams.store.database import StoreUnavailable
from tsmon_streams.store.outbox import StoredOutbox
from tsmon_streams.store.workers import Membership
from tsmon_streams.worker.retry import Backoff

_LOOK_SECONDS = 0.5
_LONGEST_WAIT = 60.0


class Notifier:
    def __init__(
        self, channel: Channel, settings: NotifySettings, member: Membership, metrics: Metrics
    ) -> None:
        self.stop = threading.Event()
        self.drain = False  # whether to send what is waiting before it stops
        self._channel, self._name = channel, channel.receiver.name
        self._member, self._metrics = member, metrics
        self._outbox = StoredOutbox(member.store)
        self._dispatcher = Dispatcher(channel, settings, self._outbox)
        self._backoff = Backoff(self.stop, _LONGEST_WAIT, receiver=self._name)

    def run(self) -> None:
        with closing(self._channel):
            while not self.stop.wait(_LOOK_SECONDS):
                self._deliver(at_once=False)
            while self.drain and self._deliver(at_once=True):
                pass

    def _deliver(self, at_once: bool) -> bool:
        """Whether a message went out."""
        try:
            if not self._member.take(f"receiver {self._name}"):
                return False
            self._metrics.pending.labels(self._name).set(self._outbox.pending(self._name))
            sent = self._dispatcher.deliver(time.time_ns(), at_once)
        except (Undelivered, StoreUnavailable) as error:
            if isinstance(error, Undelivered):
                self._metrics.messages.labels(self._name, "failed").inc()
            self._backoff.wait(error)
            return False
        if sent:
            self._metrics.messages.labels(self._name, "sent").inc()
        self._backoff.recovered()
        return sent
