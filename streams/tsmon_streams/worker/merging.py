"""When the rows of several parts can be processed in time order."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tsmon_streams.sources.source import Backlog
from tsmon_streams.worker.inputs import Hold

EVERYTHING = 2**63 - 1
_IDLE_SECONDS = 1.0  # after which a part that is caught up no longer holds the others back
_HELD_ROWS = 200_000  # of one part, before it has to wait for the others


class Merger:
    def __init__(self, held: Sequence[Hold]) -> None:
        self._newest: dict[int, int] = {}
        self._arrived: dict[int, float] = {}
        for hold in held:
            self.arrived(hold.part, int(hold.batch.times.max()), 0.0)

    def arrived(self, part: int, newest: int, at: float) -> None:
        self._newest[part] = max(newest, self._newest.get(part, newest))
        self._arrived[part] = at

    def watermark(self, backlogs: Mapping[int, Backlog | None]) -> int | None:
        """No part should bring an earlier time. None if a part has yet to show its times."""
        busy = [
            part
            for part, backlog in backlogs.items()
            if backlog is None
            or backlog.waiting
            or backlog.seen - self._arrived.get(part, 0.0) < _IDLE_SECONDS
        ]
        if any(part not in self._newest for part in busy):
            return None
        return min((self._newest[part] for part in busy), default=EVERYTHING)

    def parts_to_pause(self, held: Sequence[Hold], watermark: int | None) -> list[int]:
        """The parts that hold many rows and are not the ones waited for."""
        rows: Counter[int] = Counter()
        for hold in held:
            rows[hold.part] += len(hold.batch)
        return [
            part
            for part, count in rows.items()
            if count > _HELD_ROWS and (watermark is None or self._newest[part] > watermark)
        ]
