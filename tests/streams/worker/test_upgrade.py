"""After an upgrade, series learn their stored points again, and alerts go on as they were."""

import lzma
import threading

import numpy as np
import pytest

import tsmon
from tests.streams.running import catch_up
from tests.streams.worker import old_store
from tests.streams.worker.old_store import (
    CHECKPOINT,
    KILL,
    LENGTH,
    MENDED,
    MONITORS,
    NAMES,
    ORIGIN,
    SECOND_FAULT,
    STEP,
    monitor,
    rows,
)
from tsmon.alerts.alert import nanoseconds
from tsmon.batch import Batch
from tsmon.monitors.build import build_processor
from tsmon.settings import load_settings
from tsmon_streams.history import loading
from tsmon_streams.store import compaction, open_store, points
from tsmon_streams.store.alerts import read_alerts
from tsmon_streams.store.partitions import HISTORY, Claim
from tsmon_streams.store.retention import expire
from tsmon_streams.store.schema import WHOLE, journal, partitions
from tsmon_streams.worker import relearning
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff


@pytest.fixture
def path(tmp_path):
    (tmp_path / "store.db").write_bytes(lzma.decompress(old_store.FIXTURE.read_bytes()))
    return str(tmp_path / "store.db")


@pytest.fixture
def store(path):
    with open_store(path) as opened:
        yield opened


def load(store, name="plant", number=WHOLE, **changes):
    claim = Claim(store, name, number, None)
    return MonitorPartition(claim, monitor(name, **changes), Backoff(threading.Event()))


def feed(partition, start, stop):
    partition.adopt_series(batch := rows(partition.settings.name, start, stop))
    outcome = partition.apply(batch)
    partition.commit()
    return outcome.points.scores


def fresh_scores(name, start):
    processor = build_processor(monitor(name))
    processor.process(rows(name, 0, start))
    return processor.process(rows(name, start, LENGTH)).points.scores


def step_of(time):
    return (nanoseconds(time) - ORIGIN) // STEP


def check_alerts(store, name, before):
    """The open ones have ended under their ids, and only the second fault has raised others."""
    assert before and all(alert.end is None for alert in before)
    after = {alert.id: alert for alert in read_alerts(store, name)}
    for alert in before:
        assert MENDED <= step_of(after.pop(alert.id).end) < SECOND_FAULT
    assert sorted(alert.series for alert in after.values()) == sorted(a.series for a in before)
    closes = name == "totals"  # an interval is judged once the next begins
    assert {step_of(alert.raised) for alert in after.values()} == {SECOND_FAULT + closes}


def test_scores_equal_those_of_a_fresh_run_and_alerts_go_on(store):
    for name in MONITORS:
        before, partition = read_alerts(store, name), load(store, name)
        assert partition.commit() == ([], {})
        np.testing.assert_array_equal(feed(partition, KILL, LENGTH), fresh_scores(name, KILL))
        check_alerts(store, name, before)
    assert len(points.read_points(store, "plant", "light").scores) == LENGTH
    assert load(store).state.processor.status().points.tolist() == [LENGTH - 1] * len(NAMES)


@pytest.mark.parametrize("checkpoint", [False, True])
@pytest.mark.parametrize("sensitivity", [0.5, 0.02])
def test_an_alert_of_the_journal_keeps_its_id_across_kills(store, sensitivity, checkpoint):
    """The new detectors notice the ramp at another point than the old ones did."""
    before = read_alerts(store, "plant")
    for step in range(KILL, KILL + 3):
        partition = load(store, sensitivity=sensitivity)
        feed(partition, step, step + 1)
        ends = {alert.id: alert.end for alert in read_alerts(store, "plant")}
        assert ends == {alert.id: None for alert in before}
        list(partition.checkpoint() if checkpoint else ())
    feed(load(store, sensitivity=sensitivity), KILL + 3, LENGTH)
    check_alerts(store, "plant", before)


@pytest.mark.parametrize("checkpoint", [False, True])
def test_the_rest_take_turns_and_a_kill_changes_nothing(store, monkeypatch, checkpoint):
    monkeypatch.setattr(relearning, "AT_ONCE", 1)
    monkeypatch.setattr(points, "_PAGE_BLOCKS", 1)
    monkeypatch.setattr(compaction, "FRESH_POINTS", 1)
    partition = load(store)
    for step, left in enumerate([3, 2, 1], KILL):
        assert len(relearning.outdated(partition.state.processor)) == left
        feed(partition, step, step + 1)
        list(partition.checkpoint() if checkpoint else ())
        assert partition.relearn(1)
        partition.commit()
        unbroken, partition = dict(partition.state.whole()), load(store)
        assert dict(partition.state.whole()) == unbroken
    assert not partition.relearn(1)
    expected = fresh_scores("plant", KILL + 3)
    np.testing.assert_array_equal(feed(partition, KILL + 3, LENGTH), expected)


def test_with_no_stored_points_the_recent_readings_serve(store):
    list(expire(store, ORIGIN + LENGTH * STEP, None))
    for name in MONITORS:
        before, partition = read_alerts(store, name), load(store, name)
        assert not partition.state.processor.status().learning.any()
        feed(partition, KILL, LENGTH)
        check_alerts(store, name, before)


def as_history(store):
    with store.write() as connection:
        connection.execute(journal.delete())


def test_a_series_that_a_partition_takes_from_history_relearns(store):
    as_history(store)
    scores = feed(load(store, number=0), CHECKPOINT, LENGTH)
    np.testing.assert_array_equal(scores, fresh_scores("plant", CHECKPOINT))


@pytest.mark.parametrize(("source", "start"), [("a topic", KILL), (HISTORY, CHECKPOINT)])
def test_loading_more_history_relearns_every_series_first(path, store, monkeypatch, source, start):
    monkeypatch.setattr(relearning, "AT_ONCE", 1)
    with store.write() as connection:
        connection.execute(partitions.update().values(source=source))
    if source == HISTORY:
        as_history(store)
    with loading(path, monitor("plant")) as processor:
        scores = processor.process(rows("plant", start, LENGTH)).points.scores
    np.testing.assert_array_equal(scores, fresh_scores("plant", start))


def test_the_worker_goes_on_until_no_series_is_outdated(path, store, tmp_path, monkeypatch):
    monkeypatch.setattr(relearning, "AT_ONCE", 1)
    (file := tmp_path / "empty.jsonl").touch()
    plant = {"name": "plant", **MONITORS["plant"], "source": {"kind": "file", "path": str(file)}}
    catch_up(load_settings({"store": f"sqlite:///{path}", "monitors": [plant]}))
    np.testing.assert_array_equal(feed(load(store), KILL, LENGTH), fresh_scores("plant", KILL))


@pytest.mark.parametrize("rules", [{}, {"wraps_at": 360}])
def test_new_detectors_learn_up_to_the_checkpoint_and_no_further(tmp_path, rules):
    """The checkpoint falls between readings of one time. The angle has turned many times."""
    count, cut = 600, 500
    values = (np.arange(count) * 7 + np.random.default_rng(0).normal(0, 1, count)) % 360
    times = ORIGIN + np.arange(count) // 3 * STEP
    batch = Batch(["a"], np.zeros(count, np.int64), times, values[:, None])
    with open_store(str(tmp_path / "new.db")) as store:
        partition = load(store, detectors=[], **rules)
        for part in (slice(cut), slice(cut, 550)):
            partition.apply(batch.take(part))
            partition.commit()
            list(partition.checkpoint() if part.stop == cut else ())
        scores = load(store, **rules).apply(batch.take(slice(550, None))).points.scores
    fresh = tsmon.Monitor(MONITORS["plant"] | rules)
    fresh.process("a", times.view("datetime64[ns]"), values)
    np.testing.assert_array_equal(scores, fresh.latest.points.scores[550:])
