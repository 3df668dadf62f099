"""A file's own columns: typed for a job, and as they were written for its output."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from tsmon.arrays import Ints
from tsmon.errors import InputError
from tsmon.io import vocabulary
from tsmon.io.cells.arrow import first_fit, is_text, stack
from tsmon.io.cells.numbers import means_missing
from tsmon.io.cells.times import ISO_TYPES
from tsmon.io.column_format import ColumnFormat, Formats, formats_of, require_settled, set_formats
from tsmon.io.column_types import UTC, ColumnTyper, Typed, as_words
from tsmon.io.fields import Fields
from tsmon.io.formats.choice import errors_in, is_file, open_rows
from tsmon.io.formats.rows import RowChunks
from tsmon.io.formats.tables import as_frame
from tsmon.io.infer.columns import profile
from tsmon.io.infer.timing import timing
from tsmon.io.prefetch import prefetched
from tsmon.io.report import spellings
from tsmon.io.source import InputFile
from tsmon.io.spelling import iso_times
from tsmon.io.stdout import format_name

_ROWS_JUDGED = 20_000
_TEXT = pd.StringDtype("pyarrow", np.nan)


def read_table(
    source: Any, fields: Fields | None = None, like: Formats | ColumnFormat | None = None
) -> pd.DataFrame:
    """Read a file as a DataFrame, inferring its format and each column's type.

    Args:
        source: A path, an `Upload` or a DataFrame.
        fields: What should not be inferred.
        like: How to read columns, by name. With a model's `formats` they are read as they were in
            training, and one that the model does not know is no error.

    Returns:
        Numbers, times in UTC, text, and categories where the format declares them. Its
        `attrs["warnings"]` lists the cells that were taken as missing.

    Example:
        >>> from tsmon.io import Upload
        >>> read_table(Upload("a.csv", b"n;price\\n1;2,50\\n2;3,75")).to_dict("list")
        {'n': [1, 2], 'price': [2.5, 3.75]}
    """
    if not is_file(source):
        return as_frame(source)
    table = open_table(source, fields, like)
    table.frame.attrs["warnings"] = table.warnings()
    require_settled(table.frame, like if isinstance(like, dict) else table.frame)
    return table.frame


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """`frame` is typed. A column that can be read in two ways is text, until a job needs it."""

    frame: pd.DataFrame
    unread: dict[str, Counter[str]]
    remarks: list[str]
    cells: Callable[[], pa.Table]  # as the file has them

    def warnings(self, names: Collection[str | None] | None = None) -> list[str]:
        """What was mended, and the words that count as missing in these columns."""
        return self.remarks + [
            f"{name}: {words.total():,} missing ({spellings(words)})"
            for name, words in self.unread.items()
            if words and (names is None or name in names)
        ]

    def with_text(self, names: Iterable[str | None]) -> Self:
        """With these columns as the names that they are written as, so that 1.10 is not 1.1."""
        frame, formats, unread = self.frame.copy(deep=False), formats_of(self.frame), {}
        for name in formats.keys() & set(names) & set(frame.columns):
            if formats[name].kind != "text" and frame[name].dtype.kind not in "iu":
                cells, formats[name], unread[name] = as_words(name, self.cells()[name], None)
                frame[name] = cells.to_pandas()
        set_formats(frame, formats)
        return replace(self, frame=frame, unread=self.unread | unread)

    def as_written(
        self, result: pd.DataFrame, output: Any = ".csv", rows: Ints | None = None
    ) -> pd.DataFrame:
        """A job's result, with the file's own cells wherever the job left them alone.

        `rows` gives the source of each row, if not the same one; -1 for a new row. An `output`
        with types, such as Parquet, keeps as numbers each column in which nothing else is lost.
        """
        formats, columns = formats_of(self.frame), dict(result.reset_index(drop=True).items())
        as_text = format_name(output).lower().removesuffix(".gz").endswith((".csv", ".tsv"))
        for name, old in self.frame.items():
            if name not in formats or (new := columns.get(name)) is None:
                continue
            numeric = old.dtype.kind in "iufb" and new.dtype.kind in "iufb"
            bare = not any(formats[name].units) and all(map(means_missing, self.unread[name]))
            if numeric and bare and not as_text:
                continue
            if not is_text(cells := self.cells()[name]):
                continue
            if (places := rows) is not None and (places < 0).any():
                if numeric:
                    continue
                first = old.drop_duplicates()
                places = first.index.to_numpy()[pd.Index(first).get_indexer(new)]
            if places is not None and not np.array_equal(places, np.arange(len(old))):
                old, cells = old.take(places).reset_index(drop=True), cells.take(places)
            if old.equals(new) or (same := _same(old, new)).all():
                columns[name] = pd.array(cells, _TEXT)
            elif as_text and old.dtype == new.dtype and same[old.notna()].all():  # gaps were filled
                spelled = _spelled(new, formats[name]).cast(cells.type)
                columns[name] = pd.array(pc.if_else(same, cells, spelled), _TEXT)
        return pd.DataFrame(columns, copy=False).set_axis(result.index)


def _same(old: pd.Series, new: pd.Series) -> Any:
    if old.dtype != new.dtype:
        kind = _TEXT if old.dtype == _TEXT else object
        old, new = old.astype(kind), new.astype(kind)
    return ((old == new) | (old.isna() & new.isna())).to_numpy()


def _spelled(values: pd.Series, used: ColumnFormat) -> pa.Array:
    """New cells that can stand among a column's own, and be read back alike."""
    cells = pa.array(values)
    if used.kind != "number":
        return iso_times(cells) if used.kind == "time" else cells
    text = pc.replace_substring(cells.cast(pa.string()), ".", used.decimal or ".")
    return pc.binary_join_element_wise(text, "".join(used.units[:1]), "")


def open_table(
    source: Any,
    fields: Fields | None = None,
    like: Formats | ColumnFormat | None = None,
    missing: Sequence[str] | None = None,
) -> ParsedTable:
    """`like` has a format for some columns, or one for all. `missing` has the words for a gap."""
    fields, file = fields or Fields(), InputFile(source)

    def wanted(names: list[str]) -> Formats:
        given = dict.fromkeys(names, like) if isinstance(like, ColumnFormat) else like or {}
        if missing is None:
            return given
        words = tuple(missing)
        return {n: structs.replace(given.get(n, ColumnFormat()), missing=words) for n in names}

    with errors_in(file):
        rows = open_rows(file, fields, melt=False)
        table, plain = _whole(rows, file, fields, wanted)
        if not table.num_columns:
            raise InputError("there are no columns")
        # Many loggers end each line with a separator.
        first, *others = table.column_names
        table = table.select([first, *(n for n in others if not _is_filler(n, table[n]))])
        remarks = [f"{remark}: {times:,}" for remark, times in rows.remarks.items()]
        formats, typed = wanted(table.column_names), {}
        for name, cells in zip(table.column_names, table.columns, strict=True):
            asked = formats.get(name, ColumnFormat())
            if (own := plain.get(name)) and own.kind == "text":
                typed[name] = as_words(name, cells, asked.missing)
            elif own and not is_text(cells):
                typed[name] = Typed(cells, own, Counter())
        judged = [
            n
            for n in table.column_names
            if n not in typed and _is_open(table[n], rows, formats.get(n))
        ]
        columns = profile(table.select(judged), rows.spelling.separator, fields.decimal)
        shown = {name: own for name, own in plain.items() if name in typed}
        typer = ColumnTyper(columns, fields, formats, shown)
        typed |= {name: typer.typed(name) for name in judged}
    cells = [typed[n].cells if n in typed else table[n] for n in table.column_names]
    frame = pa.table(cells, names=table.column_names).to_pandas()
    typed = {name: typed[name] for name in table.column_names if name in typed}
    set_formats(frame, {name: _placed(each.format, file) for name, each in typed.items()})
    unread = {name: each.unread for name, each in typed.items()}
    again = cache(lambda: stack(list(rows.chunks({}))))
    return ParsedTable(frame, unread, remarks, again if plain else lambda: table)


def _placed(used: ColumnFormat, file: InputFile) -> ColumnFormat:
    return structs.replace(used, doubt=f"{file.label}: {used.doubt}") if used.doubt else used


def _whole(
    rows: RowChunks, file: InputFile, fields: Fields, wanted: Callable[[list[str]], Formats]
) -> tuple[pa.Table, dict[str, ColumnFormat]]:
    """All rows, and the formats of the columns that their start settled."""
    chunks = rows.chunks({})
    if (first := next(chunks, None)) is None:
        raise InputError("there are no rows of data")
    if file.progress == 1 or rows.spelling.format != "csv":
        return stack([first, *chunks]), {}
    # The start of a large CSV file shows which columns Arrow can type as it parses.
    start = profile(first.slice(0, _ROWS_JUDGED), rows.spelling.separator, fields.decimal)
    typer, expected, plain = ColumnTyper(start, fields, wanted(list(start)), {}), {}, {}
    for name, each in start.items():
        if typer.is_words(name):
            plain[name] = ColumnFormat("text")
        elif kind := typer.plain_type(name):
            expected[name] = kind
            plain[name] = ColumnFormat("number", typer.decimal(name), ("",))
        elif typer.is_plain_time(name) and (kind := first_fit(each.cells, ISO_TYPES)):
            zone = timing((name,), start, fields).zone
            if kind.tz or not zone:
                expected[name], plain[name] = kind, ColumnFormat("time", zone=zone)
    table = stack(list(prefetched(rows.chunks(expected))))
    in_utc = [f.with_type(UTC) if pa.types.is_timestamp(f.type) else f for f in table.schema]
    return table.cast(pa.schema(in_utc)), plain


def _is_filler(name: str, cells: pa.ChunkedArray) -> bool:
    return vocabulary.is_unnamed(name) and cells.null_count == len(cells)


def _is_open(cells: pa.ChunkedArray, rows: RowChunks, wanted: ColumnFormat | None) -> bool:
    """Whether the format leaves a column's type, or its zone, to be found."""
    timed = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
    untyped = not rows.typed or (wanted is not None and wanted.kind in ("number", "time"))
    return timed or (untyped and (is_text(cells) or pa.types.is_null(cells.type)))
