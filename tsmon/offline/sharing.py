"""The series of one input, shared out among threads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tsmon.arrays import Bools, Ints
from tsmon.batch import Batch
from tsmon.engine.processor import Feedback, Outcome, Points, Processor, Status, join
from tsmon.offline.recording import recode
from tsmon.threads import map_threads

_CLOCK = "\0clock"  # a series of missing readings, at the times of the other threads' rows


class Team:
    """Several processors that answer as one would. They must hold no reading back."""

    def __init__(self, members: Sequence[Processor]) -> None:
        self._members = members
        self._number_of: dict[str, int] = {}

    def process(self, batch: Batch) -> Outcome:
        batch = batch.by_column()
        owners = (recode(batch.names, self._number_of) % len(self._members))[batch.codes]
        moments = np.append(True, batch.times[1:] != batch.times[:-1])
        merged = Points.unscored(batch)

        def take_share(member: int) -> Outcome:
            # A series falls silent by the times of the whole input, so each member sees them all.
            rows = np.flatnonzero((owners == member) | moments)
            own = owners[rows] == member
            outcome = self._members[member].process(_masked(batch.take(rows), own))
            _copy(outcome.points, np.flatnonzero(own), merged, rows[own])
            return outcome

        outcomes = map_threads(take_share, range(len(self._members)), len(self._members))
        return Outcome(merged, [alert for outcome in outcomes for alert in outcome.alerts])

    def flush(self) -> Outcome:
        return join([member.flush() for member in self._members])

    def tell(self, feedback: Feedback) -> None:
        for member in self._members:
            member.tell(feedback)

    def status(self) -> Status:
        parts = [member.status() for member in self._members]
        names = [name for part in parts for name in part.names]
        real = np.array([name != _CLOCK for name in names], bool)
        columns = (
            np.concatenate([getattr(part, column) for part in parts])[real]
            for column in ("points", "last_times", "learning", "silent")
        )
        return Status([name for name in names if name != _CLOCK], *columns)


def _masked(batch: Batch, own: Bools) -> Batch:
    return replace(
        batch,
        names=[*batch.names, _CLOCK],
        codes=np.where(own, batch.codes, len(batch.names)),
        values=np.where(own[:, None], batch.values, np.nan),
    )


def _copy(source: Points, rows: Ints, target: Points, places: Ints) -> None:
    for column in ("scores", "low", "high", "fates"):
        getattr(target, column)[places] = getattr(source, column)[rows]
