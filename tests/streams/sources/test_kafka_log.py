"""What can happen to a topic's log: transactions, compaction, truncation and a new start."""

import time
from contextlib import closing, contextmanager

import kafka.codec
import pytest
import sqlalchemy as sa
from kafka.record import MemoryRecords

from tests.parts import wait_for
from tests.servers.kafka import Broker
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
from tests.streams.sources.test_kafka import connection, produce
from tests.streams.workers import partitions
from tsmon_streams.codecs import build_codec
from tsmon_streams.sources import kafka_records
from tsmon_streams.sources.kafka import KafkaSource
from tsmon_streams.sources.kafka_compression import inflate
from tsmon_streams.sources.settings import source_settings
from tsmon_streams.store import open_store, schema


def numbered(numbers):
    return [message("a", ORIGIN + number * MINUTE, number) for number in numbers]


def values(stored):
    return [row[2] for row in stored.points()]


@contextmanager
def transactional(broker, topic):
    with closing(connection(broker, topic).producer(transactional_id=topic)) as producer:
        producer.init_transactions()
        yield producer


def opened(broker, topic):
    settings = source_settings(kafka_source(broker, topic), "source")
    source = KafkaSource(settings, build_codec(), topic, shared=False)
    source.start(0, None, ())
    return closing(source)


def has_empty_control_batch(folder):
    for file in folder.glob("*.log"):
        try:
            batches = MemoryRecords(file.read_bytes())
        except FileNotFoundError:  # the cleaner has just replaced it
            continue
        if any(b.is_control_batch and not b.records_count for b in iter(batches.next_batch, None)):
            return True
    return False


def test_a_compacted_topic_with_emptied_transaction_markers(broker, stored):
    eager = {"segment.ms": "100", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
    topic = broker.new_topic(configs={"cleanup.policy": "compact", **eager})
    with transactional(broker, topic) as producer:
        producer.begin_transaction()
        producer.send(topic, numbered([0])[0], b"a").get()
        with transactional(broker, topic):  # its successor aborts it, and sends nothing
            pass
    sent = [0]
    with closing(connection(broker, topic).producer()) as producer:

        def overwritten():
            sent.append(len(sent))
            producer.send(topic, numbered(sent[-1:])[0], b"a").get()
            return has_empty_control_batch(broker.folder / "data" / f"{topic}-0")

        wait_for(overwritten, "the cleaner")
    catch_up(settings_for(stored.url, kafka_source(broker, topic)))
    assert values(stored)[-1] == sent[-1]
    assert not stored.rejected()


def test_what_waits_behind_an_open_transaction_is_lag(broker):
    topic = broker.new_topic()
    with transactional(broker, topic) as producer:
        producer.begin_transaction()
        producer.send(topic, numbered([0])[0]).get()
        produce(broker, topic, numbered(range(1, 6)))
        with opened(broker, topic) as source:

            def waiting():
                source.poll(0.05)
                return source.backlog(0)

            assert wait_for(waiting, "the lag").waiting == 6
            # A producer that always has one open must not keep silence from being noticed.
            producer.commit_transaction()
            producer.begin_transaction()
            producer.send(topic, numbered([6])[0]).get()
            wait_for(lambda: waiting().waiting == 0, "the first transaction")
            wait_for(lambda: waiting().waiting == 1, "the second")
        producer.abort_transaction()


def make_anew(broker, topic, sent):
    with broker.admin() as admin:
        admin.delete_topics([topic])
        wait_for(lambda: topic not in admin.list_topics(), "the topic to go")
    produce(broker, broker.new_topic(name=topic), sent)


def test_a_topic_made_anew_is_read_from_its_start(broker, stored):
    topic = broker.new_topic()
    settings = settings_for(stored.url, kafka_source(broker, topic))
    produce(broker, topic, numbered(range(3)))
    catch_up(settings)
    make_anew(broker, topic, numbered(range(3, 10)))
    with running(settings) as service:
        service.until(lambda: 9 in values(stored), "the second topic")
        make_anew(broker, topic, numbered(range(10, 30)))
        service.until(lambda: 29 in values(stored), "the third")
    assert values(stored) == list(range(30))
    assert ["made anew" in notice for notice in stored.notices()] == [True, True]


def test_a_bare_offset_of_the_first_release_is_read_on_from(broker, stored):
    topic = broker.new_topic()
    settings = settings_for(stored.url, kafka_source(broker, topic))
    catch_up(settings)
    produce(broker, topic, numbered(range(5)))
    with open_store(stored.url) as store:
        with store.write() as connection:
            connection.execute(sa.update(schema.partitions).values(positions={f"{topic}[0]": 3}))
        catch_up(settings)
        assert partitions(store)[0].positions[f"{topic}[0]"]["topic_id"]
    assert (values(stored), stored.notices()) == ([3, 4], [])


def test_a_log_that_lost_its_end_and_grew_again_is_read_from_where_it_differs(stored):
    with Broker() as broker:
        topic = broker.new_topic()
        folder = broker.folder / "data" / f"{topic}-0"
        settings = settings_for(stored.url, kafka_source(broker, topic))
        produce(broker, topic, numbered(range(3)))
        (log,) = folder.glob("*.log")
        flushed = log.read_bytes()
        produce(broker, topic, numbered(range(3, 6)))
        catch_up(settings)
        with opened(broker, topic) as source:  # one that stays open, and has idled
            wait_for(lambda: any(len(one.batch) for one in source.poll(0.1)), "the messages")
            for _ in range(3):
                source.poll(0.2)
            broker.process.kill()
            broker.stop()
            log.write_bytes(flushed)
            broker.start()
            produce(broker, topic, numbered(range(6, 16)))
            read = []

            def read_on():
                read.extend(x for one in source.poll(0.1) for x in one.batch.values[:, 0])
                return 15 in read

            wait_for(read_on, "the rest")
        assert read == list(range(6, 16))
        catch_up(settings)
    assert values(stored) == list(range(16))
    (notice,) = stored.notices()
    assert "again from offset 3" in notice


def test_a_partition_added_later_is_read_whole_though_the_start_was_the_latest(broker, stored):
    topic = broker.new_topic()
    settings = settings_for(stored.url, kafka_source(broker, topic, start="latest"))
    produce(broker, topic, numbered([0]))
    catch_up(settings)
    broker.add_partitions(topic, 2)
    produce(broker, topic, numbered([1]), partition=1)
    catch_up(settings)
    assert values(stored) == [1]


def test_a_series_whose_key_moves_keeps_its_learning_and_is_not_silent(broker, either):
    topic, start = broker.new_topic(), time.time_ns() - 400 * MINUTE
    batch = readings(series=3, points=400, start=start, faults=0)
    settings = settings_for(either.url, kafka_source(broker, topic), silent_after="10m")
    before, after = batch.take(slice(900)), batch.take(slice(900, None))
    produce(broker, topic, messages(before))
    catch_up(settings)
    broker.add_partitions(topic, 2)
    stays, moves, _stops = (after.take(after.codes == code) for code in range(3))
    produce(broker, topic, messages(stays), partition=0)
    produce(broker, topic, messages(moves), partition=1)
    with running(settings) as service:
        silent = service.until(
            lambda: [alert.series for alert in either.alerts() if alert.kind == "silent"], "silence"
        )
    assert silent == ["sensor-2"]
    assert either.points() == unbroken(settings, before, stays, moves)[0]
    assert not either.notices()


def test_a_move_ends_an_open_alert_and_a_series_that_comes_back_is_split(broker, stored):
    topic = broker.new_topic()
    settings = settings_for(stored.url, kafka_source(broker, topic), high=-1)
    produce(broker, topic, numbered(range(3)))
    catch_up(settings)
    broker.add_partitions(topic, 2)
    produce(broker, topic, numbered(range(3, 6)), partition=1)
    with running(settings) as service:
        over = lambda: [alert.end is not None for alert in stored.alerts()]  # noqa: E731
        service.until(lambda: over() == [True, False], "the alert to move")
        assert not stored.notices()
        produce(broker, topic, numbered([6]), partition=0)
        (notice,) = service.until(stored.notices, "a notice")
    assert "more than one partition" in notice


@pytest.mark.parametrize("limit", ["_MOST_BYTES", "_MOST_RECORDS"])
def test_a_step_is_bounded_by_what_a_fetch_inflates_to(broker, monkeypatch, limit):
    monkeypatch.setattr(kafka_records, limit, 1)
    topic, sizes = broker.new_topic(), []
    for start in (0, 5, 10):
        produce(broker, topic, numbered(range(start, start + 5)), compression_type="gzip")
    with opened(broker, topic) as source:
        wait_for(
            lambda: sizes.extend(len(d.batch) for d in source.poll(0.1)) or sum(sizes) >= 15, "all"
        )
    assert sum(sizes) == 15
    assert max(sizes) < 10


def test_a_batch_that_inflates_too_far_is_set_aside(broker, stored, monkeypatch):
    monkeypatch.setattr(kafka_records, "_LARGEST_BATCH", 10_000)
    topic, codecs = broker.new_topic(), ["gzip", "snappy", "lz4", "zstd"]
    for number, codec in enumerate(codecs):
        produce(broker, topic, [b" " * 100_000], compression_type=codec)
        produce(broker, topic, numbered([number]), compression_type=codec)
    for _ in range(2):
        catch_up(settings_for(stored.url, kafka_source(broker, topic)))
    assert values(stored) == [0, 1, 2, 3]
    assert [row["place"] for row in stored.rejected() if "inflated" in row["reason"]] == [
        f"{topic}[0] offsets {at} to {at}" for at in (0, 2, 4, 6)
    ]


@pytest.mark.parametrize(("number", "name"), [(1, "gzip"), (3, "lz4"), (4, "zstd")])
def test_inflating_stops_at_the_limit(number, name):
    packed = getattr(kafka.codec, f"{name}_encode")(bytes(1 << 20))
    assert inflate(number, packed, 1000) == bytes(1001)
    assert inflate(number, packed, 1 << 21) == bytes(1 << 20)
