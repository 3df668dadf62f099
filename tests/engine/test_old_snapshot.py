import numpy as np
import pytest

import tsmon
from tests.engine.old_snapshot import LENGTH, NAMES, SAVED, SETTINGS, feed, read
from tests.engine.playing import clock, noise, rows
from tsmon.engine.snapshots import FORMAT, unpack


@pytest.fixture(params=range(1, FORMAT + 1))
def saved(request):
    return read(request.param)


@pytest.fixture
def monitor(saved):
    restored = tsmon.Monitor(SETTINGS)
    restored.restore(saved)
    return restored


def test_each_detector_that_is_still_used_keeps_its_state(saved, monitor):
    snapshot = monitor.snapshot()
    converted = {"clock", "repeats", "incident", "alerts"}
    for name, least in zip(NAMES, (7, 3, 22), strict=True):
        old, new = (unpack(state[f"series/{name}"]) for state in (saved, snapshot))
        assert len(kept := old.keys() & new.keys() - converted) >= least
        assert {part: new[part] for part in kept} == {part: old[part] for part in kept}


def test_it_ends_the_open_alerts_and_needs_no_new_warm_up(saved, monitor):
    assert not monitor.status().learning.any()
    assert rows(feed(monitor, SAVED, LENGTH), 900) == [2300] * 3
    ended = [alert for alert in monitor.latest.alerts if alert.end is not None][:3]
    assert rows(ended, 900) == [2000] * 3
    assert {alert.id for alert in ended} == set(saved["monitor/open"].decode().split())


def test_a_gross_fault_is_scored_from_the_first_reading(monitor):
    monitor.process(NAMES, clock(LENGTH, 900)[[SAVED] * 3], [-1000.0] * 3)
    assert (monitor.latest.points.scores > 1).all()


def test_an_added_detector_learns_the_recent_readings():
    values, times = np.append(noise(500), 60), clock(501)
    before = tsmon.Monitor({"detectors": [{"kind": "trend"}]})
    before.process("s", times[:500], values[:500])
    after = tsmon.Monitor({"detectors": [{"kind": "trend"}, {"kind": "zscore"}]})
    after.restore(before.snapshot())
    [alert] = after.process("s", times[500:], values[500:])
    assert alert.parts["zscore"] > 1
