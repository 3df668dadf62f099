"""File readers and writers."""

from typing import TYPE_CHECKING

from tsmon.lazy import lazy_exports

if TYPE_CHECKING:
    from tsmon.io.fields import Fields as Fields
    from tsmon.io.reader import SeriesReader as SeriesReader
    from tsmon.io.source import Upload as Upload
    from tsmon.io.source import expand as expand
    from tsmon.io.table import read_table as read_table
    from tsmon.io.times import parse_time as parse_time
    from tsmon.io.writer import TableWriter as TableWriter
    from tsmon.io.writer import table_bytes as table_bytes
    from tsmon.io.writer import write_table as write_table

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "fields": ["Fields"],
        "reader": ["SeriesReader"],
        "source": ["Upload", "expand"],
        "table": ["read_table"],
        "times": ["parse_time"],
        "writer": ["TableWriter", "table_bytes", "write_table"],
    },
)
