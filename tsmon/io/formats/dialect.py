"""How a text file parts and quotes its cells.

`csv.Sniffer` is misled by titles and decimal commas, so each separator is tried with the `csv`
reader, and the one that leaves the most whole numbers and dates wins.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.formats.header import holds_data

NONE = "\x1f"  # of a file with one column
NAMES = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "bar", NONE: "none"}

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    padded: bool = False  # whether spaces stand between a separator and a quote

    def tidy(self, text: str) -> str:
        """The text without the spaces that only line columns up."""
        if self.separator == " ":
            return re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))
        if self.padded:
            return re.sub(f"{self.quote} +(?=[{re.escape(self.separator)}\r\n])", self.quote, text)
        return text

    def rows(self, lines: Iterable[str], strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, after the count of the lines before it."""
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            skipinitialspace=True,
            strict=strict,
        )
        before = 0
        try:
            for row in reader:
                if any(map(str.strip, row)) or (row == [""] and self.separator == NONE):
                    yield before, row
                before = reader.line_num
        except csv.Error:
            raise BadQuote(before) from None


class BadQuote(InputError):
    def __init__(self, lines_before: int) -> None:
        super().__init__("a quotation mark is not closed, or text follows it")
        self.lines_before = lines_before


def find_dialect(lines: list[str], given: str | None) -> Dialect:
    lines = [line for line in lines if line.strip()]
    quoted = [line for line in lines if '"' in line or "'" in line]
    single = any(re.search(r"(^|[,;\t])'[^']*'[,;\t]", line) for line in quoted[:20])
    quote = "'" if single and not any('"' in line for line in quoted) else '"'
    separator = _separator_named(given) if given else _best_separator(lines, quote)
    near = re.escape(separator)
    padded = any(re.search(f"{near} +{quote}|{quote} +{near}", line) for line in quoted)
    return Dialect(separator, quote, padded)


def _separator_named(given: str) -> str:
    separator = {name: mark for mark, name in NAMES.items()}.get(given, given).replace(r"\t", "\t")
    if len(separator) != 1 or not separator.isascii() or separator in "\"'\r\n\0":
        raise InputError(f"the separator must be one character, or tab or space, not {given!r}")
    return separator


def _best_separator(lines: list[str], quote: str) -> str:
    lines = [line for line in lines if not line.startswith("#")] or lines
    later = lines[len(lines) // 2 :][-20:]
    merits = {mark: _merit(lines, later, Dialect(mark, quote)) for mark in "\t;|,"}
    usable = {mark: merit for mark, merit in merits.items() if merit}
    whole = sum(len(line.strip()) for line in later if holds_data(line.strip().strip(quote)))
    if list(usable) == [","] and whole > usable[","][0]:  # one column with decimal commas?
        titles = [line for line in lines if not holds_data(line.strip())]
        if titles and not any("," in title for title in titles):
            return NONE
    explained = max((merit[0] for merit in usable.values()), default=0)
    spaced = 2 * explained < sum(map(len, later)) and _merit(lines, later, Dialect(" ", quote))
    regular = max((merit[1] for merit in usable.values()), default=0)
    if spaced and spaced[0] > max(whole, 2 * explained) and spaced[1] >= regular:
        return " "
    if usable:
        return max(usable, key=usable.__getitem__)
    # Rows may have lost their empty last cells, so the first line has the last word.
    split = [mark for mark in "\t;|," if lines and mark in lines[0] and mark in "".join(lines[1:])]
    return split[0] if split else NONE


def _merit(lines: list[str], later: list[str], dialect: Dialect) -> tuple[int, int] | None:
    """The characters in cells that hold data, and the lines that have the usual width."""

    def split(some: list[str]) -> list[list[str]]:
        with suppress(BadQuote):
            return [row for _, row in dialect.rows(map(dialect.tidy, some), strict=False)]
        return []

    if not any(dialect.separator in line for line in later):
        return None
    rows = split(later)
    if not rows or 2 * sum(len(row) > 1 for row in rows) < len(rows):
        return None
    data = sum(len(cell.strip()) for row in rows for cell in row[:64] if holds_data(cell))
    return data, Counter(map(len, split(lines[:20] + later) or rows)).most_common(1)[0][1]
