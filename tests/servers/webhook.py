"""A webhook that keeps what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status = 200
        self.answer = lambda path, data: self.status
        self.headers = {"Location": "/elsewhere"}
        self.tried = []  # the headers and body of every request
        self.bodies = []  # of those that it accepted
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        body, status = json.loads(data), self.server.answer(self.path, data)
        self.server.tried.append((self.headers, body))
        if status == 200:
            self.server.bodies.append(body)
        self.send_response_only(status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
