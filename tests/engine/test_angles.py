"""Series that wrap, such as a wind vane's."""

import numpy as np
import pytest

import tsmon
from tests.engine.playing import alerts_of, clock, noise, rows
from tsmon.engine.transforms import Angles
from tsmon.errors import InputError
from tsmon.state import Runs


def unwrapped(angles, period=360):
    transform = Angles(float(period))
    for memory in transform.memories.values():
        memory.grow(1)
    return transform.apply(Runs.of_one(angles), np.arange(len(angles)), True).runs.values


@pytest.mark.parametrize("period", [360, 2 * np.pi, 24])
@pytest.mark.parametrize("pace", [0, 0.01, -0.1, 0.3])
def test_a_vane_that_turns_right_round_is_continuous(period, pace):
    path = period * noise(2000, 0, pace, 0.01).cumsum()
    np.testing.assert_allclose(np.diff(unwrapped(path % period, period)), np.diff(path), atol=1e-6)


@pytest.mark.parametrize("length", [1, 5, 200])
def test_a_spike_to_the_opposite_side_leaves_no_offset(length):
    path = noise(20_000, 0, 0, 5)
    spiked = np.arange(len(path)) % 500 >= 500 - length
    after = unwrapped((path + 180 * spiked) % 360)
    np.testing.assert_allclose(after[~spiked] - after[0], path[~spiked] - path[0], atol=1e-9)


def test_a_wild_reading_leaves_no_offset():
    assert unwrapped([10, 1e300, 10, -9999, 10])[::2].tolist() == [10, 10, 10]


@pytest.mark.parametrize("start", [0, -180])
def test_an_alert_speaks_in_the_users_angles(start):
    angles = (noise(3000, 0, 0, 3) - start) % 360 + start
    angles[2500] = 170
    (alert,) = alerts_of(angles, wraps_at=360)
    assert rows([alert]) == [2500] and alert.observed == 170
    assert (-60 if start else 300) < alert.expected_low < (0 if start else 360)
    assert 0 < alert.expected_high < 60
    assert alert.summary.startswith("Turned to 170, 170 from the usual ")
    assert not alerts_of(angles, wraps_at=360, min_deviation=179)


def test_the_stored_range_lies_around_the_stored_readings():
    monitor, angles = tsmon.Monitor({"wraps_at": 360}), noise(2000, 0, 0, 3) % 360
    monitor.process("s", clock(2000), angles)
    points = monitor.latest.points
    np.testing.assert_array_equal(points.batch.values[:, 0], angles)
    assert ((points.low < angles) & (angles < points.high))[1000:].mean() > 0.99


@pytest.mark.parametrize(
    ("limits", "summary"),
    [
        ({"low": 340, "high": 20}, "Turned from about 359 to 25, outside its limits of 340 to 20."),
        ({"low": -20, "high": 20}, "Turned from about 359 to 25, outside its limits of -20 to 20."),
        ({"high": 355}, "Turned from about 350 to 359, above its limit of 355."),
        ({"low": 0, "high": 360}, None),
    ],
)
def test_limits_are_in_the_users_angles(limits, summary):
    alerts = alerts_of([350.0, 10, 340, 359, 20, 25], wraps_at=360, **limits)
    assert [alert.summary for alert in alerts] == [summary] * bool(summary)


def test_a_frozen_vane_is_stuck_at_its_own_angle():
    angles = noise(1000, 0, 5, 2).cumsum() % 360
    angles[900:] = 123.4
    (alert,) = alerts_of(angles, wraps_at=360, detectors=[])
    assert alert.summary.startswith("Stuck at 123.4 for at least 1 h")


@pytest.mark.parametrize("rule", [{"wraps_at": -1}, {"wraps_at": 360, "counter": True}])
def test_a_senseless_rule_is_refused(rule):
    with pytest.raises(InputError, match="wraps_at"):
        tsmon.Monitor(rule)
