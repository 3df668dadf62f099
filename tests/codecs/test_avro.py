import io
import json
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.io.reading import points
from tsmon.errors import InputError, ServiceError
from tsmon_streams.codecs import build_codec, schema_source

DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
SCHEMA = {
    "type": "record",
    "name": "Reading",
    "fields": [
        {"name": "series", "type": "string"},
        {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "value", "type": ["null", DECIMAL]},
    ],
}
READ = {"a": [("2026-03-12T18:00:00", 21.41)]}


def message(number=7):
    body, time = io.BytesIO(), datetime(2026, 3, 12, 18, tzinfo=UTC)
    record = {"series": "a", "timestamp": time, "value": Decimal("21.41")}
    fastavro.schemaless_writer(body, SCHEMA, record)
    return b"\0" + number.to_bytes(4) + body.getvalue()


@pytest.fixture
def registry():
    """Answers as Confluent's schema registry does."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.path, self.headers["Authorization"]))
            status, body = 404, {"error_code": 40403}
            if server.down:
                status, body = 500, {"error_code": 50001}
            elif self.path == "/schemas/ids/7":
                status, body = 200, {"schema": json.dumps(SCHEMA)}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.down = [], False
        server.schemas = schema_source(f"http://me:s%40cret@127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_each_schema_is_fetched_once_and_bad_messages_fail_alone(registry):
    values = [message(), message(8), message(8), b"{}", message()[:-1], message() + b"x"]
    decoded = build_codec("avro", schemas=registry.schemas).decode(values)
    assert points(decoded.batch) == READ
    assert [at for at, _ in decoded.rejected] == [1, 2, 3, 4, 5]
    assert registry.asked == [(f"/schemas/ids/{n}", "Basic bWU6c0BjcmV0") for n in (7, 8)]


def test_an_outage_rejects_nothing_and_shows_no_password(registry):
    codec, registry.down = build_codec("avro", schemas=registry.schemas), True
    with pytest.raises(ServiceError, match=r"at 127.0.0.1:\d+ gave no schema 7 \(status 500\)$"):
        codec.decode([message()])
    registry.down = False
    assert points(codec.decode([message()]).batch) == READ


def test_a_schema_file_will_do(tmp_path):
    (path := tmp_path / "reading.avsc").write_text(json.dumps(SCHEMA))
    codec = build_codec("avro", schemas=schema_source(str(path)))
    assert points(codec.decode([message()]).batch) == READ
    path.write_text("{}")
    with pytest.raises(InputError, match="not a whole Avro schema"):
        schema_source(str(path))


@given(st.binary(max_size=30))
def test_any_bytes_are_read_or_rejected(body):
    decoded = build_codec("avro", schemas=lambda _: json.dumps(SCHEMA)).decode([bytes(5) + body])
    assert len(decoded.batch) + len(decoded.rejected) == 1
