"""One `[[monitors]]` table."""

from typing import Any
from zoneinfo import ZoneInfo

from msgspec.structs import force_setattr, replace

from tsmon.engine.settings import SeriesRule, SeriesSettings
from tsmon.io.fields import Fields, zone_named
from tsmon.monitors.labels import LabelSettings
from tsmon.monitors.tables import (
    AggregateSettings,
    Count,
    FleetSettings,
    MachineSettings,
    ModeSettings,
    ShapeSettings,
    TransactionSettings,
)

# The keys of a per-series rule that each kind obeys. Aggregates are series, and obey them all.
_RULE_KEYS = {*SeriesRule.__struct_fields__, "series"} - {"match"}
_OF_READINGS = _RULE_KEYS - {"counter"}
_OBEYED = {
    "transactions": {"sensitivity"},
    "machine": _OF_READINGS,
    "aggregate": _RULE_KEYS,
    "fleet": _OF_READINGS,
    "modes": _OF_READINGS,
}


class MonitorSettings(SeriesSettings, frozen=True, kw_only=True):
    """With none of the tables from `transactions` to `modes`, each series is watched alone."""

    source: dict[str, Any] | None = None  # the service checks this table
    fields: Fields = Fields()
    remember_ids: Count = 2_000_000
    labels: LabelSettings | None = None
    transactions: TransactionSettings | None = None
    machine: MachineSettings | None = None
    aggregate: AggregateSettings | None = None
    fleet: FleetSettings | None = None
    modes: ModeSettings | None = None
    shapes: tuple[ShapeSettings, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_kind()
        # A fixed offset has no clock changes to follow.
        if self.zone == "UTC" and isinstance(zone_named(self.fields.zone or "UTC"), ZoneInfo):
            force_setattr(self, "zone", self.fields.zone or "UTC")
        zone = self.fields.zone or (None if self.zone == "UTC" else self.zone)
        named = [name for name in self._grouping_fields() if name and name != self.fields.key]
        tags = tuple(dict.fromkeys([*self.fields.tags, *named]))
        force_setattr(self, "fields", replace(self.fields, zone=zone, tags=tags))

    @property
    def kind(self) -> str:
        return next((kind for kind in _OBEYED if getattr(self, kind) is not None), "series")

    def _check_kind(self) -> None:
        kinds = [kind for kind in _OBEYED if getattr(self, kind) is not None]
        if len(kinds) > 1:
            raise ValueError(f"a monitor has one kind; make one each for {' and '.join(kinds)}")
        for key in sorted(_RULE_KEYS - _OBEYED.get(self.kind, _RULE_KEYS)):
            if getattr(self, key) not in (None, ()):
                raise ValueError(
                    f"`{key}` has no effect beside `{self.kind}`; "
                    "put it in a second monitor on the same source"
                )
        if self.labels and not (self.transactions and self.fields.event_id):
            raise ValueError("`labels` needs a `transactions` table and `fields.event_id`")

    def _grouping_fields(self) -> list[str | None]:
        features = self.transactions.features if self.transactions else ()
        named = [name for feature in features for name in (feature.key, feature.category)]
        return [*named, self.aggregate.by if self.aggregate else None]
