"""Awkward numbers, with the default settings."""

import numpy as np
import pytest

import tsmon
from tests.engine.playing import DAY, alerts_of, clock, noise, rows
from tsmon.detect import Autoregression
from tsmon.engine.processor import Fate

PRESETS = pytest.mark.parametrize("preset", ["default", "light"])


@PRESETS
@pytest.mark.parametrize("constant", [7.0, 0.1, 0.0, -3e12])
def test_one_break_from_a_constant_is_one_alert_with_a_finite_score(preset, constant):
    values = np.full(6000, constant)
    values[1000] += 63
    (alert,) = alerts_of(values, preset=preset)
    assert rows([alert]) == [1000]
    assert 1 <= alert.score < np.inf
    assert (alert.kind, alert.observed) == ("spike", values[1000])
    assert alert.end is not None


@pytest.mark.parametrize("step", [60, 300, 3600])
def test_one_spike_in_days_of_zeros_is_not_expected_again(step):
    values = np.zeros(30 * DAY // step)
    values[(at := 10 * DAY // step + 7)] = 50
    (alert,) = alerts_of(values, step)
    assert rows([alert], step) == [at]
    assert alert.summary.startswith("Rose to 50, up from the usual 0")


@PRESETS
@pytest.mark.parametrize("seed", range(4))
def test_among_sparse_counts_only_a_large_one_alerts(preset, seed):
    random = np.random.default_rng(seed)
    values = (random.random(8000) < 0.1) * random.integers(1, 4, 8000).astype(float)
    values[7000] = 40
    assert rows(alerts_of(values, preset=preset)) == [7000]


def cycle(length, period):
    return np.sin(np.arange(length) * 2 * np.pi / period)


CLEAN = {
    "gaussian": lambda random, n: random.normal(size=n),
    "uniform": lambda random, n: random.random(n),
    "poisson": lambda random, n: random.poisson(3, n),
    "daily": lambda random, n: 10 * cycle(n, 1440) + random.normal(size=n),
    "other period": lambda random, n: 5 * cycle(n, 97.3) + random.normal(size=n),
}


@PRESETS
@pytest.mark.parametrize("kind", CLEAN)
def test_clean_months_stay_within_the_false_alert_budget(preset, kind):
    length, seeds = 30 * 1440, 12
    months = [CLEAN[kind](np.random.default_rng(seed), length) for seed in range(seeds)]
    false = sum(len(alerts_of(values, preset=preset)) for values in months)
    assert false <= seeds * length / 100_000


def test_missing_readings_are_counted_and_neither_scored_nor_learnt():
    values, holes = noise(1000), [3, 400, 401, 900]
    holed = values.copy()
    holed[holes] = np.nan, np.inf, -np.inf, np.nan
    monitor, without = tsmon.Monitor(), tsmon.Monitor()
    monitor.process("s", clock(1000), holed)
    without.process("s", np.delete(clock(1000), holes), np.delete(values, holes))
    points = monitor.latest.points
    assert np.flatnonzero(points.fates == Fate.MISSING).tolist() == holes
    assert np.isnan(points.scores[holes]).all()
    np.testing.assert_array_equal(np.delete(points.scores, holes), without.latest.points.scores)


def test_a_sentinel_is_a_missing_reading():
    values = noise(1000)
    values[[500, 700]] = -9999
    assert not alerts_of(values, sentinels=[-9999])


@PRESETS
@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-9, 0), (1, 1e9), (1e9, 0), (1e-15, 0), (1e15, 0)]
)
def test_scale_and_offset_change_no_alert(preset, scale, offset):
    values = noise(9000) + 4 * cycle(9000, 288)
    values[2000] += 15
    values[5000:5100] -= 12
    values[7000:7200] += noise(200, 1, 0, 6)
    expected = rows(alerts_of(values, 300, preset=preset), 300)
    assert len(expected) >= 3
    assert rows(alerts_of(values * scale + offset, 300, preset=preset), 300) == expected


@PRESETS
@pytest.mark.parametrize("wild", [-9999, 9999, 3.4e38, -1e308])
@pytest.mark.parametrize(
    ("first", "second"), [(400, 600), (1000, 1100), (3000, 4500), (9000, 9300)]
)
def test_one_wild_value_blinds_nothing(preset, wild, first, second):
    values = noise(second + 1000)
    values[first], values[second] = wild, 40
    assert rows(alerts_of(values, preset=preset)) == [first, second]


@pytest.mark.parametrize("place", [0, 2, 5, 15])
def test_a_wild_value_while_learning_blinds_nothing(place):
    values = noise(3000)
    values[place], values[2000] = -9999, 40
    assert rows(alerts_of(values)) == [2000]


@pytest.mark.parametrize(
    ("readings", "rates"),
    [
        ([900, 0, 901], [1 / 120]),
        ([900, 0, 1, 2], [1 / 60, 1 / 60]),
        ([500.2, 500.1, 500.2], [0]),
    ],
)
def test_a_counter_glitch_or_reset_gives_no_negative_rate_and_no_spike(readings, rates):
    start = readings[0]
    values = np.r_[start - np.arange(400, 0, -1), readings]
    assert not alerts_of(values, counter=True, low=0, high=0.02, min_deviation=1)
    # A limit that every rate breaks shows the rate that each run of readings comes to.
    (alert,) = alerts_of(np.array(readings, float), counter=True, high=-1)
    assert alert.observed == pytest.approx(rates[0])


@pytest.mark.parametrize(
    ("before", "length", "after"), [(17, 527, 14), (0, 5000, 1), (17, 2000, 1400)]
)
def test_a_forecast_does_not_run_away_after_a_constants_first_step(before, length, after):
    misses = Autoregression().score([before] * length + [after] * 40)[length:]
    assert misses.max() <= abs(after - before)
    assert misses[10:].max() < 0.01 * abs(after - before)


def test_a_forecast_of_a_sawtooth_misses_by_no_more_than_a_tooth_and_a_half():
    assert np.nanmax(Autoregression().score(np.arange(9000) % 500)) <= 750
