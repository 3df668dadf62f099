"""Tokens for Kafka's OAUTHBEARER: from OAuth's client credentials grant, or from a file."""

import time
from pathlib import Path
from urllib.parse import quote_plus, urlsplit

import msgspec
from kafka.net.sasl.oauth import AbstractTokenProvider

from tsmon.errors import InputError, ServiceError
from tsmon_streams.addresses import is_loopback
from tsmon_streams.environment import expand
from tsmon_streams.http_client import Unreachable, request
from tsmon_streams.sasl import Sasl

_REUSED = 0.8  # the share of its life for which a token is used


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 0.0


class TokenProvider(AbstractTokenProvider):
    """The client asks at each login. No error shows a token, a secret or the issuer's answer."""

    def __init__(self, sasl: Sasl) -> None:
        self._sasl = sasl
        self._token, self._renew_at = "", float("-inf")
        self.token()  # the client would report a failure as a broker that does not answer

    def token(self) -> str:
        if self._sasl.token_file:
            return _read(self._sasl.token_file)
        if (now := time.monotonic()) >= self._renew_at:
            grant = self._ask()
            self._token, self._renew_at = grant.access_token, now + _REUSED * grant.expires_in
        return self._token

    def extensions(self) -> dict[str, str]:
        return self._sasl.extensions

    def _ask(self) -> _Grant:
        sasl = self._sasl
        url = expand(sasl.token_url or "", "sasl.token_url")
        parts = urlsplit(url)
        if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
            raise InputError("sasl.token_url must start with https://, since it is sent a secret")
        form = {"grant_type": "client_credentials"} | ({"scope": sasl.scope} if sasl.scope else {})
        login = tuple(map(quote_plus, sasl.login()))  # as RFC 6749 says, in 2.3.1
        try:
            with request("POST", url, data=form, auth=login) as answer:
                if answer.status_code == 200:
                    return msgspec.json.decode(answer.read(), type=_Grant, strict=False)
                problem = f"status {answer.status_code}"
        except Unreachable as error:
            problem = str(error)
        raise ServiceError(f"sasl.token_url gave no token ({problem})")


def _read(path: str) -> str:
    try:
        return Path(path).read_text("ascii", "replace").strip()
    except OSError as error:
        raise ServiceError(f"Cannot read sasl.token_file {path}: {error.strerror}") from None
