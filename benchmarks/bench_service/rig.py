"""A topic, a fast producer for it, and a worker that is read through its /metrics."""

import importlib
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.parts import free_port
from tests.servers.server import is_listening
from tests.streams.running import kafka_source
from tests.streams.workers import Worker, write_settings
from tsmon_streams.codecs import encode


class Rig(ExitStack):
    def __init__(self, broker, partitions=4):
        from confluent_kafka import Producer  # which comes with Quix Streams

        super().__init__()
        self.broker, self.topic = broker, broker.new_topic(partitions)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.url, self._port = f"sqlite:///{self.folder}/store.db", free_port()
        self.producer = Producer(
            {
                "bootstrap.servers": broker.address,
                "linger.ms": 10,
                "log_level": 3,
                "enable.idempotence": True,
                "queue.buffering.max.messages": 2_000_000,
            }
        )
        self.sent = 0

    def send(self, batch, points_per_message=1):
        for key, value, _ in encode(batch, points_per_message):
            self.producer.produce(self.topic, value, key)
        self.producer.poll(0)
        self.sent += len(batch)

    def start_worker(self, service=(), notify=None, **monitor):
        importlib.import_module("tests.streams.preloaded")  # so that the worker need not compile
        service = {"listen": f"127.0.0.1:{self._port}", **dict(service)}
        source = kafka_source(self.broker, self.topic, session_timeout="30s")
        path = write_settings(
            self.folder / "live.toml", self.url, source, service, notify, **monitor
        )
        self.worker = self.enter_context(Worker(path))
        self.worker.until(lambda: is_listening(self._port), "the worker")

    def sample(self):
        """The readings stored, the CPU seconds spent and the bytes of memory in use."""
        with urlopen(f"http://127.0.0.1:{self._port}/metrics") as answer:
            families = text_string_to_metric_families(answer.read().decode())
        samples = [sample for family in families for sample in family.samples]
        names = (
            "tsmon_readings_total",
            "process_cpu_seconds_total",
            "process_resident_memory_bytes",
        )
        return [sum(sample.value for sample in samples if sample.name == name) for name in names]

    def reach(self, readings):
        """The first sample with that many readings stored."""

        def reached():
            time.sleep(0.2)  # the worker pays for each look
            return sample if (sample := self.sample())[0] >= readings else None

        return self.worker.until(reached, f"{readings} readings", seconds=1800)
