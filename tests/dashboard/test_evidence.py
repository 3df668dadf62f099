"""The windows that an alert's page sets side by side."""

from dataclasses import replace

import numpy as np
import pytest

from tests.dashboard.stores import made_alert
from tsmon.batch import SECOND, Batch
from tsmon.settings import load_settings
from tsmon_dashboard.alerts import evidence
from tsmon_streams.history import loading
from tsmon_streams.store import open_store
from tsmon_streams.store.alerts import read_alerts

STEPS = np.arange(1530)
CYCLE = 50 + 10 * np.sin(2 * np.pi * STEPS / 50)


def last_alerts_windows(url, values, **settings):
    monitor = load_settings({"name": "plant", **settings}).monitors[0]
    with loading(url, monitor) as processor:
        processor.process(Batch(["pump"], 0 * STEPS, 10 * SECOND * STEPS, values[:, None]))
    with open_store(url) as store:
        alert = read_alerts(store)[-1]
        history = evidence.history_before(store, alert)
        unmatched = replace(alert, window=tuple(np.array(alert.window) + 1000))
        assert evidence.windows(store, unmatched, history) == (unmatched, None)
        return evidence.windows(store, alert, history)


@pytest.mark.parametrize("counter", [False, True])
def test_an_open_alert_shows_all_so_far_beside_what_usually_follows(tmp_path, counter):
    values = CYCLE + np.random.default_rng(0).normal(0, 0.1, len(STEPS))
    values[1000:1030] += 100  # an earlier incident, which began just as this one does
    values[1500:] += 100
    stored = np.cumsum(10 * values) if counter else values
    alert, normal = last_alerts_windows(str(tmp_path / "a.db"), stored, counter=counter, high=100)
    assert alert.end is None
    assert alert.window[alert.window_onset :] == pytest.approx(values[1500:])
    assert normal == pytest.approx(CYCLE[-len(normal) :], abs=0.5)


def test_an_alert_whose_readings_are_gone_keeps_its_own_window(tmp_path):
    alert = made_alert(50, window=tuple(range(20)), window_onset=10)
    with open_store(str(tmp_path / "a.db")) as store:
        history = evidence.history_before(store, alert)
        assert evidence.windows(store, alert, history) == (alert, None)
        assert not len(evidence.surroundings(store, alert, history).batch)
