"""Prometheus' and OpenTelemetry's protocols, through a worker with the `light` preset."""

import json

import cramjam
import httpx
from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from benchmarks.bench_interfaces.inputs import batch_of, noise, pieces
from benchmarks.bench_interfaces.service import store_in
from tests.codecs.test_otlp import attributes
from tests.parts import free_port
from tests.servers.prometheus import Prometheus
from tests.servers.server import is_listening
from tests.streams.running import catch_up, run_through, running, settings_for
from tests.streams.workers import accepted
from tsmon.batch import SECOND
from tsmon.metric_names import METRIC, join_name, split_name
from tsmon_streams.codecs import remote_write
from tsmon_streams.store import open_store

SCRAPES, SERIES_A_HOST = 10, 500
PROTOBUF = "application/x-protobuf"


def scrapes(series):
    names = [
        join_name(
            f"node_metric_{number % SERIES_A_HOST // 10}",
            {"instance": f"host-{number // SERIES_A_HOST}", "job": "node"}
            | {"device": f"disk{number % 10}", "mount": f"/srv/{number % 10}"},
        )
        for number in range(series)
    ]
    return batch_of(noise(SCRAPES, series), names, 15 * SECOND)


def samples(batch):
    rows = zip(batch.codes.tolist(), batch.times.tolist(), batch.values[:, 0].tolist(), strict=True)
    return ((*split_name(batch.names[code]), time, value) for code, time, value in rows)


def version_2(batch):
    symbols, series = {"": 0}, []
    for metric, labels, time, value in samples(batch):
        texts = (text for pair in {METRIC: metric, **labels}.items() for text in pair)
        refs = [symbols.setdefault(text, len(symbols)) for text in texts]
        series.append(
            {"labels_refs": refs, "samples": [{"value": value, "timestamp": time // 10**6}]}
        )
    request = remote_write.MESSAGES["Request"](symbols=list(symbols), timeseries=series)
    return bytes(cramjam.snappy.compress_raw(request.SerializeToString()))


def otlp_json(batch):
    """One host's scrape."""
    points = {}
    for metric, labels, time, value in samples(batch):
        host = {"service.instance.id": labels.pop("instance"), "service.name": labels.pop("job")}
        point = {"timeUnixNano": str(time), "asDouble": value, "attributes": attributes(labels)}
        points.setdefault(metric, []).append(point)
    metrics = [{"name": name, "gauge": {"dataPoints": own}} for name, own in points.items()]
    one = {"resource": {"attributes": attributes(host)}, "scopeMetrics": [{"metrics": metrics}]}
    return json.dumps({"resourceMetrics": [one]}).encode()


def otlp_protobuf(batch):
    return json_format.Parse(otlp_json(batch), ExportMetricsServiceRequest()).SerializeToString()


def check_stored(url, count):
    with open_store(url) as store:
        assert accepted(store) == count


def posted(path, media, encode):
    def job(series, folder):
        url, port = store_in(folder), free_port()
        bodies = list(map(encode, pieces(scrapes(series), SERIES_A_HOST)))
        source = {"kind": "http", "listen": f"127.0.0.1:{port}"}

        def work():
            with (
                running(settings_for(url, source, preset="light")) as worker,
                httpx.Client(headers={"Content-Type": media}, timeout=600) as client,
            ):
                worker.until(lambda: is_listening(port), "the worker")
                for body in bodies:
                    client.post(f"http://127.0.0.1:{port}{path}", content=body).raise_for_status()
            check_stored(url, series * SCRAPES)

        yield work

    return job


def query(series, folder):
    with Prometheus() as prometheus:
        prometheus.write(scrapes(series))
        source = {"kind": "prometheus", "url": prometheus.url, "step": "15s", "history": "10m"}
        source["queries"] = {"node": '{job="node"}'}

        def work():
            catch_up(settings_for(url := store_in(folder), source, preset="light"))
            with open_store(url) as store:
                assert accepted(store) > series * SCRAPES / 2

        yield work


def export(series, folder):
    batch = scrapes(series)
    with Prometheus() as prometheus:
        service = {"remote_write": [{"url": prometheus.write_url}]}
        settings = settings_for(store_in(folder), None, service, preset="light")
        yield lambda: run_through(settings, *pieces(batch, series))
        assert len(prometheus.query("tsmon_value")) == series


VERSION_2 = f"{PROTOBUF};proto=io.prometheus.write.v2.Request"
JOBS = [
    (f"{title}: {SCRAPES} scrapes of {{}} series", job, size)
    for title, job, size in (
        ("Remote write 1.0", posted("/api/v1/write", PROTOBUF, remote_write.encode), 500),
        ("Remote write 2.0", posted("/api/v1/write", VERSION_2, version_2), 500),
        ("OTLP in Protocol Buffers", posted("/v1/metrics", PROTOBUF, otlp_protobuf), 500),
        ("OTLP in JSON", posted("/v1/metrics", "application/json", otlp_json), 500),
        ("PromQL query", query, 500),
        ("Export by remote write", export, 500),
    )
]
