"""Kafka's OAUTHBEARER, with a real broker and a small issuer of tokens."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import pytest

from tests.streams.running import ORIGIN, catch_up, kafka_source, message, settings_for
from tests.streams.sources.test_kafka import produce
from tsmon.errors import InputError, ServiceError
from tsmon_streams import kafka_client
from tsmon_streams.oauth import TokenProvider
from tsmon_streams.sasl import Sasl


def token(scope):
    parts = {"alg": "none"}, {"sub": "me", "exp": int(time.time()) + 600, "scope": scope}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return "".join(f"{part.rstrip('=')}." for part in encoded)


class Issuing(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        known = base64.b64decode(self.headers["Authorization"].split()[1]) == b"me:s%2Fcret"
        self.server.asked += 1
        self.send_response(200 if known and form["grant_type"] == "client_credentials" else 401)
        self.end_headers()
        grant = {"access_token": token(form.get("scope")), "expires_in": self.server.life}
        self.wfile.write(json.dumps(grant).encode())


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setenv("SECRET", "s/cret")
    with HTTPServer(("127.0.0.1", 0), Issuing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        server.asked, server.life = 0, 600
        server.sasl = {
            "mechanism": "OAUTHBEARER",
            "token_url": f"http://127.0.0.1:{server.server_port}/token",
            "username": "me",
            "password": "${SECRET}",
            "scope": "read",
        }
        yield server
        server.shutdown()


def test_a_broker_takes_a_granted_token_or_one_from_a_file(
    broker, stored, issuer, tmp_path, monkeypatch
):
    topic, file = broker.new_topic(), tmp_path / "token"
    secure = {"servers": [broker.secure_address], "tls": {"ca_file": str(broker.certificate)}}
    from_file = {"mechanism": "OAUTHBEARER", "token_file": str(file)}

    def read(sasl):
        catch_up(settings_for(stored.url, kafka_source(broker, topic, **secure, sasl=sasl)))

    file.write_text(token("read") + "\n")
    for count, sasl in enumerate((issuer.sasl, from_file), 1):
        produce(broker, topic, [message("a", ORIGIN + count, 1)])
        read(sasl)
        assert len(stored.points()) == count
    assert issuer.asked == 1
    monkeypatch.setattr(kafka_client, "CONNECT_SECONDS", 1)
    file.write_text(wrong := token("other"))
    with pytest.raises(ServiceError, match=r"(?i)sasl") as refusal:
        read(from_file)
    assert wrong not in str(refusal.value)


def test_a_token_is_renewed_and_failures_name_their_cause(issuer):
    issuer.life = 0
    TokenProvider(Sasl(**issuer.sasl)).token()
    assert issuer.asked == 2
    with pytest.raises(ServiceError, match=r"^sasl.token_url gave no token \(status 401\)$"):
        TokenProvider(Sasl(**issuer.sasl | {"password": "wrong"}))
    with pytest.raises(InputError, match="https"):
        TokenProvider(Sasl(**issuer.sasl | {"token_url": "http://issuer.invalid/token"}))
    with pytest.raises(ValueError, match="either"):
        Sasl(mechanism="OAUTHBEARER")
