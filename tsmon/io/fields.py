"""Which columns of a file, or fields of a message, hold what, and how they are written."""

import re
from datetime import timedelta, timezone, tzinfo
from typing import Literal, Self
from zoneinfo import ZoneInfo

from msgspec.structs import asdict, replace

from tsmon.errors import InputError
from tsmon.options import Options

RECORD_KEY = "@key"
RECORD_TIME = "@time"
ENTITY = "@entity"  # the field of a message that states the entity of its series
TIME_UNITS = ("h", "min", "s", "ms", "us", "ns", "excel")

FileFormat = Literal["csv", "json", "parquet", "excel", "arff", "line"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class Fields(Options, frozen=True, kw_only=True):
    """Which columns hold what, and how they are written. What is left out is inferred.

    Args:
        key: The columns that say which series a row belongs to. "" says that there is none.
        time: The column of times, or the columns that make one. "" says that there is none.
        values: The columns of readings.
        event_id: The column by which a repeated row is recognised.
        tags: Further keys and categories to keep with each row.
        ignore: Columns to leave out.
        points: The list in a JSON document that holds the rows.
        zone: The zone of times that are written with none.
        time_format: A `strptime` pattern; or "h", "min", "s", "ms", "us", "ns" or "excel".
        date_order: "dmy", "mdy" or "ymd".
        decimal: "." or ",".
        units: Units to convert to, such as "s" and "kW".
        watch: Set by a monitor: the patterns of its rules.
        amount: Set by a monitor whose records are events: their value's column.
        entity: Set by a monitor: the fields that it groups alerts by.
        stored_names: Set by a monitor: the parts of the name of a series that its store has.
        keeps_scale: Set by a monitor: whether only a chosen unit is converted to.
        format: "csv", "json", "parquet", "excel", "arff" or "line".
        separator: What stands between cells.
        encoding: The text's encoding.
        header_line: The header's line, counted from 1. 0 says that there is no header.
        sheet: The sheet of a workbook.

    Example:
        >>> from tsmon.io import SeriesReader, Upload
        >>> file = Upload("a.csv", b"at,line,flow\\n2026-03-12 18:00,east,4.5\\n")
        >>> SeriesReader(file, Fields(time="at", key="line")).read().by_column().names
        ['east/flow']
    """

    key: str | tuple[str, ...] | None = None
    time: str | tuple[str, ...] | None = None
    values: tuple[str, ...] | None = None
    event_id: str | None = None
    tags: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    points: str | None = None

    zone: str | None = None
    time_format: str | None = None
    date_order: DateOrder | None = None
    decimal: Literal[".", ","] | None = None
    units: tuple[str, ...] = ()

    # A monitor fills these in from its other settings.
    watch: tuple[str, ...] = ()
    amount: str | None = None
    entity: tuple[str, ...] = ()
    stored_names: tuple[str, ...] = ()
    keeps_scale: bool = False

    # For files only.
    format: FileFormat | None = None
    separator: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.zone is not None:
            zone_named(self.zone)
        if self.header_line is not None and self.header_line < 0:
            raise InputError("header_line counts from 1, and 0 says that there is no header")
        if self.time_format not in (None, *TIME_UNITS) and "%" not in str(self.time_format):
            raise InputError(
                f"time_format must be a pattern such as '%d/%m/%Y %H:%M', "
                f"or one of {', '.join(TIME_UNITS)}"
            )

    def named(self) -> tuple[str, ...]:
        """Every column that is given a role."""
        roles = self.key, self.time, self.values, self.event_id, self.tags
        return tuple(name for role in roles for name in as_names(role))

    def overridden_by(self, other: Self) -> Self:
        """These fields, with all that `other` sets."""
        unset = asdict(Fields())
        return replace(self, **{k: v for k, v in asdict(other).items() if v != unset[k]})


def as_names(given: str | tuple[str, ...] | None) -> tuple[str, ...]:
    """A `key` or `time` as a tuple, however it was written."""
    return (given,) if given and isinstance(given, str) else tuple(given or ())


def zone_named(name: str) -> tzinfo:
    """A zone such as "Europe/Berlin", or a fixed offset such as "-07:00" or "UTC+1"."""
    if offset := re.fullmatch(r"(?i:utc|gmt)? ?([+-])([01]?\d):?([0-5]\d)?", name):
        length = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-length if offset[1] == "-" else length)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"unknown time zone {name!r}; give a name such as 'Europe/Berlin', or '+01:00'"
        ) from None
