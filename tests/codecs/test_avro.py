import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.io.reading import points
from tests.servers.registry import SCHEMA, Registry, framed
from tsmon.errors import InputError, ServiceError
from tsmon_streams.codecs import avro, build_codec, schema_source

READ = {"a": [("2026-03-12T18:00:00", 21.41)]}


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(avro, "_LAG_SECONDS", 0)
    with Registry() as server:
        yield server


def test_each_schema_is_fetched_once_and_bad_messages_fail_alone(registry, monkeypatch):
    monkeypatch.setattr(avro, "_LAG_SECONDS", 1000)
    monkeypatch.setattr(avro.time, "sleep", lambda _: None)
    values = [framed(), framed(8), framed(8), b"{}", framed()[:-1], framed() + b"x"]
    decoded = build_codec("avro", schemas=schema_source(registry.url)).decode(values)
    assert points(decoded.batch) == READ
    assert [at for at, _ in decoded.rejected] == [1, 2, 3, 4, 5]
    assert registry.asked == [(f"/schemas/ids/{n}", "Basic bWU6c0BjcmV0") for n in (7, 8, 8)]


def test_an_outage_rejects_nothing_and_shows_no_password(registry):
    codec, registry.down = build_codec("avro", schemas=schema_source(registry.url)), True
    with pytest.raises(ServiceError, match=r"at 127.0.0.1:\d+ gave no schema 7 \(status 500\)$"):
        codec.decode([framed()])
    registry.down = False
    assert points(codec.decode([framed()]).batch) == READ


@pytest.mark.parametrize(("misses", "rejected"), [(1, 0), (2, 1)])
def test_a_schema_that_was_missing_is_asked_for_again(registry, monkeypatch, misses, rejected):
    monkeypatch.setenv("REGISTRY", registry.url)
    codec, registry.misses = build_codec("avro", schemas=schema_source("${REGISTRY}")), misses
    assert len(codec.decode([framed()]).rejected) == rejected
    assert points(codec.decode([framed()]).batch) == READ


def test_a_schema_file_will_do(tmp_path):
    (path := tmp_path / "reading.avsc").write_text(json.dumps(SCHEMA))
    codec = build_codec("avro", schemas=schema_source(str(path)))
    assert points(codec.decode([framed()]).batch) == READ
    path.write_text("{}")
    with pytest.raises(InputError, match="not a whole Avro schema"):
        schema_source(str(path))


@given(st.binary(max_size=30))
def test_any_bytes_are_read_or_rejected(body):
    decoded = build_codec("avro", schemas=lambda _: json.dumps(SCHEMA)).decode([bytes(5) + body])
    assert len(decoded.batch) + len(decoded.rejected) == 1


def test_junk_ids_cost_few_requests_and_no_good_schema():
    asked = []

    def schemas(number):
        asked.append(number)
        return json.dumps(SCHEMA) if number == 7 else None

    junk = [framed(number * 2_654_435_761 % 2**31) for number in range(1, 5000)]
    decoded = build_codec("avro", schemas=schemas).decode([*junk, framed()])
    assert (points(decoded.batch), len(decoded.rejected)) == (READ, len(junk))
    assert len(asked) < 150
