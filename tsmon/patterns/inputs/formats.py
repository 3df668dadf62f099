"""Text files of baskets, sequences, trees and graphs. They may be compressed."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import Any
from unicodedata import normalize

from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.formats.choice import errors_in
from tsmon.io.formats.text import Text
from tsmon.io.source import InputFile, Origin
from tsmon.patterns.structures.graphs import Graph
from tsmon.patterns.structures.trees import Tree

_SEPARATORS = {"tab": "\t", "space": " "}
_LINE_BYTES = 128  # of memory, for its text and its list of items
_COMMENTS = ("#", "%", "@")
_REMARK = re.compile(r"# |sep=.$|@CONVERTED_FROM|@ITEM=")
_SPMF_ENDING = re.compile(r"(^|\s)-2\s*$")


def read_baskets(
    path: Origin, separator: str | None = None, encoding: str | None = None
) -> list[list[str]]:
    """Read a text file with a basket a line.

    Items are separated by tabs, semicolons or commas, or else by spaces.

    Args:
        path: The file, which may be compressed.
        separator: One character, "tab" or "space". It is inferred if None.
        encoding: The text encoding. It is inferred if None.

    Returns:
        The items of each line that has any, as text.

    Example:
        >>> from tsmon.io import Upload
        >>> file = Upload("baskets.csv", b"tea,milk\\njam\\n")
        >>> read_baskets(file)
        [['tea', 'milk'], ['jam']]
    """
    source = InputFile(path)
    return _cells(source, _lines(source, encoding), separator)


def read_grid(
    path: Origin, separator: str | None = None, encoding: str | None = None
) -> list[list[str]]:
    """As `read_baskets`, with each empty cell in its place."""
    source = InputFile(path)
    return _cells(source, _lines(source, encoding), separator, keep_empty=True)


def read_sequences(
    path: Origin, separator: str | None = None, encoding: str | None = None
) -> list[list[Any]]:
    """Read a text file with a sequence a line.

    Lines are written as for `read_baskets`, or as SPMF writes them: -1 ends a step, and -2 a line.

    Args:
        path: The file, which may be compressed.
        separator: One character, "tab" or "space". It is inferred if None.
        encoding: The text encoding. It is inferred if None.

    Returns:
        The steps of each sequence. A step of several items is a list.

    Example:
        >>> from tsmon.io import Upload
        >>> file = Upload("visits.txt", b"1 -1 2 3 -1 -2\\n")
        >>> read_sequences(file)
        [['1', ['2', '3']]]
    """
    source = InputFile(path)
    lines = _lines(source, encoding)
    body = [line for line in lines if line.strip() and not line.startswith(_COMMENTS)]
    if not body or not all(map(_SPMF_ENDING.search, body)):
        return _cells(source, lines, separator)
    sequences = []
    for line in body:
        runs = groupby(line.split()[:-1], key="-1".__eq__)
        steps = [list(run) for is_end, run in runs if not is_end]
        sequences.append([step[0] if len(step) == 1 else step for step in steps])
    return sequences


def read_graphs(path: Origin, encoding: str | None = None) -> list[Graph]:
    """Read graphs in gSpan's format: `t # 0` starts one, then `v ID LABEL` and `e ID ID LABEL`.

    Args:
        path: The file, which may be compressed.
        encoding: The text encoding. It is inferred if None.

    Returns:
        The graphs, with their labels as text.

    Example:
        >>> from tsmon.io import Upload
        >>> file = Upload("molecules.txt", b"t # 0\\nv 0 O\\nv 1 H\\ne 0 1 single\\n")
        >>> read_graphs(file)
        [Graph(labels=['O', 'H'], edges=[(0, 1, 'single')])]
    """
    source = InputFile(path)
    graphs: list[Graph] = []
    numbers: dict[str, int] = {}
    for place, line in _numbered(source, encoding):
        match line.split():
            case ["t", "#", "-1"]:
                break
            case ["t", *_]:
                graphs.append(Graph([], []))
                numbers = {}
            case ["v", vertex, first, *rest] if graphs:
                if numbers.setdefault(vertex, len(graphs[-1].labels)) < len(graphs[-1].labels):
                    raise InputError(f"{place}: the vertex {vertex!r} is listed twice.")
                graphs[-1].labels.append(" ".join([first, *rest]))
            case ["e", start, end, *words] if graphs:
                if unknown := {start, end} - numbers.keys():
                    raise InputError(f"{place}: no earlier line lists the vertex {min(unknown)!r}.")
                graphs[-1].edges.append((numbers[start], numbers[end], " ".join(words)))
            case _:
                expected = "'v ID LABEL', 'e ID ID LABEL' or " if graphs else ""
                raise InputError(f"{place}: expected {expected}'t # N', not {line[:60]!r}.")
    return graphs


def read_trees(path: Origin, encoding: str | None = None) -> list[Tree]:
    """Read a tree a line, with each node's children in brackets, as in `a(b c(d))`.

    Args:
        path: The file, which may be compressed.
        encoding: The text encoding. It is inferred if None.

    Returns:
        Each tree as a tuple of a label and then its children.

    Example:
        >>> from tsmon.io import Upload
        >>> file = Upload("trees.txt", b"a(b c)\\n")
        >>> read_trees(file)
        [('a', ('b',), ('c',))]
    """
    trees = []
    for place, line in _numbered(InputFile(path), encoding):
        # Each open bracket has the node that it belongs to, and then that node's children so far.
        levels: list[list[Any]] = [[None]]
        previous = ""
        for token in re.findall(r"[()]|[^\s(),]+", line):
            if token == "(" and previous not in ("", "(", ")"):
                levels.append(list(levels[-1].pop()))
            elif token == ")" and len(levels) > 1:
                finished = tuple(levels.pop())
                levels[-1].append(finished)
            elif token in "()":
                raise InputError(f"{place}: a {token!r} has no node to belong to.")
            else:
                levels[-1].append((token,))
            previous = token
        if len(levels) > 1 or len(levels[0]) != 2:
            raise InputError(f"{place}: expected one tree, written like a(b c(d)).")
        trees.append(levels[0][1])
    return trees


def _lines(source: InputFile, encoding: str | None) -> list[str]:
    with errors_in(source):
        lines, size = list[str](), 0
        for _, block in Text(source, encoding).blocks():
            limits.check_unpacked(
                size := size + len(block) + _LINE_BYTES * block.count(b"\n"), "split it"
            )
            lines += [normalize("NFC", line.decode()) for line in block.splitlines()]
    if any("\0" in line for line in lines):
        raise InputError(f"{source.label} is not text: it holds zero bytes.")
    if not any(map(str.strip, lines)):
        raise InputError(f"{source.label} is empty.")
    return lines


def _numbered(source: InputFile, encoding: str | None) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(_lines(source, encoding), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield f"{source.label}, line {number}", line


def _cells(
    source: InputFile, lines: list[str], separator: str | None, keep_empty: bool = False
) -> list[list[str]]:
    """The items of each line that has any."""
    remarks = len(list(takewhile(_REMARK.match, lines)))
    lines = [""] * remarks + lines[remarks:]
    if not any(map(str.strip, lines)):
        raise InputError(f"{source.label} holds only remarks.")
    if separator is None:
        sample = re.sub(r'"[^"\n]*"', "", "\n".join(line.strip() for line in lines[:1000]))
        fallback = {".csv": ",", ".tsv": "\t"}.get(source.suffix, " ")
        if not re.search(r"[^\d\s]", sample):
            fallback = " "  # whatever the suffix, a space within a line of numbers parts them
        # Names hold commas more often than semicolons or tabs, so those two are asked first.
        used = [mark for mark in "\t;," if 4 * sample.count(mark) > sample.count(",")]
        separator = used[0] if used else fallback
    separator = _SEPARATORS.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator is one character, or tab, or space; not {separator!r}.")
    if separator == " ":
        return [items for line in lines if (items := line.split())]
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    found = []
    try:
        for number, row in enumerate(rows, 1):
            if rows.line_num > number:
                raise InputError(f"{source.label}, line {number}: a quotation mark is not closed.")
            if items := [item for cell in row if (item := cell.strip())]:
                found.append([cell.strip() for cell in row] if keep_empty else items)
    except csv.Error as error:
        raise InputError(f"{source.label}, line {rows.line_num}: {error}.") from error
    if not found:
        raise InputError(f"{source.label} holds only separators.")
    return found
