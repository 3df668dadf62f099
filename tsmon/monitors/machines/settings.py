"""The `machine` table of a monitor."""

from typing import Annotated, Literal

from msgspec import Meta

from tsmon.monitors.kind import Kind
from tsmon.options import Duration, require_length


class MachineSettings(Kind, frozen=True, kw_only=True):
    processor = "tsmon.monitors.machines.processor:MachineProcessor"
    whole_in_one_file = True

    sensors: Annotated[tuple[str, ...], Meta(min_length=2)] | None = None  # by default all columns
    step: Duration | None = None  # by default, one row for each distinct time
    methods: Annotated[tuple[Literal["mahalanobis", "pca", "nearest"], ...], Meta(min_length=1)] = (
        "mahalanobis",
    )
    learn: Annotated[int, Meta(ge=100, le=100_000)] = 1000  # rows
    relearn: bool = True
    smooth: Annotated[int, Meta(ge=1, le=1000)] = 5  # rows

    def __post_init__(self) -> None:
        require_length(self, "step")
        if self.learn < 20 * self.smooth:
            raise ValueError("`learn` must be at least 20 times `smooth`")
        if self.sensors and len(set(self.sensors)) < len(self.sensors):
            raise ValueError("`sensors` names a sensor twice")
