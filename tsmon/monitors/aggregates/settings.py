"""The `aggregate` table of a monitor."""

from typing import Annotated, Literal

from msgspec import Meta

from tsmon.monitors.kind import RULE_KEYS, Kind
from tsmon.options import Duration, require_length


class AggregateSettings(Kind, frozen=True, kw_only=True):
    processor = "tsmon.monitors.aggregates.processor:AggregateProcessor"
    rule_keys = RULE_KEYS
    takes_events = True

    every: Duration
    statistics: Annotated[tuple[Literal["count", "sum", "mean"], ...], Meta(min_length=1)] = (
        "count",
    )
    value: str | None = None  # by default the first value column
    by: str | None = None  # a field; by default the monitor's key, and "" for one total

    def __post_init__(self) -> None:
        require_length(self, "every")
        if len(set(self.statistics)) < len(self.statistics):
            raise ValueError("`statistics` names one twice")

    def tags(self) -> list[str | None]:
        return [self.by]

    def sender(self) -> str | None:
        return self.by

    def event_column(self) -> str | None:
        return self.value
