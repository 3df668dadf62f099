"""A rule group's slow failures: its forecast alerts, and the saving of those and of drifts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from tsmon.alerts.alert import Alert, finite, from_plain, nanoseconds, to_plain
from tsmon.alerts.lifecycle import Lifecycle
from tsmon.alerts.slow import forecast, wording
from tsmon.alerts.states import AlertRule
from tsmon.arrays import Floats
from tsmon.engine.drift_alerts import DriftAlerts
from tsmon.engine.rules import Resolved
from tsmon.engine.series_alerts import SeriesAlerts
from tsmon.state import Memory, Rows, Runs

Dated = tuple[int, Alert]  # an alert, and the event time at which it took this form


class SlowAlerts:
    def __init__(
        self, monitor: str, zone: str, rules: Resolved, detected: SeriesAlerts, unit: str
    ) -> None:
        rule = rules.alert_rule
        high = rules.high if math.isfinite(rules.high) else rules.warn_high
        low = rules.low if math.isfinite(rules.low) else rules.warn_low
        limits = {1: high, -1: low} if rules.warn_ahead and not rule.period else {}
        limits = {sign: limit for sign, limit in limits.items() if math.isfinite(limit)}
        self._forecasts = [
            _Forecasts(monitor, zone, rule, unit, rules.warn_ahead, sign, limit)
            for sign, limit in limits.items()
        ]
        # Where the user has said how far is too far, the forecast alone speaks.
        up, down = (sign not in limits and sign * rule.direction >= 0 for sign in (1, -1))
        self._watches: list[_Forecasts | DriftAlerts] = [*self._forecasts]
        self.drifts = DriftAlerts(monitor, rule, unit, up, down, detected)
        if rules.watches_drift and (up or down):
            self._watches.append(self.drifts)
        self.memories: dict[str, Memory] = {watch.key: watch.rows for watch in self._watches}
        self._unwatched = Lifecycle(monitor, "")  # restored under settings that cannot end them
        self._orphans: dict[str, list[Alert]] = {}

    def follow(self, runs: Runs, scores: Floats, names: Sequence[str]) -> list[Dated]:
        """An open drift sets the `scores` that it explains to 0. `drifts` has its alerts."""
        alerts = []
        for run, slot in enumerate(runs.slots.tolist() if self._orphans else ()):
            if runs.bounds[run] < runs.bounds[run + 1]:
                time = int(runs.times[runs.bounds[run]])
                alerts += [(time, alert) for alert in self._withdraw_orphans(names[slot], time)]
        for watch in self._forecasts:
            alerts += watch.follow(runs, names)
        if self.drifts in self._watches:
            self.drifts.find(runs, scores, names)
        return alerts

    def _withdraw_orphans(self, series: str, time: int) -> list[Alert]:
        ended = []
        for alert in self._orphans.pop(series, ()):
            self._unwatched.restore(alert)
            ended += self._unwatched.withdraw(series, time)
        return ended

    def withdraw(self, series: str, slot: int, time: int) -> list[Alert]:
        ended = self._withdraw_orphans(series, time) + self.drifts.release(series)
        for watch in self._watches:
            ended += watch.alerts.withdraw(series, time)
            watch.match_alerts(series, watch.rows.arrays[0][slot])
        return ended

    def dump(self, series: str) -> dict[str, bytes]:
        held = {watch.key: watch.alerts.of(series) for watch in self._watches}
        held |= {"": self._orphans.get(series, []), "early": self.drifts.early_of(series)}
        plain = {key: list(map(to_plain, alerts)) for key, alerts in held.items() if alerts}
        return {"slow-alerts": msgspec.msgpack.encode(plain)} if plain else {}

    def load(self, series: str, slot: int, sections: Mapping[str, bytes]) -> None:
        """Call it once the series' rows are loaded."""
        held = msgspec.msgpack.decode(sections["slow-alerts"]) if "slow-alerts" in sections else {}
        for watch in self._watches:
            if any((state := watch.rows.arrays[0][slot]).tobytes()):
                watch.alerts.restore(*map(from_plain, held.pop(watch.key, ())))
                watch.match_alerts(series, state)
        if self.drifts in self._watches:
            self.drifts.restore_early(slot, map(from_plain, held.pop("early", ())))
        if held:
            self._orphans[series] = [from_plain(plain) for each in held.values() for plain in each]


class _Forecasts:
    """The warnings of one limit."""

    def __init__(
        self,
        monitor: str,
        zone: str,
        rule: AlertRule,
        unit: str,
        horizon: int,
        sign: int,
        limit: float,
    ) -> None:
        self._zone, self._unit, self._limits = zone, unit, rule
        self._rule = forecast.ForecastRule.of(horizon, float(sign), limit)
        self._side = "high" if sign > 0 else "low"
        self.key = f"forecast-{self._side}"
        bins = (forecast.PEAK, forecast.NARROW_BINS), (forecast.PEAK, forecast.WIDE_BINS)
        self.rows, self.alerts = Rows(forecast.APPROACH, *bins), Lifecycle(monitor, "forecast")

    def match_alerts(self, series: str, state: Any) -> None:
        state["warning"] = series in self.alerts.open

    def follow(self, runs: Runs, names: Sequence[str]) -> Iterator[Dated]:
        events = np.empty((len(runs.values), len(forecast.Forecast._fields)), np.int64)
        states, narrow, wide = self.rows.arrays
        count = forecast.find_forecasts(runs, self._rule, states, narrow, wide, events)
        for event in map(forecast.Forecast._make, events[:count].tolist()):
            time, value = int(runs.times[event.point]), float(runs.values[event.point])
            yield time, self._write(event, names[runs.slots[event.run]], time, value)

    def _write(self, event: forecast.Forecast, series: str, time: int, value: float) -> Alert:
        outlook = wording.outlook(event, time, self._zone)
        if event.what == forecast.RAISED:
            return self.alerts.begin(
                series,
                f"{self._side}{event.ordinal}@{time}",
                time - max(event.lasted, 0),
                time,
                self._limits.threshold,
                detector="forecast",
                observed=value,
                expected_low=finite(self._limits.low),
                expected_high=finite(self._limits.high),
                summary=wording.on_course(
                    value, self._rule.limit, self._unit, outlook, event.expected
                ),
            )
        alert = self.alerts.open[series]
        news = {
            forecast.REVISED: wording.revised(value, self._unit, outlook),
            forecast.AVERTED: wording.averted(value, self._unit),
            forecast.REACHED: wording.reached(time - nanoseconds(alert.raised)),
        }
        alert = self.alerts.change(
            series, summary=wording.with_news(alert.summary, news[event.what])
        )
        return alert if event.what == forecast.REVISED else self.alerts.end(series, time)[0]
