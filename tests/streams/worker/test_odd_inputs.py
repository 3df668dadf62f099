"""Malformed and odd inputs, through every source into every kind of monitor."""

import json
import random
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from kafka import KafkaProducer
from paho.mqtt import publish

from tests.parts import free_port
from tests.servers.kafka import shared_broker
from tests.servers.mosquitto import Mosquitto
from tests.servers.server import is_listening
from tests.streams.running import MINUTE, ORIGIN, as_rows, kafka_source, running
from tests.streams.worker.plugins import POISON, detectors
from tsmon.settings import load_settings
from tsmon_streams.service import Service
from tsmon_streams.store import open_store
from tsmon_streams.store.points import read_all_points

START, MINUTES, TAIL = ORIGIN // MINUTE * MINUTE, 40, 8  # the tail lets held rows go
GOOD = [f"plant/sensor-{number}" for number in range(8)]
KINDS = {
    "series": {"high": 50},
    "held": {"allowed_lateness": "2m", "forget_after": "20m"},
    "plug-in": {"detectors": detectors()},
    "machine": {"machine": {}},
    "fleet": {"fleet": {"step": "1m", "window": 12}},
    "modes": {"modes": {"examples": {"flat": [[1, 2] * 4], "rising": [list(range(8))]}}},
    "transactions": {"transactions": {}},
    "aggregate": {"aggregate": {"every": "1m", "by": "shop", "statistics": ["sum"]}},
}
NAMES = ["odd"] * 12 + ["", " ", "/", "odd/", "nul\0", "\ud800", "🌡'; --", "x" * 3000, 7, None, []]
VALUES = [POISON] * 8 + [1e308, -1e308, 5e-324, 10**400, np.nan, np.inf, "", "ERR", True, None, {}]
TIMES = [0, -1, 1e30, 2**63, "", "soon", "1677-01-01", "1700-01-01", "2262-04-11", "9999", None, []]


def as_json(record):
    return json.dumps(record).encode()


def as_csv(record):
    return ",".join(map(str, record.values())).encode(errors="surrogatepass")


def odd_line(chance, time, write):
    record = {
        "series": chance.choice(NAMES),
        "timestamp": chance.choice([time] * 2 * len(TIMES) + TIMES),
        "value": chance.choice(VALUES),
        "shop": chance.choice(NAMES),
    }
    line = write(record)
    cut = chance.randrange(len(line))
    damaged = [
        line[:cut],
        line[:cut] + chance.randbytes(3) + line[cut:],
        line + line,
        line[:cut] + b'"' + line[cut:],
        chance.randbytes(20),
        b"[" * 2000,
        b"7",
        write(record | {f"field{number}": 1 for number in range(chance.choice([1, 3000]))}),
    ]
    return chance.choice([line] * 2 * len(damaged) + damaged).replace(b"\n", b" ")


def script(seed, write):
    """The lines, and the good readings among them."""
    chance, lines, good = random.Random(seed), [], []
    for minute in range(MINUTES + TAIL):
        time = START + minute * MINUTE
        written = f"{np.datetime64(time, 'ns')}Z"
        for name in GOOD:
            value = float(chance.randrange(100))
            lines.append(
                write({"series": name, "timestamp": written, "value": value, "shop": name})
            )
            if minute < MINUTES:
                good.append((name, time, value))
                lines += [odd_line(chance, written, write) for _ in range(chance.randrange(2))]
    return lines, good


def followed(path, head):
    def send(lines):
        path.write_bytes(b"\n".join([*head, *lines, b""]))

    return {name: {"kind": "file", "path": str(path)} for name in KINDS}, send


def posted():
    ports = {name: free_port() for name in KINDS}

    def send(lines):
        for port in ports.values():
            url, body = f"http://127.0.0.1:{port}", b"\n".join(lines)
            assert httpx.post(url, content=body, timeout=100, trust_env=False).status_code == 200

    send.is_ready = lambda: all(map(is_listening, ports.values()))
    return {name: {"kind": "http", "listen": f"127.0.0.1:{ports[name]}"} for name in KINDS}, send


def published(broker):
    def send(lines):
        publish.multiple([("all", line, 1) for line in lines], "127.0.0.1", broker.port)

    source = {"kind": "mqtt", "server": broker.address, "topics": ["all"]}
    return dict.fromkeys(KINDS, source), send


def produced(broker):
    topic = broker.new_topic(1)

    def send(lines):
        producer = KafkaProducer(bootstrap_servers=broker.address)
        for line in lines:
            producer.send(topic, line)
        producer.close()

    return {name: kafka_source(broker, topic, group=f"{topic}-{name}") for name in KINDS}, send


@pytest.mark.parametrize(("seed", "source"), enumerate(["json", "csv", "http", "mqtt", "kafka"]))
def test_no_input_stops_a_monitor_or_costs_a_good_neighbour(stored, tmp_path, seed, source):
    lines, good = script(seed, as_csv if source == "csv" else as_json)
    with ExitStack() as stack:
        sources, send = {
            "json": lambda: followed(tmp_path / "a.jsonl", []),
            "csv": lambda: followed(tmp_path / "a.csv", [b"series,timestamp,value,shop"]),
            "http": posted,
            "mqtt": lambda: published(stack.enter_context(Mosquitto())),
            "kafka": lambda: produced(shared_broker()),
        }[source]()
        fields = {"key": "series", "time": "timestamp", "values": ["value"]}
        monitors = [
            {"name": name, "source": sources[name], "fields": fields, **KINDS[name]}
            for name in KINDS
        ]
        tables = {"store": stored.url, "service": {"listen": ""}, "monitors": monitors}
        settings, store = load_settings(tables), stack.enter_context(open_store(stored.url))

        def has_all(name):
            points = as_rows(read_all_points(store, name))
            return set(good) <= {(key.removesuffix("/sum"), at, x) for key, at, x, _ in points}

        def failures():
            return [notice for notice in stored.notices() if notice.startswith("It failed")]

        if source == "mqtt":
            Service(settings).run(until_caught_up=True)  # which subscribes
        with running(settings) as live:
            live.until(getattr(send, "is_ready", lambda: True), "the listeners")
            send(lines)
            for name in KINDS:
                live.until(lambda: failures() or has_all(name), f"the good readings of {name}")  # noqa: B023
                assert not failures()
        Service(settings).run(until_caught_up=True)  # a restart meets none of it again
    assert {"undecodable", "failed"} <= {row["kind"] for row in stored.rejected()}
