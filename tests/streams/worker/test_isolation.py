"""One input costs only itself, and one monitor's trouble never stops another."""

import json
import secrets
import threading
from dataclasses import replace

import numpy as np
import pytest
from kafka import KafkaProducer

from tests.streams.running import (
    MINUTE,
    ORIGIN,
    Stored,
    catch_up,
    kafka_source,
    message,
    messages,
    reading,
    readings,
    run_through,
    running,
    settings_for,
    unbroken,
)
from tests.streams.worker.plugins import POISON, detectors
from tests.streams.workers import write_settings
from tsmon.batch import concatenate
from tsmon.settings import load_settings
from tsmon_streams.rejection import Rejection
from tsmon_streams.store import open_store, rejected, schema
from tsmon_streams.store.partitions import Claim
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff

GOOD = readings(points=72, faults=0.02)
WARM = 30  # readings, after which a detector is given each as it is


def load(store, settings):
    claim = Claim(store, "plant", schema.WHOLE, None)
    return MonitorPartition(claim, settings.monitors[0], Backoff(threading.Event()))


def from_file(path, lines):
    with path.open("ab") as file:
        file.write(b"".join(line + b"\n" for line in lines))
    return {"kind": "file", "path": str(path)}


def machine_message(minute, **fields):
    written = f"{np.datetime64(ORIGIN + minute * MINUTE, 'ns')}Z"
    return json.dumps({"series": "pump", "timestamp": written, **fields}).encode()


MACHINE = [machine_message(at, flow=at % 7, heat=at % 5) for at in range(40)]
WIDE = machine_message(20, **{f"field{number}": number for number in range(501)})
LATER = [machine_message(at, flow=1, heat=2, noise=3) for at in range(40, 50)]


@pytest.mark.parametrize("lateness", [0, "5m"])
def test_a_machine_message_with_501_fields_is_set_aside_whole(stored, tmp_path, lateness):
    clean = Stored(f"sqlite:///{tmp_path}/clean.db")
    for name, store, first in (("a", stored, [*MACHINE[:21], WIDE]), ("b", clean, MACHINE[:21])):
        for lines in (first + MACHINE[21:], LATER):
            source = from_file(tmp_path / name, lines)
            catch_up(settings_for(store.url, source, machine={}, allowed_lateness=lateness))
    (row,) = stored.rejected()
    assert (row["kind"], row["place"]) == ("failed", "a line 22")
    assert "more than 500 sensors" in row["reason"]
    assert len(json.loads(row["payload"])) == 501
    assert stored.results() == clean.results()
    assert "pump/noise" in {point[0] for point in stored.points()}


def test_a_row_that_waited_for_other_partitions_keeps_its_offset(stored, broker):
    topic, producer = broker.new_topic(2), KafkaProducer(bootstrap_servers=broker.address)
    for at, value in enumerate([*MACHINE[:21], WIDE, *MACHINE[21:]]):
        producer.send(topic, value, partition=at % 2)
    producer.close()
    catch_up(settings_for(stored.url, kafka_source(broker, topic), machine={}))
    assert [row["place"] for row in stored.rejected()] == [f"{topic}[1] offset 10"]
    assert len(stored.points()) == 80


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize(
    "monitor",
    [{}, {"allowed_lateness": "10m"}, {"fleet": {"step": "1m"}, "allowed_lateness": "10m"}],
)
def test_readings_that_a_plug_in_fails_on_leave_no_trace(stored, monitor, crash):
    """With a lateness, they fail in a later step than the one that brought them."""
    settings, bad = settings_for(stored.url, detectors=detectors(), **monitor), [103, 104, 106, 149]
    spoilt = replace(GOOD, values=GOOD.values.copy())
    spoilt.values[bad] = POISON
    with open_store(stored.url) as store:
        partition = load(store, settings)
        for step, at in enumerate(range(0, len(spoilt), 18)):
            partition.offer(spoilt.take(slice(at, at + 9)))
            partition.offer(spoilt.take(slice(at + 9, at + 18)))
            partition.commit()
            if step % 3 == 1:
                saving = partition.checkpoint()
                next(saving)  # it is under way as the next step fails
            elif step % 3 == 2:
                list(saving)
            if crash and step % 3 != 1:
                partition = load(store, settings)
    rest = GOOD.take(np.delete(np.arange(len(GOOD)), bad))
    assert stored.results() == unbroken(settings, rest)
    found = sorted((row["time"], row["series"]) for row in stored.rejected())
    assert found == [(GOOD.times[row], GOOD.names[GOOD.codes[row]]) for row in bad]
    assert all("ArithmeticError: out of range" in row["reason"] for row in stored.rejected())


def test_a_total_that_a_plug_in_fails_on_costs_no_event(stored):
    table = {"every": "1m", "statistics": ["sum"]}
    settings = settings_for(stored.url, detectors=detectors(), aggregate=table)
    start = ORIGIN // MINUTE * MINUTE
    events = [
        reading(shop, start + minute * MINUTE, POISON / 2 if (shop, minute) == ("a", WARM) else 1)
        for minute in range(WARM + 4)
        for shop in "aab"
    ]
    run_through(settings, *events)
    (row,) = stored.rejected()
    assert (row["series"], row["time"]) == ("a/sum", start + WARM * MINUTE)
    assert [point[2] for point in stored.points()] == [2] * (WARM + 2) + [1] * (WARM + 3)


def test_a_sender_that_keeps_failing_costs_one_reload(stored, monkeypatch):
    loads, journal = [], Claim.journal
    monkeypatch.setattr(Claim, "journal", lambda claim: loads.append(1) or journal(claim))
    with open_store(stored.url) as store:
        partition = load(store, settings_for(stored.url, detectors=detectors()))
        partition.offer(concatenate([reading("bad", ORIGIN, 1)] * WARM))
        for at in range(ORIGIN, ORIGIN + 30 * MINUTE, MINUTE):
            partition.offer(concatenate([reading("good", at, 1), reading("bad", at, POISON)]))
            partition.commit()
    assert (len(loads), len(stored.points()), len(stored.rejected())) == (2, WARM + 30, 30)


def test_a_journal_with_a_row_that_new_settings_fail_on_is_still_loaded(stored):
    with open_store(stored.url) as store:
        partition = load(store, settings_for(stored.url, detectors=[]))
        partition.offer(concatenate([reading("a", ORIGIN, x) for x in [1] * WARM + [POISON]]))
        partition.commit()
    for minute in (1, 2):
        settings = settings_for(stored.url, detectors=detectors())
        run_through(settings, reading("a", ORIGIN + minute * MINUTE, 0.125))
    assert [row["kind"] for row in stored.rejected()] == ["failed"]
    assert len(stored.points()) == WARM + 3


@pytest.mark.parametrize("shop", [secrets.token_hex(1500), "nul\0", "half \ud800"], ids=len)
def test_a_by_value_that_cannot_be_a_name_costs_only_its_event(either, shop):
    events = readings(1, 6, start=ORIGIN // MINUTE * MINUTE)
    events = replace(events, tags={"shop": np.array(["a", "a", shop, "a", "a", "a"], object)})
    run_through(settings_for(either.url, aggregate={"every": "1m", "by": "shop"}), events)
    (row,) = either.rejected()
    assert (row["time"], row["reason"][:14]) == (events.times[2], "shop: the name")
    assert [point[2] for point in either.points()] == [1, 1, 0, 1, 1]


def test_an_event_id_that_cannot_be_stored_costs_only_its_event(stored):
    events = replace(readings(1, 3), event_ids=np.array(["a", "\ud800", 2**70], object))
    run_through(settings_for(stored.url, fields={"event_id": "id"}), events)
    assert (len(stored.points()), len(stored.rejected())) == (1, 2)


def test_a_reading_whose_alert_the_store_refuses_is_set_aside(either):
    with open_store(either.url) as store, store.write() as connection:
        connection.exec_driver_sql("CREATE UNIQUE INDEX once ON alerts (observed)")
    settings = settings_for(either.url, high=50)
    run_through(settings, reading("a", ORIGIN, 90))
    rows = [reading("b", ORIGIN, 1), reading("c", ORIGIN, 90), reading("d", ORIGIN, 91)]
    run_through(settings, *rows)
    (row,) = either.rejected()
    assert (row["series"], "refused it" in row["reason"]) == ("c", True)
    assert [alert.series for alert in either.alerts()] == ["a", "d"]
    assert [point[0] for point in either.points()] == ["a", "b", "d"]


def test_junk_takes_bounded_room_and_leaves_other_kinds_their_rows(either, monkeypatch):
    monkeypatch.setattr(rejected, "MOST_ROWS", 100)
    monkeypatch.setattr(rejected, "MOST_BYTES", 10_000)
    with open_store(either.url) as store:
        partition = load(store, settings_for(either.url))
        partition.reject([Rejection("late", "rare")])
        for step in range(5):
            partition.reject([Rejection("undecodable", "", f"{step} {n}") for n in range(70)])
            partition.reject([Rejection("failed", "", payload=bytes(3000))] * 9)
            partition.commit()
        assert partition.progress.counts == {"late": 1, "undecodable": 350, "failed": 45}
    kinds = [row["kind"] for row in either.rejected()]
    assert [kinds.count(kind) for kind in ("late", "undecodable", "failed")] == [1, 100, 3]
    assert next(row["place"] for row in either.rejected() if row["place"]) == "3 40"


@pytest.mark.parametrize("trouble", ["a checkpoint", "its fields", "its source"])
def test_a_monitor_in_trouble_leaves_the_others_running(stored, tmp_path, trouble):
    (csv := tmp_path / "a.csv").write_text("timestamp,value\n" + "2024-01-01T00:00:00Z,1\n" * WARM)
    other = {"name": "other", "source": {"kind": "file", "path": str(csv)}} | {
        "a checkpoint": {"detectors": detectors("Unsaveable")},
        "its fields": {"fields": {"values": ["valeu"]}},
        "its source": {"source": {"kind": "file", "path": str(tmp_path)}},
    }[trouble]
    monitors = [{"name": "plant", "source": from_file(tmp_path / "b", [])}, other]
    service = {"listen": "", "checkpoint_every": "100ms"}
    with running(
        load_settings({"store": stored.url, "service": service, "monitors": monitors})
    ) as live:
        (notice, *_) = live.until(stored.notices, "the failure")
        assert "It failed" in notice and "s3cret" not in notice
        live.until(lambda: "other: " in "".join(live.service.problems()), "bad health")
        from_file(tmp_path / "b", messages(GOOD))
        live.until(lambda: len(stored.points()) == len(GOOD), "the other monitor's points")
        live.service.reload(lambda: settings_for(stored.url, monitors[0]["source"], service))
        live.until(lambda: live.service._runners.keys() == {"plant"}, "the reload")


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", b"timestamp,value\n2024-01-01T00:00:00Z,1"), ("a.jsonl", message("a", ORIGIN, 1))],
    ids=["csv", "json"],
)
def test_a_misspelt_field_fails_the_check_and_the_reload(cli, stored, tmp_path, name, text):
    source, typo = from_file(tmp_path / name, [text]), {"values": ["valeu"]}
    done = cli(
        "check", path := write_settings(tmp_path / "a.toml", stored.url, source, fields=typo)
    )
    assert (done.returncode, "valeu" in done.stdout) == (2, True)
    with running(settings_for(stored.url, source)) as live:
        live.until(stored.points, "the first point")
        asked = threading.Event()
        live.service.reload(lambda: load_settings(path))
        live.service.reload(lambda: 1 / 0)
        live.service.reload(lambda: asked.set() or settings_for(stored.url, source))
        live.until(asked.is_set, "the reloads")
        from_file(tmp_path / name, text.splitlines()[-1:])
        live.until(lambda: len(stored.points()) == 2, "the next point")
    assert stored.rejected() == []
