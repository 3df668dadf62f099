"""A `shapes` table of a monitor."""

from typing import Annotated

from msgspec import Meta

from tsmon.options import Count, Options


class ShapeSettings(Options, frozen=True, kw_only=True):
    """A named anomaly, with some normal readings before and after it."""

    name: Annotated[str, Meta(min_length=1)]
    readings: tuple[float, ...]
    onset: Count  # how many of the readings come before the anomaly
    mute: str | None = None  # a series pattern for which look-alikes notify nobody

    def __post_init__(self) -> None:
        if self.onset >= len(self.readings):
            raise ValueError("`onset` must be less than the number of `readings`")
