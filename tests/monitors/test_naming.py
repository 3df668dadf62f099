from dataclasses import replace

import numpy as np
import pytest

from benchmarks.bench_monitors import naming_result, shaped_alerts
from tests.conftest import ROOT
from tests.monitors.playing import (
    ORIGIN,
    Played,
    assert_cuts_change_nothing,
    monitor,
    seconds,
    wide,
)
from tsmon.alerts.alert import nanoseconds
from tsmon.batch import SECOND
from tsmon.engine.processor import ShapeName
from tsmon.errors import InputError
from tsmon.monitors.naming.recurring import recurring_shapes
from tsmon.monitors.naming.signature import ALIKE, distances, signature, signature_of
from tsmon.simulate.shapes import SHAPES


def with_faults(*faults, seed=0):
    """A fault every 600 readings, from the 900th. Each is a shape, a size and a length."""
    values = np.random.default_rng(seed).normal(20, 1, 600 * len(faults) + 900)
    for number, (shape, size, length) in enumerate(faults):
        start = 900 + 600 * number
        values[start : start + length] += size * SHAPES[shape](np.linspace(0, 1, length))
    return values


def name_of(shape, size=40, length=30, mute=None, time=ORIGIN):
    (alert,) = Played({}, wide({"x": with_faults((shape, size, length), seed=9)})).alerts
    return ShapeName(time, "known", alert, mute)


def test_five_names_are_given_rightly_and_a_sixth_shape_gets_none():
    right, unnamed = naming_result(seed=0, episodes=6, left_out=["double bump", "ramp"])
    assert right >= 0.9 and unnamed >= 0.9


def test_a_name_carries_to_other_series_sizes_and_speeds_from_its_time_on():
    faults = [("ramp", 40, 30), ("ramp", 90, 70), ("decay", 40, 30), ("ramp", -40, 30)]
    batch = wide({"y": 1e6 + with_faults(*faults) / 1000})
    name = name_of("ramp", time=ORIGIN + 1200 * SECOND)
    alerts = assert_cuts_change_nothing({}, batch, [name, name]).alerts
    assert [alert.shape for alert in alerts] == [None, "known", None, None]
    assert 0 < alerts[1].shape_distance < 0.3 and not alerts[1].muted


def test_a_name_mutes_only_its_pattern_its_shape_and_its_size():
    faults = [("surge", 45, 35), ("surge", 200, 30), ("decay", 40, 30), ("surge", 40, 200)]
    batch = wide({"chiller": with_faults(*faults), "pump": with_faults(*faults)})
    played = assert_cuts_change_nothing({}, batch, [name_of("surge", mute="chil*")])
    told = {listing.id for listing in played.listings if not listing.muted}
    quiet = [alert for alert in played.alerts if alert.id not in told]
    assert [(alert.series, seconds(alert.raised), alert.shape) for alert in quiet] == [
        ("chiller", 900, "known")
    ]
    assert [alert for alert in played.alerts if alert.muted] == quiet


def test_a_step_that_stays_is_not_the_pulse_that_it_begins_like():
    step = np.random.default_rng(0).normal(np.arange(150) >= 96, 0.02)
    pulse = signature_of(name_of("surge").alert)
    assert distances([signature(step, 96).curve], [pulse.curve])[0, 0] > ALIKE


def test_a_muted_start_that_grows_is_told_at_once():
    processor, values = monitor({}), with_faults(("surge", 40, 100))
    values[910:] += 100
    processor.tell(name_of("surge", mute="*"))
    batch = wide({"x": values})
    assert {alert.muted for alert in processor.process(batch.take(slice(910))).alerts} == {True}
    told = processor.process(batch.take(slice(910, 911))).alerts[-1]
    assert not told.muted and told.end is None


def test_limits_and_silence_are_never_muted():
    values = with_faults(("surge", 40, 30), ("surge", 40, 30))
    values[1500:1700] = np.nan
    played = Played({"high": 50}, wide({"x": values}), [name_of("surge", mute="*")])
    listings = [each for each in played.listings if each.kind in ("limit", "silent")]
    assert {(a.kind, a.shape) for a in listings if a.end} == {("limit", "known"), ("silent", None)}
    assert not any(listing.muted for listing in listings)


def test_an_alert_that_is_named_while_open_teaches_its_whole_shape():
    batch, processor = wide({"x": with_faults(("decay", 40, 40), ("decay", 60, 30))}), monitor({})
    (first,) = processor.process(batch.take(slice(903))).alerts
    processor.tell(ShapeName(nanoseconds(first.raised), "leak", first))
    assert processor.process(batch.take(slice(903, None))).alerts[-1].shape == "leak"


def test_a_later_name_replaces_an_earlier_one():
    name = name_of("dip")
    names = [replace(name, name="better", time=ORIGIN + 1), name]
    assert Played({}, wide({"x": with_faults(("dip", 30, 50))}), names).alerts[0].shape == "better"


def test_names_can_stand_in_settings():
    alerts = Played(
        ROOT / "config" / "shapes.toml", wide({"x": with_faults(("ramp", 50, 40))})
    ).alerts
    assert [alert.shape for alert in alerts] == ["bearing wear"]
    with pytest.raises(InputError, match="'flat' show no incident"):
        monitor({"shapes": [{"name": "flat", "readings": [1] * 9, "onset": 3}]})


def test_unnamed_alerts_fall_into_their_shapes():
    labelled = shaped_alerts(seed=1, episodes=5)
    kinds = {alert.id: fault.kind for fault, alert in labelled if alert}
    shapes = recurring_shapes(alert for _, alert in labelled if alert)
    found = [{kinds[alert.id] for alert in shape.alerts} for shape in shapes[:6]]
    assert sorted(kind for each in found for kind in each) == sorted(SHAPES)
    backwards = recurring_shapes(alert for _, alert in labelled[::-1] if alert)
    assert [{kinds[alert.id] for alert in shape.alerts} for shape in backwards[:6]] == found
    named = [replace(alert, shape="known") for alert in shapes[0].alerts]
    assert recurring_shapes(named) == []
