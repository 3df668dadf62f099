"""Files of records: JSON, JSON Lines and line protocol."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
from pyarrow import json

from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.fields import Fields
from tsmon.io.formats import metrics
from tsmon.io.formats.documents import Documents, parse_json
from tsmon.io.formats.rows import Expected, Record, RowChunks, flat_table, record_tables
from tsmon.io.formats.text import Text, thread_shares


def json_rows(text: Text, fields: Fields, melt: bool) -> RowChunks:
    documents = Documents(fields, melt)
    first, line_end, rest = text.head().lstrip().partition("\n")
    if line_end and rest.strip() and _is_json(first):
        rows = RowChunks(lambda _: _line_tables(text, documents), "JSON Lines")
        list(_line_records(1, first.encode(), documents))  # which shows the shape
    else:
        tables = list(record_tables(documents.records(_whole_document(text))))
        rows = RowChunks(lambda _: iter(tables), "JSON")
    rows.declared = documents.declared
    rows.key_end, rows.remarks = documents.key_end, documents.remarks
    rows.same_columns = bool(rows.declared.values)
    return rows


def _is_json(line: str) -> bool:
    with suppress(InputError):
        parse_json(line.encode())
        return True
    return False


def _whole_document(text: Text) -> object:
    data = text.whole()
    try:
        return parse_json(data)
    except InputError:
        # Several documents, one after another, as jq prints them.
        joined, count = re.subn(rb"(?<=[}\]])[ \t\r]*\n\s*(?=[{\[])", b",\n", data)
        if not count:
            raise
        return parse_json(b"[" + joined + b"]")


def _line_tables(text: Text, documents: Documents) -> Iterator[pa.Table]:
    documents.remarks.clear()
    for first, block in text.blocks():
        table = _plain_table(block, documents)
        if table is None:
            yield from record_tables(_line_records(first, block, documents))
        else:
            yield table


def _line_records(first: int, block: bytes, documents: Documents) -> Iterator[Record]:
    for number, line in enumerate(block.splitlines(), first):
        try:
            if line.strip():
                yield from documents.records(parse_json(line))
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None


def _plain_table(block: bytes, documents: Documents) -> pa.Table | None:
    """Arrow's reading of a block whose lines are one flat or nested record each."""
    lines = block[: 2**16].splitlines()
    if documents.declared.key or b"[" in block or len(lines) < 100 or _may_be_too_deep(block):
        return None
    with suppress(pa.ArrowException, InputError):
        sample = next(record_tables(_line_records(1, b"\n".join(lines[:20]), documents)), None)
        table = flat_table(_parse(block, parse_json(lines[0])))
        dated = any(map(pa.types.is_timestamp, table.schema.types))
        if sample and set(sample.column_names) <= set(table.column_names) and not dated:
            return table
    return None


def _may_be_too_deep(block: bytes) -> bool:
    """Whether a line opens many objects. Arrow would follow them to any depth."""
    marks = block.translate(None, bytes(set(range(256)) - set(b"{\n")))
    return b"{" * limits.NESTING in marks


def _parse(block: bytes, first: object) -> pa.Table:
    """Text is declared as text, since Arrow would read times and drop their zones."""

    def texts(node: object) -> list[tuple[str, pa.DataType]]:
        cells = node.items() if isinstance(node, dict) else ()
        return [
            (name, pa.string() if isinstance(cell, str) else pa.struct(texts(cell)))
            for name, cell in cells
            if isinstance(cell, str | dict)
        ]

    threads, share = thread_shares(block)
    return json.read_json(
        pa.BufferReader(block),
        json.ReadOptions(use_threads=threads > 1, block_size=share),
        json.ParseOptions(explicit_schema=pa.schema(texts(first))),
    )


def line_protocol_rows(text: Text, fields: Fields, melt: bool) -> RowChunks:
    melt = melt and metrics.is_melted(fields)
    remarks: Counter[str] = Counter()

    def records() -> Iterator[Record]:
        remarks.clear()
        for number, line in text.lines():
            try:
                metric = metrics.from_line(line)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            if metric:
                yield from metrics.records(metric, fields if melt else None, remarks)

    def chunks(_: Expected) -> Iterator[pa.Table]:
        return record_tables(records())

    key_end = (metrics.FIELD,) if melt else ()
    roles = metrics.roles(melt)
    return RowChunks(chunks, "line protocol", roles, key_end, same_columns=melt, remarks=remarks)
