"""Avro in Confluent's framing: a zero byte, a schema's id in four bytes, and the record."""

import io
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from tsmon.errors import InputError, import_extra
from tsmon_streams.errors import Unavailable

# The text of the schema with an id, or None if there is none.
Schemas = Callable[[int], str | None]


class Avro:
    def __init__(self, schemas: Schemas | None) -> None:
        if schemas is None:
            raise InputError("Avro needs `schemas`: a schema registry's URL, or an .avsc file")
        self._fastavro = import_extra("fastavro", "avro")
        self._schemas = schemas
        self._schema = lru_cache(1024)(self._load)

    def _load(self, number: int) -> Any:
        text = self._schemas(number)
        return None if text is None else _parsed(text, f"schema {number}")

    def read(self, message: bytes) -> Any:
        """The record as JSON would hold it: times in ISO 8601, and decimals as floats."""
        if len(message) < 5 or message[0]:
            raise InputError("not Confluent-framed Avro: it must start with a zero and a schema id")
        number = int.from_bytes(message[1:5])
        if (schema := self._schema(number)) is None:
            raise InputError(f"the registry has no schema {number}")
        body = io.BytesIO(message[5:])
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
    if urlsplit(place).scheme in ("http", "https"):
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
