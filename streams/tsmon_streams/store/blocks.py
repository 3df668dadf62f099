"""Points in blocks, because a row a point would be a hundred times slower.

A step appends one fresh block, of plain rows in arrival order, which is quick to write. Compaction
later deals a partition's fresh blocks into buckets by series name, so that a chart reads one
bucket, and adds a rollup of each bucket. Those blocks are packed: see `columns.py`.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Ints, as_floats
from tsmon.batch import Batch, merge_names
from tsmon.engine.processor import Points
from tsmon_streams.store.columns import Columns, from_columns, to_columns
from tsmon_streams.store.compression import (
    compress,
    compressor,
    decompress,
    decompressor,
    is_mostly_names,
)
from tsmon_streams.store.rounding import round_ranges, round_scores

FRESH = -1  # the bucket of a block that may hold any series
BUCKETS = 1024
SHELF_BUCKETS = 32  # neighbours, whose points wait together until they are enough for a block each
FEWEST_FOR_COLUMNS = 1000  # points. Fewer are quicker to read as compressed rows
_COLUMNS = b"\xc2"  # the first byte of a block of columns

Buckets = TypeVar("Buckets", int, Ints)

ROW = np.dtype(
    [
        ("code", "<u4"),
        ("time", "<i8"),
        ("value", "<f8"),
        ("score", "<f8"),
        ("low", "<f8"),
        ("high", "<f8"),
        ("fate", "u1"),
    ]
)
_OPAQUE = np.dtype((np.void, ROW.itemsize))  # NumPy moves these whole, not field by field


class BlockLevel(IntEnum):
    RAW = 0
    ROLLUP = 1  # only the lowest and the highest point of each short run of a series
    EVIDENCE = 2  # the points around alerts, which retention leaves


def bucket_of(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) % BUCKETS


def shelf_of(bucket: Buckets) -> Buckets:
    """It stands in the column `bucket` too, below FRESH."""
    return FRESH - 1 - bucket // SHELF_BUCKETS


class _Plain(msgspec.Struct, array_like=True):
    names: list[str]
    rows: memoryview
    event_ids: list[Any] | None
    timed: bool


class _Columnar(msgspec.Struct, array_like=True):
    names: bytes  # compressed MessagePack, as the ids are
    columns: Columns
    event_ids: bytes | None
    timed: bool


_decode_plain = msgspec.msgpack.Decoder(_Plain).decode
_decode_columnar = msgspec.msgpack.Decoder(_Columnar).decode


def _pack_list(items: Sequence[Any]) -> bytes:
    return compressor().compress(msgspec.msgpack.encode(list(items)))


def _unpack_list(data: bytes) -> Any:
    return msgspec.msgpack.decode(decompressor().decompress(data))


@dataclass(frozen=True)
class PointBlock:
    names: Sequence[str]
    rows: NDArray[Any]  # of ROW
    event_ids: NDArray[Any] | None = None
    timed: bool = True

    @classmethod
    def of(cls, points: Points) -> Self:
        """With scores and ranges rounded, so that a point reads the same wherever it is kept."""
        batch = points.batch
        rows, values = np.empty(len(batch), ROW), batch.values[:, 0]
        scores = round_scores(as_floats(points.scores), points.low)
        ranges = round_ranges(values, as_floats(points.low), as_floats(points.high))
        columns = (batch.codes, batch.times, values, scores, *ranges, points.fates)
        for name, column in zip(ROW.names or (), columns, strict=True):
            rows[name] = column
        return cls(batch.names, rows, batch.event_ids, batch.timed)

    def to_points(self) -> Points:
        rows = self.rows
        batch = Batch(
            self.names,
            rows["code"].astype(np.int64),
            rows["time"].copy(),
            rows["value"].copy().reshape(-1, 1),
            event_ids=self.event_ids,
            timed=self.timed,
        )
        return Points(batch, *(rows[name].copy() for name in ("score", "low", "high", "fate")))

    @classmethod
    def unpack(cls, data: bytes, name: str | None = None) -> "PointBlock":
        """All of a stored block, or one series of it."""
        if data[:1] == _COLUMNS:
            return cls._from_columnar(_decode_columnar(memoryview(data)[1:]), name)
        plain = _decode_plain(decompress(data))
        ids = None if plain.event_ids is None else np.array(plain.event_ids, object)
        block = cls(plain.names, np.frombuffer(plain.rows, ROW), ids, plain.timed)
        return block if name is None else block._only(name)

    @classmethod
    def _from_columnar(cls, stored: _Columnar, name: str | None) -> Self:
        names, code = _unpack_list(stored.names), None
        if name is not None:
            if name not in names:
                return cls([name], np.empty(0, ROW), None, stored.timed)
            names, code = [name], names.index(name)
        rows, places = from_columns(stored.columns, ROW, code)
        ids = stored.event_ids and np.array(_unpack_list(stored.event_ids)[places], object)
        return cls(names, rows, ids, stored.timed)  # type: ignore[arg-type]

    def to_row(self) -> dict[str, Any]:
        """The columns of the `blocks` table that depend on the points alone. It is plain."""
        data = self._plain()
        return self._row(compress(data) if is_mostly_names(self.names, len(self.rows)) else data)

    def to_packed_row(self) -> dict[str, Any]:
        """Likewise, in far less space. Each series keeps its order, but they may not interleave."""
        block = self.trimmed()
        if len(block.rows) < FEWEST_FOR_COLUMNS:
            return self._row(compressor().compress(block._plain()))
        codes = block.rows["code"].astype(np.min_scalar_type(len(block.names)))
        if (codes[1:] < codes[:-1]).any():
            block = block.take(np.argsort(codes, kind="stable"))
        ids = None if block.event_ids is None else _pack_list(block.event_ids.tolist())
        columns = to_columns(block.rows, np.bincount(codes))
        stored = _Columnar(_pack_list(block.names), columns, ids, block.timed)
        return self._row(_COLUMNS + msgspec.msgpack.encode(stored))

    def _plain(self) -> bytes:
        ids = None if self.event_ids is None else self.event_ids.tolist()
        plain = _Plain(list(self.names), self.rows.view(np.uint8).data, ids, self.timed)
        return msgspec.msgpack.encode(plain)

    def _row(self, data: bytes) -> dict[str, Any]:
        times = self.rows["time"]
        first, last = int(times.min()), int(times.max())
        return {"first_time": first, "last_time": last, "points": len(times), "data": data}

    def _only(self, name: str) -> "PointBlock":
        code = self.names.index(name) if name in self.names else len(self.names)
        own = self.take(self.rows["code"] == code)
        own.rows["code"] = 0
        return PointBlock([name], own.rows, own.event_ids, own.timed)

    def take(self, chosen: NDArray[Any] | slice) -> "PointBlock":
        ids = None if self.event_ids is None else self.event_ids[chosen]
        return PointBlock(self.names, self.rows.view(_OPAQUE)[chosen].view(ROW), ids, self.timed)

    def trimmed(self) -> "PointBlock":
        """Without the names that no row uses. A processor's points may list all of its series."""
        if len(self.names) <= 2 * len(self.rows):
            used = np.bincount(self.rows["code"], minlength=len(self.names)) > 0
            if used.all():
                return self
            kept, codes = np.flatnonzero(used), (used.cumsum() - 1)[self.rows["code"]]
        else:
            kept, codes = np.unique(self.rows["code"], return_inverse=True)
        rows = self.rows.view(_OPAQUE).copy().view(ROW)
        rows["code"] = codes
        return PointBlock(
            [self.names[code] for code in kept.tolist()], rows, self.event_ids, self.timed
        )


def merge(parts: Sequence[PointBlock]) -> PointBlock:
    """The rows of the blocks, one after another."""
    if not parts:
        return PointBlock([], np.empty(0, ROW))
    names, places = merge_names([part.names for part in parts])
    codes = [own[part.rows["code"]] for own, part in zip(places, parts, strict=True)]
    rows = np.concatenate([part.rows.view(_OPAQUE) for part in parts]).view(ROW)
    rows["code"] = np.concatenate(codes)
    ids = None
    if any(part.event_ids is not None for part in parts):
        ids = np.concatenate(
            [np.full(len(p.rows), None) if p.event_ids is None else p.event_ids for p in parts]
        )
    return PointBlock(names, rows, ids, parts[0].timed)


def extremes(values: NDArray[Any], starts: NDArray[Any]) -> NDArray[Any]:
    """The places of each run's lowest and highest value, in order. Runs begin at `starts`."""
    lengths = np.diff(starts, append=len(values))
    places = np.arange(len(values))
    chosen = np.zeros(len(values) + 1, np.bool_)
    for best in (np.fmin, np.fmax):
        matches = values == best.reduceat(values, starts).repeat(lengths)
        chosen[np.minimum.reduceat(np.where(matches, places, len(values)), starts)] = True
    return np.flatnonzero(chosen[:-1])
