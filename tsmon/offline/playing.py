"""One group of inputs through one monitor's processor."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

import numpy as np

from tsmon.alerts.alert import Alert
from tsmon.arrays import Ints
from tsmon.engine.processor import Fate, Feedback, Outcome, Points, Processor, join
from tsmon.errors import InputError
from tsmon.monitors.build import build_processor
from tsmon.monitors.settings import MonitorSettings
from tsmon.offline.groups import Group
from tsmon.offline.hindsight import with_hindsight
from tsmon.offline.spool import Parcel, Spool

OpenProcessor = Callable[[MonitorSettings], AbstractContextManager[Processor]]


def fresh_processor(monitor: MonitorSettings) -> AbstractContextManager[Processor]:
    return nullcontext(build_processor(monitor))


@dataclass
class Played:
    """What came out. Each alert is listed once, as it last stood."""

    alerts: list[Alert] = field(default_factory=list)
    parcels: list[Parcel] = field(default_factory=list)
    fates: Ints = field(default_factory=lambda: np.zeros(len(Fate), np.int64))
    unscored: int = 0  # accepted, but before its series was warm
    series: Sequence[str] = ()
    learning: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    monitor: MonitorSettings
    group: Group
    feedback: Sequence[Feedback] = ()
    hindsight: bool = False
    open_processor: OpenProcessor = fresh_processor

    def play(
        self,
        spool: Spool | None,
        on_points: Callable[[Points], object] | None = None,
        on_readings: Callable[[int], object] | None = None,
    ) -> Played:
        """Points are kept only where there is a spool to keep them in."""
        played = Played()
        alerts: dict[str, Alert] = {}
        with self.open_processor(self.monitor) as processor:
            outcomes = self._outcomes(processor, on_readings)
            for outcome in [with_hindsight(join(list(outcomes)))] if self.hindsight else outcomes:
                alerts.update((alert.id, alert) for alert in outcome.alerts)
                points = outcome.points
                if not len(points.batch):
                    continue
                played.fates += np.bincount(points.fates, minlength=len(Fate))
                if played.fates[Fate.REFUSED]:
                    raise InputError(
                        f"{self.group.recordings[0].name} has more than the limit of "
                        f"{self.monitor.max_series:,} series. Check the key column (--key), "
                        "or raise max_series."
                    )
                accepted = points.fates == Fate.ACCEPTED
                played.unscored += int(np.count_nonzero(np.isnan(points.scores) & accepted))
                if spool:
                    played.parcels.append(spool.put_points(points))
                if on_points:
                    on_points(points)
            status = processor.status()
        played.alerts = list(alerts.values())
        played.series = status.names
        played.learning = [status.names[row] for row in np.flatnonzero(status.learning)]
        return played

    def _outcomes(
        self, processor: Processor, on_readings: Callable[[int], object] | None
    ) -> Iterator[Outcome]:
        # A processor holds feedback back until the event time at which it became known.
        for feedback in self.feedback:
            processor.tell(feedback)
        for batch in self.group.batches():
            yield processor.process(batch)
            if on_readings:
                on_readings(batch.values.size)
        yield processor.flush()
