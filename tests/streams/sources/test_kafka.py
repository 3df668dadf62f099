"""The Kafka source, on Apache Kafka."""

import time
from contextlib import closing

import pandas as pd
import pytest
from kafka import TopicPartition, errors

from tests.parts import free_port
from tests.servers.registry import Registry, framed
from tests.streams.running import (
    MINUTE,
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
from tests.streams.workers import write_settings
from tsmon.errors import ServiceError
from tsmon_streams import kafka_client
from tsmon_streams.kafka_client import KafkaConnection
from tsmon_streams.sources.kafka_range import KafkaRange
from tsmon_streams.sources.kafka_records import decode_batches, fetch_whole_batches


def connection(broker, topic):
    return KafkaConnection(servers=(broker.address,), topic=topic)


def produce(broker, topic, values, partition=0, **options):
    with closing(connection(broker, topic).producer(linger_ms=50, **options)) as producer:
        for future in [producer.send(topic, value, partition=partition) for value in values]:
            future.get()


def send_run_and_compare(cli, broker, folder, file):
    topic, url = broker.new_topic(), f"sqlite:///{folder}/store.db"
    config = write_settings(folder / "live.toml", url, kafka_source(broker, topic))
    for command in (
        ("send", file, "--kafka", broker.address, "--topic", topic),
        ("run", config, "--until-caught-up"),
        ("alerts", "--store", url, "--output", folder / "live.csv"),
        ("replay", file, "--alerts", folder / "replay.csv"),
    ):
        done = cli(*command)
        assert done.returncode == 0, done.stderr
    live, replayed = (pd.read_csv(folder / name) for name in ("live.csv", "replay.csv"))
    assert len(live)
    pd.testing.assert_frame_equal(live.drop(columns="id"), replayed.drop(columns="id"))


def test_a_file_written_newest_first_gives_its_replay_s_alerts(cli, broker, tmp_path):
    file = tmp_path / "points.jsonl"
    file.write_bytes(b"\n".join(messages(readings(points=800))[::-1]))
    send_run_and_compare(cli, broker, tmp_path, file)


def test_nyc_taxi_gives_its_replay_s_alerts(cli, broker, tmp_path, public_data):
    send_run_and_compare(cli, broker, tmp_path, next(public_data.glob("nab/series/*nyc_taxi.csv")))


def test_a_bad_message_is_kept_and_the_group_s_offsets_are_committed(broker, stored):
    topic, batch = broker.new_topic(), readings(points=5)
    good = messages(batch)
    produce(broker, topic, [*good[:4], b"{not json", *good[4:]])
    config = settings_for(stored.url, kafka_source(broker, topic))
    catch_up(config)
    assert stored.results() == unbroken(config, batch)
    (row,) = stored.rejected()
    assert (row["place"], row["payload"]) == (f"{topic}[0] offset 4", b"{not json")
    with connection(broker, topic).consumer(group_id=topic) as consumer:
        assert consumer.committed(TopicPartition(topic, 0)) == len(good) + 1


def test_messages_wait_for_a_schema_registry_that_is_away(broker, stored):
    topic = broker.new_topic()
    produce(broker, topic, [framed()])
    with Registry() as registry:
        registry.down = True
        source = kafka_source(broker, topic, format="avro", schemas=registry.url)
        with running(settings_for(stored.url, source)) as service:
            service.until(lambda: len(registry.asked) > 2, "retries")
            assert "schema registry" in service.service.problems()[0]
            registry.down = False
            service.until(stored.points, "the point")
            assert not service.service.problems()
    assert [row[2] for row in stored.points()] == [21.41]
    assert not stored.rejected()


class Spy:
    def decode(self, *columns):
        self.seen = list(zip(*columns, strict=True))
        return type("Decoded", (), {"batch": None, "rejected": []})


def test_batches_are_split_as_the_client_would_split_them(broker):
    to = connection(broker, broker.new_topic())
    partition = TopicPartition(to.topic, 0)
    for compression in (None, "gzip", "snappy", "lz4", "zstd"):
        with closing(to.producer(compression_type=compression, linger_ms=1000)) as producer:
            for n in range(40):
                key, value = [None, b"", b"k" * n][n % 3], [b"v" * n * n, None][n % 7 == 1]
                headers = [("header", b"h" * n)] * (n % 3)
                producer.send(to.topic, value, key or b"k", headers, timestamp_ms=10**12 - n**5)
            producer.send(to.topic, b"no key")
            producer.flush()

    def read(prepare):
        with to.consumer() as consumer:
            prepare(consumer)
            consumer.assign([partition])
            consumer.seek(partition, 5)  # in the middle of a batch
            records = []
            while consumer.position(partition) < 5 * 41:
                records += consumer.poll(1000).get(partition, [])
            return records

    batches, spy = read(fetch_whole_batches), Spy()
    decode_batches(spy, partition, batches, range(5, 1000))
    assert spy.seen == [(r.value, r.key, r.timestamp) for r in read(lambda _: None)]
    chunk = batches[0].value
    for damaged in (chunk._replace(data=chunk.data[:-3]), chunk._replace(records=10**9)):
        with pytest.raises(errors.CorruptRecordError):
            decode_batches(spy, partition, [batches[0]._replace(value=damaged)], range(1000))


def test_aborted_transactions_are_left_out(broker, stored):
    to = connection(broker, broker.new_topic())
    with closing(to.producer(transactional_id=to.topic)) as producer:
        producer.init_transactions()
        for minute, keep in enumerate([True, False, True, False]):
            producer.begin_transaction()
            producer.send(to.topic, message("a", ORIGIN + minute * MINUTE, minute)).get()
            producer.commit_transaction() if keep else producer.abort_transaction()
    with running(settings_for(stored.url, kafka_source(broker, to.topic))) as service:
        service.until(lambda: len(stored.points()) >= 2, "the points")
    catch_up(settings_for(stored.url, kafka_source(broker, to.topic)))
    assert [row[2] for row in stored.points()] == [0, 2]


def test_offsets_that_retention_removed_are_reported(broker, stored):
    topic, values = broker.new_topic(), messages(readings(1, 30))
    config = settings_for(stored.url, kafka_source(broker, topic))
    produce(broker, topic, values[:10])
    catch_up(config)
    produce(broker, topic, values[10:])
    with broker.admin() as admin:
        admin.delete_records({TopicPartition(topic, 0): 25})
    catch_up(config)
    assert len(stored.points()) == 15
    (notice,) = stored.notices()
    assert "offsets 10 to 24" in notice


def test_a_series_on_two_partitions_is_reported(broker, stored):
    topic = broker.new_topic(2)
    for partition in (0, 1):
        produce(broker, topic, [message("boiler", ORIGIN, 1)], partition)
    with running(settings_for(stored.url, kafka_source(broker, topic))) as service:
        (notice,) = service.until(stored.notices, "a notice")
    assert "'boiler' arrives on more than one partition" in notice


def test_an_idle_partition_holds_up_nothing_and_a_lagging_one_is_not_silent(broker, stored):
    topic, now = broker.new_topic(3), time.time_ns()
    produce(broker, topic, [message("behind", now - 600 * MINUTE, 1)], partition=0)
    produce(broker, topic, [message("stopped", now - 60 * MINUTE, 1)], partition=1)
    produce(broker, topic, [message("current", now, 1)], partition=1)
    config = settings_for(stored.url, kafka_source(broker, topic), silent_after="10m")
    with running(config) as service:
        service.until(lambda: stored.alerts() and len(stored.points()) == 3, "an alert")
    assert [(alert.series, alert.kind) for alert in stored.alerts()] == [("stopped", "silent")]


def test_tls_and_sasl_with_the_password_from_the_environment(broker, stored, monkeypatch):
    topic = broker.new_topic()
    produce(broker, topic, [message("a", ORIGIN, 1)])
    source = kafka_source(broker, topic) | {
        "servers": [broker.secure_address],
        "tls": {"ca_file": str(broker.certificate)},
        "sasl": {"username": broker.username, "password": "${KAFKA_PASSWORD}"},
    }
    monkeypatch.setenv("KAFKA_PASSWORD", broker.password)
    catch_up(settings_for(stored.url, source))
    assert len(stored.points()) == 1

    monkeypatch.setattr(kafka_client, "CONNECT_SECONDS", 1)
    with pytest.raises(ServiceError):  # its certificate is not one that the system trusts
        catch_up(settings_for(stored.url, source | {"tls": True}))
    monkeypatch.setenv("KAFKA_PASSWORD", "a-wrong-password")
    with pytest.raises(ServiceError, match=r"(?i)sasl") as refusal:
        catch_up(settings_for(stored.url, source))
    assert "a-wrong-password" not in str(refusal.value)


def test_an_absent_broker_or_topic_gives_one_clear_message(cli, broker, tmp_path, monkeypatch):
    monkeypatch.setattr(kafka_client, "CONNECT_SECONDS", 1)
    url, topic = f"sqlite:///{tmp_path}/store.db", broker.new_topic()
    nobody = kafka_source(broker, topic) | {"servers": [f"127.0.0.1:{free_port()}"]}
    done = cli("run", write_settings(tmp_path / "a.toml", url, nobody))
    assert done.returncode == 1
    assert "Cannot reach Kafka at 127.0.0.1" in done.stderr
    monkeypatch.setattr(kafka_client, "CONNECT_SECONDS", 10)
    misspelt = write_settings(tmp_path / "b.toml", url, kafka_source(broker, topic + "x"))
    done = cli("run", misspelt, "--until-caught-up")
    assert done.returncode == 1
    assert f"Did you mean '{topic}'?" in done.stderr


def test_a_range_is_cut_by_event_time(broker, stored):
    topic = broker.new_topic()
    produce(broker, topic, [b"?", b'{"timestamp": 1, "power": "5 kW"}', *messages(readings(1, 30))])
    monitor = settings_for(stored.url, kafka_source(broker, topic)).monitors[0]
    stretch = KafkaRange(monitor, ORIGIN + 10 * MINUTE, ORIGIN + 19 * MINUTE)
    assert (sum(map(len, stretch)), stretch.undecodable) == (10, 1)
    assert ["1 kW is read as 1000 W" in message for _, message in stretch.notices] == [True]
