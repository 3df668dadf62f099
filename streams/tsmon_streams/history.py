"""History in a store: loading it, so that the live service starts warm, and reading it back."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from tsmon.alerts.alert import Alert
from tsmon.batch import Batch
from tsmon.engine.processor import Feedback, Outcome, Processor
from tsmon.errors import InputError
from tsmon.monitors.delegating import Delegating
from tsmon.monitors.settings import MonitorSettings
from tsmon.settings import Settings
from tsmon_streams.store.alerts import read_verdicts
from tsmon_streams.store.database import Store, StoreMissing, open_store
from tsmon_streams.store.monitors import keeps_scale
from tsmon_streams.store.partitions import HISTORY, Claim, has_live_partitions
from tsmon_streams.store.rules import record_rules
from tsmon_streams.store.schema import WHOLE
from tsmon_streams.store.workers import is_running
from tsmon_streams.worker.inputs import Flush, Input, Seal, Tick
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff
from tsmon_streams.worker.validation import bad_name

_STEP_POINTS = 250_000
_CHECKPOINT_STEPS = 40
_UNFINISHED = "history, still loading"


@contextmanager
def loading(url: str, monitor: MonitorSettings) -> Iterator[Processor]:
    """A processor whose points, alerts and learning go into a store. It notifies nobody.

    It commits as it goes. What a load that failed has stored is history to the next one, which
    passes over it.
    """
    with open_store(url) as store:
        _check_is_free(store, monitor.name)
        record_rules(store, monitor)
        claim = Claim(store, monitor.name, WHOLE, owner=None)
        no_waiting = threading.Event()
        no_waiting.set()
        load = partial(MonitorPartition, claim, monitor, retry=Backoff(no_waiting))
        if claim.progress.source not in (None, HISTORY):  # a worker's state, or a failed load's
            _Loader(load()).finish()
        claim.progress.source = _UNFINISHED
        # Each input has its own clock, by which the series of other inputs are not to be judged.
        loader = _Loader(load(on_demand=monitor.kind.plain))
        yield loader
        loader.finish()
        store.shrink()


def with_stored_scales(url: str, settings: Settings) -> Settings:
    """The settings by which files are read in the scale of the series that they will add to."""
    try:
        with open_store(url, create=False) as store:
            monitors = tuple(
                replace(one, fields=replace(one.fields, keeps_scale=keeps_scale(store, one.name)))
                for one in settings.monitors
            )
    except StoreMissing:
        return settings
    return replace(settings, monitors=monitors)


def stored_verdicts(url: str, monitor: str) -> list[tuple[Alert, bool | None]]:
    """Each stored alert of a monitor, and whether people have marked it true or false."""
    with open_store(url, create=False) as store:
        return read_verdicts(store, monitor)


def _check_is_free(store: Store, monitor: str) -> None:
    if has_live_partitions(store, monitor):
        raise InputError(
            f"Monitor {monitor!r} has already read from Kafka into this store. Publish the file "
            "with `tsmon send`, or load it under another monitor's name."
        )
    if is_running(store, monitor):
        raise InputError(f"A worker is running monitor {monitor!r} on this store. Stop it first.")


class _Loader(Delegating):
    def __init__(self, partition: MonitorPartition) -> None:
        super().__init__(partition.state.processor)
        self._partition = partition
        self._uncommitted = self._steps = 0
        partition.relearn(math.inf)

    def process(self, batch: Batch) -> Outcome:
        if problem := bad_name(batch):
            raise InputError(f"Cannot store a series: {problem}")
        if len(batch) and batch.timed:
            progress, newest = self._partition.progress, int(batch.times.max())
            progress.newest = max(progress.newest or newest, newest)
        return self._apply(batch)

    def tick(self, now: int) -> Outcome:
        return self._apply(Tick(now))

    def flush(self) -> Outcome:
        return self._apply(Flush())

    def tell(self, feedback: Feedback) -> None:
        self._apply(feedback)

    def seal(self) -> None:
        self._apply(Seal())

    def commit(self, checkpoint: bool) -> None:
        self._partition.commit()
        self._uncommitted, self._steps = 0, self._steps + 1
        for _ in self._partition.checkpoint() if checkpoint else ():
            pass

    def finish(self) -> None:
        self.seal()
        self.commit(checkpoint=True)
        self._partition.progress.source = HISTORY
        self._partition.commit()

    def _apply(self, given: Input) -> Outcome:
        outcome = self._partition.apply(given)
        self._uncommitted += len(outcome.points.batch)
        if self._uncommitted >= _STEP_POINTS:
            self.commit(checkpoint=(self._steps + 1) % _CHECKPOINT_STEPS == 0)
        return outcome
