"""What every kind of monitor offers to replay and to the live worker.

A processor is driven by its inputs alone (batches, ticks and feedback), never by the wall clock
or by how the input is cut, so the same inputs always give the same alerts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from tsmon.alerts.alert import Alert
from tsmon.alerts.stirs import Involvement, Stirs
from tsmon.arrays import Bools, Bytes, Floats, Ints
from tsmon.batch import Batch, concatenate
from tsmon.engine.metric_types import MetricType

SERIES_KEY = "series/"  # a snapshot key of this prefix and a name holds all of that series' state
TYPES_KEY = "metric types"  # and this one holds the types that sources have declared


class Fate(IntEnum):
    """What became of a reading."""

    ACCEPTED = 0  # learnt; and scored, once its series is warm
    MISSING = 1  # empty, infinite or a sentinel
    LATE = 2  # older than its series' last point
    OVERLAP = 3  # no later than sealed history, so probably a second copy
    DUPLICATE = 4  # its event id was seen before, or its metric has a sample of that time
    REFUSED = 5  # of a new series, past the limit on their number


@dataclass(frozen=True)
class Points:
    """Readings with their scores and expected ranges. NaN means no opinion."""

    batch: Batch  # of one column
    scores: Floats
    low: Floats
    high: Floats
    fates: Bytes
    transformed: Floats | None = None  # where some series are counters or angles

    @property
    def seen(self) -> Floats:
        """The values as detectors and alerts' windows have them, such as a counter's rate."""
        return self.batch.values[:, 0] if self.transformed is None else self.transformed

    @classmethod
    def unscored(cls, batch: Batch, fate: Fate = Fate.ACCEPTED) -> Self:
        scores, low, high = np.full((3, len(batch)), np.nan)
        return cls(batch, scores, low, high, np.full(len(batch), fate, np.uint8))


@dataclass(frozen=True)
class Outcome:
    """Every reading comes out once: at once, or when it is no longer held back.

    `alerts` lists an alert when it is raised, with no `end`, and again when it ends or changes.
    One that is over as soon as it is known is listed once, with its `end`.
    """

    points: Points = field(default_factory=lambda: Points.unscored(Batch.empty()))
    alerts: list[Alert] = field(default_factory=list)
    stirs: list[Stirs] = field(default_factory=list)
    involved: list[Involvement] = field(default_factory=list)  # those that have changed


def join(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(
        _join_points([outcome.points for outcome in outcomes if len(outcome.points.batch)]),
        [alert for outcome in outcomes for alert in outcome.alerts],
        [stirs for outcome in outcomes for stirs in outcome.stirs],
        [one for outcome in outcomes for one in outcome.involved],
    )


def _join_points(parts: Sequence[Points]) -> Points:
    if len(parts) <= 1:
        return parts[0] if parts else Outcome().points
    columns = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("scores", "low", "high", "fates")
    )
    points = Points(concatenate([part.batch for part in parts]), *columns)
    if any(part.transformed is not None for part in parts):
        points = replace(points, transformed=np.concatenate([part.seen for part in parts]))
    return points


@dataclass(frozen=True)
class Status:
    """Each series' condition, in columns."""

    names: Sequence[str]
    points: Ints
    last_times: Ints
    learning: Bools
    silent: Bools

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        types = {"points": np.int64, "last_times": np.int64, "learning": bool, "silent": bool}
        columns = (
            np.concatenate([np.zeros(0, kind), *(getattr(part, column) for part in parts)])
            for column, kind in types.items()
        )
        return cls([name for part in parts for name in part.names], *columns)


@dataclass(frozen=True)
class Verdicts:
    """Whether events were truly bad, each with the event time from which that is known."""

    event_ids: NDArray[Any]
    bad: Bools
    known: Ints


@dataclass(frozen=True)
class ShapeName:
    """A user's name for an alert's shape. Alerts raised after `time` that look alike carry it."""

    time: int
    name: str  # empty to take the name off
    alert: Alert
    mute_series: str | None = None  # a series pattern for which look-alikes notify nobody


@dataclass(frozen=True)
class AlertVerdict:
    """A user's verdict on an alert. It bears on its series' look-alikes from after `time`."""

    time: int
    alert: Alert
    real: bool | None  # false mutes them, true keeps them from being muted, and None does neither


@dataclass(frozen=True)
class Outage:
    """Nobody was listening until then, so no series' silence counts from an earlier time."""

    until: int


@dataclass(frozen=True)
class Moved:
    """Another processor has these series now. The next batch, even if empty, ends their alerts."""

    series: list[str]


@dataclass(frozen=True)
class SeriesLimit:
    """New series are refused while there are this many, as they are at `max_series`."""

    most: int
    scored: int | None = None  # while so many have detectors, the others wait for theirs


@dataclass(frozen=True)
class MetricTypes:
    """What a source knows of its metrics, by their names without labels."""

    types: dict[str, MetricType]


Feedback = Verdicts | ShapeName | AlertVerdict | Outage | Moved | SeriesLimit | MetricTypes
Snapshot = Mapping[str, bytes | None]  # None deletes the key


class Processor(Protocol):
    @property
    def spans_series(self) -> bool:
        """Whether series affect each other, so that one processor must see them all, by time."""

    def process(self, batch: Batch) -> Outcome: ...

    def tick(self, now: int) -> Outcome:
        """Event time has reached `now` for every series: notice silence, close intervals."""

    def flush(self) -> Outcome:
        """The input has ended: release what is held back."""

    def tell(self, feedback: Feedback) -> None:
        """Take a verdict, a name or an outage. Telling the same thing twice changes nothing."""

    def seal(self) -> None:
        """What was seen so far is history: later copies of it are overlap, and are not learnt."""

    def capacity(self, spare_bytes: int) -> int:
        """About how many series it could hold in all, with that much more memory."""

    def status(self, changed_only: bool = False) -> Status:
        """All series, or those that have changed since the last snapshot."""

    def snapshot(self, changed_only: bool = False) -> Snapshot:
        """Versioned state: all of it, or the keys that have changed since the last snapshot.

        Values may be made as they are read, so read them before the next call.
        """

    def restore(self, snapshot: Snapshot) -> None:
        """Load state. Series keys stand alone, so they can be loaded later or by another owner."""
