"""Saved state: plain values, arrays, alerts and batches, under the engine's format version."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from tsmon.alerts.alert import Alert, from_plain, to_plain
from tsmon.batch import Batch
from tsmon.engine.snapshots import pack, unpack
from tsmon.errors import InputError

_NUMBERS, _OBJECTS, _ALERT, _BATCH = range(4)


def dump(**parts: Any) -> bytes:
    return pack({name: _encode(part) for name, part in parts.items()})


def load(key: str, saved: bytes) -> dict[str, Any]:
    """The parts that `dump` was given. Tuples come back as lists."""
    try:
        return {name: _decode(part) for name, part in unpack(saved).items()}
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot load the saved state {key!r}: {error}") from None


def load_all(snapshot: Mapping[str, bytes | None], prefix: str) -> dict[str, dict[str, Any]]:
    """Each saved key with a prefix, by the rest of its name."""
    return {
        key.removeprefix(prefix): load(key, saved)
        for key, saved in snapshot.items()
        if saved is not None and key.startswith(prefix)
    }


def _encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(_plain(value), enc_hook=_extension)


def _plain(value: Any) -> Any:
    """msgspec would write a dataclass as a bare table, and so lose its type."""
    if isinstance(value, Alert):
        return msgspec.msgpack.Ext(_ALERT, _encode(to_plain(value)))
    if isinstance(value, Batch):
        return msgspec.msgpack.Ext(_BATCH, _encode(vars(value) | {"names": list(value.names)}))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value


def _extension(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value.dtype.kind in "OUT":
        return msgspec.msgpack.Ext(_OBJECTS, _encode(value.tolist()))
    return msgspec.msgpack.Ext(_NUMBERS, _encode((value.dtype.str, value.shape, value.tobytes())))


def _decode(saved: bytes | memoryview) -> Any:
    return msgspec.msgpack.decode(saved, ext_hook=_from_extension)


def _from_extension(code: int, saved: memoryview) -> Any:
    value = _decode(saved)
    if code == _ALERT:
        return from_plain(value)
    if code == _BATCH:
        return Batch(**value | {"columns": tuple(value["columns"])})
    if code == _OBJECTS:
        return np.array(value, object)
    kind, shape, content = value
    return np.frombuffer(content, kind).reshape(shape).copy()
