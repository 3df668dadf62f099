from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import tsmon
from tests.monitors.playing import (
    ORIGIN,
    Played,
    assert_cuts_change_nothing,
    monitor,
    seconds,
    wide,
)
from tests.monitors.test_naming import with_faults
from tsmon.batch import SECOND
from tsmon.engine.processor import AlertVerdict, ShapeName
from tsmon.monitors.naming.marks import Marks
from tsmon.monitors.naming.muting import Mute
from tsmon.monitors.naming.signature import distance, distances, signature_of
from tsmon.monitors.saving import dump

SURGE, SPIKE = ("surge", 40, 30), ("surge", 40, 1)


@cache
def alert_of(fault):
    (alert,) = Played({}, wide({"x": with_faults(fault, seed=9)})).alerts
    return replace(alert, id=str(fault))


def verdict(fault, real=False, second=0):
    """On an alert from before the readings begin."""
    alert, earlier = alert_of(fault), np.timedelta64(1, "D")
    times = {name: getattr(alert, name) - earlier for name in ("start", "raised", "end")}
    return AlertVerdict(ORIGIN + second * SECOND, replace(alert, **times), real)


def told_at(feedback, values, settings=None):
    """How many readings into the fault somebody is first told of it, or None."""
    played = assert_cuts_change_nothing(settings or {}, wide({"x": values}), feedback, cuts=9)
    told = [one for one in played.listings if not one.muted]
    assert all((one.severity == "info") == one.muted for one in played.listings)
    return (told[0].changed - ORIGIN) // SECOND - 900 if told else None


@pytest.mark.parametrize(
    ("marked", "later", "earliest", "latest"),
    [
        (SURGE, ("surge", 44, 34), None, None),
        (SURGE, ("surge", 22, 25), None, None),
        (SPIKE, ("surge", 36, 2), None, None),
        (("dip", 40, 30), ("dip", 35, 36), None, None),
        (SURGE, ("surge", 70, 30), 0, 0),
        (SURGE, ("surge", -30, 30), 0, 0),
        (("ramp", 60, 40), ("surge", 60, 40), 0, 0),
        (SURGE, ("ramp", 120, 30), 12, 15),
        (SURGE, ("surge", 40, 200), 44, 50),
        (SPIKE, SURGE, 3, 5),
        (SURGE, ("decay", 40, 30), 30, 60),
    ],
)
def test_look_alikes_go_quiet_and_others_are_told_in_time(marked, later, earliest, latest):
    delay = told_at([verdict(marked)], with_faults(later))
    assert delay is None if earliest is None else earliest <= delay <= latest


def test_a_muted_alert_says_why_and_a_released_one_says_what_changed():
    values = with_faults(SURGE, ("ramp", 120, 30))
    batch = wide({"x": values, "y": values})
    given = verdict(SURGE)
    alerts = Played({}, batch, [replace(given, alert=replace(given.alert, series="x"))]).alerts
    muted, other_series, released, _ = alerts
    assert muted.muted_by == str(SURGE) and not muted.escalated
    assert muted.summary.endswith(f"marked a false alarm. Undo: tsmon unmute {muted.id}")
    assert not other_series.muted and other_series.severity != "info"
    assert released.muted_by is None and "It was muted until it" in released.summary


def test_real_wins_over_false_and_over_a_mute_for_its_own_kind_only():
    values, alike = with_faults(SURGE), verdict(("surge", 50, 33), real=True)
    assert told_at([verdict(SURGE), alike], values) == 0
    assert told_at([alike, ShapeName(ORIGIN, "defrost", alert_of(SURGE), "*")], values) == 0
    others = [verdict(fault, real=True) for fault in (("surge", 200, 30), ("dip", 40, 30))]
    assert told_at([verdict(SURGE), *others], values) is None


def test_a_verdict_holds_from_its_time_until_it_is_taken_back():
    values = with_faults(SURGE)
    assert told_at([verdict(SURGE, second=903)], values) == 0
    assert told_at([verdict(SURGE), verdict(SURGE, None)], values) == 0
    assert told_at([verdict(SURGE, None, second=907), verdict(SURGE)], values) == 8
    assert told_at([verdict(SURGE), verdict(SURGE, None, second=1200)], values) is None


def test_a_verdict_that_arrives_late_mutes_nothing_that_was_told():
    processor, batch = monitor({}), wide({"x": with_faults(SURGE)})
    processor.process(batch.take(slice(903)))
    processor.tell(verdict(SURGE))
    later = processor.process(batch.take(slice(903, None))).alerts
    assert later and not any(one.muted for one in later)


def test_a_smaller_copy_of_a_muted_shape_is_muted_and_a_name_can_be_taken_off():
    name, values = (
        ShapeName(ORIGIN, "defrost", alert_of(("surge", 200, 30)), "*"),
        with_faults(SURGE),
    )
    assert told_at([name], values) is None
    (alert,) = Played(
        {}, wide({"x": values}), [name, replace(name, time=ORIGIN + 1, name="")]
    ).alerts
    assert (alert.shape, alert.muted) == (None, False)


def test_a_muted_alert_that_meets_a_limit_is_told():
    values = with_faults(SURGE)
    values[910:915] += 8
    assert told_at([verdict(SURGE)], values, {"high": 65}) == 10


@pytest.mark.parametrize(
    ("settings", "encode"),
    [({"counter": True}, np.cumsum), ({"wraps_at": 360}, lambda values: (values + 320) % 360)],
)
def test_counters_and_angles_are_muted_by_what_detectors_see(settings, encode):
    assert told_at([verdict(SURGE)], encode(with_faults(SURGE)), settings) is None
    assert told_at([verdict(SURGE)], encode(with_faults(("ramp", 120, 30))), settings) < 16


def test_aggregates_and_lasting_levels_are_muted():
    for settings, values in (
        ({"aggregate": {"every": "1s", "statistics": ["mean"]}}, with_faults(SURGE)),
        ({}, np.random.default_rng(0).normal(20 + 40 * (np.arange(2100) >= 900))),
    ):
        (first,) = Played(settings, wide({"x": values})).alerts
        day = np.timedelta64(1, "D")
        times = {
            k: v - day for k in ("start", "raised", "end", "settled") if (v := getattr(first, k))
        }
        given = AlertVerdict(ORIGIN, replace(first, id="earlier", **times), False)
        assert told_at([given], values, settings) is None


@pytest.mark.parametrize(("growth", "muted"), [(0, True), (200, False)])
def test_a_verdict_on_an_open_alert_does_not_cover_what_it_grows_into(growth, muted):
    values = with_faults(SURGE, SURGE)
    values[915:930] += growth
    values[1515:1530] += growth
    watcher, times = tsmon.Monitor(), np.datetime64("2026-01-01T00:00:00") + np.arange(len(values))
    (first,) = watcher.process("x", times[:905], values[:905])
    watcher.give_verdict(first, False)
    assert watcher.process("x", times[905:], values[905:])[0].muted is muted


def test_in_python_a_verdict_is_one_call_and_a_release_is_returned():
    values = with_faults(("dip", 40, 30), ("dip", 40, 30), ("dip", 120, 40))
    watcher, times = tsmon.Monitor(), np.datetime64("2026-01-01T00:00:00") + np.arange(len(values))
    (first,) = watcher.process("x", times[:1200], values[:1200])
    watcher.give_verdict(first, False)
    later = watcher.process("x", times[1200:], values[1200:])
    assert [(seconds(one.raised) // 100, one.muted) for one in later] == [
        (15, True),
        (21, True),
        (21, False),
    ]


def test_a_mute_and_a_held_alert_of_the_released_format_go_on():
    batch, example = wide({"x": with_faults(SURGE, SURGE)}), alert_of(SURGE)
    before, after = monitor({}), monitor({})
    *_, alert = before.process(batch.take(slice(903))).alerts
    told = {"old": (ORIGIN, "defrost", "*", list(example.window), example.window_onset)}
    held = {alert.id: {"alert": alert, "reach": 80.0, "readings": 90}}
    after.restore({**before.snapshot(), "names": dump(told=told, held=held, loud=[])})
    again = monitor({})
    again.restore(after.snapshot())
    listings = again.process(batch.take(slice(903, None))).alerts
    assert all(one.muted for one in listings)
    assert [one.shape for one in listings if one.end] == ["defrost", "defrost"]


def test_a_false_verdict_is_compared_with_a_real_one_once(monkeypatch):
    compared, would_hide = [], Mute.would_hide
    monkeypatch.setattr(Mute, "would_hide", lambda *two: compared.append(two) or would_hide(*two))
    marks, series = Marks(()), alert_of(SURGE).series
    for fault, real in ((SURGE, False), (SPIKE, False), (("dip", 40, 30), True)):
        marks.tell(verdict(fault, real))
    for second in (1, 2):
        assert len(marks.mutes(series, ORIGIN + second * SECOND)) == 2
    assert len(compared) == 2
    marks.tell(verdict(("surge", 44, 34), True, second=5))
    assert [one.source for one in marks.mutes(series, ORIGIN + 6 * SECOND)] == [str(SPIKE)]


def test_one_pair_s_distance_is_that_of_the_table():
    one, other = (signature_of(alert_of(fault)) for fault in (SURGE, ("decay", 40, 30)))
    assert distance(one, other) == pytest.approx(distances([one.curve], [other.curve])[0, 0])
