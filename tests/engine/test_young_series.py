"""A series gets its detectors only once it can be scored, and nothing but its size shows it."""

from itertools import pairwise
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import pytest

import tsmon
from tests.engine.playing import clock, noise
from tsmon.batch import Batch
from tsmon.detect.plugins import Plugin
from tsmon.detect.presets import AnyDetector
from tsmon.engine.learners import is_young
from tsmon.engine.processor import SeriesLimit
from tsmon.engine.relearning import Past
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.snapshots import unpack
from tsmon.errors import InputError
from tsmon.settings import load_settings

# Written by `write_fixture`, and frozen once a release has format 2.
FIXTURE = Path(__file__).with_name("young_2.msgpack")
FIXTURE_SETTINGS = {
    "series": [
        {"match": "new", "high": 80},
        {"match": "count", "counter": True, "high": 1},
        {"match": "warm", "preset": "light"},
    ]
}
KINDS = [k.__struct_config__.tag for k in get_args(AnyDetector) if not issubclass(k, Plugin)]
FUSSY = {"kind": "python", "path": f"{__name__}:Fussy", "calibrate": False}


class Fussy:
    def score_one(self, value):
        return 1 / (value - 20.5)

    def learn_one(self, value):
        pass


def engine(defers=True, **settings):
    return SeriesProcessor(load_settings(settings or None).monitors[0], defers=defers)


def batch(name, values, first=0):
    times = clock(first + len(values))[first:].astype("datetime64[ns]").astype(np.int64)
    return Batch([name], np.zeros(len(values), np.int64), times, np.array(values, float)[:, None])


def young(processor):
    saved = processor.snapshot()
    return {key.removeprefix("series/") for key in saved if is_young(unpack(saved[key]))}


def staggered(step):
    """Series of all ages side by side, with stray first readings and holes."""
    random = np.random.default_rng(step)
    codes = random.choice(12, 500, p=np.arange(1, 13) ** 2 / 650)
    values = random.normal(20, 1, 500) + 60 * (random.random(500) < 0.08)
    values[random.random(500) < 0.05] = np.nan
    times = clock(500, step).astype("datetime64[ns]").astype(np.int64)
    return Batch(list("abcdefghijkl"), codes, times, values[:, None])


@pytest.mark.parametrize("step", [60, 86_400])
@pytest.mark.parametrize(
    "settings",
    [
        {"zone": "Asia/Tokyo"},
        {"preset": "light", "high": 50, "for": "2m"},
        {"counter": True, "high": 0.001},
        {"wraps_at": 90, "low": 80, "high": 55},
        {"forget_after": "30m", "high": 50},
        {"detectors": [], "high": 50},
        {"detectors": [FUSSY | {"calibrate": True}, {"kind": "zscore"}]},
        {"detectors": [{"kind": kind} for kind in KINDS]},
        {
            "detectors": [
                {"kind": kind} for kind in KINDS if kind not in ("counts", "extreme_value")
            ]
        },
    ],
)
def test_the_outcome_is_that_of_detectors_from_the_first_reading(settings, step):
    readings, eager, deferring = staggered(step), engine(False, **settings), engine(**settings)
    for start, stop in pairwise([0, 1, 2, 30, 70, 110, 111, 200, 350, 500]):
        ours, theirs = (
            one.process(readings.take(slice(start, stop))) for one in (deferring, eager)
        )
        assert ours.alerts == theirs.alerts
        for column in ("scores", "low", "high", "fates"):
            np.testing.assert_array_equal(*(getattr(one.points, column) for one in (ours, theirs)))
        assert deferring.status().learning.tolist() == eager.status().learning.tolist()
        if start == 30:
            assert young(deferring)
    ours, theirs = deferring.snapshot(), eager.snapshot()
    for key in ours:
        assert is_young(unpack(ours[key])) or ours[key] == theirs[key]


@pytest.mark.parametrize("saved_after", [1, 3, 15, 16])
def test_a_restart_at_any_age_changes_nothing(saved_after):
    values, first, second = np.append(noise(60), 90), engine(high=80), engine(high=80)
    first.process(batch("s", values[:saved_after]))
    assert young(first) == ({"s"} if saved_after <= 15 else set())
    second.restore(first.snapshot())
    rest = batch("s", values[saved_after:], saved_after)
    (alert,) = second.process(rest).alerts
    assert [alert] == first.process(rest).alerts and alert.window == tuple(values)
    assert dict(second.snapshot()) == dict(first.snapshot())


@pytest.mark.parametrize("each", [1, 10])
def test_a_name_with_a_few_readings_is_small_and_has_its_limits(each):
    names, monitor = np.repeat([f"id-{n}" for n in range(500)], each), tsmon.Monitor({"high": 90})
    values = np.append(95, noise(len(names) - 1))
    (alert,) = monitor.process(names, clock(len(names)), values)
    assert (alert.series, alert.kind, alert.window) == ("id-0", "limit", (95,))
    assert sum(map(len, monitor.snapshot().values())) < 700 * 500


def test_without_room_a_series_keeps_its_limits_and_is_scored_once_there_is_some():
    processor, values = engine(high=90, forget_after="1h"), np.append(noise(39), 95)
    processor.tell(SeriesLimit(10, scored=1))
    processor.process(batch("first", values[:20]))
    assert not processor.room.lacking
    outcome = processor.process(batch("second", values))
    assert processor.room.lacking and np.isnan(outcome.points.scores).all()
    assert [alert.kind for alert in outcome.alerts] == ["limit"]
    processor.tick(int(batch("", [0], 85).times[0]))  # which forgets the first
    assert np.isfinite(processor.process(batch("second", values[:10], 86)).points.scores[-1])


def test_young_series_leave_memory_for_detectors():
    processor, spare = engine(), 8 << 20
    most = processor.capacity(spare)
    assert most > 8 * processor.scored_capacity(spare) > 0
    codes = np.arange(most)
    processor.process(Batch(list(map(str, codes)), codes, codes, np.ones((most, 1))))
    assert processor.capacity(spare // 2) == most


def test_a_new_plug_in_that_fails_on_a_kept_reading_stops_nothing():
    before, after = engine(), engine(detectors=[FUSSY])
    before.process(batch("s", [19, 20, 21, 22, 20.5, 21]))
    after.restore(before.snapshot())
    assert after.process(batch("s", [21], 6)).points.scores.tolist() == [2]
    with pytest.raises(InputError, match="ZeroDivisionError"):
        engine(detectors=[FUSSY]).process(batch("s", [20.5] * 4))


def test_a_young_series_that_becomes_a_counter_stays_young_and_learns_its_stored_points():
    totals, before = noise(40).cumsum(), engine()
    after, always = engine(counter=True), engine(counter=True)
    for processor in (before, always):
        processor.process(first := batch("s", totals[:10]))
    after.restore(before.snapshot())
    assert after.outdated(changed_only=True) == ["s"]
    after.relearn("s", Past(first.times, totals[:10], True))
    assert young(after) == {"s"} and not after.outdated()
    scores = [one.process(batch("s", totals[10:], 10)).points.scores for one in (after, always)]
    np.testing.assert_array_equal(*scores)


def write_fixture():
    monitor = tsmon.Monitor(FIXTURE_SETTINGS)
    for name, values in (("new", noise(9)), ("count", noise(9).cumsum()), ("warm", noise(300))):
        monitor.process(name, clock(len(values)), values)
    FIXTURE.write_bytes(msgspec.msgpack.encode(monitor.snapshot()))


def test_a_snapshot_of_format_2_opens():
    monitor = tsmon.Monitor(FIXTURE_SETTINGS)
    monitor.restore(msgspec.msgpack.decode(FIXTURE.read_bytes()))
    values = np.append(noise(60), 90)
    (alert,) = monitor.process("new", clock(61)[9:], values[9:])
    assert alert.window == tuple(values)
    (alert,) = monitor.process("count", clock(61)[9:], values.cumsum()[9:])
    assert alert.window == pytest.approx(values[1:] / 60)
    assert len(monitor.process("warm", clock(301)[300:], [90])) == 1


@pytest.mark.parametrize("block", [b"", b"\xff\xff\xff\x7fabc", b"\x40\0\0\0\xff\xff"])
def test_damaged_state_is_named(block):
    with pytest.raises(InputError, match="saved state of 's'"):
        tsmon.Monitor().restore({"series/s": msgspec.msgpack.encode((2, block))})
