"""MQTT, through a real broker."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt import publish
from paho.mqtt.client import topic_matches_sub

from tests.servers.mosquitto import Mosquitto
from tests.streams.running import (
    catch_up,
    messages,
    readings,
    running,
    settings_for,
    unbroken,
)
from tests.streams.workers import partitions
from tsmon_streams.sources.mqtt import MqttSource
from tsmon_streams.sources.mqtt_filters import disjoint
from tsmon_streams.store import open_store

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


@pytest.fixture(params=["5", "3.1.1"])
def mosquitto(request):
    with Mosquitto() as broker:
        broker.source = {"kind": "mqtt", "server": broker.address, "protocol": request.param}
        broker.send = lambda pairs: publish.multiple(
            [(topic, payload, 1) for topic, payload in pairs], "127.0.0.1", broker.port
        )
        yield broker


def test_removed_filters_deliver_nothing_and_overlapping_ones_once(stored, mosquitto, monkeypatch):
    def settings(*topics):
        return settings_for(stored.url, mosquitto.source | {"topics": list(topics)})

    catch_up(settings("plant/#", "yard/#"))
    mosquitto.send([("plant/a/heat", LINES[0]), ("yard/a", LINES[1])])
    narrower = settings("plant/+/heat", "plant/a/+", "plant/a/heat")
    catch_up(narrower)
    seen, matches = [], MqttSource._matches
    monkeypatch.setattr(MqttSource, "_matches", lambda s, t: seen.append(t) or matches(s, t))
    mosquitto.send([("yard/a", LINES[2]), ("plant/b/flow", LINES[3]), ("plant/a/heat", LINES[4])])
    catch_up(narrower)
    assert [row[2] for row in stored.points()] == BATCH.values[[0, 4], 0].tolist()
    assert "yard/a" not in seen


def test_a_backlog_with_no_times_of_its_own_is_kept_but_not_scored(stored, mosquitto):
    source, fields = mosquitto.source | {"topics": ["#"]}, {"key": "@key", "time": "@time"}
    settings = settings_for(stored.url, source, fields=fields, high=10)
    catch_up(settings)
    mosquitto.send([("heat", b"50")] * 110)  # several times the broker's window, in MQTT 3
    with running(settings) as service, open_store(stored.url) as store:
        service.until(lambda: len(stored.points()) == 110, "the backlog")
        service.until(lambda: partitions(store)[0].caught_up, "its end")
        assert not stored.alerts()
        mosquitto.send([("heat", b"60")] * 5)
        (alert,) = service.until(stored.alerts, "live readings to be judged")
    assert alert.observed == 60
    assert "neither scored nor learnt" in stored.notices()[0]


LEVELS = st.lists(st.sampled_from(["a", "b", "+"]), min_size=1, max_size=3).map("/".join)
FILTERS = st.one_of(LEVELS, LEVELS.map("{}/#".format), st.sampled_from(["#", "$SYS/#"]))


@given(st.lists(FILTERS, max_size=4))
def test_a_wanted_topic_matches_just_one_subscription(filters):
    subscribed = disjoint(filters)
    topics = ["/".join(levels) for size in range(1, 5) for levels in product("ab", repeat=size)]
    for topic in [*topics, "$SYS/a"]:
        if any(topic_matches_sub(one, topic) for one in filters):
            assert sum(topic_matches_sub(one, topic) for one in subscribed) == 1
