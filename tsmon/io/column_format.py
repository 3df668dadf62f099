"""How a table's column was read, so that a model can read new rows the same way."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import pyarrow as pa

from tsmon.errors import InputError
from tsmon.io.cells import units
from tsmon.io.cells.numbers import Numbers
from tsmon.io.fields import DateOrder

MISSING_WORDS = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")


class ColumnFormat(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one column of a table is read. What is left unset is inferred.

    Args:
        kind: "number", "time" or "text"; or "readings", for numbers wherever most cells are.
        decimal: The decimal mark.
        units: Units to convert to.
        time_format: A `strptime` pattern, or the unit of an epoch.
        date_order: "dmy", "mdy" or "ymd".
        zone: The zone of times that are written with none.
        missing: The words that mean missing, in text.
        blanked: Set by the reader: the words that it took as missing.
        doubt: Set by the reader: why it left numbers or times as text.
        doubted: Set by the reader: which of the two they are.
        guessed: Set by the reader: the cells, if few, where none settles the decimal mark.

    Example:
        >>> from tsmon.io import Upload, read_table
        >>> like = {"zip": ColumnFormat("text")}
        >>> read_table(Upload("a.csv", b"zip,n\\n10115,1\\n80331,2"), like=like)["zip"].tolist()
        ['10115', '80331']
    """

    kind: Literal["number", "time", "text", "readings"] | None = None
    decimal: str | None = None
    units: tuple[str, ...] = ()
    time_format: str | None = None
    date_order: DateOrder | None = None
    zone: str | None = None
    missing: tuple[str, ...] | None = None

    # These tell of one file's cells, and no model keeps them.
    blanked: tuple[str, ...] = ()
    doubt: str = ""
    doubted: str | None = None
    guessed: tuple[str, ...] | None = None

    def for_model(self) -> "ColumnFormat":
        return msgspec.structs.replace(self, blanked=(), doubt="", doubted=None, guessed=None)

    def numbers(self, *more_units: str) -> Numbers:
        return Numbers(self.decimal or ".", units.factors(*self.units, *more_units))


Formats = Mapping[str, ColumnFormat]
READINGS = ColumnFormat("readings")


def formats_of(frame: Any) -> dict[str, ColumnFormat]:
    """Those of the file that a DataFrame came from, if it did."""
    return msgspec.json.decode(frame.attrs.get("formats", "{}"), type=dict[str, ColumnFormat])


def set_formats(frame: Any, formats: Formats) -> None:
    """As one text, since pandas copies `attrs` deeply at every step and writes them as JSON."""
    frame.attrs["formats"] = msgspec.json.encode(formats).decode()


def holds_times(values: Any) -> bool:
    """Whether a Series has times, even if their order of day and month is in doubt."""
    if values.dtype.kind != "O":
        return bool(values.dtype.kind == "M")
    return formats_of(values).get(values.name, ColumnFormat()).doubted == "time"


def require_settled(frame: Any, names: Any) -> None:
    """Refuse to use numbers or times that can be read in two ways."""
    formats = formats_of(frame)
    for name in names:
        if name in formats and formats[name].doubt:
            raise InputError(formats[name].doubt)


def conformed(frame: Any, wanted: Formats) -> Any:
    """A DataFrame that was read on its own, as it would be had it been read in these formats."""
    formats = formats_of(frame)
    pairs = {name: (formats[name], wanted[name]) for name in formats.keys() & wanted.keys()}
    changed = {n: pair for n, pair in pairs.items() if n in frame and _differs(*pair)}
    if not changed:
        return frame
    frame = frame.copy(deep=False)
    for name, (own, other) in changed.items():
        cells = pa.array(own.guessed or (), pa.string())
        meant = dict(zip(own.numbers().read(cells), other.numbers().read(cells), strict=True))
        values = frame[name].map(meant)
        if not meant or len(meant) < len(cells) or values.count() < frame[name].count():
            raise InputError(
                f"Column {name!r} was not read as it was in training. Pass the file's path, "
                "or read it with read_table(path, like=model.formats)."
            )
        frame[name], formats[name] = values, other
    set_formats(frame, formats)
    return frame


def _differs(own: ColumnFormat, other: ColumnFormat) -> bool:
    if other.kind == "text":
        return not set(own.blanked) <= set(other.missing or ())
    if not own.kind == other.kind == "number":
        return False
    rescaled = any(other.numbers(*own.units).units[unit] != 1 for unit in own.units[:1])
    return rescaled or (own.guessed is not None and other.decimal not in (None, own.decimal))
