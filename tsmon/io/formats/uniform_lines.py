"""JSON Lines as programs write them: each line has one of a few shapes, with other values.

Comparing a line with the text around an earlier one's values is several times quicker than parsing.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsmon.arrays import Bytes, Ints
from tsmon.compiled import inlined, kernel
from tsmon.io import limits
from tsmon.io.cells.arrow import try_cast
from tsmon.io.formats.rows import Record, unique_names

# A name, which is passed over; a text; or a number, true, false or null.
_TOKEN = re.compile(rb'"[^"]*+"\s*:|"([^"]*+)"|([\w.+-]+)')
_QUOTE, _ESCAPE, _COMMA, _CLOSE, _SPACE = b'"\\,} '
_MOST_SHAPES = 16  # each line is compared with them in turn

Parse = Callable[[bytes], list[Record]]


class _Shape(NamedTuple):
    spans: list[int]  # in the block: where each stretch of text around the values starts and ends
    places: dict[str, int]  # of each field among the values
    quoted: list[bool]


def uniform_table(block: bytes, parse: Parse) -> pa.Table | None:
    """`parse` gives a line's flat records. None for too many shapes, a list or an escape."""
    block = block if block.endswith(b"\n") else block + b"\n"
    # Each value has two edges, and at least four bytes before it.
    edges, kinds = np.empty(len(block) // 2 + 2, np.int32), np.empty(len(block) // 4, np.uint8)
    data, shapes = np.frombuffer(block, np.uint8), list[_Shape]()
    at = lines = found = 0
    while at < len(block):
        if len(shapes) == _MOST_SHAPES or (shape := _shape(block, at, parse)) is None:
            return None
        shapes.append(shape)
        spans = np.concatenate([each.spans for each in shapes])
        bounds = np.cumsum([0, *(len(each.spans) for each in shapes)])
        at, lines, found = _match_lines(data, spans, bounds, at, lines, found, edges, kinds)
    # Values and the text between them take turns in this array, which shares the block's bytes.
    pieces = pa.StringArray.from_buffers(found - 1, pa.py_buffer(edges), pa.py_buffer(block))
    return _table(pieces, shapes, kinds[:lines])


def _shape(block: bytes, start: int, parse: Parse) -> _Shape | None:
    line = block[start : block.index(b"\n", start) + 1]
    values = [token for token in _TOKEN.finditer(line) if token.lastindex]
    if b"\\" in line or b"[" in line or not values or not line.lstrip().startswith(b"{"):
        return None
    records = parse(line)
    if [list(each.values()) for each in records] != [[json.loads(token[0]) for token in values]]:
        return None
    spans = [0, *(edge for token in values for edge in token.span(token.lastindex or 0)), len(line)]
    places = {name: place for place, name in enumerate(records[0])}
    return _Shape([start + edge for edge in spans], places, [t.lastindex == 1 for t in values])


def _table(pieces: pa.Array, shapes: list[_Shape], kinds: Bytes) -> pa.Table | None:
    names = list(dict.fromkeys(name for shape in shapes for name in shape.places))
    limits.check_span(len(kinds) * len(names), len(pieces) // 2)
    widths = np.array([2 * len(shape.places) for shape in shapes], np.int32).take(kinds)
    starts, columns = widths.cumsum(dtype=np.int32) - widths, []
    for name in names:
        quoted = {shape.quoted[shape.places[name]] for shape in shapes if name in shape.places}
        places = np.array([2 * shape.places.get(name, -1) for shape in shapes], np.int32)
        own = places.take(kinds) if len(shapes) > 1 else places
        indices = pa.array(starts + own, mask=own < 0 if places.min() < 0 else None)
        cells = pc.take(pieces, indices, boundscheck=False)
        if len(quoted) > 1 or (typed := cells if quoted.pop() else _typed(cells)) is None:
            return None
        columns.append(typed)
    return pa.table(columns, names=unique_names(names))


def _typed(cells: pa.Array) -> pa.Array | None:
    """The bytes show the type, where a cast that fails would be slow."""
    written = cells.buffers()[2].to_pybytes()
    if b"u" in written:
        cells = pc.if_else(pc.equal(cells, "null"), None, cells)
        if cells.null_count == len(cells):
            return pa.nulls(len(cells))
    if b"t" in written or b"s" in written:
        truths = pc.is_in(cells, pa.array(["true", "false", None]))
        return pc.equal(cells, "true") if pc.all(truths).as_py() else None
    if written.translate(None, b"0123456789+-.eEnul"):
        return None
    whole = None if b"." in written else try_cast(cells, pa.int64())
    return try_cast(cells, pa.float64()) if whole is None else whole


@kernel(allocates=False)
def _match_lines(
    data: Bytes,
    spans: Ints,
    bounds: Ints,
    at: int,
    lines: int,
    found: int,
    edges: Any,
    kinds: Bytes,
) -> tuple[int, int, int]:
    """Write each line's shape, and the edges of its values, up to a line of no known shape.

    Returns where that line starts, and how many lines and edges there are so far.
    """
    kind = 0
    while at < len(data) and kind < len(bounds) - 1:
        own = spans[bounds[kind] : bounds[kind + 1]]
        end = _match(data, own, at, edges[found:])
        if end:
            kinds[lines] = kind
            at, lines, found = end, lines + 1, found + len(own) - 2
        kind = 0 if end else kind + 1
    return at, lines, found


@inlined
def _match(data: Bytes, spans: Ints, first: int, edges: Any) -> int:
    """Where the line ends, or 0 unless all but its values is as in `spans`."""
    at, one = np.uint64(first), np.uint64(1)  # unsigned places need no check for wrapping
    for part in range(0, len(spans), 2):
        start, length = np.uint64(spans[part]), np.uint64(spans[part + 1] - spans[part])
        if at + length > np.uint64(len(data)):
            return 0
        differences = 0
        for step in range(length):
            differences |= data[at + np.uint64(step)] ^ data[start + np.uint64(step)]
        if differences:
            return 0
        at += length
        if part + 2 < len(spans):
            edges[part] = at
            # The block ends in a line end, which stops either loop.
            if data[at - one] == _QUOTE:
                while data[at] != _QUOTE and data[at] != _ESCAPE and data[at] >= _SPACE:
                    at += one
            else:
                while data[at] != _COMMA and data[at] != _CLOSE and data[at] > _SPACE:
                    at += one
            edges[part + 1] = at
    return int(np.int64(at))
