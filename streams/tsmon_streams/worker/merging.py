"""When the rows of several parts can be processed in time order."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from tsmon.batch import Batch
from tsmon.engine.rows import NEVER
from tsmon.monitors.clock import SharedClock
from tsmon_streams.sources.source import Backlog
from tsmon_streams.worker.inputs import Hold

EVERYTHING = 2**63 - 1
_IDLE_SECONDS = 1.0  # after which a part that is caught up no longer holds the others back
_HELD_ROWS = 200_000  # of one part, before it has to wait for the others


class Merger:
    def __init__(self, held: Sequence[Hold]) -> None:
        self._clocks: defaultdict[int, SharedClock] = defaultdict(SharedClock)
        self._reached: dict[int, int] = {}  # by most of a part's senders
        self._newest: dict[int, int] = {}  # of its latest rows, which may be stamped ahead
        self._arrived: dict[int, float] = {}
        for hold in held:
            self.arrived(hold.part, hold.batch, 0.0)

    def arrived(self, part: int, batch: Batch, at: float) -> None:
        voted = self._clocks[part].estimate(batch)
        self._reached[part] = NEVER if voted is None else voted
        self._newest[part] = max(int(batch.times.max()), self._reached[part])
        self._arrived[part] = at

    def watermark(self, backlogs: Mapping[int, Backlog | None]) -> int | None:
        """No part should bring an earlier time. None if a part has yet to show its times."""
        times = []
        for part, backlog in backlogs.items():
            if backlog is None or backlog.waiting:
                times.append(self._reached.get(part, NEVER))
            elif backlog.seen - self._arrived.get(part, 0.0) < _IDLE_SECONDS:
                # It has nothing more to bring, so the others need not wait for its slow senders.
                times.append(self._newest.get(part, NEVER))
        return None if NEVER in times else min(times, default=EVERYTHING)

    def parts_to_pause(self, held: Sequence[Hold], watermark: int | None) -> list[int]:
        """The parts that hold many rows and are not the ones waited for."""
        rows: Counter[int] = Counter()
        for hold in held:
            rows[hold.part] += len(hold.batch)
        return [
            part
            for part, count in rows.items()
            if count > _HELD_ROWS and (watermark is None or self._reached[part] > watermark)
        ]
