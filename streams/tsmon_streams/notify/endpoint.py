"""An HTTP receiver's URL. It and the headers may be secrets, so no error shows them."""

import re
from base64 import b64encode
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib import error, request
from urllib.parse import unquote, urlsplit

import msgspec

from tsmon.errors import InputError
from tsmon_streams.environment import expand
from tsmon_streams.notify.channel import Refused, Undelivered
from tsmon_streams.notify.settings import HttpReceiver

_TIMEOUT_SECONDS = 10
_BAD_MESSAGE = (400, 413, 422)


class _NoRedirects(request.HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, and take the headers to another host."""

    def redirect_request(self, *_: Any) -> None:
        return None


class Endpoint:
    def __init__(self, receiver: HttpReceiver, place: str) -> None:
        written = expand(receiver.url, f"{place}.url").strip()
        try:
            url = urlsplit(written)
            valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            valid = False
        if not valid or not re.fullmatch(r"[!-~]+", written):
            raise InputError(f"{place}.url: expected an http:// or https:// URL, with no spaces")
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2])
        self._headers = {"Content-Type": "application/json", "User-Agent": "tsmon"}
        if url.username:
            login = unquote(f"{url.username}:{url.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        for name, value in receiver.headers.items():
            self._headers[name] = expand(value, f"{place}.headers").strip()
            if not re.fullmatch(r"[\w-]+\n[ -~]*", f"{name}\n{self._headers[name]}", re.ASCII):
                raise InputError(f"{place}.headers: {name!r} must be one line of ASCII")
        https = request.HTTPSHandler(context=receiver.tls.context())
        self._opener = request.build_opener(_NoRedirects, https)

    def call(
        self, method: str, body: Any = None, below: str = "", headers: Mapping[str, str] = {}
    ) -> None:
        """`below` is a path to add to the URL's own."""
        url = self._url._replace(path=self._url.path.rstrip("/") + below) if below else self._url
        data = None if body is None else msgspec.json.encode(body)
        asked = request.Request(url.geturl(), data, {**self._headers, **headers}, method=method)
        try:
            self._opener.open(asked, timeout=_TIMEOUT_SECONDS).close()
        except error.HTTPError as answer:
            answer.close()
            failure = Refused if answer.code in _BAD_MESSAGE else Undelivered
            raise failure(f"It answered with status {answer.code}") from answer
        except (OSError, HTTPException) as problem:
            cause = getattr(problem, "reason", problem)
            reason = getattr(cause, "strerror", None) or type(cause).__name__
            raise Undelivered(f"Cannot reach it: {reason}") from None
