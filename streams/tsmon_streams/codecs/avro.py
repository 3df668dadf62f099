"""Avro in Confluent's framing: a zero byte, a schema's id in four bytes, and the record."""

import io
import time
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from tsmon.errors import InputError, import_extra
from tsmon_streams.environment import expand
from tsmon_streams.errors import Unavailable

# The text of the schema with an id, or None if there is none.
Schemas = Callable[[int], str | None]

_LAG_SECONDS = 2.0  # for a registry's replica to learn of a schema that was just registered
_WAITS_APART_SECONDS = 60.0  # so that junk, with ids of all kinds, does not hold the topic up
# Unknown ids of each bit length that are asked for in that time. A registry's ids are close
# together, so junk uses up the allowance of other lengths than theirs.
_MOST_UNKNOWN = 10


class Avro:
    def __init__(self, schemas: Schemas | None) -> None:
        if schemas is None:
            raise InputError("Avro needs `schemas`: a schema registry's URL, or an .avsc file")
        self._fastavro = import_extra("fastavro", "avro")
        self._schemas = schemas
        self._schema = lru_cache(1024)(self._load)
        self._missing: set[int] = set()
        self._unknown: defaultdict[int, set[int]] = defaultdict(set)  # by bit length
        self._missing_until = self._next_wait = self._unknown_until = float("-inf")

    def _load(self, number: int) -> Any:
        """That a schema is missing is believed only for a moment. The cache keeps no error."""
        if (now := time.monotonic()) > self._missing_until:
            self._missing, self._missing_until = set(), now + _LAG_SECONDS
        if now > self._unknown_until:
            self._unknown.clear()
            self._unknown_until = now + _WAITS_APART_SECONDS
        unknown = self._unknown[number.bit_length()]
        if len(unknown) >= _MOST_UNKNOWN and number not in unknown:
            raise InputError(f"schema {number} was not asked for: too many ids like it are unknown")
        text = None if number in self._missing else self._schemas(number)
        if text is None and now > self._next_wait:
            self._next_wait = now + _WAITS_APART_SECONDS
            time.sleep(_LAG_SECONDS)
            text = self._schemas(number)
        if text is None:
            self._missing.add(number)
            unknown.add(number)
            raise InputError(f"the registry has no schema {number}")
        return _parsed(text, f"schema {number}")

    def read(self, message: bytes) -> Any:
        """The record as JSON would hold it: times in ISO 8601, and decimals as floats."""
        if len(message) < 5 or message[0]:
            raise InputError("not Confluent-framed Avro: it must start with a zero and a schema id")
        number = int.from_bytes(message[1:5])
        schema, body = self._schema(number), io.BytesIO(message[5:])
        try:
            record = _plain(self._fastavro.schemaless_reader(body, schema))
        except Exception:  # damaged bytes raise whatever the reader trips over
            raise InputError(f"the message does not fit schema {number}") from None
        if body.read(1):
            raise InputError(f"the message is longer than a record of schema {number}")
        return record


def _plain(record: Any) -> Any:
    return msgspec.json.decode(_ENCODER.encode(record))


_ENCODER = msgspec.json.Encoder(decimal_format="number")


def _parsed(text: str, place: str) -> Any:
    fastavro = import_extra("fastavro", "avro")
    try:
        return fastavro.parse_schema(msgspec.json.decode(text))
    except Exception as error:  # likewise
        raise InputError(f"{place} is not a whole Avro schema: {str(error)[:200]}") from None


def schema_source(place: str) -> Schemas:
    """Schemas from a registry's URL, which may hold a user and password, or from an .avsc file."""
    place = expand(place, "source.schemas")
    if (url := urlsplit(place)).scheme in ("http", "https"):
        if "@" in url.path + url.query + url.fragment:  # errors would show a part of it as the host
            raise InputError("source.schemas: write / ? # in a password as %2F %3F %23")
        return partial(_fetch, place)
    try:
        text = Path(place).read_text("utf-8-sig")
    except (OSError, UnicodeError):
        raise InputError("`schemas` is neither an http(s) URL nor a readable .avsc file") from None
    _parsed(text, place)
    return lambda _: text


def _fetch(registry: str, number: int) -> str | None:
    """An outage raises `Unavailable`, so that good messages are not rejected meanwhile."""
    from tsmon_streams.http_client import Unreachable, request  # slow to import

    url = urlsplit(registry)
    host = url.netloc.rpartition("@")[2]
    address = f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}/schemas/ids/{number}"
    try:
        with request("GET", address) as answer:
            body = msgspec.json.decode(answer.read())
        if answer.status_code == 200:
            return str(body["schema"])
        if body["error_code"] == 40403:  # any other 404 is a wrong URL
            return None
        problem = f"status {answer.status_code}"
    except (Unreachable, KeyError, TypeError) as error:
        problem = str(error) if isinstance(error, Unreachable) else "not a registry's answer"
    raise Unavailable(f"the schema registry at {host} gave no schema {number} ({problem})")
