"""The fitted score: what it promises whatever the fit."""

import msgspec
import numpy as np
import pytest

import tsmon
from tests.engine.playing import DAY, HOUR, alerts_of, clock, noise, rows
from tsmon.detect.presets import PRESETS
from tsmon.detect.scoring.features import EACH, LEADING, POOLED_FEATURES, RATIOS, SERIES_FEATURES
from tsmon.detect.scoring.model import log_odds, shipped_model
from tsmon.detect.scoring.table import keys_of_tests

MODEL = shipped_model()
WIDTH = LEADING + EACH * len(MODEL.tests)


def random_features(count):
    random = np.random.default_rng(0)
    features = random.lognormal(0.5, 1.5, (count, WIDTH)).astype(np.float32)
    missing = (random.random((count, len(MODEL.tests))) < 0.2).repeat(EACH, axis=1)
    features[:, LEADING:][missing] = np.nan
    return features


def test_the_model_was_fitted_on_the_default_detectors():
    detectors = PRESETS["default"].detectors
    assert MODEL.tests == tuple(k for d in detectors for k in keys_of_tests(d, d.fingerprint))


def test_the_trees_add_up_as_a_plain_walk_does():
    features, expected = random_features(37), []
    for row in features:
        total = 0.0
        for columns, splits, leaves in zip(*MODEL.trees, strict=True):
            node = 0
            while node < len(splits):
                column, missing_right = divmod(int(columns[node]), 2)
                right = missing_right if np.isnan(row[column]) else row[column] > splits[node]
                node = 2 * node + 1 + int(right)
            total += float(leaves[node - len(splits)])
        expected.append(total)
    assert log_odds(MODEL.trees, features) == pytest.approx(expected)


def test_no_feature_of_the_deviation_lowers_the_odds():
    features = random_features(200)
    before = log_odds(MODEL.trees, features)
    pooled = len(SERIES_FEATURES) + np.arange(len(POOLED_FEATURES))
    ratios = LEADING + EACH * np.arange(len(MODEL.tests))[:, None] + np.arange(len(RATIOS))
    for column in (*pooled, *ratios.ravel()):
        larger = features.copy()
        larger[:, column] *= 3
        assert (log_odds(MODEL.trees, larger) >= before - 1e-6).all()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("side", [1, -1])
def test_a_larger_spike_scores_higher(preset, side):
    values = noise(3001) + 4 * np.sin(np.arange(3001) / 46)
    learnt, scores = tsmon.Monitor({"preset": preset}), []
    learnt.process("s", clock(3000, 300), values[:-1])
    for size in np.geomspace(4, 400, 25):
        monitor = tsmon.Monitor({"preset": preset})
        monitor.restore(learnt.snapshot())
        monitor.process("s", clock(3001, 300)[-1:], values[-1:] + side * size)
        scores.append(monitor.latest.points.scores[0])
    assert scores == sorted(scores)
    assert scores[0] < 1 < 10 < scores[-1]


def test_a_detector_added_to_the_default_alerts_by_its_own_part():
    values = noise(3000)
    values[2499:2501] = 16.2, 23.8
    jump = {"kind": "python", "path": "tests.detect.test_contract:Jump", "calibrate": False}
    jump["options"] = {"scale": 7}
    listed = msgspec.to_builtins(PRESETS["default"].detectors, enc_hook=str)
    assert not alerts_of(values, detectors=listed)
    assert rows(alerts_of(values, detectors=[*listed, jump])) == [2500]


def test_tests_of_a_residual_need_an_expected_value():
    with pytest.raises(tsmon.InputError, match="`tests` need a detector that expects a value"):
        tsmon.Monitor({"detectors": [{"kind": "trend", "tests": ["long"]}]})


def test_a_test_of_the_residual_finds_a_shift_that_no_reading_shows():
    values = noise(6000)
    values[5000:5300] += 2.5
    assert not alerts_of(values, detectors=[{"kind": "quantile"}])
    (raised,) = rows(alerts_of(values, detectors=[{"kind": "quantile", "tests": ["signs"]}]))
    assert 5000 <= raised < 5300


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("top", [None, 1, 100])
def test_the_range_is_one_that_the_series_can_have_and_agrees_with_the_alerts(preset, top):
    values = np.random.default_rng(1).poisson(3, 6000).astype(float)
    values[5000:5010] = 60
    values = values if top is None else top * (1 - values / 100)
    monitor = tsmon.Monitor({"preset": preset})
    (alert,) = monitor.process("s", clock(6000), values)
    low, high = monitor.latest.points.low[200:], monitor.latest.points.high[200:]
    assert low.min() >= 0 and high.max() <= (top or np.inf)
    outside = 200 + np.flatnonzero((values[200:] < low) | (values[200:] > high))
    assert outside.tolist() == list(range(5000, 5010))
    assert (alert.expected_low, alert.expected_high) == (low[4800], high[4800])


@pytest.mark.parametrize("step", [10, 60, 300])
def test_a_gross_outage_alerts_however_often_it_comes(step):
    random, values = np.random.default_rng(step), noise(12_000, 3, 100, 3)
    starts = 1000 + np.cumsum(random.integers(150, 600, 25))
    for start in starts:
        values[start : start + 10] = 0
    assert rows(alerts_of(values, step), step) == pytest.approx(starts, abs=2)


@pytest.mark.parametrize("state", [0, 1])
def test_a_run_or_a_rest_that_does_not_end_alerts(state):
    random = np.random.default_rng(state)
    lengths = np.c_[random.integers(40, 70, 120), random.integers(20, 30, 120)].ravel()
    lengths[200 + state] *= 6
    values = np.resize([5.0, 80.0], 240).repeat(lengths) + noise(lengths.sum(), 4, 0)
    (raised,) = [row for row in rows(alerts_of(values)) if row > 1000]
    assert lengths[: 200 + state].sum() < raised <= lengths[: 201 + state].sum()


def test_logs_cleared_each_midnight_on_a_growing_disk_are_quiet():
    time = np.arange(0, 30 * DAY, 300)
    values = 40 + 0.4 * time / DAY + 3 * (time % DAY) / DAY + noise(len(time), 5, 0, 0.03)
    assert not [day for day in rows(alerts_of(values, 300), DAY) if day >= 5]


def test_a_wandering_series_that_resumes_somewhere_plausible_is_only_silent():
    values = 500 + np.cumsum(np.random.default_rng(6).normal(size=12_000))
    kept = np.r_[:7000, 7000 + 2 * 1440 : 12_000]
    assert [a.kind for a in alerts_of(values[kept], times=clock(12_000)[kept])] == ["silent"]


def test_snow_may_alert_when_it_comes_but_never_when_it_stops():
    values, starts = np.zeros(9000), (3000, 5500, 7000)
    for start in starts:
        values[start : start + 30] = np.random.default_rng(start).gamma(4, 1, 30)
    raised = rows(alerts_of(values, HOUR), HOUR)
    assert all(values[row] > 0 for row in raised) and len(raised) <= len(starts)


def test_a_few_dozen_daily_readings_are_enough():
    values = np.where(np.arange(50) % 7 < 5, 900.0, 300.0) * noise(50, 7, 1, 0.03)
    values[44] = 20
    assert rows(alerts_of(values, DAY), DAY) == [44]
