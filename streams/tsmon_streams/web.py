"""The small HTTP server behind /metrics, /healthz and the HTTP source."""

import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tsmon.errors import InputError, ServiceError
from tsmon_streams.addresses import is_loopback, split_address

MOST_CONNECTIONS = 512


class Handler(BaseHTTPRequestHandler):
    server: "Server"
    protocol_version = "HTTP/1.1"
    timeout = 60
    disable_nagle_algorithm = True

    def answer(self, status: int, body: bytes, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def is_misdirected(self) -> bool:
        """A web page can point its own host name at loopback, and then read what is served."""
        try:
            host, _ = split_address(self.headers.get("Host", "localhost"), default_port=80)
        except InputError:
            return True
        return self.server.on_loopback and not is_loopback(host)

    def version_string(self) -> str:
        return "tsmon"

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: their paths and headers can hold secrets."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address: str, handler: Any, tls: ssl.SSLContext | None = None) -> None:
        host, port = split_address(address)
        self.on_loopback = is_loopback(host)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._room = threading.BoundedSemaphore(MOST_CONNECTIONS)
        try:
            super().__init__((host, port), handler)
        except OSError as error:
            raise ServiceError(f"Cannot listen on {address}: {error.strerror}") from None
        if tls:  # the handshake then happens on the connection's own thread
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            pass  # the client went away
        finally:
            self._room.release()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
