"""The same accepted inputs give the same alerts, however they arrive."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsmon
from tests.engine.playing import clock, final, noise

LENGTH = 1500
SETTINGS = st.sampled_from(
    [
        None,
        {"preset": "light"},
        {"allowed_lateness": "5m"},
        {"counter": True, "high": 0.9},
        {"wraps_at": 90, "low": 80, "high": 55},
        {"forget_after": "5h"},
        {"forget_after": "15m", "allowed_lateness": "5m", "high": 50},
    ]
)
SEEDS = st.integers(0, 10_000)
CUTS = st.lists(st.integers(0, 3 * LENGTH), max_size=12)


def stream(seed):
    """Three series with spikes, shifts, a stuck stretch, a gap and holes, interleaved by time."""
    random = np.random.default_rng(seed)
    values = random.normal(20, 1, (LENGTH, 3)) + 5 * np.sin(np.arange(LENGTH) / 7)[:, None]
    for column in range(3):
        start = random.integers(400, LENGTH - 200)
        values[start : start + random.integers(1, 500), column] += 40
    values[900:1000, 1] = 21
    values[random.integers(0, LENGTH, 20), 2] = np.nan
    values[600:700, 0] = np.nan
    return np.tile(["a", "b", "c"], LENGTH), clock(LENGTH, 600).repeat(3), values.ravel()


def play(settings, columns, cuts=(), restart=False):
    monitor, alerts, scores = tsmon.Monitor(settings), [], {}

    def collect():
        points = monitor.latest.points
        alerts.extend(monitor.latest.alerts)
        names = [points.batch.names[code] for code in points.batch.codes]
        keys = zip(names, points.batch.times.tolist(), strict=True)
        scores.update(zip(keys, np.nan_to_num(points.scores, nan=-1).tolist(), strict=True))

    for start, stop in pairwise([0, *sorted(cuts), len(columns[0])]):
        monitor.process(*(column[start:stop] for column in columns))
        collect()
        if restart:
            saved, monitor = monitor.snapshot(), tsmon.Monitor(settings)
            monitor.restore(saved)
    monitor.flush()
    collect()
    assert alerts
    return sorted(final(alerts), key=lambda alert: alert.id), scores


@given(SETTINGS, SEEDS, CUTS)
def test_batch_cuts_change_nothing(settings, seed, cuts):
    assert play(settings, stream(seed), cuts) == play(settings, stream(seed))


@given(SETTINGS, SEEDS, CUTS)
def test_a_save_and_restore_changes_nothing(settings, seed, cuts):
    assert play(settings, stream(seed), cuts, restart=True) == play(settings, stream(seed))


@given(SETTINGS, SEEDS, CUTS)
def test_the_interleaving_of_series_changes_nothing(settings, seed, cuts):
    columns = stream(seed)
    shuffled = np.random.default_rng(seed).permutation(columns[0])
    order = np.empty(len(shuffled), int)
    order[np.argsort(shuffled, kind="stable")] = np.argsort(columns[0], kind="stable")
    assert play(settings, [column[order] for column in columns], cuts) == play(settings, columns)


@given(SEEDS, st.integers(1, LENGTH))
def test_no_score_depends_on_a_later_point(seed, cut):
    values = stream(seed)[2][2::3]
    other = np.r_[values[:cut], noise(500, seed, 1e6, 1e3)]
    np.testing.assert_array_equal(tsmon.score(other)[:cut], tsmon.score(values)[:cut])


def test_one_point_at_a_time_equals_one_batch():
    columns = [column[1::3] for column in stream(0)]
    assert play(None, columns, range(LENGTH)) == play(None, columns)


def test_a_batch_longer_than_the_engines_pieces_equals_short_ones():
    values = noise(60_000)
    values[16_380:16_390] += 30
    columns = np.repeat(["a", "b", "c"], 20_000), np.tile(clock(20_000), 3), values
    assert play(None, columns, range(0, 60_000, 7000)) == play(None, columns)


@pytest.mark.parametrize(
    "edit",
    [
        {"sensitivity": 0.7, "high": 1000},
        {"detectors": [{"kind": "lof"}, {"kind": "autoregression", "weight": 2}]},
    ],
)
def test_editing_settings_erases_no_learning(edit):
    before, after = tsmon.Monitor(), tsmon.Monitor(edit)
    before.process("s", clock(1000), noise(1000))
    after.restore(before.snapshot())
    assert len(after.process("s", clock(1001)[1000:], [60.0])) == 1
