"""OTLP's kinds of metric, as the series that they become."""

import json

import pytest

from tests.codecs.metrics import rows_of
from tsmon_streams.codecs.labels import LabelRules
from tsmon_streams.codecs.otlp import Otlp

AT = {"timeUnixNano": "5000000"}


def attributes(pairs):
    return [{"key": key, "value": {"stringValue": text}} for key, text in pairs.items()]


def request(*metrics, resource=()):
    scopes = [{"scope": {"name": "test"}, "metrics": metrics}]
    one = {"resource": {"attributes": attributes(dict(resource))}, "scopeMetrics": scopes}
    return json.dumps({"resourceMetrics": [one]}).encode()


def metric(kind, point, temporality=2, name="a.b", unit="", **more):
    data = {"dataPoints": [AT | point], "aggregationTemporality": temporality, **more}
    return {"name": name, "unit": unit, kind: data}


HISTOGRAM = {"count": "3", "sum": 4, "bucketCounts": ["1", "2"], "explicitBounds": [0.5]}
BUCKETS = {"a_b_count": 3, "a_b_sum": 4, 'a_b_bucket{le="0.5"}': 1, 'a_b_bucket{le="+Inf"}': 3}
SUMMARY = {"count": 3, "sum": 4, "quantileValues": [{"quantile": 1, "value": 2}]}
TOTALS = {"a_b_count": 3, "a_b_sum": 4}


@pytest.mark.parametrize(
    ("sent", "values", "type_"),
    [
        (metric("gauge", {"asDouble": 0}, unit="1"), {"a_b_ratio": 0}, "gauge"),
        (metric("gauge", {"asInt": "7"}, name="thread.count"), {"thread_count": 7}, "gauge"),
        (metric("gauge", {"flags": 1}), {"a_b": None}, "gauge"),
        (
            metric("sum", {"asInt": 7}, unit="By", isMonotonic=True),
            {"a_b_bytes_total": 7},
            "counter",
        ),
        (metric("sum", {"asInt": -7}), {"a_b": -7}, "gauge"),
        (metric("sum", {"asInt": 7}, 1, isMonotonic=True), {"a_b": 7}, "delta"),
        (metric("histogram", HISTOGRAM), BUCKETS, "counter"),
        (metric("histogram", HISTOGRAM, 1), BUCKETS, "delta"),
        (metric("exponentialHistogram", {"count": 3, "sum": 4}), TOTALS, "counter"),
        (metric("summary", SUMMARY), TOTALS | {'a_b{quantile="1"}': 2}, "counter"),
    ],
)
def test_each_kind_of_metric(sent, values, type_):
    decoded = Otlp(LabelRules(), told := []).decode([request(sent)])
    assert rows_of(decoded.batch) == [(name, 5, value) for name, value in values.items()]
    assert set(decoded.feedback[0].types.values()) == {type_}
    assert bool(told) == ("exponentialHistogram" in sent)


@pytest.mark.parametrize(
    ("resource", "labels"),
    [
        ({"service.namespace": "n", "service.instance.id": "1"}, 'instance="1",job="n/s"'),
        ({"host.name": "h"}, 'instance="h",job="s"'),
        ({}, 'instance="s",job="s"'),
    ],
)
def test_the_resource_is_the_job_and_the_instance(resource, labels):
    sent = metric("gauge", {"asInt": 1, "attributes": attributes({"job": "own", "c.d": "e"})})
    decoded = Otlp(LabelRules()).decode([request(sent, resource=resource | {"service.name": "s"})])
    assert decoded.batch.names == [f'a_b{{c_d="e",exported_job="own",{labels}}}']


def test_json_may_start_as_protocol_buffers_do():
    assert (
        len(Otlp(LabelRules()).decode([b"\n" + request(metric("gauge", {"asInt": 1}))]).batch) == 1
    )


def test_labels_that_many_points_share_are_bounded():
    sent = {"name": "a", "gauge": {"dataPoints": [AT | {"asInt": 1}] * 5000}}
    resource = {"service.name": "s" * 8000}
    decoded = Otlp(LabelRules(keep=())).decode([request(sent, resource=resource)])
    assert "64 MiB" in decoded.rejected[0][1]


def test_half_a_surrogate_pair_is_junk():
    assert Otlp(LabelRules()).decode([rb'{"resourceMetrics": [{"\ud800": 1}]}']).rejected


def test_two_processes_with_one_instance_stay_apart():
    sent = metric("gauge", {"asInt": 1})
    both = [request(sent, resource={"host.name": "h", "process.pid": pid}) for pid in "12"]
    assert len(Otlp(LabelRules()).decode(both).batch.names) == 2


@pytest.mark.parametrize(
    "bad",
    [
        metric("gauge", {"asInt": 1, "timeUnixNano": 0}),
        metric("gauge", {}),
        metric("gauge", {"asInt": 1}, name=""),
        metric("sum", {"asInt": 1}, 0),
        metric("histogram", HISTOGRAM | {"explicitBounds": []}),
        {"name": "a.b"},
    ],
)
def test_a_bad_point_is_left_out_alone(bad):
    decoded = Otlp(LabelRules()).decode([request(bad, metric("gauge", {"asInt": 1}, name="c"))])
    assert (rows_of(decoded.batch), len(decoded.left_out)) == ([("c", 5, 1)], 1)


@pytest.mark.parametrize(
    "junk", [b"{", b'{"value": 1}', b'{"resourceMetrics": 1}', b"\n\x05a", b"\x10\x01", b"[]"]
)
def test_junk_fails_alone(junk):
    decoded = Otlp(LabelRules()).decode([junk, None, request(metric("gauge", {"asInt": 1}))])
    assert ([at for at, _ in decoded.rejected], decoded.messages.tolist()) == ([0], [2])


def test_a_decoder_that_knows_a_series_gives_what_a_new_one_does():
    """Each partition's monitor needs the types, so they are declared every time."""
    points = [{"asInt": 1}, *({"asInt": 1, "attributes": attributes({k: "1"})} for k in "xy")]
    metrics = [metric("sum", point, kind) for point in points for kind in (1, 2)]
    metrics += [metric("histogram", HISTOGRAM, 1), metric("summary", SUMMARY)]
    decoder = Otlp(LabelRules())
    for host in "aba":
        for one in metrics:
            sent = [request(one, resource={"host.name": host})]
            known, new = decoder.decode(sent), Otlp(LabelRules()).decode(sent)
            assert (rows_of(known.batch), known.feedback) == (rows_of(new.batch), new.feedback)
