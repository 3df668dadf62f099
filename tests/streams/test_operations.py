"""Running the service, and the commands around it."""

import json
import signal
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pandas as pd
import pytest
import sqlalchemy as sa

from tests.parts import free_port
from tests.streams.running import (
    ORIGIN,
    catch_up,
    kafka_source,
    message,
    messages,
    readings,
    running,
    settings_for,
    unbroken,
)
from tests.streams.workers import Worker, write_settings
from tsmon.settings import load_settings
from tsmon_streams.plan import ServicePlan
from tsmon_streams.service import Service
from tsmon_streams.store import open_store, schema

BATCH = readings(points=600)
LINES = [line + b"\n" for line in messages(BATCH)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "points.jsonl"


def from_file(file):
    return {"kind": "file", "path": str(file)}


def get(port, page, **headers):
    try:
        with urlopen(Request(f"http://127.0.0.1:{port}{page}", headers=headers)) as answer:
            return answer.status, answer.read().decode()
    except HTTPError as answer:
        with answer:
            return answer.code, answer.read().decode()


def test_sighup_reloads_with_no_learning_lost_and_sigterm_checkpoints(stored, file, tmp_path):
    file.write_bytes(b"".join(LINES[:900]))
    path = write_settings(tmp_path / "live.toml", stored.url, from_file(file))
    open_store(stored.url).close()
    with Worker(path) as worker:
        worker.until(lambda: len(stored.points()) == 900, "the first points")
        path.write_text("monitors = 7")
        worker.send_signal(signal.SIGHUP)
        worker.until(lambda: "settings not reloaded" in worker.log.read_text(), "the refusal")
        write_settings(path, stored.url, from_file(file), series=[{"match": "new", "high": 5}])
        worker.send_signal(signal.SIGHUP)
        worker.until(lambda: "settings reloaded" in worker.log.read_text(), "the reload")
        with file.open("ab") as growing:
            growing.write(b"".join([*LINES[900:], message("new", BATCH.times[-1], 6), b"\n"]))
        worker.until(lambda: len(stored.points()) > len(LINES), "the rest")
        worker.terminate()
        assert worker.wait() == 0
    assert stored.points()[1:] == unbroken(settings_for(stored.url), BATCH)[0]
    assert "new" in [alert.series for alert in stored.alerts()]
    with open_store(stored.url) as store, store.read() as connection:
        assert not connection.execute(sa.select(schema.journal)).all()
    assert json.loads(worker.log.read_text().splitlines()[-1])["event"] == "stopped"


def test_health_and_metrics(stored, file):
    port = free_port()
    settings = settings_for(stored.url, from_file(file), {"listen": f"127.0.0.1:{port}"}, high=50)
    with running(settings) as service:
        service.until(service.service.problems, "the absent file to be noticed")
        status, text = get(port, "/healthz")
        assert (status, "There is no file" in text) == (503, True)
        file.write_bytes(message("a", ORIGIN, 90) + b"\nnonsense\n")
        service.until(lambda: "tsmon_alerts_total{" in get(port, "/metrics")[1], "the counts")
        for fate in ("accepted", "undecodable"):
            line = f'tsmon_readings_total{{fate="{fate}",monitor="plant"}} 1.0'
            assert line in get(port, "/metrics")[1]
        assert get(port, "/healthz")[0] == 200
        assert get(port, "/metrics", Host="example.org")[0] == 403


def test_a_second_worker_stands_by_and_takes_over(either, file):
    file.write_bytes(b"".join(LINES[:900]))
    settings = settings_for(either.url, from_file(file))
    first = running(settings)
    first.__enter__().until(either.points, "the first worker")
    with running(settings) as second:
        first.__exit__(None, None, None)
        with file.open("ab") as growing:
            growing.write(b"".join(LINES[900:]))
        second.until(lambda: len(either.points()) >= len(LINES), "the second worker")
    assert either.results() == unbroken(settings, BATCH)


def test_catching_up_tells_of_current_incidents_only(stored, file, webhook):
    file.write_bytes(b"".join([*LINES, message("now", time.time_ns(), 900), b"\n"]))
    receiver = {"name": "hook", "kind": "webhook", "url": webhook.url, "severity": "info"}
    settings = settings_for(
        stored.url, from_file(file), notify={"receivers": [receiver]}, high=50, silent=False
    )
    catch_up(settings)
    current = {alert.id for alert in stored.alerts() if alert.end is None}
    assert {alert["id"] for body in webhook.bodies for alert in body["alerts"]} == current
    assert len(stored.alerts()) > len(current) > 0


def test_check_tries_everything_and_changes_nothing(cli, broker, webhook, tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    receivers = [{"name": "hook", "kind": "webhook", "url": webhook.url}]
    source = kafka_source(broker, broker.new_topic(3))
    path = write_settings(tmp_path / "a.toml", url, source, notify={"receivers": receivers})
    done = cli("check", path)
    assert (done.returncode, done.stdout.count("ok  ")) == (0, 4)
    assert "partitions: 3" in done.stdout
    assert not webhook.tried
    assert not (tmp_path / "store.db").exists()
    assert cli("check", path, "--notify").returncode == 0
    assert "Nothing is wrong" in webhook.bodies[0]["details"]

    url = f"postgresql://me:s3cret@127.0.0.1:{free_port()}/none"
    done = cli("check", write_settings(path, url, from_file(tmp_path / "absent")))
    assert (done.returncode, done.stdout.count("FAILED")) == (1, 2)
    assert "s3cret" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[monitors]]", "monitors[0].source is missing"),
        ('[[monitors]]\nsource = { kind = "kafka", topik = "a" }', "Did you mean 'topic'?"),
        ('[service]\nretention = "soon"', "service.retention: Expected a duration"),
        ("[service]\nretention = 0", "would delete everything"),
    ],
)
def test_bad_settings_name_their_place(cli, tmp_path, text, message):
    (path := tmp_path / "bad.toml").write_text(text)
    for command in ("run", "check"):
        done = cli(command, path)
        assert done.returncode == 2
        assert message in done.stderr
        assert "bad.toml" in done.stderr


def test_listing_acknowledging_and_silencing(cli, stored, file, tmp_path):
    file.write_bytes(b"".join([*LINES, b"\x1b[2Jnonsense\n", LINES[0]]))
    catch_up(settings_for(stored.url, from_file(file)))
    store, alerts = ("--store", stored.url), stored.alerts()
    own = [alert.id for alert in alerts if alert.series == alerts[0].series]
    listed = cli("alerts", *store, "--series", alerts[0].series).stdout
    assert [alert.id for alert in alerts if alert.id in listed] == own
    assert "Alerts: 0." in cli("alerts", *store, "--since", "1d").stdout
    assert "Did you mean 'plant'?" in cli("alerts", *store, "--monitor", "plnt").stderr
    assert cli("alerts", "--store", tmp_path / "absent.db").returncode == 2

    listed = cli("rejected", *store).stdout
    assert f"points.jsonl line {len(LINES) + 1}" in listed
    assert "\x1b" not in listed
    cli("rejected", *store, "--kind", "late", "--output", tmp_path / "late.csv")
    assert pd.read_csv(tmp_path / "late.csv")["time"].tolist() == ["2023-11-14T22:13:20Z"]

    assert cli("ack", own[0], *store).returncode == 0
    assert cli("ack", "no-such-id", *store).returncode == 2
    assert "boiler-*" in cli("silence", "boiler-*", "--for", "2h", *store).stdout
    assert "No silence" in cli("silence", "--end", 1, *store).stdout
    assert cli("silence", "x", "--for", "soon", *store).returncode == 2


@pytest.mark.parametrize("name", ["live.toml", "live_cluster.toml"])
def test_the_examples_are_valid(name, monkeypatch):
    monkeypatch.setenv("SLACK_URL", "json://127.0.0.1")
    settings = load_settings(Path(__file__).parents[2] / "config" / name)
    assert ServicePlan.of(settings).monitors["plant"].shared
    assert Service(settings).problems() == []
