"""One receiver's loop. It has a thread of its own, so a dead receiver holds up nothing else."""

import threading
import time
from contextlib import AbstractContextManager, closing

from tsmon_streams import logs
from tsmon_streams.metrics import Metrics
from tsmon_streams.notify.channel import Channel, Undelivered
from tsmon_streams.notify.dispatch import Dispatcher
from tsmon_streams.notify.settings import NotifySettings
from tsmon_streams.store.database import StoreUnavailable
from tsmon_streams.store.outbox import StoredOutbox
from tsmon_streams.store.workers import Membership
from tsmon_streams.worker.retry import LONGEST_REST, Backoff, surviving

_LOOK_SECONDS = 0.5


class Notifier:
    def __init__(
        self, channel: Channel, settings: NotifySettings, member: Membership, metrics: Metrics
    ) -> None:
        self.stop = threading.Event()
        self.drain = False  # whether to send what is waiting before it stops
        self._channel, self._name = channel, channel.receiver.name
        self._member, self._metrics = member, metrics
        self._outbox = StoredOutbox(member.store)
        self._dispatcher = Dispatcher(channel, settings, self._outbox, time.time_ns)
        self._backoff = Backoff(self.stop, receiver=self._name)
        self._restarts = Backoff(self.stop, LONGEST_REST, receiver=self._name)
        self._to_share = channel.queues
        self._problem: str | None = None

    def run(self) -> None:
        with self._surviving(), closing(self._channel):
            while not self.stop.wait(_LOOK_SECONDS):
                with self._surviving():
                    self._deliver(at_once=False)
                    self._restarts.recovered()
            while self.drain and self._deliver(at_once=True):
                pass

    def _surviving(self) -> AbstractContextManager[None]:
        return surviving(f"receiver {self._name}", self._member.store, self._restarts)

    def _deliver(self, at_once: bool) -> bool:
        """Whether a message went out."""
        sent = False
        try:
            if self._has_duty():
                if self._to_share:
                    self._outbox.share(*self._to_share)
                    self._to_share = ()
                for error in self._dispatcher.deliver(at_once):
                    self._report(error)
                    sent = sent or error is None
                    if (self.stop.is_set() and not at_once) or not self._has_duty():
                        break
                waiting = self._outbox.undelivered(self._name)
                self._metrics.pending.labels(self._name).set(waiting["pending"])
                self._metrics.failed.labels(self._name).set(waiting["failed"])
        except StoreUnavailable as error:
            self._backoff.wait(error)
            return False
        self._backoff.recovered()
        return sent

    def _has_duty(self) -> bool:
        return self._member.take(f"receiver {self._name}")

    def _report(self, error: Undelivered | None) -> None:
        self._metrics.messages.labels(self._name, "failed" if error else "sent").inc()
        problem = str(error) if error else None
        if problem and problem != self._problem:
            logs.warning("not delivered", receiver=self._name, problem=problem)
        self._problem = problem
