"""Which format a source is in: by option, first bytes, content or suffix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tsmon.errors import InputError
from tsmon.io.fields import Fields, FileFormat
from tsmon.io.formats import metrics, tables
from tsmon.io.formats.arff import arff_rows
from tsmon.io.formats.delimited import delimited_rows
from tsmon.io.formats.records import json_rows, line_protocol_rows
from tsmon.io.formats.rows import RowChunks
from tsmon.io.formats.text import Text
from tsmon.io.source import FORMAT_OF_SUFFIX, InputFile, Upload

_MAGIC: dict[bytes, FileFormat] = {
    b"PAR1": "parquet",
    b"PK\3\4": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
}


def is_file(origin: Any) -> bool:
    return isinstance(origin, str | os.PathLike | Upload)


@contextmanager
def errors_in(source: InputFile | None) -> Iterator[None]:
    """Put the file's name in front of what goes wrong."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source.label}: {error}" if source else str(error)) from None
    except MemoryError:
        raise InputError(
            f"{source.label if source else 'the table'} does not fit in memory"
        ) from None


def open_rows(source: InputFile, fields: Fields, melt: bool) -> RowChunks:
    """`melt` gives each field of a labelled metric a row of its own."""
    with source.open() as stream:
        format = fields.format or _MAGIC.get(stream.read(4))
    if format == "parquet" or (not format and FORMAT_OF_SUFFIX.get(source.suffix) == "parquet"):
        return tables.parquet_rows(source)
    if format == "excel":
        return tables.workbook_rows(source, fields)
    text = Text(source, fields.encoding)
    match format or _text_format(text.head(), source.suffix):
        case "json":
            rows = json_rows(text, fields, melt)
        case "line":
            rows = line_protocol_rows(text, fields, melt)
        case "arff":
            rows = arff_rows(text)
        case _:
            rows = delimited_rows(text, fields)
    if text.encoding not in (None, "utf_8"):
        rows.description += f", encoding {text.encoding}"
    return rows


def _text_format(head: str, suffix: str) -> FileFormat:
    if not head.strip():
        raise InputError("the file is empty")
    if (named := FORMAT_OF_SUFFIX.get(suffix)) in ("json", "line", "arff"):
        return named
    lines = (line.strip() for line in head.splitlines())
    first = next((line for line in lines if line and line[0] not in "#%"), "")
    if first.lower().startswith(("<!doctype", "<html", "<?xml", "<table")):
        raise InputError("this is HTML or XML, which cannot be read; export it as CSV")
    if first.lower().startswith(("@relation", "@attribute")):
        return "arff"
    if first[:1] == "{" or (first[:1] == "[" and not first[1:2].isalpha()):
        return "json"
    with suppress(InputError):
        if suffix not in (".csv", ".tsv") and metrics.from_line(first):
            return "line"
    return "csv"
