"""With no limit set, wear is one drift alert that stays open and escalates."""

from itertools import pairwise

import numpy as np
import pytest

import tsmon
from tests.engine.playing import DAY, MONDAY, alerts_of, clock, final, noise

STEP = 600
DAYS = np.arange(70 * DAY // STEP) * STEP / DAY
NOISE = noise(len(DAYS), 0, 0, 0.12)
WEAR = 5.4 * np.clip((DAYS - 20) / 14, 0, 1) ** 2
BEARING = 2 + WEAR + NOISE


def day_of(time):
    return (time - MONDAY) / np.timedelta64(1, "D")


def drifts(values, **settings):
    alerts = alerts_of(values, STEP, **settings)
    return [alert for alert in alerts if alert.kind == "drift"]


def test_a_wearing_bearing_is_one_drift_alert_that_stays_open_and_escalates():
    (drift,) = alerts_of(BEARING[DAYS < 34], STEP)
    assert (drift.kind, drift.state, drift.severity) == ("drift", "open", "critical")
    assert drift.escalated and 20 <= day_of(drift.start) <= day_of(drift.raised) < 27
    assert drift.summary.startswith(("Drifted up from a steady 2", "Drifted up from a steady 1.9"))


def listings(values):
    monitor = tsmon.Monitor()
    monitor.process("s", clock(len(values), STEP), values)
    return monitor.latest.alerts


def test_the_early_warning_becomes_the_drift_and_never_ends_between():
    listed = listings(BEARING[DAYS < 34])
    assert (listed[0].kind, listed[-1].kind) == ("level_shift", "drift")
    assert len({(one.id, one.start, one.raised, one.incident) for one in listed}) == 1
    assert {one.state for one in listed} == {"open"}


def test_an_early_warning_that_leads_nowhere_ends_with_its_own_time():
    values = (2 + NOISE + np.minimum(WEAR, 0.2))[DAYS < 34]
    first, *_, last = listings(values)
    plain = alerts_of(values, STEP, drift=False)[0]
    assert (last.id, last.end, last.summary) == (first.id, plain.end, plain.summary)
    assert day_of(last.end) + 1 < day_of(np.datetime64(last.changed, "ns")) < 28


def test_an_abrupt_step_and_a_mild_shift_that_passes_end_at_once():
    for fault in (0.9 * (DAYS > 20.5), 0.25 * (abs(DAYS - 20.5) < 0.15)):
        values = (2 + NOISE + fault)[DAYS < 26]
        alerts, plain = alerts_of(values, STEP), alerts_of(values, STEP, drift=False)
        assert alerts and [one.changed for one in alerts] == [one.changed for one in plain]


def test_a_spike_alerts_while_an_early_warning_waits():
    values = BEARING[DAYS < 34]
    values[round(23.7 * 144)] += 3
    assert [alert.kind for alert in alerts_of(values, STEP)] == ["drift", "spike"]


def test_a_new_bearing_ends_it_and_raises_nothing():
    *_, drift = alerts_of(np.where(DAYS < 34, BEARING, 2 + NOISE)[DAYS < 40], STEP)
    assert (drift.kind, drift.state) == ("drift", "resolved") and day_of(drift.end) <= 36


def test_a_gross_fault_during_a_drift_still_alerts():
    values = BEARING[DAYS < 34]
    values[30 * 144 : 30 * 144 + 20] += 30
    assert day_of(alerts_of(values, STEP)[-1].raised) == pytest.approx(30, abs=0.1)


def test_a_critical_drift_that_stops_is_settled_and_open_until_it_is_back():
    (drift,) = drifts(BEARING)
    assert drift.state == "settled" and drift.end is None
    (drift,) = drifts(np.where(DAYS < 60, BEARING, 2 + NOISE))
    assert drift.state == "resolved" and day_of(drift.end) == 61


def test_a_mild_drift_that_stops_is_the_new_normal():
    (drift,) = drifts(2 + NOISE + 0.06 * np.clip(DAYS - 20, 0, 10))
    assert (drift.severity, drift.state) == ("warning", "settled") and drift.end is not None


def test_it_is_found_under_a_daily_cycle_and_among_wild_readings():
    values = BEARING + 0.5 * np.sin(2 * np.pi * DAYS)
    values[100::700] = -9999
    assert len(drifts(values)) == 1


QUIET = {
    "growth from the start": 0.3 * DAYS,
    "slow growth from the start": 0.02 * DAYS,
    "compound growth": np.exp(DAYS / 20),
    "a step": 3.0 * (DAYS > 20.5),
    "two steps": 1.0 * (DAYS > 20.3) + 3.0 * (DAYS > 22.6),
    "steps a week apart": np.maximum(DAYS - 13.5, 0) // 7,
    "weekends": 3.0 * (DAYS % 7 < 5),
    "a monthly cycle": np.cos(2 * np.pi * DAYS / 30),
    **{f"random walk {seed}": noise(len(DAYS), seed, 0, 0.05).cumsum() for seed in range(1, 6)},
}


@pytest.mark.parametrize("name", QUIET)
def test_what_is_no_drift(name):
    assert drifts(QUIET[name] + NOISE) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"drift": False},
        {"detectors": []},
        {"preset": "light"},
        {"direction": "down"},
        {"min_deviation": 6},
        {"high": 50, "warn_ahead": "1d"},
    ],
    ids=str,
)
def test_settings_that_rule_it_out(settings):
    assert drifts(BEARING, **settings) == []


def test_a_sign_a_scale_and_an_offset_change_nothing():
    found = {
        next(one.changed for one in listings(values) if one.kind == "drift")
        for values in (BEARING, -1e-9 * BEARING, BEARING + 1e9)
    }
    assert len(found) == 1


@pytest.mark.parametrize(("most", "kind"), [(9, "drift"), (0.2, "level_shift")])
def test_cuts_and_restarts_change_nothing(most, kind):
    values = 2 + NOISE + np.minimum(WEAR, most) * (DAYS < 60)
    times = clock(len(DAYS), STEP)
    whole, monitor, changes = tsmon.Monitor(), tsmon.Monitor(), []
    whole.process("s", times, values)
    cuts = np.sort(np.random.default_rng(0).integers(0, len(values), 60))
    for start, stop in pairwise([0, *cuts, len(values)]):
        monitor.process("s", times[start:stop], values[start:stop])
        changes += monitor.latest.alerts
        saved, monitor = monitor.snapshot(), tsmon.Monitor()
        monitor.restore(saved)
    assert changes == whole.latest.alerts and kind in [alert.kind for alert in final(changes)]
    assert [one.changed for one in changes] == [one.changed for one in whole.latest.alerts]
