"""What the rest of tsmon may know about a kind of monitor."""

from typing import ClassVar

from tsmon.engine.settings import SeriesRule, SeriesSettings
from tsmon.io.fields import Fields, as_names
from tsmon.monitors.labels import LabelSettings
from tsmon.options import Options

RULE_KEYS = frozenset({*SeriesRule.__struct_fields__, "series"} - {"match"})


class CommonSettings(SeriesSettings, frozen=True, kw_only=True):
    """The keys of a monitor that every kind may read."""

    fields: Fields = Fields()
    labels: LabelSettings | None = None
    entity: str | tuple[str, ...] | None = None  # fields or labels; empty for none

    @property
    def entity_fields(self) -> tuple[str, ...] | None:
        return None if self.entity is None else as_names(self.entity)


class Kind(Options, frozen=True, kw_only=True):
    """The base of each kind's settings table.

    Example:
        >>> class RisingSettings(Kind, frozen=True):
        ...     processor = "my_package.rising:RisingProcessor"
        ...     readings: int = 5
        >>> RisingSettings(readings=3).spans_series
        True
    """

    # As "module:Class", so that settings load without it. It takes the monitor's settings and this.
    processor: ClassVar[str]
    rule_keys: ClassVar[frozenset[str]] = RULE_KEYS - {"counter", "wraps_at"}  # those that it obeys
    spans_series: ClassVar[bool] = True  # it needs all series together, in one order of time
    whole_in_one_file: ClassVar[bool] = False  # though with `per_file`, only those of one file
    takes_events: ClassVar[bool] = False  # a record is one row under its key, not a series a field
    scores_events: ClassVar[bool] = False  # a row is one event, with an id that labels can name
    stores_readings: ClassVar[bool] = False  # its points are its input, so a store can be replayed
    plain: ClassVar[bool] = False  # it is the per-series engine and no more

    def tags(self) -> list[str | None]:
        """The fields, beside the key, that it groups rows by."""
        return []

    def sender(self) -> str | None:
        """The one of those that tells whose clock stamped a row; by default the key does."""
        return None

    def event_column(self) -> str | None:
        """The value column that stands for an event; by default the first."""
        return None


class PlainSeries(Kind, frozen=True):
    """The kind of a monitor that has no such table: each series is watched alone."""

    rule_keys = RULE_KEYS
    spans_series = False
    stores_readings = plain = True
