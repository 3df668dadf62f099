"""A monitor that spans series follows most of its senders, and not the fastest."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.monitors.playing import ORIGIN, Played, monitor
from tests.monitors.senders import KINDS, ahead, stream
from tsmon.batch import MINUTE
from tsmon.engine.processor import Fate, join
from tsmon.monitors import merging

each_kind = pytest.mark.parametrize("kind", KINDS)


def assert_as_in_replay(table, batch):
    in_order = replace(batch.take(np.argsort(batch.times, kind="stable")), ordered=True)
    replayed, live = Played(table, in_order), Played(table, batch, cuts=9)
    assert not (live.points.fates == Fate.LATE).any()
    np.testing.assert_equal(live.table(), replayed.table())
    return live


@each_kind
@pytest.mark.parametrize("senders", [1, 2, 20])
@pytest.mark.parametrize("row", [0, 150])
def test_one_reading_stamped_ahead_changes_nothing_for_the_rest(kind, senders, row):
    live = assert_as_in_replay(KINDS[kind], ahead(stream(senders), row, 9))
    assert not [alert for alert in live.alerts if alert.kind == "limit"]


@each_kind
@pytest.mark.parametrize(("senders", "together"), [(2, True), (20, True), (20, False), (99, False)])
@pytest.mark.parametrize("since", [0, 15])
def test_a_sender_that_runs_fast_loses_nothing_and_costs_nothing(kind, senders, together, since):
    batch = stream(senders, 30, together)
    fast = (batch.codes == batch.codes[0]) & (batch.times >= ORIGIN + since * MINUTE)
    assert_as_in_replay(KINDS[kind], ahead(batch, fast, 3))


def test_senders_are_counted_and_not_their_rows():
    batch = stream(20)
    batch = replace(batch, codes=np.maximum(batch.codes - 15, 0))
    assert_as_in_replay(
        KINDS["aggregate"],
        ahead(batch, slice(None), 3 * (batch.codes == 0) * (np.arange(len(batch)) > 99)),
    )


@pytest.mark.parametrize("by", ["shop", ""])
def test_events_with_no_key(by):
    batch = stream(20)
    batch = ahead(batch, batch.codes == 7, 3)
    events = replace(batch, codes=batch.codes * 0, tags={"shop": batch.codes}, keyed=False)
    assert_as_in_replay({"aggregate": {"every": "1m", "by": by}, "detectors": []}, events)


def scored(batch):
    return len(monitor(KINDS["payments"]).process(batch).points.batch)


@pytest.mark.parametrize("senders", [1, 2, 20, 500])
def test_rows_that_come_in_order_do_not_wait(senders):
    batch = stream(senders, 5, together=True)
    assert scored(batch) == len(batch)
    batch, processor = stream(senders, 1000 // senders + 1), monitor(KINDS["payments"])
    done = [len(processor.process(batch.take([row])).points.batch) for row in range(600)]
    assert (np.cumsum(done) == np.arange(1, 601))[300:].mean() > 0.9


@pytest.mark.parametrize("left", [1, 2, 3])
def test_the_clock_goes_on_when_most_senders_stop(left):
    batch = stream(20)
    batch = batch.take((batch.codes < left) | (batch.times < ORIGIN + 20 * MINUTE))
    assert scored(batch) >= len(batch) - left


def test_one_of_two_senders_holds_up_the_other_for_ten_minutes_at_most():
    batch = stream(2, together=True)
    assert scored(ahead(batch, batch.codes == 0, -120)) == len(batch) - 61


def test_a_tick_releases_a_row_that_nobody_bore_out():
    processor, batch = monitor(KINDS["payments"]), ahead(stream(3, 1, together=True), -1, 9)
    assert len(processor.process(batch).points.batch) == len(batch) - 1
    assert not len(processor.tick(batch.times[-1] - 1).points.batch)
    assert processor.tick(batch.times[-1]).points.batch.times.tolist() == [batch.times[-1]]


def test_a_held_row_outlives_a_change_of_fields():
    before, batch = monitor(KINDS["payments"]), stream(3, 1)
    before.process(batch.take([0]))
    feature = {"kind": "first_seen", "category": "land"}
    after = monitor({"transactions": {"features": [feature], "amount": "price"}})
    after.restore(before.snapshot())
    rest = replace(
        batch,
        columns=("tip", "price"),
        values=batch.values.repeat(2, axis=1),
        tags={"land": batch.codes},
    )
    outcome = join([after.process(rest.take(slice(1, None))), after.flush()])
    assert outcome.points.batch.times.tolist() == batch.times.tolist()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 90), st.sampled_from([0, 20]))
def test_cuts_and_restarts_change_nothing_in_any_disorder(seed, senders, lateness):
    random, batch = np.random.default_rng(seed), stream(senders, 200 // senders)
    minutes = random.integers(-15, 15, len(batch)) * (random.random(len(batch)) < seed / 9999)
    batch = ahead(batch, slice(None), minutes)
    table = KINDS["payments"] | {"allowed_lateness": lateness}
    whole, pieces = (Played(table, batch, cuts=cuts, seed=seed).points for cuts in (0, 20))
    assert sorted(whole.batch.times) == sorted(batch.times)
    np.testing.assert_equal((whole.batch.times, whole.scores), (pieces.batch.times, pieces.scores))


def test_rows_that_wait_are_not_gone_through_again_for_each_batch(monkeypatch):
    sizes, concatenate = [], merging.concatenate

    def counted(batches):
        sizes.extend(map(len, batches))
        return concatenate(batches)

    monkeypatch.setattr(merging, "concatenate", counted)
    processor = monitor(KINDS["payments"] | {"allowed_lateness": "1m"})
    batch = stream(10, together=True).take(slice(10))
    for _ in range(200):
        processor.process(batch)
    assert len(processor.flush().points.batch) == 2000 and sum(sizes) <= 2 * 2000
