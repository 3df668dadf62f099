"""Baskets and sequences from a file in any layout, with notes on how it was read."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from tsmon.columns import as_frame, require_columns
from tsmon.errors import InputError, check_choice
from tsmon.io import limits
from tsmon.io.fields import Fields
from tsmon.io.formats.choice import errors_in
from tsmon.io.formats.text import BLOCK_BYTES, Text
from tsmon.io.source import FORMAT_OF_SUFFIX, InputFile, Origin, Upload
from tsmon.io.table import read_table
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.inputs.formats import read_baskets, read_sequences
from tsmon.patterns.inputs.frames import long_baskets, long_sequences, table_baskets
from tsmon.patterns.inputs.roles import named_column, paired_columns, without_bookkeeping
from tsmon.patterns.inputs.transactions import as_baskets

LAYOUTS = ("auto", "lines", "long", "table")
_BYTES_JUDGED = 2**18
_MOST_TITLES = 30


@dataclass(frozen=True)
class RecordLayout:
    """`kind` is lines (a record a line), long (a row an item), table (a row a basket) or auto.

    `owner` is the column that names a long table's basket or sequence.
    """

    kind: str = "auto"
    owner: str | None = None
    item: str | None = None
    time: str | None = None
    ignore: tuple[str, ...] = ()
    bins: int = 4


def load_baskets(path: Origin, layout: RecordLayout, fields: Fields) -> tuple[Baskets, list[str]]:
    found = _lines_or_table(path, layout, fields, read_baskets)
    if isinstance(found, list):
        return as_baskets(found), ["Read a basket a line."]
    notes = list(found.attrs.get("warnings", ()))
    if layout.kind == "long" or (layout.kind == "auto" and _is_long(found, layout)):
        basket, item = paired_columns(found, "basket", layout.owner, layout.item, [])
        notes.append(f"Read the items in {item!r}, with a basket for each {basket!r}.")
        return long_baskets(found, basket, item), notes
    table, left_out = without_bookkeeping(found)
    return table_baskets(table, layout.bins), [*notes, "Read a basket a row.", *left_out]


def load_sequences(path: Origin, layout: RecordLayout, fields: Fields) -> tuple[Any, list[str]]:
    check_choice("the layout", layout.kind, LAYOUTS[:3])
    found = _lines_or_table(path, layout, fields, read_sequences)
    if isinstance(found, list):
        return found, ["Read a sequence a line."]
    time = layout.time or named_column(found, "time", [layout.owner, layout.item])
    sequence, item = paired_columns(found, "sequence", layout.owner, layout.item, [time])
    order = f"in the order of {time!r}" if time else "in the order of the rows"
    note = f"Read the items in {item!r}, with a sequence for each {sequence!r}, {order}."
    return long_sequences(found, sequence, item, time), [*found.attrs.get("warnings", ()), note]


def load_hierarchy(path: Origin) -> dict[str, str]:
    """Each line lists an item, then its group, then that group's group, and so on."""
    groups: dict[str, str] = {}
    for line in read_baskets(path):
        for member, group in pairwise(line):
            if groups.setdefault(member, group) != group:
                raise InputError(f"{path}: {member!r} is in {groups[member]!r} and in {group!r}.")
    return groups


def _lines_or_table(
    path: Origin, layout: RecordLayout, fields: Fields, reader: Callable[..., list[list[Any]]]
) -> Any:
    check_choice("the layout", layout.kind, LAYOUTS)
    source = InputFile(path)
    with errors_in(source), source.open() as stream:
        data = bytearray()  # a pipe can be read only once
        while block := stream.read(BLOCK_BYTES):
            limits.check_unpacked(2 * (len(data) + len(block)), "split it")
            data += block
        content = Upload(source.label, bytes(data))
    text = (fields.format or FORMAT_OF_SUFFIX.get(source.suffix, "csv")) == "csv"
    undecided = text and layout == RecordLayout(bins=layout.bins) and fields.header_line is None
    if layout.kind == "lines" or (undecided and _holds_lines(content, fields, reader)):
        return reader(content, fields.separator, fields.encoding)
    frame = as_frame(read_table(content, fields))
    require_columns(frame, list(layout.ignore))
    return frame.drop(columns=list(layout.ignore))


def _holds_lines(content: Upload, fields: Fields, reader: Callable[..., list[list[Any]]]) -> bool:
    """Judged by the file's start. What is not lines is left to the table reader's messages."""
    try:
        head = Text(InputFile(content), fields.encoding).head(_BYTES_JUDGED)
        if len(content.data) > _BYTES_JUDGED:
            head = head.rpartition("\n")[0] or head
        return not _has_header(reader(Upload(content.name, head.encode()), fields.separator))
    except InputError:
        return False


def _has_header(lines: list[list[Any]]) -> bool:
    """Column names are words that seldom come again, and no row has more cells than they."""
    widths = [len(line) for line in lines]
    widest = max(widths)
    if 0 < (start := widths.index(widest)) <= _MOST_TITLES:
        # Short lines are titles only where the rest is as even as a table.
        even = widths[start:].count(widest) >= max(3, 0.8 * len(widths[start:]))
        if even and _has_header(lines[start:]):
            return True
    first, later = list(map(str, lines[0])), {str(cell) for line in lines[1:] for cell in line}
    numbers = all(cell.lstrip("-").isdigit() for cell in first)
    # A table saved with its index has no name over that column.
    fits = widest == len(first) or all(len(line) == len(first) + 1 for line in lines[1:])
    fresh = 2 * len(later.intersection(first)) < len(first)
    return len(lines) > 1 and len(first) > 1 and fits and fresh and not numbers


def _is_long(frame: pd.DataFrame, layout: RecordLayout) -> bool:
    if layout.owner or layout.item:
        return True
    basket = named_column(frame, "basket")
    if basket and not frame[basket].is_unique and named_column(frame, "item", [basket]):
        return True
    return bool(frame.shape[1] == 2 and 2 < frame.iloc[:, 0].nunique() < len(frame))
