"""What a replay reads: files, DataFrames, or batches from elsewhere. Each is read only once."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tsmon.batch import Batch
from tsmon.engine.processor import Feedback
from tsmon.errors import InputError
from tsmon.io.reader import SeriesReader
from tsmon.io.source import expand
from tsmon.monitors.settings import MonitorSettings
from tsmon.offline.inputs.recording import Recording, record
from tsmon.offline.inputs.spool import Spool
from tsmon.offline.parallel import in_parallel, worth_processes
from tsmon.offline.progress import Meter, Progress
from tsmon.threads import map_threads, thread_count

_READING_BYTES = 20  # roughly, in a file


@dataclass
class Notes:
    """What a feed finds beside its rows, and adds here as it reads."""

    warnings: list[str] = field(default_factory=list)
    feedback: list[Feedback] = field(default_factory=list)


@dataclass(frozen=True)
class BatchFeed:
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
        self._others = [each for each in given if not isinstance(each, str | os.PathLike)]
        self.per_file = per_file
        self._recorder = _Recorder(Spool(), per_file, since, until)
        self._read: dict[Any, list[Recording]] = {}

    def recordings(
        self, monitor: MonitorSettings, progress: Progress | None = None, n_jobs: int | None = None
    ) -> list[Recording]:
        """Each input as this monitor's fields read it."""
        has_feed = any(isinstance(source, BatchFeed) for source in self._others)
        reading = monitor.input_fields, (monitor.name, repr(monitor.source)) if has_feed else None
        if reading not in self._read:
            sources = [*self.paths, *self._others]
            meter = Meter(progress, len(sources))
            if self._are_many_small_files(n_jobs):
                self._read[reading] = list(self._in_processes(monitor, meter, n_jobs))
            else:
                read = partial(self._recorder.read, monitor=monitor, meter=meter)
                self._read[reading] = map_threads(read, sources, n_jobs)
        return self._read[reading]

    def _are_many_small_files(self, n_jobs: int | None) -> bool:
        if self._others or not all(path.is_file() for path in self.paths):
            return False
        readings = [path.stat().st_size // _READING_BYTES for path in self.paths]
        return worth_processes(readings, n_jobs)

    def _in_processes(
        self, monitor: MonitorSettings, meter: Meter, n_jobs: int | None
    ) -> Iterator[Recording]:
        # Workers live on between calls, in the working folder that they started in.
        read = partial(self._recorder.read, monitor=monitor, meter=None)
        calls = (partial(read, path.absolute()) for path in self.paths)
        recordings, adopt = in_parallel(calls, thread_count(n_jobs)), self._recorder.spool.adopt
        for path, recording in zip(self.paths, recordings, strict=True):
            blocks = [replace(block, entry=adopt(block.entry)) for block in recording.blocks]
            meter.add(1)
            yield replace(recording, name=str(path), blocks=blocks)


@dataclass(frozen=True)
class _Recorder:
    spool: Spool
    per_file: bool
    since: int | None
    until: int | None

    def read(self, source: Any, monitor: MonitorSettings, meter: Meter | None) -> Recording:
        if isinstance(source, BatchFeed):
            notes = Notes()
            batches = self._in_range(source.name, source.read(monitor, notes))
            return replace(record(source.name, batches, self.spool), **vars(notes))
        reader = SeriesReader(source, monitor.input_fields)
        name = str(source) if isinstance(source, Path) else reader.name
        if any((rule.low, rule.high) != (None, None) for rule in (monitor, *monitor.series)):
            for column, unit in reader.rescaled().items():
                raise InputError(
                    f"{name}: {column!r} is written in {unit}, and `low` and `high` have no unit. "
                    f'Say which they are in, as with fields.units = ["{unit}"].'
                )
        batches = self._in_range(name, self._from_file(reader, meter or Meter(None, 0)))
        return replace(
            record(name, batches, self.spool),
            fields=reader.fields,
            inferred=reader.inferred(),
            warnings=reader.quality(),
        )

    def _from_file(self, reader: SeriesReader, meter: Meter) -> Iterator[Batch]:
        done = 0.0
        for batch in reader:
            yield _named_after(reader.name, batch) if self.per_file else batch
            meter.add(reader.progress - done)
            done = reader.progress

    def _in_range(self, name: str, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if not batch.timed and (self.since, self.until) != (None, None):
                raise InputError(f"{name} has no time column, so no time range can be cut from it.")
            if self.since is not None:
                batch = batch.take(batch.times >= self.since)
            if self.until is not None:
                batch = batch.take(batch.times < self.until)
            yield batch


def _named_after(file: str, batch: Batch) -> Batch:
    """With no key, a batch's one name is the file's already."""
    names = [f"{file}/{key}" for key in batch.names] if batch.keyed else batch.names
    return replace(batch, names=names, keyed=True)
