"""/metrics, in Prometheus's format, and /healthz."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec
import prometheus_client as prometheus

from tsmon.errors import ServiceError
from tsmon_streams import logs
from tsmon_streams.web import Handler, Server

DEFAULT_ADDRESS = "127.0.0.1:9464"

Problems = Callable[[], list[str]]


class Metrics:
    def __init__(self) -> None:
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        counter = partial(prometheus.Counter, namespace="tsmon", registry=self.registry)
        gauge = partial(prometheus.Gauge, namespace="tsmon", registry=self.registry)
        self._readings = counter("readings", "By what became of them", ["monitor", "fate"])
        self._alerts = counter("alerts", "Alerts raised", ["monitor", "severity"])
        self.messages = counter("notifications", "Messages, by result", ["receiver", "result"])
        self.pending = gauge("outbox_pending", "Alerts yet to be delivered", ["receiver"])
        self.lag = gauge(
            "lag", "Messages, or bytes of a file, yet to read", ["monitor", "partition"]
        )

    def count(self, monitor: str, fates: Mapping[str, int], severities: Iterable[str]) -> None:
        for fate, readings in fates.items():
            self._readings.labels(monitor, fate).inc(readings)
        for severity in severities:
            self._alerts.labels(monitor, severity).inc()


def serve_metrics(address: str | None, metrics: Metrics, problems: Problems) -> Server | None:
    """Several workers may share a host, so only an address that the user chose must be free."""
    if address == "":
        return None
    try:
        server = Server(address or DEFAULT_ADDRESS, partial(_Pages, metrics, problems))
    except ServiceError as error:
        if address:
            raise
        logs.warning("no metrics", problem=f"{error}. Set service.listen to another address.")
        return None
    logs.info("serving /metrics and /healthz", address=address or DEFAULT_ADDRESS)
    return server


class _Pages(Handler):
    def __init__(self, metrics: Metrics, problems: Problems, *connection: Any) -> None:
        self._metrics, self._problems = metrics, problems
        super().__init__(*connection)

    def do_GET(self) -> None:
        page = self.path.partition("?")[0]
        if self.is_misdirected():
            self.answer(403, b'{"error":"unknown host name"}')
        elif page == "/metrics":
            text = prometheus.generate_latest(self._metrics.registry)
            self.answer(200, text, "text/plain; version=0.0.4; charset=utf-8")
        elif page == "/healthz":
            problems = self._problems()
            health = {"healthy": not problems, "problems": problems}
            self.answer(503 if problems else 200, msgspec.json.encode(health))
        else:
            self.answer(404, b'{"error":"the pages are /metrics and /healthz"}')
