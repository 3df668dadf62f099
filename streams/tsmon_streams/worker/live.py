"""A partition that is fed live: the wall clock and the source's backlog become inputs here."""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import Outage, SeriesLimit
from tsmon_streams.export.names import without_exported
from tsmon_streams.settings import ServiceSettings
from tsmon_streams.sources.source import Backlog, Delivery, Source
from tsmon_streams.store.partitions import HISTORY
from tsmon_streams.worker.clock import EventClock
from tsmon_streams.worker.inputs import Flush, Hold, Note, Release, Remember, Tick
from tsmon_streams.worker.memory import spare_bytes
from tsmon_streams.worker.merging import EVERYTHING, Merger
from tsmon_streams.worker.moves import Moves
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.relearning import engine_of
from tsmon_streams.worker.state import joined
from tsmon_streams.worker.validation import rejected_as_undated, validate

_FEWEST_SERIES = 500  # that a partition may have, however short the memory is
_IDLE_COMMIT = 2 * SECOND  # keeps the stored lag fresh, and finds out about a new owner
_STALL = 5 * SECOND  # between two steps, as when the store is away
_LONG_STALL = 120 * SECOND  # senders give up by then, though a frozen source saw none of them
_CURRENT_SECONDS = 5.0  # since nothing was waiting, within which a partition counts as caught up


class LivePartition:
    def __init__(
        self, partition: MonitorPartition, settings: ServiceSettings, moves: Moves | None = None
    ) -> None:
        self.moves = moves
        self.partition, self.progress = partition, partition.progress
        self.clock = EventClock(partition.progress.newest, settings.max_delay)
        self._heard = partition.progress.updated  # when its source was last known to work
        self._settings = settings
        aggregate = partition.settings.aggregate
        self._by = aggregate.by if aggregate else None
        self._merger = Merger(partition.state.held)
        self._drained = float("-inf")
        self._delivered = False
        self._source: str | None = None
        self._opened: Source | None = None

    @property
    def needs_commit(self) -> bool:
        idle = time.time_ns() - self.progress.updated
        return self._delivered or self.partition.has_results or idle > _IDLE_COMMIT

    def take(self, deliveries: Sequence[tuple[str, Delivery]], merge: bool) -> None:
        """Each delivery comes with the label of its position."""
        self._excuse_stall()
        wall = time.time_ns()
        batches: list[Batch] = []
        self.partition.origins.add([delivery for _, delivery in deliveries])
        for label, delivery in deliveries:
            batch, aside = validate(
                delivery.batch, delivery.place, wall, self._settings.max_ahead, self._by
            )
            if self._settings.remote_write:
                batch = without_exported(batch)
            delivery.refused.extend(aside)
            self.partition.reject([*delivery.rejections, *aside])
            if delivery.undated is not None:
                self._keep_undated(delivery.undated, wall)
            if delivery.position is not None:
                self.progress.positions[label] = delivery.position
            if delivery.receipts:
                self.partition.apply(Remember(list(delivery.receipts)))
            if delivery.notes:
                self.partition.apply(Note(dict(delivery.notes)))
            if delivery.feedback:
                self._process(batches)
                for feedback in delivery.feedback:
                    self.partition.offer(feedback)
            if len(batch):
                if self.progress.source == HISTORY:  # the gap since history is no silence
                    self.partition.apply(Outage(int(batch.times.min())))
                    self.progress.source = self._source
                self.clock.arrived(batch, wall)
                if merge:
                    self._merger.arrived(delivery.part, batch, time.monotonic())
                    self.partition.apply(Hold(delivery.part, batch))
                else:
                    batches.append(batch)
        self._process(batches)
        self.progress.newest = self.clock.newest
        self._delivered = True

    def advance(self, backlogs: Mapping[int, Backlog | None]) -> list[int]:
        """Release merged rows and let idle time pass. Gives the parts that should wait."""
        self._excuse_stall()
        state, now, wall = self.partition.state, time.monotonic(), time.time_ns()
        watermark = self._merger.watermark(backlogs) if state.held else EVERYTHING
        if state.held and watermark is not None:
            self._offer(Release(watermark))
        known = [backlog for backlog in backlogs.values() if backlog is not None]
        self.progress.lag = sum(b.waiting for b in known) if len(known) == len(backlogs) else None
        if self.progress.lag is not None and known:
            self._heard = wall
            if not self.progress.lag:
                self._drained = now
            tick = self.clock.tick(min(b.seen for b in known), self.progress.lag, wall)
            if tick is not None:
                self._offer(Tick(min(tick, watermark or tick)))
        self.progress.caught_up = now - self._drained < _CURRENT_SECONDS
        return self._merger.parts_to_pause(state.held, watermark)

    def begin(self, source: Source) -> None:
        self._source, self._opened = source.description, source
        if self.progress.source != HISTORY:
            self.progress.source = self._source
        self._excuse_downtime(source, longer_than=0)

    def _excuse_stall(self) -> None:
        """An excuse costs an aggregate its totals, which are whole if all that was sent waited."""
        if source := self._opened:
            is_whole = self.partition.settings.aggregate and source.turned_away <= self._heard
            self._excuse_downtime(source, _LONG_STALL if is_whole else _STALL)

    def _excuse_downtime(self, source: Source, longer_than: int) -> None:
        """If nobody was listening until now, the gap is no sensor's silence."""
        wall, newest = time.time_ns(), self.clock.newest
        down = wall - self._heard
        if source.misses_downtime and down > longer_than:
            self._heard = wall
            if newest is not None:
                until = min(newest + down, wall)
                self.partition.apply(Outage(until))
                if self.partition.settings.aggregate:
                    first, last = (np.datetime64(at // SECOND, "s") for at in (newest, until))
                    message = (
                        f"Events from {first}Z to {last}Z may have been missed, so the totals of "
                        "the intervals that this touches are left out."
                    )
                    source.notices.append(("totals left out", message))

    def lacked_room(self) -> bool:
        """Whether a series has gone without detectors since the last call."""
        if not (engine := engine_of(self.partition.state.processor)):
            return False
        lacked, engine.room.lacking = engine.room.lacking, False
        return lacked

    def committed(self) -> None:
        self._delivered = False
        if self.moves:
            self.moves.committed()

    def _keep_undated(self, undated: Batch, wall: int) -> None:
        batch, aside = validate(undated, lambda _: None, wall, self._settings.max_ahead)
        if self.partition.state.processor.spans_series:  # its points need not be its readings
            aside += rejected_as_undated(batch)
        else:
            self.partition.keep_unscored(batch)
        self.partition.reject(aside)

    def _process(self, batches: list[Batch]) -> None:
        for batch in joined(batches):
            if self.moves:
                self.moves.before(batch)
            self.partition.adopt_series(batch)
            self._offer(batch)
        batches.clear()

    def flush(self) -> None:
        """No more will come, so let go of the rows that wait."""
        self._offer(Release(EVERYTHING))
        self._offer(Flush())

    def _offer(self, given: Batch | Release | Tick | Flush) -> None:
        """The memory is an input too, so that the journal refuses the same series again."""
        # Half, since other monitors grow at the same time and a series' size is an estimate.
        processor, spare = self.partition.state.processor, spare_bytes() // 2
        engine = engine_of(processor)
        scored = max(engine.scored_capacity(spare), _FEWEST_SERIES) if engine else None
        self.partition.apply(SeriesLimit(max(processor.capacity(spare), _FEWEST_SERIES), scored))
        self.partition.offer(given)
