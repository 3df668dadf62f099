"""Jobs of the worker, the notifier and the API."""

import threading
import time
from functools import partial

from benchmarks.bench_interfaces.inputs import batch_of, host_names, noise, pieces, storm
from tests.servers.kafka import shared_broker
from tests.servers.webhook import Webhook
from tests.streams.api.serving import serving
from tests.streams.running import Stored, catch_up, kafka_source, run_through, settings_for
from tsmon.batch import DAY, SECOND
from tsmon.options import convert
from tsmon_streams.codecs import encode
from tsmon_streams.kafka_client import KafkaConnection
from tsmon_streams.notify.channels import open_channels
from tsmon_streams.notify.dispatch import Dispatcher
from tsmon_streams.notify.settings import NotifySettings
from tsmon_streams.store import open_store, queries_triage
from tsmon_streams.store.outbox import StoredOutbox
from tsmon_streams.store.partitions import Claim
from tsmon_streams.store.schema import WHOLE
from tsmon_streams.worker import relearning
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff

LIMIT = {"preset": "light", "high": 100}  # which alerts with no warm-up


def store_in(folder):
    return f"sqlite:///{folder}/store.db"


def partition_of(store, **monitor):
    settings = settings_for("", **monitor).monitors[0]
    return MonitorPartition(
        Claim(store, "plant", WHOLE, None), settings, Backoff(threading.Event())
    )


def store_storm(series, folder, step=None):
    """All series pass a limit together, and stay there. A step has so many of their readings."""
    values = noise(2, series)
    values[1] += 100
    batch = batch_of(values, host_names(series))
    with open_store(url := store_in(folder)) as store:
        partition = partition_of(store, **LIMIT)
        for piece in pieces(batch, step or series):
            partition.apply(piece)
            partition.commit(lambda alert: ["hook"])
    return url


def storm_in_steps(series, folder):
    yield partial(store_storm, series, folder, 100)


def kafka_storm(series, folder):
    broker, url = shared_broker(), store_in(folder)
    topic = broker.new_topic(4)
    producer = KafkaConnection(servers=(broker.address,), topic=topic).producer()
    for key, value, _ in encode(batch_of(storm(50, series), host_names(series)), 10):
        producer.send(topic, value, key)
    producer.close()

    def work():
        catch_up(settings_for(url, kafka_source(broker, topic), **LIMIT))
        assert len(Stored(url).alerts()) == series

    yield work


def relearn(series, folder):
    """The settings had no detectors, and now have the default ones."""
    url = store_in(folder)
    batch = batch_of(noise(500, series), host_names(series))
    run_through(settings_for(url, detectors=[]), *pieces(batch, 50 * series))

    def work():
        with open_store(url) as store:
            partition = partition_of(store)
            while partition.relearn(relearning.SLICE):
                partition.commit()
            assert not partition.state.processor.status().learning.any()

    yield work


def deliver(url, rounds=1):
    """The notifier's loop, with five seconds between rounds. Gives how many alerts it told."""
    with open_store(url) as store, Webhook() as hook:
        receivers = [{"name": "hook", "kind": "webhook", "url": hook.url}]
        settings, now = convert({"receivers": receivers}, NotifySettings), time.time_ns()
        dispatcher = Dispatcher(
            *open_channels(settings), settings, StoredOutbox(store), lambda: now
        )
        for _ in range(rounds):
            now += 5 * SECOND
            assert not any(dispatcher.deliver())
        return sum(len(body["alerts"]) for body in hook.bodies)


def notify(alerts, folder):
    url = store_storm(alerts, folder)

    def work():
        assert deliver(url) == alerts

    yield work


def silences(alerts, folder):
    url = store_storm(alerts, folder)
    with open_store(url) as store:
        for host in range(alerts // 10):
            queries_triage.add_silence(store, None, f"host-{host}/*", DAY, "", None)

    def work():
        assert deliver(url, rounds=4) == 0

    yield work


def walk(url, path, count, **query):
    with serving(url) as api:
        assert len(api.walk(path, **query)) == count


def api_alerts(alerts, folder):
    url = store_storm(alerts, folder)
    incident = Stored(url).incidents()[0].id
    yield partial(walk, url, "alerts", alerts, incident=incident)


def api_triage(alerts, folder):
    url = store_storm(alerts, folder)

    def work():
        with serving(url) as api:
            path = f"incidents/{api.read('incidents')['items'][0]['id']}"
            api.act(f"{path}/acknowledge")
            assert api.act(f"{path}/verdict", verdict=False)["alerts"] == alerts

    yield work


def api_points(points, folder):
    url, batch = store_in(folder), batch_of(noise(points, 1), ["pump"])
    run_through(settings_for(url, preset="light"), *pieces(batch, 10_000))
    yield partial(walk, url, "points", points, series="pump")


JOBS = [
    ("Worker: a storm on {} series, from Kafka", kafka_storm, 200),
    ("Worker: a storm on {} series, stored 100 at a time", storm_in_steps, 500),
    ("Worker: relearning {} series from stored points", relearn, 100),
    ("Worker: telling a webhook of {} alerts", notify, 500),
    ("Worker: 20 s of holding back {} alerts, by a silence for each ten", silences, 500),
    ("API: all pages of an incident's {} alerts", api_alerts, 500),
    ("API: acknowledging an incident of {} alerts, and a verdict on it", api_triage, 500),
    ("API: all pages of a series' {} points", api_points, 20_000),
]
