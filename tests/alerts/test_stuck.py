"""Which runs of one value are a frozen sensor."""

import numpy as np
import pytest

from tests.alerts.repeating import REPEATING
from tests.engine.playing import DAY, HOUR, MONDAY, alerts_of, noise, rows


@pytest.mark.parametrize("family", REPEATING)
def test_series_that_repeat_values_are_quiet_once_learnt(family):
    false = 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        times = np.arange(20_000) * random.choice([60, 300, 900, HOUR]) + random.integers(7 * DAY)
        alerts = alerts_of(family(random, times), times=MONDAY + times, detectors=[])
        false += sum(alert.raised > MONDAY + times[5000] for alert in alerts)
    assert false <= 1


@pytest.mark.parametrize("frozen_at", [None, 0, 85])
@pytest.mark.parametrize("digits", [1, 6])
@pytest.mark.parametrize("seed", range(4))
def test_a_frozen_sensor_alerts_each_time(seed, digits, frozen_at):
    random, values = np.random.default_rng(seed), noise(40_000, seed).round(digits)
    starts = random.integers(1500, 3500, 10).cumsum()
    for start in starts:
        values[start : start + 200] = values[start] if frozen_at is None else frozen_at
    late = np.subtract(rows(alerts_of(values, detectors=[])), starts)
    assert ((late > 0) & (late < 70)).all()


def test_it_stays_stuck_for_weeks_and_excuses_no_later_freeze():
    values = noise(60_000)
    values[2000:50_000] = values[55_000:55_200] = 85
    alerts = alerts_of(values, detectors=[])
    assert [alert.kind for alert in alerts] == ["stuck", "stuck"]
    assert rows(alerts, column="end") == [50_000, 55_200]


def test_nights_at_zero_do_not_excuse_a_freeze_by_day():
    times = np.arange(0, 12 * DAY, 60)
    values = np.maximum(-np.cos(2 * np.pi * times / DAY), 0) * noise(len(times))
    noon = 10 * 1440 + 720
    values[noon : noon + 60] = values[noon]
    assert rows(alerts_of(values, detectors=[])) == [noon + 30]


def test_a_sensor_that_never_wakes_from_its_night_is_stuck():
    times = np.arange(0, 30 * DAY, 300)
    values = np.maximum(-np.cos(2 * np.pi * times / DAY), 0) * noise(len(times))
    assert len(alerts_of(values * (times < 20 * DAY), 300, detectors=[])) == 1


def test_a_rising_sensor_that_freezes_is_not_clipped():
    values = np.arange(1000.0).clip(0, 900) + np.minimum(noise(1000, 0, 0, 0.1), 0)
    values[900:] = 900
    assert rows(alerts_of(values, detectors=[])) == [930]


def test_a_nightly_hour_at_zero_is_learnt():
    times = np.arange(0, 20 * DAY, 60)
    values = noise(len(times)) * (times % DAY // HOUR != 3)
    assert len(alerts_of(values, detectors=[])) == 3


def test_long_rests_at_uneven_times_are_learnt():
    random = np.random.default_rng(0)
    off = np.resize([False, True], 80).repeat(random.integers(200, 600, 80))
    assert len(alerts_of(noise(len(off)) * ~off, detectors=[])) == 3
