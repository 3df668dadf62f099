"""Inflating a Kafka batch only so far. The client would inflate it whole."""

import gzip
import io

import lz4.frame
import zstandard
from kafka.codec import snappy_decode
from kafka.record.default_records import DefaultRecordBatch as Codecs


def inflate(codec: int, data: bytes, most: int) -> bytes:
    """Gives more than `most` bytes if it holds more, though not all of them."""
    match codec:
        case Codecs.CODEC_GZIP:
            return gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)
        case Codecs.CODEC_LZ4:
            return bytes(lz4.frame.LZ4FrameFile(io.BytesIO(data)).read(most + 1))
        case Codecs.CODEC_ZSTD:
            reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
            return reader.read(most + 1)
    return bytes(snappy_decode(data))  # whose format allows 22 times its size at most
