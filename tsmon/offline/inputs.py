"""What a replay reads: files, DataFrames, or batches from elsewhere. Each is read only once."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tsmon.batch import Batch
from tsmon.engine.processor import Feedback
from tsmon.errors import InputError
from tsmon.io.reader import SeriesReader
from tsmon.io.source import expand
from tsmon.monitors.settings import MonitorSettings
from tsmon.offline.progress import Meter, Progress
from tsmon.offline.recording import Recording, record
from tsmon.offline.spool import Spool
from tsmon.threads import map_threads


@dataclass
class Notes:
    """What a feed finds beside its rows, and adds here as it reads."""

    warnings: list[str] = field(default_factory=list)
    feedback: list[Feedback] = field(default_factory=list)


@dataclass(frozen=True)
class Feed:
    """Batches from a topic or a store, in any order."""

    name: str
    read: Callable[[MonitorSettings, Notes], Iterable[Batch]]


class Inputs:
    """Pass one to `replay` again and again to try several settings on rows already read.

    `data` is a path, folder, glob, DataFrame, upload or feed, or a list of them. `since` and
    `until` are in nanoseconds; a row at `until` is left out.
    """

    def __init__(
        self, data: Any, per_file: bool = False, since: int | None = None, until: int | None = None
    ) -> None:
        given = list(data) if isinstance(data, list | tuple | Iterator) else [data]
        if not given:
            raise InputError("There is nothing to replay: give at least one file.")
        self.paths = expand(each for each in given if isinstance(each, str | os.PathLike))
        self._sources = [*self.paths, *(s for s in given if not isinstance(s, str | os.PathLike))]
        self._per_file, self._since, self._until = per_file, since, until
        self._has_feed = any(isinstance(source, Feed) for source in self._sources)
        self._spool = Spool()
        self._read: dict[Any, list[Recording]] = {}

    def recordings(
        self, monitor: MonitorSettings, progress: Progress | None = None, n_jobs: int | None = None
    ) -> list[Recording]:
        """Each input as this monitor's fields read it."""
        reading = monitor.fields, (monitor.name, repr(monitor.source)) if self._has_feed else None
        if reading not in self._read:
            meter = Meter(progress, len(self._sources))
            self._read[reading] = map_threads(
                lambda source: self._record(source, monitor, meter), self._sources, n_jobs
            )
        return self._read[reading]

    def _record(self, source: Any, monitor: MonitorSettings, meter: Meter) -> Recording:
        if isinstance(source, Feed):
            notes = Notes()
            batches = self._in_range(source.name, source.read(monitor, notes))
            return replace(record(source.name, batches, self._spool), **vars(notes))
        reader = SeriesReader(source, monitor.fields)
        name = str(source) if isinstance(source, Path) else reader.name
        batches = self._in_range(name, self._from_file(reader, meter))
        return replace(
            record(name, batches, self._spool),
            fields=reader.fields,
            inferred=reader.inferred(),
            warnings=reader.quality(),
        )

    def _from_file(self, reader: SeriesReader, meter: Meter) -> Iterator[Batch]:
        done = 0.0
        for batch in reader:
            yield _named_after(reader.name, batch) if self._per_file else batch
            meter.add(reader.progress - done)
            done = reader.progress

    def _in_range(self, name: str, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if not batch.timed and (self._since, self._until) != (None, None):
                raise InputError(f"{name} has no time column, so no time range can be cut from it.")
            if self._since is not None:
                batch = batch.take(batch.times >= self._since)
            if self._until is not None:
                batch = batch.take(batch.times < self._until)
            yield batch


def _named_after(file: str, batch: Batch) -> Batch:
    """With no key, a batch's one name is the file's already."""
    names = [f"{file}/{key}" for key in batch.names] if batch.keyed else batch.names
    return replace(batch, names=names, keyed=True)
