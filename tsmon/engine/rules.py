"""Which settings apply to a series."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from tsmon.alerts.states import AlertRule
from tsmon.detect.contract import Detector
from tsmon.detect.presets import PRESETS, Preset
from tsmon.engine.known_metrics import family_defaults
from tsmon.engine.metric_types import IMPLIED, MetricType
from tsmon.engine.settings import LIMIT_KEYS, SeriesRule, SeriesSettings
from tsmon.engine.transforms import Angles, Rates, Transform
from tsmon.metric_names import name_test
from tsmon.options import Duration

_DIRECTIONS = {"both": 0.0, "up": 1.0, "down": -1.0}


@dataclass(frozen=True)
class Resolved:
    """A `SeriesRule` with nothing left open. These are the defaults."""

    preset: str = "default"
    detectors: tuple[Detector, ...] | None = None
    sensitivity: float = 0.5
    direction: str = "both"
    min_deviation: float | str = 0.0
    for_: int = 0
    low: float = -math.inf
    high: float = math.inf
    warn_low: float = -math.inf
    warn_high: float = math.inf
    recover_low: float = -math.inf
    recover_high: float = math.inf
    sentinels: tuple[float, ...] = ()
    counter: bool = False
    wraps_at: float = 0.0
    one_per_time: bool = False  # whether a second reading of a time is a copy; no rule sets it
    early: bool = False  # whether a young series has a lower threshold; no rule sets it
    warn_ahead: int = 0
    drift: bool | None = None  # by the preset
    stuck: bool = True
    silent: bool = True
    silent_after: Duration | None = None
    unit: str = ""
    runbook: str = ""
    alert_labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def ensemble(self) -> Preset:
        preset = PRESETS[self.preset]
        return preset if self.detectors is None else preset._replace(detectors=self.detectors)

    @property
    def watches_drift(self) -> bool:
        usual = self.preset != "light" and bool(self.ensemble.detectors)
        return not self.wraps_at and (usual if self.drift is None else self.drift)

    @property
    def alert_rule(self) -> AlertRule:
        least, history = self.min_deviation, self.ensemble.history
        return AlertRule(
            threshold=threshold(self.sensitivity),
            direction=_DIRECTIONS[self.direction],
            min_deviation=0.0 if isinstance(least, str) else float(least),
            min_share=float(least.rstrip("%")) / 100 if isinstance(least, str) else 0.0,
            wait=int(self.for_),
            history=history,
            lead=history * 3 // 8,
            period=float(self.wraps_at),
            **{key: float(getattr(self, key)) for key in LIMIT_KEYS},
        )

    def new_transform(self) -> Transform:
        if self.wraps_at:
            return Angles(float(self.wraps_at))
        return Rates() if self.counter else Transform()


def threshold(sensitivity: float) -> float:
    """The score that alerts: 4 at a sensitivity of 0, 1 at 0.5, and 0.6 at 1.

    Ordinary noise comes close to the default threshold, so there is less room below than above.
    """
    return float((4.0 if sensitivity < 0.5 else 1 / 0.6) ** (1 - 2 * sensitivity))


class RuleBook:
    def __init__(self, settings: SeriesSettings) -> None:
        self._settings = settings
        self._patterns = [name_test(rule.match) for rule in settings.series]
        self._resolved: dict[tuple[int, ...], Resolved] = {}

    def of(self, name: str) -> Resolved:
        if (matching := self.matching(name)) not in self._resolved:
            self._resolved[matching] = self.resolve(matching)
        return self._resolved[matching]

    def matching(self, name: str) -> tuple[int, ...]:
        return tuple(place for place, pattern in enumerate(self._patterns) if pattern(name))

    def resolve(
        self, matching: tuple[int, ...], type_: MetricType | None = None, family: int | None = None
    ) -> Resolved:
        chosen = IMPLIED[type_] | family_defaults(family)
        rules = (self._settings, *(self._settings.series[place] for place in matching))
        if any(getattr(rule, key) is not None for rule in rules for key in LIMIT_KEYS):
            chosen.pop("for_", None)  # only its user may hold a limit back
        labels: dict[str, str] = {}
        for rule in rules:
            if rule.preset is not None:
                chosen.pop("detectors", None)
            if rule.sensitivity is not None:
                chosen.pop("early", None)
            if rule.counter or rule.wraps_at:
                chosen |= {"counter": False, "wraps_at": 0.0}
            chosen |= _stated(rule)
            labels |= rule.alert_labels or {}
        chosen["alert_labels"] = {name: value for name, value in labels.items() if value}
        return Resolved(**chosen)


def unmatched_rules(settings: SeriesSettings, names: Collection[str]) -> list[str]:
    return [rule.match for rule in settings.series if not any(map(name_test(rule.match), names))]


def _stated(rule: SeriesRule) -> dict[str, Any]:
    values = {key: getattr(rule, key, None) for key in Resolved.__dataclass_fields__}
    return {key: value for key, value in values.items() if value is not None}
