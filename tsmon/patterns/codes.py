"""Lists of items to integer codes.

Touching each item from Python costs more than mining most data does. So lists of integers and
strings are written as MessagePack, in one call, and a kernel numbers the items in those bytes.
"""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Bytes, Ints
from tsmon.compiled import kernel
from tsmon.errors import InputError

Codes = NDArray[np.int32]

_TABLE_FULL, _OTHER_TYPE = -1, -2
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_HASHED = np.uint64(1 << 63)


def encode_lists(lists: Iterable[Any], what: str) -> tuple[Ints, Codes, list[Hashable]]:
    """Where each list starts, the code of each item, and the item of each code."""
    rows = as_rows(lists, what)
    return encode_packed(rows) or _encode_objects(rows, what)


def as_rows(lists: Iterable[Any], what: str) -> list[Any]:
    if isinstance(lists, str | bytes) or not isinstance(lists, Iterable):
        raise InputError(f"Expected a list of {what}s, not a {type(lists).__name__}.")
    if isinstance(lists, Mapping):
        lists = lists.values()
    return lists if type(lists) is list else list(lists)


def offsets_of(lengths: Iterable[int] | Ints) -> Ints:
    sizes = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def owners_of(offsets: Ints) -> Ints:
    """The list that each item is in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def encode_packed(rows: list[Any]) -> tuple[Ints, Codes, list[Hashable]] | None:
    """`encode_lists` for plain integers and strings, and None for anything else."""
    packed = bytearray()
    try:
        msgspec.msgpack.Encoder().encode_into(rows, packed)
    except (TypeError, OverflowError, UnicodeError):
        return None
    data = np.frombuffer(packed, np.uint8)
    offsets = np.zeros(len(rows) + 1, np.int64)
    codes = np.empty(len(data), np.int32)
    found, bits = _TABLE_FULL, min(16, len(data).bit_length())
    while found == _TABLE_FULL:
        firsts = np.empty((1 << (bits - 1), 3), np.int64)
        found = _number_items(data, bits, offsets, codes, firsts)
        bits += 3
    if found == _OTHER_TYPE:
        return None
    numbers, places = firsts[:found, :2].T.tolist()
    items = [
        row[place] if type(row) is list else next(islice(row, place, None))
        for row, place in zip(map(rows.__getitem__, numbers), places, strict=True)
    ]
    # Dates and enums are packed as strings and integers too, but do not equal them.
    return (offsets, codes[: offsets[-1]], items) if set(map(type, items)) <= {int, str} else None


def _encode_objects(rows: list[Any], what: str) -> tuple[Ints, Codes, list[Hashable]]:
    lists = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes) or not isinstance(row, Iterable):
            raise InputError(f"Each {what} is a list of items, but number {number} is {row!r:.60}.")
        values = row.tolist() if isinstance(row, np.ndarray) else row
        # NaN equals nothing, so each one would count as an item of its own.
        known_values = (item for item in values if not (isinstance(item, float) and item != item))
        lists.append([item for item in known_values if item is not None])
    known: dict[Hashable, int] = {}
    try:
        codes = [known.setdefault(item, len(known)) for item in chain.from_iterable(lists)]
    except TypeError as error:
        raise InputError(f"Items must be hashable, as text and numbers are: {error}.") from error
    return offsets_of(map(len, lists)), np.array(codes, np.int32), list(known)


@kernel
def _big_endian(data: Bytes, start: int, size: int) -> int:
    value = 0
    for at in range(start, start + size):
        value = value << 8 | data[at]
    return value


@kernel
def _array_header(data: Bytes, at: int) -> tuple[int, int]:
    """An array's length, or -1 for anything else, and where its items start."""
    if 0x90 <= data[at] <= 0x9F:
        return data[at] - 0x90, at + 1
    if 0xDC <= data[at] <= 0xDD:
        size = 2 << (data[at] - 0xDC)
        return _big_endian(data, at + 1, size), at + 1 + size
    return -1, at


@kernel
def _number_items(data: Bytes, bits: int, offsets: Ints, codes: Codes, firsts: Ints) -> int:
    """Fill `offsets` and `codes`, and `firsts` with each code's first row, place and byte."""
    keys = np.zeros(1 << bits, np.uint64)
    slots = np.full(1 << bits, -1, np.int32)
    shift, wrap = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    rows, at = _array_header(data, 0)
    found = written = 0
    for row in range(rows):
        length, at = _array_header(data, at)
        if length < 0:
            return _OTHER_TYPE
        for place in range(length):
            tag: Any = np.int64(data[np.uint64(at)])
            if tag < 0x80 or tag >= 0xE0:  # a small integer
                size = 1
            elif 0xA0 <= tag <= 0xBF:  # a short string
                size = 1 + tag - 0xA0
            elif 0xCC <= tag <= 0xD3:  # an integer of 1 to 8 bytes
                size = 1 + (1 << (tag & 3))
            elif 0xD9 <= tag <= 0xDB:  # a long string
                size = 1 + (1 << (tag - 0xD9))
                size += _big_endian(data, at + 1, size - 1)
            else:
                return _OTHER_TYPE
            # Up to seven bytes are their own key. Longer items are hashed, then compared.
            key = np.uint64(tag)
            if size < 8:
                for byte in range(at + 1, at + size):
                    key = key << np.uint64(8) | np.uint64(data[np.uint64(byte)])
            else:
                for byte in range(at + 1, at + size):
                    key = (key ^ np.uint64(data[np.uint64(byte)])) * _SPREAD
                key |= _HASHED
            slot = (key * _SPREAD) >> shift
            while slots[slot] >= 0:
                same = keys[slot] == key
                if same and size >= 8:
                    first = firsts[slots[slot], 2]
                    for byte in range(size):
                        same &= data[first + byte] == data[at + byte]
                if same:
                    break
                slot = (slot + np.uint64(1)) & wrap
            if slots[slot] < 0:
                if found == len(firsts):
                    return _TABLE_FULL
                keys[slot], slots[slot] = key, found
                firsts[found, 0], firsts[found, 1], firsts[found, 2] = row, place, at
                found += 1
            codes[np.uint64(written)] = slots[slot]
            written += 1
            at += size
        offsets[row + 1] = written
    return found
