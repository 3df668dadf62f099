"""Sizes past which input is refused, set well above what real exports and messages reach."""

MESSAGE_BYTES = 16 * 2**20
MESSAGE_RECORDS = 1_000_000  # readings, JSON objects or lines, in one message or request
LINE_BYTES = 4 * 2**20
DOCUMENT_BYTES = 2**30  # of a JSON document or workbook, which is read whole
SPARSE_CELLS = 10_000_000  # that a nearly empty sheet may span
NESTING = 32
KEY_LENGTH = 1_000
COLUMNS = 20_000
SERIES = 2_000_000
FAULTS = 1_000


def is_junk(bad: int, good: int) -> bool:
    """Whether so much of a message or request is unreadable that the rest is not worth the work."""
    return bad > max(FAULTS, good)
