"""MQTT, through a real broker."""

import pytest
from paho.mqtt import publish

from tests.servers.mosquitto import Mosquitto
from tests.streams.running import (
    catch_up,
    messages,
    readings,
    running,
    settings_for,
    unbroken,
)

BATCH = readings(points=300, faults=0.01)
LINES = [line + b"\n" for line in messages(BATCH)]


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
