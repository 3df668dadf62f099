"""A partition's event time: what most senders have reached, plus the time caught up and idle."""

from collections import deque
from collections.abc import Iterator

from tsmon.batch import SECOND, Batch
from tsmon.monitors.clock import SharedClock

_TICK = SECOND
# By the wall clock, since a sender that works off a backlog covers hours of event time in this.
_GRACE_SECONDS = 2.0
_STALL_SECONDS = 5.0  # with no word of the backlog for this long, there has been an outage
_RECONNECT_SECONDS = 30.0  # that senders get after one
_DELAY_MEMORY_SECONDS = 1800.0
_ON_TIME = 5 * SECOND  # from the wall clock


class EventClock:
    """Times in seconds are monotonic; all others are nanoseconds of event time."""

    def __init__(self, newest: int | None, max_delay: int) -> None:
        self.newest = self._furthest = newest  # of most senders, and of any
        self._shared = SharedClock()
        self._listened = 0.0  # seconds, without outages
        self._behind = float("-inf")  # of those, when the last reading from long ago came
        self._max_delay = max_delay
        self._idle_since: float | None = None
        self._seen: float | None = None
        self._no_ticks_until = float("-inf")
        self._reached: deque[tuple[float, int]] = deque()  # times that are in their grace
        self._ticked: int | None = None
        self._delays = [0, 0]  # the longest of this stretch of time, and of the one before
        self._stretch = 0.0

    def arrived(self, batch: Batch, wall: int) -> None:
        """Readings came. Those behind the clock show how long silence must last to be real."""
        oldest = int(batch.times.min())
        if self.newest is not None and (delay := self._now(wall) - oldest) <= self._max_delay:
            self._delays[0] = max(self._delays[0], delay)
        before = [] if self.newest is None else [self.newest]
        self.newest = max([*before, *self._times_shown(batch, wall)], default=oldest)
        self._idle_since = None

    def _times_shown(self, batch: Batch, wall: int) -> Iterator[int]:
        """The time by the senders' vote, and by the wall clock if the readings keep to it."""
        furthest = int(batch.times.max())
        self._furthest = furthest if self._furthest is None else max(self._furthest, furthest)
        # Each sender's clock has run on since it was heard.
        listened = int(self._listened * SECOND)
        if (voted := self._shared.estimate(batch, -listened)) is not None:
            yield min(voted + listened, self._furthest)
        if batch.times.min() < wall - self._max_delay:
            self._behind = self._listened
        # After a long pause, a quiet stream need not wait for most senders to be heard again.
        on_time = batch.times[abs(batch.times - wall) <= _ON_TIME]
        # And of two senders, the one that is on time is right.
        undisputed = self._listened - self._behind > _RECONNECT_SECONDS or self._shared.voters <= 2
        if len(on_time) and undisputed:
            yield int(on_time.max())

    def tick(self, seen: float, waiting: int, wall: int) -> int | None:
        """So much was waiting at `seen`. Gives the event time now, if it has moved on enough."""
        if self._seen is not None and seen - self._seen > _STALL_SECONDS:
            self._idle_since, self._no_ticks_until = None, seen + _RECONNECT_SECONDS
        elif self._seen is not None:
            self._listened += seen - self._seen
        self._seen = seen
        if waiting or self.newest is None:
            self._idle_since = None
            return None
        if self._idle_since is None:
            self._idle_since = seen
        if seen - self._stretch > _DELAY_MEMORY_SECONDS:
            self._delays, self._stretch = [0, self._delays[0]], seen
        self._reached.append((seen, self._now(wall)))
        now = None
        while seen - self._reached[0][0] >= _GRACE_SECONDS:
            now = self._reached.popleft()[1] - max(self._delays)
        if now is None or seen < self._no_ticks_until:
            return None
        if self._ticked is not None and now < self._ticked + _TICK:
            return None
        self._ticked = now
        return now

    def _now(self, wall: int) -> int:
        """A sender's clock that runs fast must not make the other series look silent."""
        assert self.newest is not None
        idle = 0.0 if self._idle_since is None else (self._seen or 0.0) - self._idle_since
        return min(self.newest + int(idle * SECOND), wall)
