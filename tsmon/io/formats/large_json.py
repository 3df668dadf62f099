"""A JSON document in pieces that fit in memory, where it is one long list of records."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from tsmon.arrays import Bytes
from tsmon.compiled import kernel
from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.formats.documents import parse_json

_PIECE_BYTES = 2**20
_LIST = re.compile(rb"\s*\[\s*[^\s\[]")  # but not of lists, whose first may be a header
_COSTS = {b"{": 184, b"[": 64, b",": 40, b":": 40}  # about the bytes of what Python makes for each
_QUOTE, _ESCAPE, _COMMA, _OPEN, _CLOSE = b'"\\,{}'


def pieces(data: bytearray) -> Iterator[Any]:
    """Documents that between them hold the same records."""
    commas = _commas(np.frombuffer(data, np.uint8), _PIECE_BYTES) if _LIST.match(data) else []
    for start, stop in pairwise([0, *commas, len(data)]):
        piece = data[start : stop + 1] if commas else data
        if start:
            piece[:1] = b"["
        if stop < len(data):
            piece[-1:] = b"]"
        limits.check_unpacked(len(piece) + sum(piece.count(m) * cost for m, cost in _COSTS.items()))
        yield _parse(piece, data, start)


def _parse(piece: bytearray, data: bytearray, start: int) -> Any:
    if start:
        with suppress(InputError):
            return parse_json(piece)
        # So that the error names the line and column in the whole.
        column = start - data.rfind(b"\n", 0, start) - 1
        piece = bytearray(b"\n" * data.count(b"\n", 0, start) + b" " * column) + piece
    return parse_json(piece)


@kernel
def _commas(data: Bytes, apart: int) -> list[int]:
    """Places between the items of the outer list. None if something follows that list."""
    places, depth, quoted, escaped, last, closed = [0][:0], 0, False, False, 0, False
    for place, byte in enumerate(data):
        if quoted:
            quoted, escaped = escaped or byte != _QUOTE, not escaped and byte == _ESCAPE
        elif closed and byte > 0x20:
            return places[:0]
        elif byte == _QUOTE:
            quoted = True
        elif byte | 0x20 == _OPEN:  # a square bracket differs from a brace in this bit alone
            depth += 1
        elif byte | 0x20 == _CLOSE:
            depth -= 1
            closed = not depth
        elif byte == _COMMA and depth == 1 and place - last >= apart:
            places.append(last := place)
    return places
