"""The live service on Apache Kafka. Longer runs: python -m benchmarks.bench_service --help"""

from benchmarks.bench_service.speed import latency, throughput
from tests.servers.kafka import Broker


def figures(data):
    with Broker() as broker:
        loads = yield from throughput(broker)
        yield from latency(broker, loads)
