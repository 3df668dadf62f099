"""A file's own columns, typed."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsmon.errors import InputError
from tsmon.io import vocabulary
from tsmon.io.cells.arrow import as_mask, as_text, first_fit, is_text, matches, stack, try_cast
from tsmon.io.cells.labels import TIDY, clean
from tsmon.io.cells.times import ISO_TYPES, NO_TIME
from tsmon.io.cells.zones import RepeatedHour, to_utc
from tsmon.io.fields import Fields
from tsmon.io.formats.choice import errors_in, is_file, open_rows
from tsmon.io.formats.rows import RowChunks
from tsmon.io.formats.tables import as_frame
from tsmon.io.infer.columns import ColumnSample, Kind, profile
from tsmon.io.infer.timing import timing
from tsmon.io.prefetch import prefetched
from tsmon.io.report import spellings
from tsmon.io.source import InputFile

_MISSING_TEXT = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")
_TRUTH = "(?i)^(true|false)$"
_ROWS_JUDGED = 20_000
_UTC = pa.timestamp("ns", "UTC")


def read_table(source: Any, fields: Fields | None = None) -> pd.DataFrame:
    """Numbers, times in UTC, text, and categories where the format declares them.

    `attrs["warnings"]` lists the cells that were taken as missing.

    >>> from tsmon.io import Upload
    >>> read_table(Upload("a.csv", b"n;price\\n1;2,50\\n2;3,75")).to_dict("list")
    {'n': [1, 2], 'price': [2.5, 3.75]}
    """
    if not is_file(source):
        return as_frame(source)
    fields, file = fields or Fields(), InputFile(source)
    with errors_in(file):
        rows = open_rows(file, fields, melt=False)
        table, settled = _whole(rows, file, fields)
        if not table.num_columns:
            raise InputError("there are no columns")
        # Many loggers end each line with a separator.
        first, *others = table.column_names
        table = table.select([first, *(n for n in others if not _is_filler(n, table[n]))])
        warnings = [f"{remark}: {times:,}" for remark, times in rows.remarks.items()]
        judged = table.select(
            [n for n in table.column_names if n not in settled and _is_open(table[n], rows.typed)]
        )
        columns = profile(judged, rows.spelling.separator, fields.decimal)
        typed = {name: _typed(each, columns, fields, warnings) for name, each in columns.items()}
    cells = [typed.get(name, table[name]) for name in table.column_names]
    frame = pa.table(cells, names=table.column_names).to_pandas()
    frame.attrs["warnings"] = warnings
    return frame


def _whole(rows: RowChunks, file: InputFile, fields: Fields) -> tuple[pa.Table, set[str]]:
    """All rows, and the columns that need no more typing."""
    chunks = rows.chunks({})
    if (first := next(chunks, None)) is None:
        raise InputError("there are no rows of data")
    if file.progress == 1 or rows.spelling.format != "csv":
        return stack([first, *chunks]), set()
    # The start of a large CSV file shows which columns Arrow can type as it parses.
    start = profile(first.slice(0, _ROWS_JUDGED), rows.spelling.separator, fields.decimal)
    kinds = {name: _plain_type(each, start, fields) for name, each in start.items()}
    expected = {name: kind for name, kind in kinds.items() if kind}
    texts = {name for name, each in start.items() if _is_words(each, fields)}
    tables = []
    for chunk in prefetched(rows.chunks(expected)):
        pairs = zip(chunk.column_names, chunk.columns, strict=True)
        tables.append(pa.table({n: _text(cells) if n in texts else cells for n, cells in pairs}))
    table = stack(tables)
    timed = {name for name in expected if pa.types.is_timestamp(table[name].type)}
    in_utc = [f.with_type(_UTC) if f.name in timed else f for f in table.schema]
    return table.cast(pa.schema(in_utc)), texts | timed


def _is_words(each: ColumnSample, fields: Fields) -> bool:
    """Whether a column is surely text. One word may be a sensor that is still starting up."""
    return each.kind is Kind.TEXT and each.distinct > 3 and not _is_patterned(each, fields)


def _is_patterned(each: ColumnSample, fields: Fields) -> bool:
    return "%" in (fields.time_format or "") and vocabulary.names_time(each.name)


def _plain_type(
    each: ColumnSample, columns: dict[str, ColumnSample], fields: Fields
) -> pa.DataType | None:
    if _is_patterned(each, fields):
        return None
    if each.kind is Kind.TIME and (kind := first_fit(each.cells, ISO_TYPES)):
        return kind if kind.tz or not timing((each.name,), columns, fields).zone else None
    if each.plain is None or each.kind is not Kind.NUMBER or _holds_codes(each):
        return None
    pointed = each.marks and each.decimal == "."
    return pa.float64() if pointed else first_fit(each.cells, [pa.int64()])


def _is_filler(name: str, cells: pa.ChunkedArray) -> bool:
    return vocabulary.is_unnamed(name) and cells.null_count == len(cells)


def _is_open(cells: pa.ChunkedArray, typed: bool) -> bool:
    """Whether the format leaves a column's type, or its zone, to be found."""
    timed = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
    return timed or (not typed and (is_text(cells) or pa.types.is_null(cells.type)))


def _typed(
    each: ColumnSample, columns: dict[str, ColumnSample], fields: Fields, warnings: list[str]
) -> Any:
    unread: Counter[str] = Counter()
    if each.kind is Kind.TIME or _is_patterned(each, fields):
        read = _times(each, columns, fields, unread)
    elif each.kind is Kind.EMPTY:
        return np.full(len(each.cells), np.nan)
    elif each.kind is Kind.NUMBER and not _holds_codes(each):
        read = try_cast(each.cells, pa.int64()) if not each.cells.null_count else None
        if read is None:
            known = each.plain is not None and each.decimal == "."
            read = each.plain if known else each.numbers.read(each.cells, unread)
    else:
        return _truths(_text(each.cells))
    if unread:
        warnings.append(f"{each.name}: {unread.total():,} missing ({spellings(unread)})")
    return read


def _holds_codes(each: ColumnSample) -> bool:
    """Postcodes and long ids are no amounts, and neither is a scale such as 2, 4, "more"."""
    if each.is_whole and matches(each.cells, r"^(0\d{2,}|\d{19,})$").any():
        return True
    statuses = all(word.lower() in vocabulary.STATUS_WORDS for word in each.words)
    wordy = not statuses and each.words.total() > 0.1 * len(each.cells)
    return wordy and each.is_whole and len(np.unique(each.known)) < 8


def _times(
    each: ColumnSample, columns: dict[str, ColumnSample], fields: Fields, unread: Counter[str]
) -> Any:
    clock = timing((each.name,), columns, fields)
    times, local = clock.read(pa.table({each.name: each.cells}))
    if clock.zone:
        hour = RepeatedHour(times)
        times, _ = to_utc(times, local, clock.zone, lambda _, *both: hour.choose(None, *both))
    lost = as_text(each.cells.filter(times == NO_TIME)).drop_null()
    unread.update(cell[:60] for cell in lost.to_pylist())
    return pa.array(times, _UTC, mask=times == NO_TIME)


def _text(cells: pa.Array | pa.ChunkedArray) -> Any:
    spellings = cells.unique().drop_null()
    odd = ~matches(spellings, TIDY) | as_mask(pc.is_in(spellings, pa.array(_MISSING_TEXT)))
    if not odd.any():
        return cells
    spellings = spellings.filter(odd)
    words = [None if word in _MISSING_TEXT else word for word in map(clean, spellings.to_pylist())]
    places = pc.index_in(cells, spellings)
    return pc.if_else(places.is_valid(), pa.array(words, pa.string()).take(places), cells)


def _truths(text: pa.Array) -> pa.Array:
    if (
        len(text)
        and not text.null_count
        and matches(text[:1], _TRUTH).all()
        and matches(text, _TRUTH).all()
    ):
        return pc.equal(pc.utf8_lower(text), "true")
    return text
