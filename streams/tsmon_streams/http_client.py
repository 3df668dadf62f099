"""Sending an HTTP request. Its URL and headers may be secrets, so no error or log shows them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from tsmon.errors import ServiceError

_TIMEOUT_SECONDS = 10

for _library in ("httpx", "httpcore"):  # below this level they log URLs and headers
    logging.getLogger(_library).setLevel(logging.WARNING)


class Unreachable(ServiceError):
    pass


@contextmanager
def request(method: str, url: str, **options: Any) -> Iterator[httpx.Response]:
    """The answer, with its body unread. A redirect would take the headers to another host."""
    try:
        with httpx.stream(
            method, url, timeout=_TIMEOUT_SECONDS, follow_redirects=False, **options
        ) as answer:
            yield answer
    # The last two also come of a proxy in the environment that httpx cannot use.
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, OSError):
            cause = cause.__context__
        raise Unreachable(getattr(cause, "strerror", None) or type(error).__name__) from None
