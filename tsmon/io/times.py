"""One time that a user typed."""

import pyarrow as pa

from tsmon.errors import InputError
from tsmon.io.cells.times import NO_TIME, Times
from tsmon.io.cells.zones import to_utc
from tsmon.io.fields import Fields


def parse_time(text: str, fields: Fields | None = None) -> int:
    """A time as nanoseconds since 1970, in UTC.

    Args:
        text: A time, written in any way that a file's may be.
        fields: Its `zone`, `date_order` and `time_format` apply.

    Example:
        >>> parse_time("1970-01-01 01:00:01", Fields(zone="+01:00"))
        1000000000
    """
    fields = fields or Fields()
    for written in (fields.time_format, None):
        times, local = Times(written, fields.date_order, bool(fields.zone)).read(pa.array([text]))
        if times[0] != NO_TIME:
            return int(to_utc(times, local, fields.zone, lambda _, earlier, __: earlier)[0][0])
    raise InputError(
        f"{text!r} is not a time; write it as in 2026-03-12T18:00:00Z, in the years 1678 to 2261"
    )
