"""Which columns of a file, or fields of a message, hold what, and how they are written."""

from typing import Literal, Self
from zoneinfo import ZoneInfo

from msgspec.structs import asdict, replace

from tsmon.errors import InputError
from tsmon.options import Options

RECORD_KEY = "@key"
RECORD_TIME = "@time"

FileFormat = Literal["csv", "json", "parquet", "excel", "arff", "line"]
DateOrder = Literal["dmy", "mdy", "ymd"]


class Fields(Options, frozen=True, kw_only=True):
    """What is left out is inferred. An empty `key` or `time` says that there is none."""

    key: str | tuple[str, ...] | None = None
    time: str | tuple[str, ...] | None = None
    values: tuple[str, ...] | None = None
    event_id: str | None = None
    tags: tuple[str, ...] = ()  # second keys and categories, for `Batch.tags`
    ignore: tuple[str, ...] = ()
    points: str | None = None  # the list in a JSON document that holds the rows

    zone: str | None = None  # of times that are written with none
    time_format: str | None = None  # a strptime pattern, or s, ms, us, ns or excel
    date_order: DateOrder | None = None
    decimal: Literal[".", ","] | None = None

    # For files only.
    format: FileFormat | None = None
    separator: str | None = None
    encoding: str | None = None
    header_line: int | None = None  # counted from 1; 0 says that there is no header
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.zone is not None:
            try:
                ZoneInfo(self.zone)
            except (KeyError, ValueError, OSError):
                raise InputError(
                    f"unknown time zone {self.zone!r}; give a name such as 'Europe/Berlin'"
                ) from None

    def overridden_by(self, other: Self) -> Self:
        """These fields, with all that `other` sets."""
        unset = asdict(Fields())
        return replace(self, **{k: v for k, v in asdict(other).items() if v != unset[k]})


def as_names(given: str | tuple[str, ...] | None) -> tuple[str, ...]:
    """A `key` or `time` as a tuple, however it was written."""
    return (given,) if given and isinstance(given, str) else tuple(given or ())
