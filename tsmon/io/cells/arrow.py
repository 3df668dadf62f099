"""Small helpers around Arrow arrays."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsmon.arrays import Bools, Ints
from tsmon.io import limits


def is_text(cells: pa.Array) -> bool:
    kind = cells.type
    return bool(
        pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    )


def is_number(cells: pa.Array) -> bool:
    kind = cells.type
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def try_cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells as another type, if every one of them converts."""
    try:
        cells[:32].cast(kind)  # Arrow goes on after a failure, and each one is slow
        return cells.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def first_fit(cells: pa.Array, kinds: Sequence[pa.DataType]) -> pa.DataType | None:
    """The first type that all the cells convert to."""
    return next((kind for kind in kinds if try_cast(cells, kind) is not None), None)


def as_text(cells: pa.Array) -> pa.Array:
    text = try_cast(cells, pa.string())
    return from_objects_as_text(cells.to_pylist()) if text is None else text


def from_objects(cells: Sequence[Any]) -> pa.Array:
    """A column of plain values; text if they are of several types."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if cells and type(cells[0]) is str:
            return pa.array(cells, pa.string())
        kinds = set(map(type, cells)) - {type(None)}
        if kinds <= {int, float} or (len(kinds) == 1 and not kinds & {list, dict}):
            return pa.array(cells, pa.float64() if float in kinds else None)
    return from_objects_as_text(cells)


def from_objects_as_text(cells: Sequence[Any]) -> pa.Array:
    def spell(cell: Any) -> bytes:
        if isinstance(cell, bool | list | dict):
            return msgspec.json.encode(cell, enc_hook=str)
        return str(cell).encode(errors="replace")

    return pa.array([None if cell is None else spell(cell) for cell in cells], pa.string())


def distinct(cells: pa.Array) -> tuple[list[Any], Ints]:
    """The distinct cells, None among them, and the place of each cell in that list."""
    coded = cells.dictionary_encode(null_encoding="encode")
    return coded.dictionary.to_pylist(), coded.indices.to_numpy().astype(np.int64)


def as_mask(flags: pa.Array) -> Bools:
    return np.array(flags.fill_null(False).to_numpy(zero_copy_only=False))


def matches(text: pa.Array, pattern: str) -> Bools:
    return as_mask(pc.match_substring_regex(text, pattern))


def column(table: pa.Table, name: str) -> pa.Array:
    """One column in one piece. A chunk of JSON may lack it."""
    try:
        cells = table.column(name)
    except KeyError:
        return pa.nulls(table.num_rows, pa.string())
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def stack(tables: Sequence[pa.Table]) -> pa.Table:
    """Chunks one after another. A column whose type differs between them becomes text."""
    columns = {}
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    names = dict.fromkeys(name for table in tables for name in table.column_names)
    filled = sum(len(cells) - cells.null_count for table in tables for cells in table.columns)
    limits.check_span(len(names) * sum(map(len, tables)), filled)
    for name in names:
        parts = [pa.table({name: column(table, name)}) for table in tables]
        parts = [
            p if p[0].null_count < len(p) else pa.table({name: pa.nulls(len(p))}) for p in parts
        ]
        try:
            columns[name] = pa.concat_tables(parts, promote_options="permissive")[0]
        except (pa.ArrowTypeError, pa.ArrowInvalid):
            columns[name] = pa.concat_arrays([as_text(column(part, name)) for part in parts])
    return pa.table(columns)
