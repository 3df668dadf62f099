"""A growing file, HTTP and MQTT."""

import gzip
import json
import time
from http.client import HTTPConnection

import pytest
from paho.mqtt import publish

from tests.parts import free_port
from tests.servers.mosquitto import Mosquitto
from tests.servers.server import is_listening
from tests.streams.running import (
    MINUTE,
    catch_up,
    message,
    messages,
    readings,
    running,
    settings_for,
    unbroken,
)
from tests.streams.workers import partitions
from tsmon.errors import InputError
from tsmon_streams.service import Service
from tsmon_streams.store import open_store

BATCH = readings(points=300, faults=0.01)
LINES = [line + b"\n" for line in messages(BATCH)]


def append(path, lines):
    with path.open("ab") as file:
        file.write(b"".join(lines))


def test_a_file_is_followed_through_half_lines_rotation_and_restarts(stored, tmp_path):
    path = tmp_path / "points.jsonl"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    with running(settings) as service:
        append(path, [*LINES[:100], LINES[100][:20]])
        service.until(lambda: len(stored.points()) == 100, "the whole lines")
        append(path, [LINES[100][20:], *LINES[101:200]])
        path.rename(tmp_path / "points.jsonl.2")
        append(path, LINES[200:300])
        service.until(lambda: len(stored.points()) == 300, "the new file")
    append(path, LINES[300:400])
    path.rename(tmp_path / "points.jsonl.1")
    append(path, LINES[400:])
    catch_up(settings)
    assert stored.results() == unbroken(settings, BATCH)
    assert not stored.rejected()


def test_a_rewritten_file_is_read_from_its_start(stored, tmp_path):
    path = tmp_path / "points.jsonl"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    for lines in (LINES[:100], LINES[100:]):
        path.write_bytes(b"".join(lines))
        catch_up(settings)
    assert stored.results() == unbroken(settings, BATCH)
    assert "Reading it from its start" in stored.notices()[0]


def test_a_growing_csv_keeps_its_header_and_sets_bad_lines_aside(stored, tmp_path):
    path = tmp_path / "logger.csv"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    append(
        path, [b"\xef\xbb\xbfPlot title: plant\r\ntime,flow,heat\r\n2024-05-01 10:00:00,1.5,20\r\n"]
    )
    catch_up(settings)
    append(path, [b"2024-05-01 10:01:00,2.5,21\r\nrebooted\r\n2024-05-01 10:02:00,3.5,22\r\n"])
    catch_up(settings)
    expected = [("flow", x) for x in (1.5, 2.5, 3.5)] + [("heat", x) for x in (20, 21, 22)]
    assert [(name, value) for name, _, value, _ in stored.points()] == expected
    assert [row["place"] for row in stored.rejected()] == ["logger.csv line 5"]


class Door:
    def __init__(self, **more):
        self.port = free_port()
        self.source = {"kind": "http", "listen": f"127.0.0.1:{self.port}", **more}

    def is_open(self):
        return is_listening(self.port)

    def post(self, body, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=100)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("POST", "/", body, named)
        with connection.getresponse() as answer:
            result = answer.status, json.load(answer)
        connection.close()
        return result


def test_a_post_is_answered_once_stored_and_is_not_taken_twice(stored):
    door = Door()
    settings = settings_for(stored.url, door.source)
    with running(settings) as service:
        service.until(door.is_open, "the port")
        assert door.post(b"".join(LINES[:100]), Idempotency_Key="a")[1]["accepted"] == 100
        assert len(stored.points()) == 100
    with running(settings) as service:
        service.until(door.is_open, "the port")
        assert door.post(b"".join(LINES[:100]), Idempotency_Key="a")[1]["repeated"]
        pretty = json.dumps([json.loads(line) for line in LINES[100:200]], indent=2)
        assert door.post(gzip.compress(pretty.encode()), Content_Encoding="gzip")[0] == 200
        assert door.post(iter(LINES[200:]))[0] == 200  # in chunks
    assert stored.results() == unbroken(settings, BATCH)


def test_bad_posts_are_refused_with_the_reason(stored):
    door = Door()
    with running(settings_for(stored.url, door.source)) as service:
        service.until(door.is_open, "the port")
        status, answer = door.post(LINES[0] + b"nonsense\n")
        assert (status, answer["accepted"], answer["rejected"]) == (200, 1, 1)
        assert answer["reasons"][0].startswith("request line 2: ")
        assert door.post(b"nonsense")[0] == door.post(b"")[0] == 400
        assert door.post(b"not gzip", Content_Encoding="gzip")[0] == 400
        assert door.post(gzip.compress(bytes(20 << 20)), Content_Encoding="gzip")[0] == 413
        assert door.post(LINES[1], Origin="https://example.org")[0] == 403
    assert len(stored.points()) == 1


def test_a_token_is_checked_and_is_required_off_loopback(stored, monkeypatch):
    monkeypatch.setenv("TOKEN", "open-sesame")
    door = Door(token="${TOKEN}")
    with running(settings_for(stored.url, door.source)) as service:
        service.until(door.is_open, "the port")
        assert door.post(LINES[0])[0] == door.post(LINES[0], Authorization="Bearer x")[0] == 401
        assert door.post(LINES[0], Authorization="Bearer open-sesame")[0] == 200
    with pytest.raises(InputError, match="needs a token"):
        Service(settings_for(stored.url, {"kind": "http", "listen": "0.0.0.0:8080"}))


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_mqtt_loses_nothing_while_the_worker_or_the_broker_is_away(stored, protocol):
    with Mosquitto() as broker:
        source = {"kind": "mqtt", "server": broker.address, "topics": ["plant/#"]}
        settings = settings_for(stored.url, source | {"protocol": protocol})

        def send(lines):
            publish.multiple([("plant/a", line, 1) for line in lines], "127.0.0.1", broker.port)

        catch_up(settings)  # which subscribes
        send(LINES[:300])
        with running(settings) as service:
            service.until(lambda: len(stored.points()) == 300, "what the broker kept")
            broker.stop()
            service.until(service.service.problems, "the outage to be noticed")
            broker.start()
            send(LINES[300:])
            service.until(lambda: len(stored.points()) >= len(LINES), "the rest")
            assert not service.service.problems()
    assert stored.results() == unbroken(settings, BATCH)


def test_the_time_a_worker_was_down_is_no_sensor_s_silence(stored):
    door, now = Door(), time.time_ns()
    settings = settings_for(stored.url, door.source, silent_after="10m")
    with running(settings) as service:
        service.until(door.is_open, "the port")
        door.post(b"\n".join(message(name, now - 120 * MINUTE, 1) for name in ("back", "dead")))
    with open_store(stored.url) as store, store.write() as connection:
        connection.exec_driver_sql(f"UPDATE partitions SET updated = updated - {90 * MINUTE}")
    with running(settings) as service, open_store(stored.url) as store:
        service.until(door.is_open, "the port")
        door.post(b"\n".join(message("back", now - ago * MINUTE, 1) for ago in (25, 17, 9, 0)))
        service.until(stored.alerts, "the dead sensor's alert")
        assert partitions(store)[0].newest == now
    assert [(alert.series, alert.kind) for alert in stored.alerts()] == [("dead", "silent")]
