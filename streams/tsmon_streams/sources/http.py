"""Readings by HTTP POST. A request is answered only once they are in the store."""

import hashlib
import hmac
import queue
import ssl
import threading
import zlib
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from tsmon.errors import InputError
from tsmon_streams.environment import expand
from tsmon_streams.sources.queued import QueuedSource
from tsmon_streams.sources.settings import HttpSettings
from tsmon_streams.sources.source import Decoder, Delivery, deliver
from tsmon_streams.web import Handler, Server

LARGEST_BODY = 16 << 20
_LARGE_BODY, _LARGE_AT_ONCE = 1 << 18, 8  # so that waiting requests take bounded memory
_WAIT_SECONDS = 30
_REASONS_SHOWN = 10

Answer = tuple[int, dict[str, Any]]
_BUSY: Answer = (503, {"error": "the readings are not stored yet; send them again later"})


@dataclass(frozen=True)
class _Post:
    messages: list[bytes]
    receipt: bytes | None
    answer: Future[Answer] = field(default_factory=Future)


class _Refusal(Exception):
    """Its arguments are a status and a message."""


class HttpSource(QueuedSource[_Post]):
    misses_downtime = True

    def __init__(self, settings: HttpSettings, decoder: Decoder) -> None:
        super().__init__(capacity=256)
        self.description = f"HTTP on {settings.listen}"
        self.token = settings.token and expand(settings.token, "source.token").strip()
        if self.token == "":
            raise InputError("source.token is empty")
        self.by_line = settings.format == "line"
        self.large = threading.BoundedSemaphore(_LARGE_AT_ONCE)
        self._decoder = decoder
        self._unanswered: list[tuple[_Post, Answer]] = []
        tls = settings.tls.context(ssl.Purpose.CLIENT_AUTH) if settings.tls else None
        self._server = Server(settings.listen, partial(_PostHandler, self), tls)

    def poll(self, seconds: float) -> list[Delivery]:
        deliveries: list[Delivery] = []
        fresh: set[bytes] = set()
        for post in self.take(seconds):
            if not post.answer.set_running_or_notify_cancel():
                continue
            if post.receipt and (post.receipt in self.receipts or post.receipt in fresh):
                self._unanswered.append((post, (200, {"accepted": 0, "repeated": True})))
                continue
            receipts = [post.receipt] if post.receipt else []
            fresh.update(receipts)
            delivery = deliver(self._decoder, post.messages, _place, receipts=receipts)
            deliveries.append(delivery)
            self._unanswered.append((post, _answer(delivery)))
        return deliveries

    def acknowledge(self) -> None:
        for post, answer in self._unanswered:
            post.answer.set_result(answer)
        self._unanswered = []

    def close(self) -> None:
        self._server.stop()
        for post in [*(post for post, _ in self._unanswered), *self.take(0)]:
            if not post.answer.done():
                post.answer.set_result(_BUSY)


def _place(index: int) -> str:
    return f"request line {index + 1}"


def _answer(delivery: Delivery) -> Answer:
    rejections = delivery.rejections
    reasons = [f"{one.place}: {one.reason}" for one in rejections[:_REASONS_SHOWN]]
    counts = {"accepted": len(delivery.batch), "rejected": len(rejections), "reasons": reasons}
    return 400 if rejections and not len(delivery.batch) else 200, counts


class _PostHandler(Handler):
    def __init__(self, source: HttpSource, *connection: Any) -> None:
        self._source = source
        super().__init__(*connection)

    def do_POST(self) -> None:
        self._large = False
        try:
            self._check_sender()
            status, body = self._submit(self._messages(self._body()))
        except _Refusal as refusal:
            self.close_connection = True
            status, body = refusal.args[0], {"error": refusal.args[1]}
        finally:
            if self._large:
                self._source.large.release()
        self.answer(status, msgspec.json.encode(body))

    def _check_sender(self) -> None:
        if token := self._source.token:
            given = self.headers.get("Authorization", "").partition(" ")[2]
            if not hmac.compare_digest(given.encode(), token.encode()):
                raise _Refusal(401, "send the token, as in Authorization: Bearer TOKEN")
        elif "Origin" in self.headers or self.is_misdirected():
            raise _Refusal(403, "requests from web pages or through a proxy need a token")

    def _body(self) -> bytes:
        body = bytearray()
        try:
            if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
                while size := int(self.rfile.readline(100).partition(b";")[0], 16):
                    self._read_into(body, size)
                    self.rfile.readline(3)
                self.rfile.readline(3)
            else:
                self._read_into(body, int(self.headers.get("Content-Length", "0")))
            if self.headers.get("Content-Encoding", "").lower() != "gzip":
                return bytes(body)
            inflater = zlib.decompressobj(wbits=31)
            inflated = inflater.decompress(body, LARGEST_BODY + 1)
            self._make_room(len(inflated))
            if not inflater.eof or inflater.unused_data:
                raise ValueError
        except (ValueError, zlib.error):
            raise _Refusal(
                400, "the body is cut short, or not encoded as its headers say"
            ) from None
        return inflated

    def _read_into(self, body: bytearray, size: int) -> None:
        self._make_room(len(body) + size)
        data = self.rfile.read(max(size, 0))
        if len(data) != size:
            raise ValueError
        body += data

    def _make_room(self, size: int) -> None:
        if size > LARGEST_BODY:
            raise _Refusal(413, f"a request may hold {LARGEST_BODY >> 20} MiB at most")
        if size > _LARGE_BODY and not self._large:
            self._large = self._source.large.acquire(timeout=_WAIT_SECONDS)
            if not self._large:
                raise _Refusal(503, _BUSY[1]["error"])

    def _messages(self, body: bytes) -> list[bytes]:
        """One JSON document, however it is laid out, or else a message a line."""
        lines = [line for line in body.split(b"\n") if line.strip()]
        if not lines:
            raise _Refusal(400, "the body is empty")
        is_document = lines[0].strip() in (b"{", b"[") or lines[0].rstrip().endswith(
            (b",", b"[", b"{")
        )
        return [body] if is_document and not self._source.by_line else lines

    def _submit(self, messages: list[bytes]) -> Answer:
        key = self.headers.get("Idempotency-Key")
        post = _Post(messages, hashlib.sha256(key.encode()).digest()[:12] if key else None)
        try:
            self._source.waiting.put(post, timeout=_WAIT_SECONDS)
            return post.answer.result(_WAIT_SECONDS)
        except (queue.Full, TimeoutError):
            # Once the worker has taken a post, "send again" could double it, so wait that out.
            return _BUSY if post.answer.cancel() else post.answer.result()
