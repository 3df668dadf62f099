"""Baskets and sequences from a file in any layout, with notes on how it was read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import pandas as pd
from msgspec import structs

from tsmon.columns import as_frame, require_columns
from tsmon.errors import InputError, check_choice
from tsmon.io import limits
from tsmon.io.cells.dates import is_date
from tsmon.io.column_format import holds_times, require_settled
from tsmon.io.fields import Fields
from tsmon.io.formats.choice import errors_in
from tsmon.io.formats.header import holds_data
from tsmon.io.formats.text import BLOCK_BYTES, Text
from tsmon.io.source import FORMAT_OF_SUFFIX, InputFile, Origin, Upload
from tsmon.io.table import ParsedTable, open_table
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.inputs.formats import read_baskets, read_grid, read_sequences
from tsmon.patterns.inputs.frames import long_baskets, long_sequences, table_baskets
from tsmon.patterns.inputs.item_cells import (
    are_items,
    column_baskets,
    is_header,
    item_columns,
    list_baskets,
    list_column,
    numbered_names,
)
from tsmon.patterns.inputs.roles import (
    named_column,
    names_role,
    paired_columns,
    without_bookkeeping,
)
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


_INFERRED = RecordLayout()


def load_baskets(
    path: Origin, layout: RecordLayout = _INFERRED, fields: Fields | None = None
) -> tuple[Baskets, list[str]]:
    """Read the baskets of a file in any layout.

    Args:
        path: The file, which may be compressed.
        layout: How the file holds its baskets, and in which columns. It is inferred by default.
        fields: How the file is written, such as its separator and encoding. It is inferred if None.

    Returns:
        The baskets, and notes on how the file was read.

    Example:
        >>> from tsmon.io import Upload
        >>> file = Upload("sales.csv", b"order_id,product\\n1,tea\\n1,jam\\n2,tea\\n")
        >>> baskets, notes = load_baskets(file)
        >>> list(baskets)
        [['tea', 'jam'], ['tea']]
    """
    found = _lines_or_table(path, layout, fields or Fields(), read_baskets)
    if isinstance(found, list):
        return as_baskets(found), ["Read a basket a line."]
    frame, auto = found.frame, layout.kind == "auto"
    require_columns(frame, [name for name in (layout.owner, layout.item) if name])
    if auto and not layout.item and (names := item_columns(frame)):
        note = f"Read a basket a row, with an item in each of {names[0]!r} to {names[-1]!r}."
        found = found.with_text(names)
        return _noting_empty(column_baskets(found.frame[names]), [*found.warnings(names), note])
    if auto and not layout.owner and (name := list_column(frame, layout.item)):
        note = f"Read a basket a row, from the list in {name!r}."
        return _noting_empty(list_baskets(frame[name]), [*found.warnings([name]), note])
    if layout.kind == "long" or (auto and _is_long(frame, layout)):
        return _from_long(found, layout)
    table, left_out = without_bookkeeping(frame)
    require_settled(frame, table)
    notes = [*found.warnings(list(table)), "Read a basket a row.", *left_out]
    return table_baskets(table, layout.bins), notes


def _noting_empty(baskets: Baskets, notes: list[str]) -> tuple[Baskets, list[str]]:
    empty = int((baskets.offsets[1:] == baskets.offsets[:-1]).sum())
    return baskets, notes + [f"Rows with no item count as empty baskets: {empty:,}."] * bool(empty)


def looks_like_baskets(content: Upload, fields: Fields) -> bool:
    """Whether a file seems to hold a basket a line, and so to be no table."""
    source = InputFile(content)
    if (fields.format or FORMAT_OF_SUFFIX.get(source.suffix, "csv")) != "csv":
        return False
    if fields.header_line is not None or not (start := _start(content, fields, read_baskets)):
        return False
    lines, grid = start
    if len(lines) < 2 or lines[0][:2] == ["t", "#"] or _has_header(lines):  # "t #" starts a graph
        return False
    return _are_baskets(grid) or len({len(row) for row in grid[len(grid) // 2 :]}) > 2


def _from_long(found: ParsedTable, layout: RecordLayout) -> tuple[Baskets, list[str]]:
    if visit := _visit_columns(found.frame, layout):
        owner, time, item = visit
    else:
        time = None
        owner, item = paired_columns(found.frame, "basket", layout.owner, layout.item, [])
    frame, keys = (found := found.with_text([owner, item])).frame, [owner]
    each = repr(owner)
    if time:
        keys, each = [owner, time], f"{owner!r} and {time!r}"
        # A till may stamp each item with its own second.
        if frame[time].dtype.kind == "M" and frame.duplicated(keys).mean() < 0.05:
            frame, each = frame.assign(**{time: frame[time].dt.floor("D")}), f"{each}, by the day"
    note = f"Read the items in {item!r}, with a basket for each {each}."
    return long_baskets(frame, keys, item), [*found.warnings([*keys, item]), note]


def _visit_columns(frame: pd.DataFrame, layout: RecordLayout) -> tuple[str, str, str] | None:
    """Who, when and what, where no column names the basket."""
    basket = named_column(frame, "basket", [layout.item])
    if layout.owner or (basket and not holds_times(frame[basket]) and not frame[basket].is_unique):
        return None
    if not (time := named_column(frame, "time", [layout.item])):
        return None
    user = named_column(frame, "user", [time, layout.item])
    item = layout.item or named_column(frame, "item", [time, user])
    rest = [name for name in frame.columns if name not in (time, user, item)]
    if frame.shape[1] == 3:  # columns that say nothing go in order
        user = user or rest.pop(0)
        item = item or (rest[0] if frame[rest[0]].dtype.kind == "O" else None)
    return (user, time, item) if user and item and not frame[user].is_unique else None


def load_sequences(path: Origin, layout: RecordLayout, fields: Fields) -> tuple[Any, list[str]]:
    check_choice("the layout", layout.kind, LAYOUTS[:3])
    found = _lines_or_table(path, layout, fields, read_sequences)
    if isinstance(found, list):
        return found, ["Read a sequence a line."]
    time = layout.time or named_column(found.frame, "time", [layout.owner, layout.item])
    sequence, item = paired_columns(found.frame, "sequence", layout.owner, layout.item, [time])
    require_settled(found.frame, [time])
    found = found.with_text([sequence, item])
    order = f"in the order of {time!r}" if time else "in the order of the rows"
    note = f"Read the items in {item!r}, with a sequence for each {sequence!r}, {order}."
    notes = [*found.warnings([sequence, item, time]), note]
    return long_sequences(found.frame, sequence, item, time), notes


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
    if layout.kind == "lines":
        return reader(content, fields.separator, fields.encoding)
    if undecided and (start := _start(content, fields, reader)):
        lines, grid = start
        first, later = list(map(str, lines[0])), (cell for row in grid[1:] for cell in row if cell)
        if _is_bare_long(grid):
            fields = structs.replace(fields, header_line=0)
        elif is_header(first, later) and len(lines) > 1:
            if max(map(len, grid)) > len(grid[0]) + all(
                len(row) > len(grid[0]) for row in grid[1:]
            ):
                # As in "TID,Items" over lines of an id and any number of items.
                listing = names_role(first[0], "item") or names_role(first[0], "items")
                named = not (listing or first[0] in numbered_names(first))
                records = reader(content, fields.separator, fields.encoding)[1:]
                return [record[named:] for record in records]
        elif not _has_header(lines) or _are_baskets(grid):
            return reader(content, fields.separator, fields.encoding)
    table = open_table(content, fields)
    require_columns(as_frame(table.frame), list(layout.ignore))
    return replace(table, frame=table.frame.drop(columns=list(layout.ignore)))


def _start(
    content: Upload, fields: Fields, reader: Callable[..., list[list[Any]]]
) -> tuple[list[list[Any]], list[list[str]]] | None:
    """The file's first records, and their cells. What is not lines is left to the table reader."""
    try:
        head = Text(InputFile(content), fields.encoding).head(_BYTES_JUDGED)
        if len(content.data) > _BYTES_JUDGED:
            head = head.rpartition("\n")[0] or head
        start = Upload(content.name, head.encode())
        return reader(start, fields.separator), read_grid(start, fields.separator)
    except InputError:
        return None


def _is_bare_long(grid: list[list[str]]) -> bool:
    """With no header: an id, perhaps a date, and an item or a list of them."""
    if {len(row) for row in grid} not in ({2}, {3}):
        return False
    return all(
        row[0].isdigit() and not row[-1].isdigit() and (len(row) == 2 or is_date(row[1]))
        for row in grid[:200]
    )


def _are_baskets(grid: list[list[str]]) -> bool:
    """Whether the later lines are baskets, so that the first is one too, however rare its items."""
    first, rows = grid[0], [[cell or None for cell in row] for row in grid[1:2000]]
    cells = [cell for row in rows for cell in row if cell]
    numbers = sum(map(holds_data, cells))
    if numbers > len(cells) / (2 * len(first)) and not any(map(holds_data, first)):
        return False
    if any(None in row[: len(row) - row.count(None)] for row in rows):  # a gap within a row
        return False
    widths = [len(row) for row in rows]
    uneven = len(set(widths)) > 1 and widths.count(len(first)) < 0.8 * len(widths)
    return (uneven and not numbers) or are_items(rows)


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
    if layout.owner or layout.item or _visit_columns(frame, layout):
        return True
    basket = named_column(frame, "basket")
    if basket and not frame[basket].is_unique and named_column(frame, "item", [basket]):
        return True
    return bool(frame.shape[1] == 2 and 2 < frame.iloc[:, 0].nunique() < len(frame))
