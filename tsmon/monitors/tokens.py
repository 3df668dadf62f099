"""Ids and keys as 64-bit tokens, and a hash table of them.

Tokens are saved, so the hash must never change. Among five million ids, the chance that any two
share a token is under one in a million.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Bytes, Ints, as_ints
from tsmon.batch import Batch
from tsmon.compiled import kernel

NONE = 0  # the token of an empty cell


def tokenise(column: NDArray[Any] | Sequence[Any]) -> Ints:
    """Cells that read the same get the same token.

    >>> len({*tokenise(np.array([7])), *tokenise(["7", 7.0])}), tokenise([None, ""])
    (1, array([0, 0]))
    """
    tokens = np.empty(len(column), np.int64)
    if isinstance(column, np.ndarray) and column.dtype.kind == "i":
        _hash_integers(as_ints(column), tokens)
        return tokens
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    try:
        text = "\0".join(cells)
    except TypeError:
        text = None
    if text is None or text.count("\0") >= len(cells):
        text = "\0".join(as_text(cell).replace("\0", "\\0") for cell in cells)
    _hash_texts(np.frombuffer(bytearray(text + "\0", "utf-8", "surrogatepass"), np.uint8), tokens)
    return tokens


def key_tokens(batch: Batch) -> Ints:
    """With no key, the name is a file's or a topic's, and one event may come by both."""
    return tokenise(batch.names)[batch.codes] if batch.keyed else np.ones(len(batch), np.int64)


def as_text(cell: Any) -> str:
    """A column of whole numbers with gaps arrives as floats."""
    if cell is None or cell != cell:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


@kernel
def _mix(state: int, addition: int) -> int:
    state = (state ^ addition) * 0x5851F42D4C957F2D + 0x14057B7EF767814F
    return state ^ ((state >> 32) & 0xFFFFFFFF)


@kernel
def _hash_texts(letters: Bytes, tokens: Ints) -> None:
    row, state = 0, NONE
    for letter in letters:
        if letter:
            state = _mix(state, np.int64(letter))  # type: ignore[arg-type]
        elif row < len(tokens):
            tokens[row] = state
            row, state = row + 1, NONE


@kernel
def _hash_integers(numbers: Ints, tokens: Ints) -> None:
    digits = np.empty(20, np.int64)
    for row, number in enumerate(numbers):
        state = _mix(NONE, ord("-")) if number < 0 else NONE
        rest, count = abs(number), 0
        while rest > 0 or not count:
            digits[count] = rest % 10
            rest, count = rest // 10, count + 1
        for place in range(count - 1, -1, -1):
            state = _mix(state, ord("0") + digits[place])
        tokens[row] = state


@kernel
def pair(first: Ints, second: Ints) -> Ints:
    """A token for each pair; none if either is missing."""
    tokens = np.zeros(len(first), np.int64)
    for row in range(len(first)):
        if first[row] != NONE and second[row] != NONE:
            tokens[row] = _mix(_mix(1, first[row]), second[row])
    return tokens


class Index:
    """A number for each token. Nothing is removed: owners build a new one as they drop history."""

    def __init__(self) -> None:
        self.table = np.zeros((64, 2), np.int64)  # a token and its number
        self.count = 0

    def find(self, tokens: Ints) -> Ints:
        """Each token's number, or -1."""
        return _find(self.table, tokens)

    def put(self, tokens: Ints, numbers: Ints) -> None:
        self.reserve(len(tokens))
        self.count += _put(self.table, tokens, numbers)

    def number(self, tokens: Ints) -> Ints:
        """Each token's number, counting new ones up from zero; -1 for none."""
        self.reserve(len(tokens))
        numbers = np.full(len(tokens), -1)
        self.count = _number(self.table, tokens, self.count, numbers)
        return numbers

    def reserve(self, more: int) -> None:
        if 3 * (self.count + more) > 2 * len(self.table):
            tokens, numbers = self.table.T.copy()
            self.table = np.zeros((1 << (2 * (self.count + more)).bit_length(), 2), np.int64)
            _put(self.table, tokens, numbers)


@kernel
def place_of(table: Ints, token: int) -> int:
    """Where a token is in an index's table, or the empty place where it belongs."""
    place = token & (len(table) - 1)
    while table[place, 0] != token and table[place, 0] != NONE:
        place = (place + 1) & (len(table) - 1)
    return place


@kernel
def _find(table: Ints, tokens: Ints) -> Ints:
    numbers = np.empty(len(tokens), np.int64)
    for row, token in enumerate(tokens):
        place = place_of(table, token)
        numbers[row] = table[place, 1] if table[place, 0] != NONE else -1
    return numbers


@kernel
def _put(table: Ints, tokens: Ints, numbers: Ints) -> int:
    added = 0
    for row, token in enumerate(tokens):
        if token != NONE:
            place = place_of(table, token)
            added += table[place, 0] == NONE
            table[place, 0], table[place, 1] = token, numbers[row]
    return added


@kernel
def _number(table: Ints, tokens: Ints, count: int, numbers: Ints) -> int:
    for row, token in enumerate(tokens):
        if token != NONE:
            place = place_of(table, token)
            if table[place, 0] == NONE:
                table[place, 0], table[place, 1] = token, count
                count += 1
            numbers[row] = table[place, 1]
    return count
