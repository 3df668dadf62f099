"""Readings by HTTP POST."""

import gzip
import json
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from tests.parts import free_port, wait_for
from tests.servers.certificate import shared_certificate
from tests.servers.server import is_listening
from tests.streams.running import (
    MINUTE,
    message,
    messages,
    readings,
    running,
    settings_for,
    unbroken,
)
from tests.streams.workers import partitions
from tsmon.errors import InputError, ServiceError
from tsmon_streams import web
from tsmon_streams.codecs import build_codec
from tsmon_streams.service import Service
from tsmon_streams.sources import http
from tsmon_streams.sources.settings import source_settings
from tsmon_streams.store import open_store

BATCH = readings(points=300, faults=0.01)
LINES = [line + b"\n" for line in messages(BATCH)]


class Sender:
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
    sender = Sender()
    settings = settings_for(stored.url, sender.source)
    with running(settings) as service:
        service.until(sender.is_open, "the port")
        assert sender.post(b"".join(LINES[:100]), Idempotency_Key="a")[1]["accepted"] == 100
        assert len(stored.points()) == 100
    with running(settings) as service:
        service.until(sender.is_open, "the port")
        assert sender.post(b"".join(LINES[:100]), Idempotency_Key="a")[1]["repeated"]
        pretty = json.dumps([json.loads(line) for line in LINES[100:200]], indent=2)
        assert sender.post(gzip.compress(pretty.encode()), Content_Encoding="gzip")[0] == 200
        assert sender.post(iter(LINES[200:]))[0] == 200  # in chunks
    assert stored.results() == unbroken(settings, BATCH)


def test_bad_posts_are_refused_with_the_reason(stored):
    sender = Sender()
    with running(settings_for(stored.url, sender.source)) as service:
        service.until(sender.is_open, "the port")
        status, answer = sender.post(LINES[0] + b"nonsense\n")
        assert (status, answer["accepted"], answer["rejected"]) == (200, 1, 1)
        assert answer["reasons"][0].startswith("request line 2: ")
        assert sender.post(b"nonsense")[0] == sender.post(b"")[0] == 400
        assert sender.post(b"not gzip", Content_Encoding="gzip")[0] == 400
        assert sender.post(gzip.compress(bytes(20 << 20)), Content_Encoding="gzip")[0] == 413
        assert sender.post(LINES[1], Origin="https://example.org")[0] == 403
    assert len(stored.points()) == 1


def test_a_token_is_checked_and_is_required_off_loopback(stored, monkeypatch):
    monkeypatch.setenv("TOKEN", "open-sesame")
    sender = Sender(token="${TOKEN}")
    with running(settings_for(stored.url, sender.source)) as service:
        service.until(sender.is_open, "the port")
        assert sender.post(LINES[0])[0] == sender.post(LINES[0], Authorization="Bearer x")[0] == 401
        assert sender.post(LINES[0], Authorization="Bearer open-sesame")[0] == 200
    with pytest.raises(InputError, match="needs a token"):
        Service(settings_for(stored.url, {"kind": "http", "listen": "0.0.0.0:8080"}))


def test_the_time_a_worker_was_down_is_no_sensor_s_silence(stored):
    sender, now = Sender(), time.time_ns()
    settings = settings_for(stored.url, sender.source, silent_after="10m")
    with running(settings) as service:
        service.until(sender.is_open, "the port")
        sender.post(b"\n".join(message(name, now - 120 * MINUTE, 1) for name in ("back", "dead")))
    with open_store(stored.url) as store, store.write() as connection:
        connection.exec_driver_sql(f"UPDATE partitions SET updated = updated - {90 * MINUTE}")
    with running(settings) as service, open_store(stored.url) as store:
        service.until(sender.is_open, "the port")
        sender.post(b"\n".join(message("back", now - ago * MINUTE, 1) for ago in (25, 17, 9, 0)))
        service.until(stored.alerts, "the dead sensor's alert")
        assert partitions(store)[0].newest == now
    assert [(alert.series, alert.kind) for alert in stored.alerts()] == [("dead", "silent")]


def opened(sender):
    """The source alone, with the test as its worker."""
    return closing(http.HttpSource(source_settings(sender.source, "source"), build_codec()))


def begun(sender, start):
    client = socket.create_connection(("127.0.0.1", sender.port), timeout=100)
    client.sendall(start)
    return client


def head(length):
    return b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length


def test_sizes_hosts_and_a_taken_port():
    sender = Sender()
    with opened(sender), begun(sender, head(http.LARGEST_BODY + 1)) as client:
        assert b" 413 " in client.recv(100)
        assert sender.post(LINES[0], Host="example.org")[0] == 403
        whole = gzip.compress(b"".join(LINES * 10))
        for damaged in (whole[:-1], whole + b"x", gzip.compress(LINES[0]) + b"x"):
            assert sender.post(damaged, Content_Encoding="gzip")[0] == 400
        with pytest.raises(ServiceError, match=r"Cannot listen on .*in use$"):
            opened(sender)


def test_a_large_body_arrives_whole_and_frees_its_place(monkeypatch):
    monkeypatch.setattr(http, "_LARGE_AT_ONCE", 1)
    sender, body = Sender(), b"".join(LINES * 10)
    with opened(sender) as source, ThreadPoolExecutor() as pool:
        for sent, coding in ((body, "identity"), (gzip.compress(body), "gzip")):
            answer = pool.submit(sender.post, sent, Content_Encoding=coding)
            wait_for(lambda: source.poll(0.1), "the post")
            source.acknowledge()
            assert answer.result()[1]["accepted"] == 10 * len(LINES)


@pytest.mark.parametrize("start", [b"", b"POST / HT", head(100) + b"{"])
def test_a_client_that_stalls_is_dropped(monkeypatch, start):
    monkeypatch.setattr(web, "IDLE_SECONDS", 0.5)
    sender = Sender()
    with opened(sender) as source, begun(sender, start) as client:
        assert client.recv(100) == b""
        assert not source.poll(0)


def test_connections_are_limited(monkeypatch):
    monkeypatch.setattr(web, "MOST_CONNECTIONS", 1)
    sender = Sender()
    with opened(sender):
        with begun(sender, b"") as first, begun(sender, b"") as second:
            assert second.recv(100) == b""
            first.sendall(head(0))
            assert b" 400 " in first.makefile("rb").read()
        assert sender.post(b"")[0] == 400


def test_only_a_post_that_the_worker_has_not_taken_is_told_to_come_again(monkeypatch):
    monkeypatch.setattr(http, "_WAIT_SECONDS", 0.7)
    monkeypatch.setattr(web, "IDLE_SECONDS", 1.5)
    sender = Sender()
    with opened(sender) as source, ThreadPoolExecutor() as pool:
        taken = pool.submit(sender.post, LINES[0])
        assert source.poll(100)
        assert [sender.post(line)[0] for line in LINES[1:4]] == [503] * 3
        assert not source.poll(0)
        assert not taken.done()
        source.acknowledge()
        assert taken.result()[0] == 200


def test_closing_answers_all_that_is_not_stored_and_frees_the_port(caplog):
    sender = Sender()
    with ThreadPoolExecutor() as pool, opened(sender) as source:
        stalled = begun(sender, head(100))
        posts = [pool.submit(sender.post, LINES[0])]
        assert source.poll(100)
        posts.append(pool.submit(sender.post, LINES[1]))
        wait_for(source.waiting.qsize, "the second post")
    stalled.close()
    assert [post.result()[0] for post in posts] == [503, 503]
    assert not sender.is_open()
    assert not caplog.records


def test_https(certificate):
    sender = Sender(tls=certificate)
    with opened(sender):
        url = f"https://127.0.0.1:{sender.port}"
        trusting = ssl.create_default_context(cafile=certificate["cert_file"])
        assert httpx.post(url, verify=trusting).json() == {"error": "the body is empty"}


def test_with_a_ca_file_only_clients_with_its_certificate_are_served(certificate):
    sender = Sender(tls=certificate | {"ca_file": certificate["cert_file"]})
    url = f"https://127.0.0.1:{sender.port}"

    def post(*own):
        context = ssl.create_default_context(cafile=certificate["cert_file"])
        if own:
            context.load_cert_chain(*own)
        return httpx.post(url, verify=context)

    with opened(sender):
        assert post(certificate["cert_file"], certificate["key_file"]).status_code == 400
        for stranger in ((), (shared_certificate(),)):
            with pytest.raises((httpx.TransportError, ssl.SSLError)):
                post(*stranger)


def test_a_reading_from_the_future_is_not_answered_as_accepted(stored):
    sender, ahead = Sender(), message("a", time.time_ns() + 60 * MINUTE, 1)
    with running(settings_for(stored.url, sender.source)) as service:
        service.until(sender.is_open, "the port")
        status, answer = sender.post(LINES[0] + ahead)
        assert (status, answer["accepted"], answer["rejected"]) == (200, 1, 1)
        assert answer["reasons"][0].startswith("request line 2: stamped more than 10m ahead")
        assert sender.post(ahead)[0] == 400


def test_influxdb_s_clients_get_its_answers_and_may_leave_the_time_out(stored):
    sender, before = Sender(format="line"), time.time_ns()
    with running(settings_for(stored.url, sender.source)) as service:
        service.until(sender.is_open, "the port")
        with httpx.Client(base_url=f"http://127.0.0.1:{sender.port}", timeout=100) as client:
            assert client.post("/query", data={"q": 'CREATE DATABASE "a"'}).status_code == 200
            for path, status in (("/write?db=a", 204), ("/api/v2/write", 204), ("/", 200)):
                assert client.post(path, content=b"boiler heat=1\n").status_code == status
            partly = client.post("/write", content=b"boiler heat=1\nnonsense")
    assert (partly.status_code, partly.json()["error"][:13]) == (400, "partial write")
    assert [before - MINUTE < at < time.time_ns() for _, at, _, _ in stored.points()] == [True] * 4
    assert len(stored.rejected()) == 1


def test_junk_is_refused_whole_and_leaves_one_row(stored):
    sender = Sender()
    with running(settings_for(stored.url, sender.source)) as service:
        service.until(sender.is_open, "the port")
        assert sender.post(gzip.compress(b"7\n" * 8_000_000), Content_Encoding="gzip")[0] == 413
        status, answer = sender.post(LINES[0] + b"7\n" * 500_000, Idempotency_Key="a")
        assert (status, answer["accepted"], len(stored.rejected())) == (400, 0, 1)
        status, answer = sender.post(b"".join(LINES * 12) + b"7", Idempotency_Key="a")
        assert (status, answer["accepted"]) == (200, 12 * len(LINES))
        assert answer["reasons"][0].startswith(f"request line {12 * len(LINES) + 1}: ")


@pytest.mark.parametrize("bad", [b"", b"nonsense"])
def test_posts_that_wait_together_each_get_their_own_rows_and_answer(bad):
    sender, bodies = Sender(), [LINES[0], LINES[1] + LINES[2] + bad, LINES[3]]
    with opened(sender) as source, ThreadPoolExecutor() as pool:
        answers = []
        for body in bodies:
            answers.append(pool.submit(sender.post, body))
            wait_for(lambda: source.waiting.qsize() == len(answers), "the post")
        deliveries = source.poll(0)
        source.acknowledge()
    values = BATCH.values[:, 0].tolist()
    assert [d.batch.values[:, 0].tolist() for d in deliveries] == [
        values[:1],
        values[1:3],
        values[3:4],
    ]
    assert deliveries[1].place(1) == "request line 2"
    assert [answer.result()[1]["rejected"] for answer in answers] == [0, bool(bad), 0]


def test_readings_past_max_series_are_not_answered_as_accepted(stored):
    sender = Sender()
    with running(settings_for(stored.url, sender.source, max_series=2)) as service:
        service.until(sender.is_open, "the port")
        status, answer = sender.post(b"".join(LINES[:6]))
        assert (status, answer["accepted"], answer["rejected"]) == (200, 4, 2)
        assert answer["reasons"][1].startswith("request line 6: a new series, past max_series")
        assert sender.post(LINES[8])[0] == 400
    assert len(stored.points()) == 4
