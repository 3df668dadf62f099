"""OpenTelemetry's metrics (OTLP), as the series that Prometheus would make of them."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as service

from tsmon.batch import STALE
from tsmon.engine.metric_types import MetricType
from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.formats.documents import parse_json
from tsmon_streams.codecs import protobuf
from tsmon_streams.codecs.labels import LabelRules, Names
from tsmon_streams.codecs.otlp_names import labels_of, metric_name, target_of
from tsmon_streams.codecs.samples import NameCache, Rows, SampleDecoder

_REQUEST = service.ExportMetricsServiceRequest
_STATUS = protobuf.define(Status={2: "string message"})["Status"]  # google.rpc.Status
_NOT_OTLP = "it is not an OTLP request with metrics"
_DELTA, _CUMULATIVE = 1, 2
_NO_RECORDED_VALUE = 1
_MOST_BUCKETS = 1000
_MOST_JSON_VALUES = 500_000  # the library converts them in Python

# The end of the metric's name, any more labels, the type and the value.
_Part = tuple[str, dict[str, str], MetricType, float]


class Otlp(SampleDecoder):
    """A message is an ExportMetricsServiceRequest, in Protocol Buffers or in JSON."""

    hides_labels = True

    def __init__(self, rules: LabelRules, told: list[tuple[str, str]] | None = None) -> None:
        super().__init__(rules, told)
        self._cache = NameCache[Names]()

    def read(self, message: bytes, *_: Any) -> Rows:
        return Rows.of(self._samples(_parse(message)))

    def _samples(self, request: Any) -> Iterator[tuple[Names, int, float]]:
        for resource in request.resource_metrics:
            if not resource.scope_metrics:
                continue
            target, digest = target_of(resource.resource)
            for scope in resource.scope_metrics:
                hidden = {"otel_resource": digest, "otel_scope_name": scope.scope.name[:100]}
                for metric in scope.metrics:
                    yield from self._of_metric(metric, target, hidden)

    def _of_metric(
        self, metric: Any, target: dict[str, str], hidden: dict[str, str]
    ) -> Iterator[tuple[Names, int, float]]:
        called = metric.name[: limits.KEY_LENGTH + 1]
        if not (kind := metric.WhichOneof("data")):
            return self.leave_out(f"{called[:100]}: it has no data of a known type", called)
        data = getattr(metric, kind)
        type_, ending = _type_of(kind, data, metric.unit)
        name = metric_name(called, metric.unit[: limits.KEY_LENGTH], ending)
        hidden = {**hidden, "otel_metric": called}  # a.b and a_b have one name here
        if kind == "exponential_histogram":
            self.notices.tell(name, f"Of the exponential histogram {name}, no bucket is read.")
        shared = (name, *hidden.values(), *target.values())
        for point in data.data_points:
            try:
                if not name or type_ is None or not 0 < point.time_unix_nano < 2**63:
                    lacking = "valid time" if type_ else "aggregation temporality"
                    raise InputError(f"{called[:100]}: it has no {lacking if name else 'name'}")
                attributes = tuple([one.SerializeToString() for one in point.attributes])
                stale, samples, labels = point.flags & _NO_RECORDED_VALUE, [], None
                for end, more, own, value in _parts(kind, point, type_, name):
                    if names := self._cache.get(key := (shared, attributes, end, *more.values())):
                        self.declare_series(names, name + end, own)
                    else:
                        labels = labels or _labels(point, target)
                        names = self.names(name + end, labels | more, own, hidden)
                        self._cache.keep(key, names, (names.full, *attributes))
                    samples.append((names, value))
            except InputError as error:
                self.leave_out(str(error), name)
                continue
            for names, value in samples:
                yield names, point.time_unix_nano, STALE if stale else value
        return None


def _labels(point: Any, target: dict[str, str]) -> dict[str, str]:
    """As in a scrape, the target's labels win, and the others are renamed."""
    labels = labels_of(point.attributes)
    return labels | {f"exported_{key}": labels[key] for key in target if key in labels} | target


def encode_answer(succeeded: bool, rejected: int, problem: str, as_json: bool) -> bytes:
    answer = service.ExportMetricsServiceResponse() if succeeded else _STATUS(message=problem)
    if succeeded and rejected:
        answer.partial_success.rejected_data_points = rejected
        answer.partial_success.error_message = problem
    return bytes(
        json_format.MessageToJson(answer).encode() if as_json else answer.SerializeToString()
    )


def _parse(message: bytes) -> Any:
    try:
        request = protobuf.parse(_REQUEST, message)
        if message and not request.resource_metrics:
            raise InputError(_NOT_OTLP)
    except InputError:
        # Protocol Buffers can start with a line feed and a brace too, so they are tried first.
        if len(message) > limits.MESSAGE_BYTES or not message.lstrip().startswith(b"{"):
            raise
        return _from_json(message)
    return request


def _from_json(message: bytes) -> Any:
    if sum(map(message.count, (b",", b"{", b"["))) > _MOST_JSON_VALUES:
        raise InputError(f"it is over the limit of {_MOST_JSON_VALUES:,} JSON values")
    document = parse_json(message)
    if document and {"resourceMetrics", "resource_metrics"}.isdisjoint(document):
        raise InputError(_NOT_OTLP)
    try:
        return json_format.ParseDict(
            document, _REQUEST(), ignore_unknown_fields=True, max_recursion_depth=limits.NESTING
        )
    # The last is how the library fails on half a surrogate pair in a field's name.
    except (json_format.ParseError, ValueError, TypeError, OverflowError, SystemError) as error:
        raise InputError(f"it is not OTLP: {str(error)[:200]!a}") from None


def _type_of(kind: str, data: Any, unit: str) -> tuple[MetricType | None, str]:
    """With the last word of its name."""
    if kind == "gauge":
        return "gauge", "ratio" if unit == "1" else ""
    if kind == "summary":
        return "counter", ""
    if data.aggregation_temporality != _CUMULATIVE:
        return "delta" if data.aggregation_temporality == _DELTA else None, ""
    if kind == "sum":
        return ("counter", "total") if data.is_monotonic else ("gauge", "")
    return "counter", ""


def _parts(kind: str, point: Any, type_: MetricType, name: str) -> Iterator[_Part]:
    if kind in ("gauge", "sum"):
        which = point.WhichOneof("value")
        if not which and not point.flags & _NO_RECORDED_VALUE:
            raise InputError(f"{name[:100]}: it has no value")
        yield "", {}, type_, getattr(point, which or "as_double")
        return
    yield "_count", {}, type_, point.count
    if kind == "summary" or point.HasField("sum") or point.flags & _NO_RECORDED_VALUE:
        yield "_sum", {}, type_, point.sum
    if kind == "summary" and _check_count(point.quantile_values, name):
        for one in point.quantile_values:
            yield "", {"quantile": _written(one.quantile)}, "gauge", one.value
    elif kind == "histogram" and _check_count(point.bucket_counts, name):
        if len(point.bucket_counts) != len(point.explicit_bounds) + 1:
            raise InputError(f"{name[:100]}: its buckets do not fit its bounds")
        bounds = [*map(_written, point.explicit_bounds), "+Inf"]
        for bound, count in zip(bounds, accumulate(point.bucket_counts), strict=True):
            yield "_bucket", {"le": bound}, type_, float(count)


def _check_count(parts: Any, name: str) -> int:
    if len(parts) > _MOST_BUCKETS:
        raise InputError(f"{name[:100]}: it has over {_MOST_BUCKETS:,} buckets or quantiles")
    return len(parts)


def _written(number: float) -> str:
    return np.format_float_positional(number, trim="-")
