"""The loop that applies the retention. One worker runs it for all."""

import threading
import time

from tsmon.batch import DAY
from tsmon.errors import ServiceError
from tsmon.options import Duration
from tsmon_streams.settings import ServiceSettings
from tsmon_streams.store.retention import expire
from tsmon_streams.store.workers import Membership
from tsmon_streams.worker.retry import LONGEST_REST, Backoff, surviving

_LONGEST_REST = 600.0
_PAUSE_SECONDS = 0.02  # between transactions, to let the monitors write


class RetentionJob:
    def __init__(self, settings: ServiceSettings, member: Membership) -> None:
        self.stop = threading.Event()
        self._settings, self._member = settings, member

    def run(self) -> None:
        points, rollups = self._settings.retention, self._settings.rollup_retention
        assert points is not None
        backoff = Backoff(self.stop, job="retention")
        restarts = Backoff(self.stop, LONGEST_REST, job="retention")
        while not self.stop.is_set():
            with surviving("retention", self._member.store, restarts):
                self._expire(points, rollups, backoff)

    def _expire(self, points: Duration, rollups: Duration | None, backoff: Backoff) -> None:
        while not self.stop.is_set():
            try:
                if self._member.take("retention"):
                    now = time.time_ns()
                    times = now - points, rollups and now - rollups
                    for _ in expire(self._member.store, *times, slack=min(points // 10, DAY)):
                        if self.stop.wait(_PAUSE_SECONDS):
                            return
            except ServiceError as error:
                backoff.wait(error)
            else:
                backoff.recovered()
                self.stop.wait(min(points.seconds / 10, _LONGEST_REST))
