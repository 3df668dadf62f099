"""The `modes` table of a monitor."""

from typing import Annotated, Literal

from msgspec import Meta

from tsmon.monitors.kind import Kind
from tsmon.options import Count

UNKNOWN = "unknown"  # the mode of a window that is like no example


class ModeSettings(Kind, frozen=True, kw_only=True):
    processor = "tsmon.monitors.modes.processor:ModeProcessor"
    spans_series = False

    examples: str | dict[str, tuple[tuple[float, ...], ...]]  # a file, or recordings by class
    window: Annotated[int, Meta(ge=2)] | None = None  # by default the shortest example's length
    hop: Count | None = None  # by default a quarter of the window
    metric: Literal["dtw", "euclidean"] = "dtw"
    radius: Annotated[int, Meta(ge=0)] | None = None
    form: Literal["raw", "dft", "wavelet", "sax"] = "raw"
    size: Count = 16  # coefficients or letters, for all forms but raw
    normalise: bool = False
    neighbours: Count = 1
    unknown_beyond: Annotated[float, Meta(gt=0)] | None = None  # a distance; by default learnt
    alert_on: tuple[str, ...] = (UNKNOWN,)
    confirm: Count | None = None  # windows in a row; by default, enough to span a change of mode
