"""The least of an OpenID Connect provider: it signs in whoever it is told to."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(2048)
        self.claims = {}
        self.request = {}
        Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if address.path == "/authorize":
            provider.request = dict(parse_qsl(address.query))
            answer = urlencode({"code": "granted", "state": provider.request["state"]})
            self.send_response(302)
            self.send_header("Location", f"{provider.request['redirect_uri']}?{answer}")
            self.end_headers()
        elif address.path == "/keys":
            self.reply(keys=[provider.key.as_dict(private=False)])
        else:
            self.reply(
                issuer=provider.url,
                authorization_endpoint=f"{provider.url}/authorize",
                token_endpoint=f"{provider.url}/token",
                jwks_uri=f"{provider.url}/keys",
            )

    def do_POST(self):
        provider, now = self.server, int(time.time())
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = {"iss": provider.url, "sub": "1", "iat": now, "exp": now + 600} | provider.claims
        claims |= {"aud": provider.request["client_id"], "nonce": provider.request["nonce"]}
        identity = jwt.encode({"alg": "RS256"}, claims, provider.key)
        self.reply(access_token="token", token_type="Bearer", id_token=identity)

    def reply(self, **content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
