"""Saved state: plain values, arrays, alerts and batches, under the engine's format version."""

from typing import Any

import msgspec
import numpy as np

from tsmon.alerts.alert import Alert, from_plain, to_plain
from tsmon.arrays import pack_array, unpack_array
from tsmon.batch import Batch
from tsmon.engine.processor import Snapshot
from tsmon.engine.snapshots import pack, unpack
from tsmon.errors import InputError

_ARRAY, _OBJECTS, _ALERT, _BATCH = range(4)  # only 0.1.0 wrote _OBJECTS


def dump(**parts: Any) -> bytes:
    return pack({name: _encode(part) for name, part in parts.items()})


def load(snapshot: Snapshot, key: str) -> dict[str, Any]:
    """The parts that `dump` was given, or none if the key is absent. Tuples come back as lists."""
    saved = snapshot.get(key)
    try:
        return {name: _decode(part) for name, part in unpack(saved).items()} if saved else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot load the saved state {key!r}: {error}") from None


def load_all(snapshot: Snapshot, prefix: str) -> dict[str, dict[str, Any]]:
    """Each saved key with a prefix, by the rest of its name."""
    keys = (key for key in snapshot if key.startswith(prefix))
    return {key.removeprefix(prefix): parts for key in keys if (parts := load(snapshot, key))}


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
    return msgspec.msgpack.Ext(_ARRAY, _encode(pack_array(value)))


def _decode(saved: bytes | memoryview) -> Any:
    return msgspec.msgpack.decode(saved, ext_hook=_from_extension)


def _from_extension(code: int, saved: memoryview) -> Any:
    value = _decode(saved)
    if code == _ALERT:
        return from_plain(value)
    if code == _BATCH:
        return Batch(**value | {"columns": tuple(value["columns"])})
    return np.array(value, object) if code == _OBJECTS else unpack_array(*value)
