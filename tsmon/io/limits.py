"""Sizes past which input is refused, set well above what real exports and messages reach."""

from tsmon.errors import InputError

MESSAGE_BYTES = 16 * 2**20
MESSAGE_RECORDS = 1_000_000  # readings, JSON objects or lines, in one message or request
LINE_BYTES = 4 * 2**20
DOCUMENT_BYTES = 2**30  # of a JSON document or workbook, which is read whole
UNPACKED_BYTES = 2 * 2**30  # of memory, for what is made of a file that is read whole
SPARSE_CELLS = 10_000_000  # that a nearly empty sheet or table may span
SHARED_BYTES = 16 * 2**10  # of the labels and outer fields that each of many rows repeats
NESTING = 32
KEY_LENGTH = 1_000
COLUMNS = 20_000
HEADERS = 1_000  # that differ from the one before, in a block of a CSV file
LABELS = 2_000_000  # of an ARFF attribute
SERIES = 2_000_000
FAULTS = 1_000


def is_junk(bad: int, good: int) -> bool:
    """Whether so much of a message or request is unreadable that the rest is not worth the work."""
    return bad > max(FAULTS, good)


def check_unpacked(size: int, advice: str = "save it as JSON Lines, CSV or Parquet") -> None:
    if size > UNPACKED_BYTES:
        raise InputError(
            f"reading it whole would take over the limit of {UNPACKED_BYTES >> 30} GiB of memory; "
            + advice
        )


def check_span(cells: int, written: int, one_in: int = 1000) -> None:
    """An empty cell takes memory and time, but no bytes of the input."""
    if cells > max(SPARSE_CELLS, one_in * written):
        raise InputError(
            f"the rows give only {written:,} of {cells:,} cells, and the limit is one in "
            f"{one_in:,}; write a row for each reading, with the name of its series in one field"
        )
