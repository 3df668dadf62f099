"""A partition's event time: its newest reading's, plus the time it has been caught up and idle."""

from tsmon.batch import SECOND

_TICK = SECOND
_GRACE = 2 * SECOND  # for readings that are on their way
_STALL_SECONDS = 10.0  # with no word of the backlog for this long, idle time starts again
_DELAY_MEMORY_SECONDS = 1800.0


class Clock:
    """Times in seconds are monotonic; all others are nanoseconds of event time."""

    def __init__(self, newest: int | None, max_delay: int) -> None:
        self.newest = newest
        self._max_delay = max_delay
        self._idle_since: float | None = None
        self._seen = 0.0
        self._ticked: int | None = None
        self._delays = [0, 0]  # the longest of this stretch of time, and of the one before
        self._stretch = 0.0

    def arrived(self, oldest: int, newest: int, wall: int) -> None:
        """Readings came. Those behind the clock show how long silence must last to be real."""
        if self.newest is not None:
            idle = 0.0 if self._idle_since is None else self._seen - self._idle_since
            delay = min(self.newest + int(idle * SECOND), wall) - oldest
            if delay <= self._max_delay:
                self._delays[0] = max(self._delays[0], delay)
        self.newest = newest if self.newest is None else max(self.newest, newest)
        self._idle_since = None

    def behind(self) -> None:
        self._idle_since = None

    def tick(self, seen: float, wall: int) -> int | None:
        """Nothing was waiting at `seen`. Gives the event time now, if it has moved on enough."""
        if self._idle_since is None or seen - self._seen > _STALL_SECONDS:
            self._idle_since = seen
        self._seen = seen
        if seen - self._stretch > _DELAY_MEMORY_SECONDS:
            self._delays, self._stretch = [0, self._delays[0]], seen
        if self.newest is None:
            return None
        # A clock that runs fast must not make the other series look silent.
        now = min(self.newest + int((seen - self._idle_since) * SECOND), wall)
        now -= max(self._delays) + _GRACE
        if self._ticked is not None and now < self._ticked + _TICK:
            return None
        self._ticked = now
        return now
