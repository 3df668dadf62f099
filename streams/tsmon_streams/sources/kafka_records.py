"""Kafka's record batches, split by a kernel.

The client makes two Python objects of every record, which costs more than scoring it. Here it
hands over each batch whole. It still checks the CRC, and leaves out aborted transactions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from kafka import errors
from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from tsmon.arrays import Bytes, Ints, as_ints
from tsmon.compiled import kernel
from tsmon.io import limits
from tsmon_streams.rejection import Rejection
from tsmon_streams.sources.kafka_compression import inflate
from tsmon_streams.sources.kafka_offsets import Offsets
from tsmon_streams.sources.source import Decoder, Delivery, deliver

_LONGEST_VARINT = 70  # bits
# A fetch is bounded as it is sent, compressed. Batches past these are fetched again.
_MOST_BYTES, _MOST_RECORDS = 64 << 20, 500_000
_LARGEST_BATCH = 64 << 20  # inflated
_TOO_LARGE = (
    f"the batch is over the limit of {_LARGEST_BATCH >> 20} MiB when inflated, "
    f"or of {limits.MESSAGE_RECORDS:,} messages"
)


class _Chunk(NamedTuple):
    data: bytes | bytearray
    records: int
    base_offset: int
    base_time: int
    own_times: bool  # false where the broker has stamped the whole batch
    fits: bool = True  # if not, it has no data and no records


class _WholeBatch(DefaultRecordBatch):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        super().__iter__()  # decompresses
        own_times = self.timestamp_type != self.LOG_APPEND_TIME
        time = self.first_timestamp if own_times else self.max_timestamp
        fits = len(self._buffer) <= _LARGEST_BATCH and self.records_count <= limits.MESSAGE_RECORDS
        data = self._buffer[self._pos :] if fits else b""
        chunk = _Chunk(data, self.records_count * fits, self.base_offset, time, own_times, fits)
        return iter([DefaultRecord(len(data), self.last_offset, time, 0, None, chunk, [])])

    def _maybe_uncompress(self: Any) -> None:
        if not self._decompressed and (codec := self.compression_type) != self.CODEC_NONE:
            self._assert_has_codec(codec)
            data = inflate(codec, bytes(self._buffer[self._pos :]), _LARGEST_BATCH)
            self._buffer, self._pos = bytearray(data), 0
        self._decompressed = True

    def __next__(self) -> Any:
        """The client asks for a control batch's marker, which compaction removes (KAFKA-7467)."""
        return super().__next__() if self.records_count else None


class _WholeBatches:
    def __init__(self, batches: Any) -> None:
        self._batches = batches
        self._last: Any = None
        self._bytes = self._records = 0

    def next_batch(self) -> Any:
        if self._last is not None:  # it has been decompressed by now
            self._bytes += len(self._last._buffer)
            self._records += self._last.records_count
        if self._bytes > _MOST_BYTES or self._records > _MOST_RECORDS:
            return None
        if (batch := self._batches.next_batch()) is not None:
            if batch.magic < 2:
                raise errors.UnsupportedVersionError("the messages are older than Kafka 0.11")
            batch.__class__ = _WholeBatch
        self._last = batch
        return batch


def fetch_whole_batches(consumer: Any) -> None:
    """From now on, each record that `poll` gives is a batch, for `decode_batches`."""
    offsets = Offsets(consumer)

    def partition_records(offset: int, partition: Any, batches: Any, **options: Any) -> Any:
        records = Fetcher.PartitionRecords(offset, partition, _WholeBatches(batches), **options)
        # An empty fetch would make the client forget the epoch, by which it detects truncation.
        _, records.leader_epoch = offsets.fetched(partition)
        return records

    consumer._fetcher.PartitionRecords = partition_records


def decode_batches(
    decoder: Decoder, partition: Any, batches: Sequence[Any], offsets: range, **details: Any
) -> Delivery:
    """The messages whose offsets are in the range. A batch can start before it."""
    chunks = [batch.value for batch in batches]
    joined = bytearray().join([chunk.data for chunk in chunks])
    heads = as_ints([(len(chunk.data), *chunk[1:5]) for chunk in chunks]).reshape(-1, 5)
    found = np.empty((6, min(max(heads[:, 1].sum(), 0), len(joined))), np.int64)
    if not _split(np.frombuffer(joined, np.uint8), heads, found):
        raise errors.CorruptRecordError(f"a batch of {partition} from offset {offsets.start}")
    first, last = found[0].searchsorted([offsets.start, offsets.stop])
    found, data = found[:, first:last], bytes(joined)
    delivery = deliver(
        decoder,
        _cut(data, found[4], found[5]),
        lambda at: f"{partition.topic}[{partition.partition}] offset {found[0, at]}",
        _cut(data, found[2], found[3]),
        found[1].tolist(),
        part=partition.partition,
        **details,
    )
    where = f"{partition.topic}[{partition.partition}] offsets"
    too_large = [
        Rejection("undecodable", _TOO_LARGE, f"{where} {chunk.base_offset} to {batch.offset}")
        for batch, chunk in zip(batches, chunks, strict=True)
        if not chunk.fits and chunk.base_offset < offsets.stop and batch.offset >= offsets.start
    ]
    return replace(delivery, rejections=[*delivery.rejections, *too_large])


def _cut(data: bytes, starts: Ints, stops: Ints) -> list[bytes | None]:
    pieces: list[bytes | None] = [
        data[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
    ]
    for null in np.flatnonzero(stops < starts).tolist():
        pieces[null] = None
    return pieces


@kernel
def _split(data: Bytes, heads: Ints, found: Ints) -> bool:
    """Find each record's offset, time, and the bounds of its key and value. False if corrupt."""
    at = column = 0
    for batch in range(len(heads)):
        end = at + heads[batch, 0]
        for _ in range(heads[batch, 1]):
            length, at = _varint(data, at, end)
            stop = at + length
            if length < 0 or stop > end or column == found.shape[1]:
                return False
            time, at = _varint(data, at + 1, stop)  # the first byte holds unused attributes
            offset, at = _varint(data, at, stop)
            found[0, column] = heads[batch, 2] + offset
            found[1, column] = heads[batch, 3] + time * heads[batch, 4]
            for row in (2, 4):
                size, at = _varint(data, at, stop)
                if size > stop - at or at > stop:
                    return False
                found[row, column], found[row + 1, column] = at, at + size
                at += max(size, 0)
            at, column = stop, column + 1
        if at != end:
            return False
    return True


@kernel
def _varint(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """A zigzag number, and the place after it: past `end`, if it is cut short."""
    value, shift = np.int64(0), 0
    while 0 <= at < end and shift < _LONGEST_VARINT:
        byte = np.int64(data[at])
        value |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            return int((value >> 1) ^ -(value & 1)), at
    return 0, end + 1
