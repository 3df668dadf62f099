"""Answers as Confluent's schema registry does, and knows one schema."""

import io
import json
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro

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


def framed(number=7):
    body, time = io.BytesIO(), datetime(2026, 3, 12, 18, tzinfo=UTC)
    record = {"series": "a", "timestamp": time, "value": Decimal("21.41")}
    fastavro.schemaless_writer(body, SCHEMA, record)
    return b"\0" + number.to_bytes(4) + body.getvalue()


class Registry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://me:s%40cret@127.0.0.1:{self.server_port}"
        self.asked, self.down, self.misses = [], False, 0
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        status, body = 404, {"error_code": 40403}
        if self.server.down:
            status, body = 500, {"error_code": 50001}
        elif self.server.misses:
            self.server.misses -= 1
        elif self.path == "/schemas/ids/7":
            status, body = 200, {"schema": json.dumps(SCHEMA)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
