"""The `fleet` table of a monitor."""

from typing import Annotated

from msgspec import Meta

from tsmon.monitors.kind import Kind
from tsmon.options import Count, Duration, require_length


class FleetSettings(Kind, frozen=True, kw_only=True):
    processor = "tsmon.monitors.fleets.processor:FleetProcessor"
    stores_readings = True

    step: Duration  # readings are averaged over each step
    window: Annotated[int, Meta(ge=12, le=10_000)] = 60  # steps that make a shape
    compare_every: Count | None = None  # steps; by default a tenth of the window
    regroup_every: Count | None = None  # steps; by default the window
    groups: Count | None = None  # by default, as many as the shapes suggest

    def __post_init__(self) -> None:
        require_length(self, "step")
        if (self.compare_every or 0) > self.window:
            raise ValueError("`compare_every` must be at most `window`")
