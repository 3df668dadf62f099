"""The series in a file or DataFrame."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from tsmon.arrays import Ints
from tsmon.batch import Batch, concatenate
from tsmon.errors import InputError
from tsmon.io import limits, report
from tsmon.io.cells.arrow import as_text, column, first_fit
from tsmon.io.cells.labels import read_ids, read_keys, read_tags
from tsmon.io.cells.times import ISO_TYPES, NO_TIME
from tsmon.io.cells.zones import RepeatedHour, to_utc
from tsmon.io.fields import Fields
from tsmon.io.formats.choice import errors_in, is_file, open_rows
from tsmon.io.formats.rows import Expected
from tsmon.io.formats.tables import frame_rows
from tsmon.io.infer.survey import survey
from tsmon.io.infer.timing import Timing
from tsmon.io.prefetch import prefetched
from tsmon.io.source import InputFile


class SeriesReader:
    """Batches of readings from a path, an `Upload` or a DataFrame, in bounded memory.

    >>> from tsmon.io import Upload
    >>> reader = SeriesReader(Upload("boiler.csv", b"Zeit;temp\\n13.03.2026 18:00;21,4\\n"))
    >>> batch = reader.read()
    >>> batch.names, batch.values.tolist(), reader.fields.decimal
    (['boiler'], [[21.4]], ',')
    """

    def __init__(self, source: Any, fields: Fields | None = None) -> None:
        self._given = fields or Fields()
        self._source = InputFile(source) if is_file(source) else None
        with errors_in(self._source):
            file = self._source
            self._rows = open_rows(file, self._given, melt=True) if file else frame_rows(source)
            self._layout, self._whole = survey(self._rows, self._given)
            self._numbers = {
                name: self._layout.columns[name].numbers for name in self._layout.values
            }
        self.name = self._source.name if self._source else self._frame_name()
        self.progress = 0.0  # the share read so far
        self.counts = report.ReadCounts()

    def _frame_name(self) -> str:
        first, *others = self._layout.values
        return "value" if others or first.isdigit() else first

    @property
    def fields(self) -> Fields:
        """What was given, with what was inferred."""
        layout, clock = self._layout, self._layout.timing
        marks = {
            each.decimal for each in map(layout.columns.__getitem__, layout.values) if each.marks
        }
        return replace(
            self._given.overridden_by(self._rows.spelling),
            key=layout.key,
            time=clock.names if clock else (),
            values=layout.values,
            event_id=layout.event_id or self._given.event_id,
            zone=clock.zone if clock else self._given.zone,
            time_format=clock.times.format if clock else None,
            date_order=clock.times.order if clock else self._given.date_order,
            decimal=marks.pop() if len(marks) == 1 else self._given.decimal,
        )

    def inferred(self) -> list[str]:
        """How the file is read, a line a subject."""
        return report.inferred(self._rows, self._layout)

    def quality(self) -> list[str]:
        """What was missing or left out, once the file has been read."""
        return report.quality(self._rows, self._layout, self.counts)

    def read(self) -> Batch:
        return concatenate(list(self))

    def __iter__(self) -> Iterator[Batch]:
        self.counts = report.ReadCounts()
        self._repeated_hour: RepeatedHour | None = None
        with errors_in(self._source):
            whole = self._whole
            for table in (
                prefetched(self._rows.chunks(self._expected())) if whole is None else [whole]
            ):
                batch = self._batch(table)
                self.progress = self._source.progress if self._source else 1.0
                yield batch
            self.progress = 1.0
            self.counts.check(self._layout)

    def _expected(self) -> Expected:
        """The types that give the same result as the sample's text does."""
        layout, kinds = self._layout, {}
        for name, numbers in self._numbers.items():
            if numbers.decimal == "." and set(layout.columns[name].units) <= {""}:
                kinds[name] = pa.float64()
        clock = layout.timing
        if clock and len(clock.names) == 1 and "%" not in (clock.times.format or ""):
            cells = layout.columns[clock.names[0]].cells[:100]
            if kind := first_fit(cells, (*ISO_TYPES, pa.int64(), pa.float64())):
                kinds.setdefault(clock.names[0], kind)
        texts = {*layout.key, *layout.tags.values(), layout.event_id}
        return {name: kind for name, kind in kinds.items() if name not in texts}

    def _batch(self, table: pa.Table) -> Batch:
        layout, counts = self._layout, self.counts
        names, codes = [self.name], np.zeros(table.num_rows, np.int64)
        if layout.key:
            names, codes = read_keys([column(table, name) for name in layout.key])
            self._check_keys(names)
        if layout.timing:
            times = self._times(layout.timing, table, names, codes)
        else:
            times = np.arange(counts.rows, counts.rows + table.num_rows)
        counts.rows += table.num_rows
        if (untimed := times == NO_TIME).any() and layout.timing:
            counts.note_untimed(as_text(layout.timing.cells(table.filter(untimed))))
            table, times, codes = table.filter(~untimed), times[~untimed], codes[~untimed]
        values = np.empty((table.num_rows, len(layout.values)))
        for place, (name, numbers) in enumerate(self._numbers.items()):
            values[:, place] = numbers.read(column(table, name), counts.unread[name])
        counts.note_values(values, set(table.column_names).difference(layout.columns))
        return Batch(
            names,
            codes,
            times,
            values,
            layout.values,
            read_ids(column(table, layout.event_id)) if layout.event_id else None,
            {tag: read_tags(column(table, name)) for tag, name in layout.tags.items()},
            keyed=bool(layout.key),
            timed=bool(layout.timing),
        )

    def _times(self, clock: Timing, table: pa.Table, names: list[str], codes: Ints) -> Ints:
        times, local = clock.read(table)
        if not clock.zone:
            return times
        hour = self._repeated_hour = self._repeated_hour or RepeatedHour(times)
        times, skipped = to_utc(
            times, local, clock.zone, lambda row, *both: hour.choose(names[codes[row]], *both)
        )
        self.counts.skipped_hour += skipped
        return times

    def _check_keys(self, names: list[str]) -> None:
        if len(longest := max(names, key=len, default="")) > limits.KEY_LENGTH:
            raise InputError(
                f"the key {longest[:40]!r}… is over the limit of {limits.KEY_LENGTH:,} characters"
            )
        self.counts.keys.update(names)
        if len(self.counts.keys) * len(self._layout.values) > limits.SERIES:
            raise InputError(
                f"the key {'/'.join(self._layout.key)!r} makes more than the limit of "
                f"{limits.SERIES:,} series; choose another with --key"
            )
