"""A warm start: history is loaded, and the live service carries on from it."""

import pytest

from tests.servers.kafka import shared_broker
from tests.streams.running import (
    MINUTE,
    ORIGIN,
    catch_up,
    kafka_source,
    readings,
    running,
    settings_for,
    unbroken,
)
from tsmon.errors import InputError
from tsmon_streams.history import loading, stored_verdicts
from tsmon_streams.kafka_client import KafkaConnection
from tsmon_streams.publishing import publish
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.store import open_store
from tsmon_streams.store.feedback import give_verdict

BATCH = readings(points=600)
PAST = BATCH.take(slice(1200))


def load(settings, batch):
    with loading(settings.store, settings.monitors[0]) as processor:
        processor.process(batch)


def test_the_service_carries_on_from_history_that_was_loaded_twice(either):
    settings, source = settings_for(either.url), MemorySource()
    load(settings, PAST)
    load(settings, PAST)
    source.put(BATCH.take(slice(900, None)))
    with running(settings, source) as service:
        service.until(lambda: len(either.points()) >= len(BATCH), "the points")
    assert either.alerts()
    assert either.results() == unbroken(settings, BATCH)


def test_partitions_take_their_series_from_history(stored, broker):
    topic = broker.new_topic(3)
    settings = settings_for(stored.url, kafka_source(broker, topic))
    load(settings, PAST)
    for part in (BATCH.take(slice(600, 1500)), BATCH.take(slice(1500, None))):
        publish(KafkaConnection(servers=(broker.address,), topic=topic), [part], None, 50)
        catch_up(settings)
    assert stored.results() == unbroken(settings, BATCH)
    assert not stored.notices()
    with pytest.raises(InputError, match="already read from Kafka"):
        load(settings, PAST)


def test_a_load_that_failed_is_carried_on(stored):
    settings = settings_for(stored.url)
    with pytest.raises(KeyboardInterrupt), loading(stored.url, settings.monitors[0]) as processor:
        processor.process(PAST)
        processor.commit(checkpoint=False)
        raise KeyboardInterrupt
    load(settings, BATCH)
    assert stored.results() == unbroken(settings, BATCH)


def test_history_is_not_loaded_under_a_running_worker(stored):
    settings, source = settings_for(stored.url), MemorySource()
    source.put(PAST)
    with running(settings, source) as service:
        service.until(stored.points, "the points")
        with pytest.raises(InputError, match="Stop it first"):
            load(settings, BATCH)


def test_verdicts_come_back_with_their_alerts(stored):
    load(settings_for(stored.url), BATCH)
    first, *others = stored.alerts()
    with open_store(stored.url) as store:
        give_verdict(store, first.id, False)
    marks = {alert.id: mark for alert, mark in stored_verdicts(stored.url, "plant")}
    assert marks == {first.id: False} | {alert.id: None for alert in others}


@pytest.mark.parametrize("through", ["memory", "kafka"])
def test_the_gap_between_history_and_going_live_is_no_silence(stored, through):
    later, source = readings(points=5, start=ORIGIN + 10_000 * MINUTE, faults=0), None
    settings = settings_for(stored.url)
    load(settings, readings(faults=0))
    if through == "kafka":
        broker = shared_broker()
        topic = broker.new_topic(2)
        settings = settings_for(stored.url, kafka_source(broker, topic))
        publish(KafkaConnection(servers=(broker.address,), topic=topic), [later])
    else:
        (source := MemorySource()).put(later)
    with running(settings, source) as service:
        service.until(lambda: len(stored.points()) == 1215, "the points")
    assert "silent" not in [alert.kind for alert in stored.alerts()]
