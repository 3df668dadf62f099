"""From a series' scored points and its alerts, to the reasons for what happened at a moment."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from msgspec import structs

from tsmon.alerts import states
from tsmon.alerts.alert import Alert, finite, nanoseconds
from tsmon.arrays import as_floats
from tsmon.engine.processor import Fate, Points, Snapshot
from tsmon.engine.rules import Resolved, RuleBook, threshold
from tsmon.engine.settings import SeriesSettings
from tsmon.offline.explain.explanation import AlertFacts, Code, Explanation, Reading, Reason
from tsmon.offline.explain.trace import Trace, trace
from tsmon.options import Duration

RECOMPUTED = 1_000_000  # readings, which take about a second
_NEARBY = 10  # readings
_GAP = 1.5  # usual intervals from the nearest reading, beyond which one is missing
_DURATIONS = ("for_", "warn_ahead", "silent_after")
_SET_ASIDE = {
    Fate.OVERLAP: "it is no later than history that was loaded",
    Fate.DUPLICATE: "it repeats an earlier reading",
}
_HELD_BACK: dict[int, tuple[Code, str]] = {
    states.WRONG_WAY: ("direction", 'it goes the other way than `direction = "{direction}"`'),
    states.TOO_SMALL: (
        "min_deviation",
        "it is nearer to what was expected than `min_deviation = {min_deviation}`",
    ),
    states.WAITING: ("for", 'the fault had not yet lasted `for = "{for}"`'),
    states.SETTLED_LEVEL: (
        "settled_level",
        "it keeps to a level that had settled, or steps back from it",
    ),
    states.AFTERMATH: (
        "aftermath",
        "it is an ordinary reading, and only scores high after a move that raised no alert",
    ),
}


@dataclass(frozen=True)
class History:
    """What is known of one series."""

    monitor: str
    series: str
    points: Points  # by time, from long before to a little past the moment
    alerts: Sequence[Alert]
    settings: SeriesSettings
    cannot_recompute: str | None = None  # why not
    shared: Snapshot = field(default_factory=dict)
    precision: float = 1e-9  # of the scores, as a share of each


def explain_history(
    history: History, at: int, whole: bool = False, written: Callable[[int], str] | None = None
) -> Explanation:
    """The detectors' parts are not stored, so they are recomputed from the readings before.

    Only the latest RECOMPUTED of those are used, unless `whole` is set.
    """
    points, settings = history.points, history.settings
    found = Explanation(
        monitor=history.monitor,
        series=history.series,
        at=at,
        timed=points.batch.timed,
        written=written,
    )
    row, traced = _nearest(points, at), None
    if row is not None:
        numbers = points.batch.values[row, 0], points.low[row], points.high[row], points.scores[row]
        value, low, high, score = map(finite, numbers)
        fate = Fate(int(points.fates[row])).name.lower()
        found.reading = Reading(int(points.batch.times[row]), value, low, high, score, fate)
    if history.cannot_recompute:
        found.notes.append(f"The detectors' parts are not shown: {history.cannot_recompute}.")
    elif row is not None and points.fates[row] == Fate.ACCEPTED:
        traced = _recompute(found, history, settings, row, whole)
    book = RuleBook(settings)
    rules = traced.rules if traced else book.of(history.series)
    found.threshold, found.rule = threshold(rules.sensitivity), _stated(rules)
    found.matched = [settings.series[place].match for place in book.matching(history.series)]

    is_absent = row is None or _is_absent(points, row, at)
    moment = at if is_absent or not found.reading else found.reading.time
    alerts = [alert for alert in history.alerts if covers(alert, moment)]
    if is_absent or not found.reading or row is None:
        nearest = f" The nearest is at {found.when(found.reading.time)}." if found.reading else ""
        found.add("no_reading", f"There is no reading at that time.{nearest}")
    else:
        reading = found.reading
        if why := _why_not_taken(reading) or _why_not_raised(found, reading, traced, alerts):
            found.reasons.append(why)
        if not alerts:
            _on_neighbours(found, points, row)
    for alert in alerts:
        _on_alert(found, alert, moment)
    return found


def why_not_recomputed(kind: str) -> str | None:
    return None if kind == "series" else f"a `{kind}` monitor's scores need more than one series"


def covers(alert: Alert, time: int) -> bool:
    """An alert ends at the first reading that is back."""
    start, raised = nanoseconds(alert.start), nanoseconds(alert.raised)
    if alert.kind == "silent" and time == start:  # its last reading
        return False
    return start <= time and (time <= raised or alert.end is None or time < nanoseconds(alert.end))


def _nearest(points: Points, at: int) -> int | None:
    """Of readings with one time, the one that scored highest."""
    if not len(times := points.batch.times):
        return None
    after = min(int(times.searchsorted(at)), len(times) - 1)
    time = min(int(times[max(after - 1, 0)]), int(times[after]), key=lambda one: abs(one - at))
    rows = np.flatnonzero(times == time)
    return int(rows[np.nan_to_num(points.scores[rows], nan=-1).argmax()])


def _is_absent(points: Points, row: int, at: int) -> bool:
    steps = np.diff(np.unique(points.batch.times[max(row - 100, 0) : row + 100]))
    usual = float(np.median(as_floats(steps))) if len(steps) else 0
    return abs(int(points.batch.times[row]) - at) > _GAP / 2 * usual


def _recompute(
    found: Explanation, history: History, settings: SeriesSettings, row: int, whole: bool
) -> Trace:
    points = history.points
    rows = np.flatnonzero(points.fates[: row + 1] <= Fate.MISSING)
    used = rows if whole else rows[-RECOMPUTED:]
    # The readings are in order already, and none is to wait for a later one.
    in_order = structs.replace(settings, allowed_lateness=Duration(0))
    traced = trace(in_order, replace(points.batch.take(used), event_ids=None), history.shared)
    stored, found.parts = float(points.scores[row]), traced.parts
    found.recomputed_score = finite(traced.score)
    found.agrees = bool(np.isclose(stored, traced.score, history.precision, 0, equal_nan=True))
    if not found.agrees:
        scores = ["none" if math.isnan(one) else f"{one:.6g}" for one in (traced.score, stored)]
        why = (
            f"Only the latest {RECOMPUTED:,} readings were used; --whole uses them all."
            if len(used) < len(rows)
            else "The detectors, their settings or the stored readings have changed since."
        )
        found.notes.append(
            f"The recomputed score, {scores[0]}, differs from the stored one, {scores[1]}. So the "
            f"detectors' parts, and any rule said to have held it back, are a guide only. {why}"
        )
    return traced


def _stated(rules: Resolved) -> dict[str, Any]:
    stated: dict[str, Any] = {}
    for key in (one.name for one in fields(rules)):
        if (value := getattr(rules, key)) == getattr(Resolved(), key):
            continue
        if key == "detectors":
            value = [detector.name for detector in value]
        elif key in _DURATIONS:
            value = str(Duration(value))
        stated[key.rstrip("_")] = value
    return stated


def _why_not_taken(reading: Reading) -> Reason | None:
    fate = Fate[reading.fate.upper()]
    if fate == Fate.MISSING:
        what = "empty or infinite" if reading.value is None else "one of the rule's `sentinels`"
        return Reason("missing", f"The reading is {what}, so it was neither scored nor learnt.")
    if fate == Fate.LATE:
        why = "It came after a later reading of its series, by more than `allowed_lateness`"
        return Reason("late", f"The reading was kept, but not scored. {why}.")
    if fate in _SET_ASIDE:
        return Reason("set_aside", f"The reading was not scored: {_SET_ASIDE[fate]}.")
    return None


def _why_not_raised(
    found: Explanation, reading: Reading, traced: Trace | None, alerts: list[Alert]
) -> Reason | None:
    """None where one of the alerts says it all."""
    time, score = reading.time, reading.score
    for alert, raised in ((alert, nanoseconds(alert.raised)) for alert in alerts):
        if raised == time or (raised < time and _stands_for_all(alert, time)):
            return None
    if traced and traced.held_back:
        code, why = _HELD_BACK[traced.held_back]
        rule = {"direction": "both", "min_deviation": 0, "for": "0s"} | found.rule
        return Reason(code, f"The reading raised no alert: {why.format_map(rule)}.")
    if score is None and traced and traced.parts and traced.learning:
        learnt = f"with {traced.readings:,} readings so far"
        return Reason(
            "warm_up", f"The series was still learning, {learnt}, so only limits applied."
        )
    if score is None:
        why = "no detector had an opinion of it" if traced else "it may have been a warm-up"
        return Reason("unscored", f"The reading has no score: {why}.")
    if score < found.threshold:
        under = f"{score:.3f}, is under the threshold of {found.threshold:.3g}"
        return Reason("below_threshold", f"The reading raised no alert: its score, {under}.")
    if any(alert.kind == "drift" and _is_under_way(alert, time) for alert in alerts):
        why = "an open drift alert stands for it, as it is mild or is a step back"
        return Reason("drift", f"The reading raised no alert of its own: {why}.")
    unknown = Reason("unknown", "The reading raised no alert, and what is known does not say why.")
    return None if alerts else unknown


def _stands_for_all(alert: Alert, time: int) -> bool:
    """A drift or a settled level can stay open for long, and lets other faults alert."""
    return _is_under_way(alert, time) and alert.kind not in ("drift", "forecast", "silent")


def _is_under_way(alert: Alert, time: int) -> bool:
    is_settled = alert.settled is not None and nanoseconds(alert.settled) < time
    return nanoseconds(alert.raised) <= time and not is_settled


def _on_neighbours(found: Explanation, points: Points, row: int) -> None:
    """A time that is read off a chart is often a little off."""
    first = max(row - _NEARBY, 0)
    scores = np.nan_to_num(points.scores[first : row + _NEARBY + 1])
    if scores.max() >= found.threshold > scores[row - first]:
        odd = int((scores >= found.threshold).argmax())
        time = found.when(int(points.batch.times[first + odd]))
        found.notes.append(f"A reading nearby, at {time}, scores {scores[odd]:.3g}.")


def _on_alert(found: Explanation, alert: Alert, moment: int) -> None:
    start, raised = nanoseconds(alert.start), nanoseconds(alert.raised)
    end = None if alert.end is None else nanoseconds(alert.end)
    found.alerts.append(
        AlertFacts(
            alert.id,
            alert.kind,
            alert.severity,
            alert.state,
            start,
            raised,
            end,
            alert.summary,
            alert.incident,
        )
    )
    name = f"{alert.kind.replace('_', ' ')} alert {alert.id}"
    if raised == moment:
        found.add("raised", f"It raised the {name}.")
    elif raised > moment:
        found.add("raised_later", f"It is part of the {name}, raised at {found.when(raised)}.")
    else:
        one = ", and a fault raises one alert" if _stands_for_all(alert, moment) else ""
        found.add("already_open", f"The {name} was already open, since {found.when(raised)}{one}.")
    if alert.muted:
        found.add(
            "muted",
            f"Alert {alert.id} is muted by {alert.muted_by or 'its shape'}, so nobody is told.",
        )
    elif alert.minor:
        found.add(
            "info_incident",
            f"Alert {alert.id} is part of incident {alert.incident}, and is kept as `info`: too "
            f"little of {alert.entity} stirred with it, and it was neither grave nor lasting.",
        )
    elif alert.promoted is not None and (promoted := nanoseconds(alert.promoted)) > moment:
        found.add(
            "info_incident",
            f"Alert {alert.id} was `info` until {found.when(promoted)}, when its incident, "
            f"{alert.incident}, came to notify.",
        )
