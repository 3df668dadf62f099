"""Room for more rows than memory holds: a temporary file that goes when its last user does."""

import tempfile
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from numpy.typing import NDArray

from tsmon.arrays import pack_array, unpack_array
from tsmon.batch import Batch
from tsmon.engine.processor import Points
from tsmon.errors import ServiceError

IN_MEMORY = 64 * 2**20  # bytes; a spool no larger never touches the disk

Columns = Mapping[str, NDArray[Any]]


class Spool:
    """Threads may share one."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __reduce__(self) -> tuple[Any, ...]:
        """A job in another process gets an empty spool of its own."""
        return Spool, ()

    def write(self, content: bytes) -> "SpoolEntry":
        try:
            with self._lock:
                start = self._file.seek(0, 2)
                self._file.write(content)
        except OSError as error:
            raise ServiceError(
                f"Cannot keep rows in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from None
        return SpoolEntry(self, start, len(content))

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def adopt(self, entry: "SpoolEntry") -> "SpoolEntry":
        """Move in what came from another process, which is held in memory until then."""
        return self.write(entry.content())

    def put_arrays(self, arrays: Columns) -> "SpoolEntry":
        return self.write(msgspec.msgpack.encode(_encode(arrays)))

    def put_batch(self, batch: Batch, extras: Columns | None = None) -> "SpoolEntry":
        own = {"codes": batch.codes, "times": batch.times, "values": batch.values}
        if batch.event_ids is not None:
            own["event_ids"] = batch.event_ids
        plain = (list(batch.names), batch.layout, batch.timed)
        tables = [_encode(table) for table in (own, batch.tags, extras or {})]
        return self.write(msgspec.msgpack.encode((plain, tables)))

    def put_points(self, points: Points) -> "SpoolEntry":
        extras = {name: getattr(points, name) for name in ("scores", "low", "high", "fates")}
        return self.put_batch(points.batch, extras)


@dataclass(frozen=True)
class SpoolEntry:
    """A batch, or its points, in a spool."""

    spool: Spool
    start: int
    size: int

    def __reduce__(self) -> tuple[Any, ...]:
        """Going to another process, it takes its rows along."""
        return Spool.write, (self.spool, self.content())

    def content(self) -> bytes:
        return self.spool.read(self.start, self.size)

    def arrays(self) -> dict[str, Any]:
        return _decode(msgspec.msgpack.decode(self.content()))

    def batch(self) -> Batch:
        return self._open()[0]

    def points(self) -> Points:
        batch, extras = self._open()
        return Points(batch, **extras)

    def _open(self) -> tuple[Batch, dict[str, Any]]:
        plain, tables = msgspec.msgpack.decode(self.content())
        names, (columns, keyed, by_field, sparse), timed = plain
        own, tags, extras = map(_decode, tables)
        batch = Batch(names, columns=tuple(columns), tags=tags, keyed=keyed, timed=timed, **own)
        batch = replace(batch, by_field=by_field, sparse=sparse)
        return batch, extras


def _encode(table: Columns) -> dict[str, Any]:
    return {name: pack_array(array) for name, array in table.items()}


def _decode(encoded: Mapping[str, Any]) -> dict[str, Any]:
    return {name: unpack_array(*packed) for name, packed in encoded.items()}
