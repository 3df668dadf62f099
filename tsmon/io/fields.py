"""Which columns of a file, or fields of a message, hold what."""

from tsmon.options import Options


class Fields(Options, frozen=True, kw_only=True):
    """What is left out is inferred."""

    key: str | tuple[str, ...] | None = None
    time: str | tuple[str, ...] | None = None
    values: tuple[str, ...] | None = None
    event_id: str | None = None
    tags: tuple[str, ...] = ()  # second keys and categories, for `Batch.tags`
    zone: str | None = None  # of times that are written with none
