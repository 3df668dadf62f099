"""Files of records: JSON, JSON Lines and line protocol."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import pyarrow as pa
from pyarrow import json

from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.fields import Fields
from tsmon.io.formats import metrics
from tsmon.io.formats.documents import Documents, parse_json
from tsmon.io.formats.rows import Expected, Record, RowChunks, flat_table, record_tables
from tsmon.io.formats.text import Text, count_bytes, thread_shares

_BETWEEN_DOCUMENTS = re.compile(rb"(?<=[}\]])[ \t\r]*\n\s*(?=[{\[])")
_FIELD_NAME = re.compile(rb'"([^"]*+)"\s*:')


def json_rows(text: Text, fields: Fields, melt: bool) -> RowChunks:
    documents = Documents(fields, melt, in_file=True)
    first, line_end, rest = text.head().lstrip().partition("\n")
    if line_end and rest.strip() and _is_json(first):
        rows = RowChunks(lambda _: _line_tables(text, documents), "JSON Lines")
        list(_line_records(1, first.encode(), documents))  # which shows the shape
    else:
        tables = _document_tables(text.whole(), documents)
        rows = RowChunks(lambda _: iter(tables), "JSON")
    rows.declared = documents.declared
    rows.key_end, rows.remarks = documents.key_end, documents.remarks
    rows.inherited, rows.unread = documents.inherited, documents.unread
    rows.beside_rows = documents.beside_rows
    rows.same_columns = bool(rows.declared.values)
    return rows


def _is_json(line: str) -> bool:
    with suppress(InputError):
        parse_json(line.encode())
        return True
    return False


def _document_tables(data: bytearray, documents: Documents) -> list[pa.Table]:
    tables, size = [], 0
    for table in record_tables(chain.from_iterable(map(documents.records, _documents(data)))):
        limits.check_unpacked(size := size + table.get_total_buffer_size())
        tables.append(table)
    return tables


def _documents(data: bytearray) -> Iterator[object]:
    try:
        first = next(parts := _parts(data))
    except InputError:
        # Several documents, one after another, as jq prints them.
        if not _BETWEEN_DOCUMENTS.search(data):
            raise
        joined, start = bytearray(b"["), 0
        for gap in _BETWEEN_DOCUMENTS.finditer(data):
            joined += data[start : gap.start()] + b","
            start = gap.start()
        joined += data[start:] + b"]"
        first = next(parts := _parts(joined))
    yield first
    yield from parts


def _parts(data: bytearray) -> Iterator[object]:
    if len(data) <= limits.LINE_BYTES:
        yield parse_json(data)
    else:
        from tsmon.io.formats.large_json import pieces  # Numba takes a while to import

        yield from pieces(data)


def _line_tables(text: Text, documents: Documents) -> Iterator[pa.Table]:
    documents.remarks.clear()
    uniform = None
    for first, block in text.blocks():
        if uniform is None:  # only a file of many blocks repays the import of Numba
            uniform = text.source.progress < 0.25
        table = _uniform_table(block, documents) if uniform else None
        if table is None:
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


def _uniform_table(block: bytes, documents: Documents) -> pa.Table | None:
    from tsmon.io.formats.uniform_lines import uniform_table

    with suppress(InputError):
        if not documents.declared.key:
            return uniform_table(block, lambda line: list(_line_records(1, line, documents)))
    return None


def _plain_table(block: bytes, documents: Documents) -> pa.Table | None:
    """Arrow's reading of a block whose lines are one flat or nested record each."""
    lines = block[: 2**16].splitlines()
    if documents.declared.key or b"[" in block or len(lines) < 100:
        return None
    if _most_objects(block) == limits.NESTING:
        return None
    with suppress(pa.ArrowException, InputError):
        sample = next(record_tables(_line_records(1, b"\n".join(lines[:20]), documents)), None)
        table = flat_table(_parse(block, lines[:100]))
        dated = any(map(pa.types.is_timestamp, table.schema.types))
        if sample and set(sample.column_names) <= set(table.column_names) and not dated:
            return table
    return None


def _most_objects(block: bytes) -> int:
    """The most that a line opens, up to the limit. Arrow would follow them to any depth."""
    marks = block.translate(None, bytes(set(range(256)) - set(b"{\n")))
    return next(
        (count for count in range(limits.NESTING) if b"{" * (count + 1) not in marks),
        limits.NESTING,
    )


def _parse(block: bytes, start: list[bytes]) -> pa.Table:
    """Text is declared as text, since Arrow would read times and drop their zones."""

    def texts(node: object) -> list[tuple[str, pa.DataType]]:
        cells = node.items() if isinstance(node, dict) else ()
        return [
            (name, pa.string() if isinstance(cell, str) else pa.struct(texts(cell)))
            for name, cell in cells
            if isinstance(cell, str | dict)
        ]

    def read(lines: bytes, schema: pa.Schema, other_fields: str) -> pa.Table:
        threads, share = thread_shares(lines)
        return json.read_json(
            pa.BufferReader(lines),
            json.ReadOptions(use_threads=threads > 1, block_size=share),
            json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_fields),
        )

    # Arrow gives each field a cell in every row, so new ones are counted before it meets them.
    declared, rows = pa.schema(texts(parse_json(start[0]))), count_bytes(block, "\n") + 1
    usual = read(b"\n".join(start), declared, "infer")
    paths = flat_table(usual).column_names
    limits.check_span(rows * len(paths), 0)
    with suppress(pa.ArrowInvalid):
        return read(block, usual.schema, "error")
    new = set(_FIELD_NAME.findall(block)).difference(".".join(paths).encode().split(b"."))
    limits.check_span(rows * (len(paths) + len(new) ** _most_objects(block)), 0)
    return read(block, declared, "infer")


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
