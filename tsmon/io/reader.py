"""The series in a file or DataFrame."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from tsmon.arrays import Bools, Floats, Ints
from tsmon.batch import Batch, concatenate
from tsmon.errors import InputError
from tsmon.io import limits, naming, report
from tsmon.io.cells.arrow import as_text, column, distinct, first_fit
from tsmon.io.cells.labels import BLANK, read_ids, read_keys, read_tags
from tsmon.io.cells.numbers import Numbers
from tsmon.io.cells.times import ISO_TYPES, NO_TIME
from tsmon.io.cells.units import KNOWN
from tsmon.io.cells.zones import RepeatedHour, to_utc
from tsmon.io.fields import Fields
from tsmon.io.formats.choice import errors_in, is_file, open_rows
from tsmon.io.formats.day_rows import by_time_of_day
from tsmon.io.formats.rows import CHUNK_CELLS, Expected, text_table
from tsmon.io.formats.tables import frame_rows
from tsmon.io.infer.columns import Kind
from tsmon.io.infer.survey import survey
from tsmon.io.infer.timing import Timing
from tsmon.io.prefetch import prefetched
from tsmon.io.source import InputFile, Upload


class SeriesReader:
    """Batches of readings from a file or a DataFrame.

    Iterate over it to read in bounded memory, or call `read()` for one batch. `inferred()` says how
    the file is read, and afterwards `quality()` says what was missing or left out.

    Args:
        source: A path, an `Upload` or a DataFrame.
        fields: What should not be inferred.
        growing: Whether rows are still being added to the file.

    Example:
        >>> from tsmon.io import Upload
        >>> reader = SeriesReader(Upload("boiler.csv", b"Zeit;temp\\n13.03.2026 18:00;21,4\\n"))
        >>> batch = reader.read()
        >>> batch.by_column().names, batch.values.tolist(), reader.fields.decimal
        (['temp'], [[21.4]], ',')
    """

    def __init__(self, source: Any, fields: Fields | None = None, *, growing: bool = False) -> None:
        self._given = fields or Fields()
        self._source = InputFile(source) if is_file(source) else None
        with errors_in(self._source):
            file = self._source
            self._rows = open_rows(file, self._given, melt=True) if file else frame_rows(source)
            if not growing:  # which is followed line by line
                self._rows = by_time_of_day(self._rows, self._given.named())
            self._layout, self._whole = survey(self._rows, self._given, growing)
            self._numbers = {name: self._numbers_of(name) for name in self._layout.values}
        values = self._layout.values
        self._columns = tuple(naming.field_names(values)) if self._layout.by_field else values
        self.name = self._source.name if self._source else self._frame_name()
        self.on_text: Callable[[str, str], None] | None = None  # a column, and a cell not plain
        self.progress = 0.0  # the share read so far
        self.counts = report.ReadCounts()

    def _numbers_of(self, name: str) -> Numbers:
        each = self._layout.columns[name]
        kept = self._given.keeps_scale  # which for a file is its commonest unit
        own = [unit for unit in sorted(each.units, key=bool) if kept or unit not in KNOWN]
        return naming.numbers_of(name, (*self._given.units, *own), each.mark, kept)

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

    def rescaled(self) -> dict[str, str]:
        """The columns whose every cell is converted to a unit that nobody chose, with their own."""
        found = {}
        for name in () if self._given.keeps_scale else self._numbers:
            units = self._layout.columns[name].units
            if units and all(naming.default_factor(name, u, self._given.units) != 1 for u in units):
                found[name] = units[0]
        return found

    def left_out(self) -> dict[str, str]:
        """The columns that are not read, other than by choice, with the reason."""
        reasons = self._layout.left_out.items()
        return {n: why for n, why in reasons if why not in ("", "ignored", "not chosen", "zone")}

    def inferred(self) -> list[str]:
        """How the file is read, a line a subject."""
        return report.inferred(self._rows, self._layout, self._numbers)

    def quality(self) -> list[str]:
        """What was missing or left out, once the file has been read."""
        return report.quality(self._rows, self._layout, self.counts)

    def read(self) -> Batch:
        return concatenate(list(self))

    def read_more(self, source: Upload) -> Batch:
        """Later rows of a growing file, under its header, read as the first were."""
        more = copy(self)
        more._source, more._whole = InputFile(source), None
        with errors_in(more._source):
            more._rows = open_rows(more._source, self.fields, melt=True)
        return more.read()

    @property
    def header(self) -> list[str]:
        return list(self._layout.columns)

    def have_times(self, rows: list[list[str]]) -> Bools:
        """Which rows of cells under the header hold a time. A row may lack its last cells."""
        if not rows or (clock := self._layout.timing) is None:
            return np.zeros(len(rows), bool)
        names = [*clock.names, *filter(None, [clock.zone_column])]
        places = list(map(self.header.index, names))
        cells = [[row[at] if at < len(row) else "" for at in places] for row in rows]
        return np.asarray(clock.read(text_table(cells, names))[0] != NO_TIME)

    def __iter__(self) -> Iterator[Batch]:
        self.counts = report.ReadCounts()
        self._repeated_hour: RepeatedHour | None = None
        with errors_in(self._source):
            whole = self._whole
            for table in (
                prefetched(self._rows.chunks(self._expected())) if whole is None else [whole]
            ):
                self.progress = self._source.progress if self._source else 1.0
                # A batch has every value column, though a chunk of JSON may have few of them.
                size = 8 * CHUNK_CELLS // max(len(self._numbers), 1)
                for start in range(0, max(table.num_rows, 1), size):
                    yield self._batch(table.slice(start, size))
            self.progress = 1.0
            self.counts.check(self._layout)

    def _expected(self) -> Expected:
        """The types that give the same result as the sample's text does."""
        layout, kinds = self._layout, {}
        for name, numbers in self._numbers.items():
            each = layout.columns[name]
            if numbers.decimal == "." and each.kind is Kind.NUMBER and set(each.units) <= {""}:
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
            parts = [column(table, name) for name in layout.key]
            names, codes = read_keys(parts, self._given.key is None and layout.by_field)
            if self._rows.beside_rows:  # which have no key, and belong to the file as a whole
                names = [self.name if name == BLANK else name for name in names]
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
            on_text = partial(self.on_text, name) if self.on_text else None
            values[:, place] = numbers.read(column(table, name), counts.unread[name], on_text)
        counts.note_values(values, set(table.column_names).difference(layout.columns))
        if layout.truths:
            self._drop_unwatched(table, values, names, codes)
        return Batch(
            names,
            codes,
            times,
            values,
            layout.values if self._given.amount else self._columns,
            read_ids(column(table, layout.event_id)) if layout.event_id else None,
            {tag: read_tags(column(table, name)) for tag, name in layout.tags.items()},
            keyed=bool(layout.key),
            timed=bool(layout.timing),
            by_field=layout.by_field,
            sparse=layout.by_field and (bool(layout.truths) or not self._rows.same_columns),
        )

    def _drop_unwatched(
        self, table: pa.Table, values: Floats, names: list[str], codes: Ints
    ) -> None:
        """As `naming.readings` does with the true and false of one record."""
        layout, unwatched = self._layout, np.zeros(values.shape, bool)
        keys = names if layout.key else [None]
        for place in map(layout.values.index, layout.truths):
            watched = [naming.is_watched(key, self._columns[place], self._given) for key in keys]
            cells, places = distinct(as_text(column(table, layout.values[place])))
            truth = np.array(list(map(naming.is_truth, cells)), bool)
            unwatched[:, place] = truth[places] & ~np.array(watched, bool)[codes]
        values[unwatched & (~unwatched & ~np.isnan(values)).any(axis=1, keepdims=True)] = np.nan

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
