"""The settings table of each kind of monitor. This module loads no kernel."""

from typing import Annotated, Literal

from msgspec import Meta

from tsmon.options import Duration, Options

MOST_SENSORS = 500  # of one machine
UNKNOWN = "unknown"  # the mode of a window that is like no example

Count = Annotated[int, Meta(gt=0)]
Positive = Annotated[float, Meta(gt=0)]


def _require_length(table: Options, *keys: str) -> None:
    for key in keys:
        if getattr(table, key) == 0:
            raise ValueError(f"`{key}` must be longer than zero")


class FeatureSettings(Options, frozen=True, kw_only=True):
    kind: Literal["count", "sum", "mean", "since_last", "amount", "first_seen", "frauds"]
    key: str | None = None  # a field; by default the monitor's key
    window: Duration | None = None  # by default the whole `history`
    category: str | None = None  # the field that `first_seen` watches
    high: float | None = None  # a value above this alerts, whatever the score

    def __post_init__(self) -> None:
        _require_length(self, "window")
        if (self.kind == "first_seen") != (self.category is not None):
            raise ValueError("`category` goes with the kind `first_seen`, which needs one")


class TransactionSettings(Options, frozen=True, kw_only=True):
    amount: str | None = None  # by default the first value column
    features: tuple[FeatureSettings, ...] = (
        FeatureSettings(kind="amount"),
        FeatureSettings(kind="count", window=Duration.parse("1h")),
        FeatureSettings(kind="count", window=Duration.parse("1d")),
        FeatureSettings(kind="mean", window=Duration.parse("1w")),
        FeatureSettings(kind="since_last"),
        FeatureSettings(kind="frauds"),
    )
    nouns: dict[str, str] | None = None  # what reasons call each field, such as "card"
    history: Duration = Duration.parse("30d")
    max_events: Count = 2_000_000
    daily_budget: Count | None = None
    classifier: str = "gradient_boosting"  # what labels train
    refit: Duration = Duration.parse("1d")
    model: str | None = None  # the file of a fitted table estimator, to score with instead
    bad_class: str | None = None  # of that model; by default its last
    threshold: float | None = None  # by default 1 - sensitivity

    def __post_init__(self) -> None:
        _require_length(self, "history", "refit")


class MachineSettings(Options, frozen=True, kw_only=True):
    sensors: Annotated[tuple[str, ...], Meta(min_length=2)] | None = None  # by default all columns
    step: Duration | None = None  # by default, one row for each distinct time
    methods: Annotated[tuple[Literal["mahalanobis", "pca", "nearest"], ...], Meta(min_length=1)] = (
        "mahalanobis",
    )
    learn: Annotated[int, Meta(ge=100, le=100_000)] = 1000  # rows
    relearn: bool = True
    smooth: Annotated[int, Meta(ge=1, le=1000)] = 5  # rows

    def __post_init__(self) -> None:
        _require_length(self, "step")
        if self.learn < 20 * self.smooth:
            raise ValueError("`learn` must be at least 20 times `smooth`")
        if self.sensors and len(set(self.sensors)) < len(self.sensors):
            raise ValueError("`sensors` names a sensor twice")


class AggregateSettings(Options, frozen=True, kw_only=True):
    every: Duration
    statistics: Annotated[tuple[Literal["count", "sum", "mean"], ...], Meta(min_length=1)] = (
        "count",
    )
    value: str | None = None  # by default the first value column
    by: str | None = None  # a field; by default the monitor's key, and "" for one total

    def __post_init__(self) -> None:
        _require_length(self, "every")
        if len(set(self.statistics)) < len(self.statistics):
            raise ValueError("`statistics` names one twice")


class FleetSettings(Options, frozen=True, kw_only=True):
    step: Duration  # readings are averaged over each step
    window: Annotated[int, Meta(ge=12, le=10_000)] = 60  # steps that make a shape
    compare_every: Count | None = None  # steps; by default a tenth of the window
    regroup_every: Count | None = None  # steps; by default the window
    groups: Count | None = None  # by default, as many as the shapes suggest

    def __post_init__(self) -> None:
        _require_length(self, "step")
        if (self.compare_every or 0) > self.window:
            raise ValueError("`compare_every` must be at most `window`")


class ModeSettings(Options, frozen=True, kw_only=True):
    examples: str | dict[str, tuple[tuple[float, ...], ...]]  # a file, or recordings by class
    window: Annotated[int, Meta(ge=2)] | None = None  # by default the shortest example's length
    hop: Count | None = None  # by default a quarter of the window
    metric: Literal["dtw", "euclidean"] = "dtw"
    radius: Annotated[int, Meta(ge=0)] | None = None
    form: Literal["raw", "dft", "wavelet", "sax"] = "raw"
    size: Count = 16  # coefficients or letters, for all forms but raw
    normalise: bool = False
    neighbours: Count = 1
    unknown_beyond: Positive | None = None  # a distance; by default learnt from the examples
    alert_on: tuple[str, ...] = (UNKNOWN,)
    confirm: Count | None = None  # windows in a row; by default, enough to span a change of mode


class ShapeSettings(Options, frozen=True, kw_only=True):
    """A named incident, with some normal readings before and after it."""

    name: Annotated[str, Meta(min_length=1)]
    readings: tuple[float, ...]
    onset: Count  # how many of the readings come before the incident
    mute: str | None = None  # a series pattern for which look-alikes notify nobody

    def __post_init__(self) -> None:
        if self.onset >= len(self.readings):
            raise ValueError("`onset` must be less than the number of `readings`")
