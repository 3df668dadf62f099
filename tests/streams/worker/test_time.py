"""Event time in the live service."""

import threading
import time

import numpy as np
import pytest

from tests.streams.running import MINUTE, ORIGIN, reading, run_through, running, settings_for
from tsmon.batch import SECOND, Batch, concatenate
from tsmon_streams.settings import ServiceSettings
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.sources.source import Backlog, Delivery
from tsmon_streams.store import open_store
from tsmon_streams.store.notices import series_names
from tsmon_streams.store.partitions import Claim
from tsmon_streams.store.schema import WHOLE
from tsmon_streams.store.state import series_keys
from tsmon_streams.worker.clock import EventClock
from tsmon_streams.worker.live import LivePartition
from tsmon_streams.worker.merging import EVERYTHING, Merger
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff

DAY = 1440 * MINUTE


def test_a_row_a_day_ahead_is_set_aside_and_moves_no_clock(stored):
    now = time.time_ns()
    rows = [("a", now - MINUTE), ("b", now - MINUTE), ("a", now + DAY), ("a", now), ("b", now)]
    settings = settings_for(stored.url, silent_after="10m")
    run_through(settings, *(reading(name, at, 1) for name, at in rows))
    assert [(row["kind"], row["time"]) for row in stored.rejected()] == [("future", now + DAY)]
    assert (len(stored.points()), stored.alerts()) == (4, [])


def test_a_point_past_the_allowed_lateness_is_kept_with_the_reason(either):
    minutes = [0, 2, 1, 10, 3, 20, 30]
    settings = settings_for(either.url, allowed_lateness="5m", silent=False)
    for minute in minutes:  # with a restart each time, so that held points must be saved
        run_through(settings, reading("a", ORIGIN + minute * MINUTE, minute))
    (row,) = either.rejected()
    assert (row["kind"], row["series"], row["time"]) == ("late", "a", ORIGIN + 3 * MINUTE)
    assert "allowed_lateness" in row["reason"]
    assert [point[2] for point in either.points()] == [0, 1, 2, 3, 10, 20]


def test_twelve_readings_with_one_timestamp_are_twelve(stored):
    run_through(settings_for(stored.url), *(reading("a", ORIGIN, 7) for _ in range(12)))
    assert (len(stored.points()), stored.rejected()) == (12, [])


def test_a_repeated_event_id_is_dropped_even_after_a_restart(stored):
    settings = settings_for(stored.url, fields={"event_id": "id"})
    for ids in (["A", "B"], ["A", "C"]):
        columns = np.zeros(2, np.int64), np.full(2, ORIGIN), np.ones((2, 1))
        run_through(settings, Batch(["card"], *columns, event_ids=np.array(ids, object)))
    assert len(stored.points()) == 3
    assert [row["kind"] for row in stored.rejected()] == ["duplicate"]


def test_a_name_that_cannot_be_stored_costs_only_its_own_row(either):
    names = ["nul\0", "half \ud800", "long" * 200, "fine 🌡'; --"]
    run_through(settings_for(either.url), concatenate([reading(n, ORIGIN, 1) for n in names]))
    assert [row["kind"] for row in either.rejected()] == ["refused"] * 3
    assert [point[0] for point in either.points()] == names[3:]


def test_a_sensor_that_stops_while_alerting_is_silent_and_not_recovered(stored):
    source, now = MemorySource(), time.time_ns()
    source.put(reading("stops", now - 60 * MINUTE, 90))
    source.put(concatenate([reading(f"s{number}", now, 20) for number in range(9)]))
    with running(settings_for(stored.url, high=50, silent_after="10m"), source) as service:
        service.until(lambda: len(stored.alerts()) == 2, "both alerts")
    found = [(alert.series, alert.kind == "silent", alert.end) for alert in stored.alerts()]
    assert found == [("stops", False, None), ("stops", True, None)]


def minutes(**series):
    rows = [reading(name, ORIGIN + at * MINUTE, 1) for name in series for at in series[name]]
    return concatenate(rows)


def ticks(clock, seconds, waiting=0):
    return [clock.tick(float(second), waiting, ORIGIN + DAY) for second in seconds]


def test_only_time_spent_caught_up_counts_as_idle():
    clock = EventClock(ORIGIN, 5 * MINUTE)
    assert ticks(clock, range(61))[-1] == ORIGIN + 58 * SECOND
    assert ticks(clock, range(61, 200), waiting=5) == [None] * 139
    assert max(filter(None, ticks(clock, range(200, 260)))) == ORIGIN + 60 * SECOND


def test_after_an_outage_senders_get_time_to_reconnect():
    clock = EventClock(ORIGIN, 5 * MINUTE)
    ticks(clock, range(5))
    clock.arrived(minutes(a=range(1, 61)), ORIGIN + DAY)  # one sender is back
    *held_back, first = ticks(clock, range(3600, 3631))
    assert (set(held_back), first) == ({None}, ORIGIN + 60 * MINUTE + 28 * SECOND)


def test_one_series_of_a_backlog_does_not_at_once_make_the_others_silent():
    clock = EventClock(ORIGIN, 5 * MINUTE)
    ticks(clock, range(5))
    clock.arrived(minutes(a=range(1, 61)), ORIGIN + DAY)
    assert max(ticks(clock, [5, 6])) < ORIGIN + MINUTE


def test_silence_waits_for_as_long_as_uploads_have_been_late():
    clock = EventClock(ORIGIN, 5 * MINUTE)
    clock.arrived(minutes(a=[-2, 0]), ORIGIN + DAY)
    clock.arrived(minutes(a=[-60, 0]), ORIGIN + DAY)  # too late to wait for
    assert ticks(clock, [0, 2]) == [None, ORIGIN - 2 * MINUTE]


@pytest.mark.parametrize("others", ["", "b", "bcd"])
def test_a_reading_stamped_ahead_moves_no_tick(others):
    clock = EventClock(None, 5 * MINUTE)
    clock.arrived(minutes(**{name: [0, 0] for name in "a" + others}), ORIGIN + DAY)
    clock.arrived(minutes(a=[9]), ORIGIN + DAY)
    assert ticks(clock, range(5))[-1] == ORIGIN + 2 * SECOND


def test_ticks_keep_up_with_one_sender_when_the_others_have_stopped():
    clock = EventClock(None, 5 * MINUTE)
    clock.arrived(minutes(a=[0], b=[0], c=[0]), ORIGIN + DAY)
    for minute in range(1, 4):
        ticks(clock, range(60 * minute - 60, 60 * minute + 1))
        clock.arrived(minutes(a=[minute]), ORIGIN + DAY)
        assert clock.newest == ORIGIN + minute * MINUTE
    clock.arrived(minutes(a=range(4, 999)), ORIGIN + DAY)  # as from a backlog
    assert clock.newest == ORIGIN + 998 * MINUTE


def test_a_lone_reading_that_is_on_time_moves_the_clock_unless_the_others_are_behind():
    clock = EventClock(None, 5 * MINUTE)
    clock.arrived(minutes(a=[0], b=[0], c=[0]), ORIGIN + DAY)
    clock.arrived(minutes(a=[1440]), ORIGIN + DAY)
    assert clock.newest == ORIGIN
    ticks(clock, range(40))
    clock.arrived(minutes(a=[1440]), ORIGIN + DAY)
    assert clock.newest == ORIGIN + DAY


def test_a_reading_stamped_ahead_does_not_hide_that_its_part_lags():
    merger = Merger([])
    merger.arrived(0, minutes(a=[8], b=[8]), at=100.0)
    merger.arrived(1, minutes(c=[1], d=[1], e=[10]), at=100.0)
    assert merger.watermark({0: Backlog(7, 100.0), 1: Backlog(7, 100.0)}) == ORIGIN + MINUTE


def test_a_merge_waits_for_a_lagging_part_but_not_for_an_idle_one():
    merger = Merger([])
    merger.arrived(0, minutes(a=[5], b=[5]), at=100.0)
    assert merger.watermark({0: Backlog(0, 100.0), 1: Backlog(7, 100.0)}) is None
    merger.arrived(1, minutes(c=[3], d=[3]), at=100.0)
    never = Backlog(0, 100.0)
    assert (
        merger.watermark({0: Backlog(0, 100.0), 1: Backlog(7, 100.0), 2: never})
        == ORIGIN + 3 * MINUTE
    )
    assert merger.watermark({0: Backlog(0, 105.0), 1: Backlog(0, 105.0)}) == EVERYTHING


def test_a_stalled_worker_s_lost_readings_are_no_silence(stored, monkeypatch):
    now = time.time_ns()
    monitor = settings_for(stored.url, silent_after="10m").monitors[0]
    with open_store(stored.url) as store:
        claim = Claim(store, "plant", 0, None)
        partition = MonitorPartition(claim, monitor, Backoff(threading.Event()))
        live = LivePartition(partition, ServiceSettings())
        live.begin(MemorySource())
        for wall in (now, now + 60 * MINUTE):
            monkeypatch.setattr(time, "time_ns", lambda wall=wall: wall)
            live.take([("memory", Delivery(batch=reading("a", wall, 1)))], merge=False)
            live.advance({0: Backlog(0, 0.0)})
        partition.commit()
    assert (len(stored.points()), stored.alerts()) == (2, [])


def test_a_busy_aggregate_forgets_an_idle_key_with_no_tick(stored):
    settings = settings_for(stored.url, aggregate={"every": "1m"}, forget_after="30m")
    events = [reading("busy", ORIGIN + minute * MINUTE, 1) for minute in range(90)]
    for part, kept in (([reading("idle", ORIGIN, 1), *events[:15]], 2), (events[15:], 1)):
        run_through(settings, *part)
        with open_store(stored.url) as store:
            assert sorted(series_names(store, "plant")) == ["busy/count", "idle/count"][:kept]
            assert len(series_keys(store, "plant", WHOLE)) == kept


@pytest.mark.parametrize(
    ("seconds", "turned_away", "counts"), [(40, False, [3]), (40, True, []), (600, False, [])]
)
def test_a_slow_step_costs_a_total_only_if_events_may_be_missing(
    stored, monkeypatch, seconds, turned_away, counts
):
    wall, start, source = time.time_ns(), ORIGIN // DAY * DAY, MemorySource()
    monkeypatch.setattr(time, "time_ns", lambda: wall)
    monitor = settings_for(stored.url, aggregate={"every": "1h"}).monitors[0]
    with open_store(stored.url) as store:
        claim = Claim(store, "plant", WHOLE, None)
        partition = MonitorPartition(claim, monitor, Backoff(threading.Event()))
        live = LivePartition(partition, ServiceSettings())
        live.begin(source)
        for minute in (0, 1, 2, 60):
            if minute == 2:
                wall += seconds * SECOND
                source.turned_away = wall * turned_away
            batch = reading("a", start + minute * MINUTE, 1)
            live.take([("memory", Delivery(batch=batch))], merge=False)
            live.advance({0: Backlog(0, 0.0)})
        live.flush()
        partition.commit()
    assert [point[2] for point in stored.points()] == counts
    assert [kind for kind, _ in source.notices] == ([] if counts else ["totals left out"])
