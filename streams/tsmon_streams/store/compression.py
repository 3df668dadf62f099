"""LZ4 for what is soon deleted, and Zstandard for what stays. The first bytes tell which."""

import threading
from collections.abc import Sequence

import cramjam
import zstandard

_COMPRESSED = b"\xc1"  # the one byte that starts no MessagePack
_FEWEST_NAMES, _NAME_BYTES_A_ROW = 64, 32


class _Contexts(threading.local):
    """They are costly to make, and two threads must not share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()


def compressor() -> zstandard.ZstdCompressor:
    return _contexts.compressor


def decompressor() -> zstandard.ZstdDecompressor:
    return _contexts.decompressor


def is_mostly_names(names: Sequence[str], rows: int) -> bool:
    """Long names with a reading each, as metrics have, cost less to compress than to write."""
    return len(names) >= _FEWEST_NAMES and len(names) * len(names[-1]) > _NAME_BYTES_A_ROW * rows


def compress(packed: bytes) -> bytes:
    return _COMPRESSED + cramjam.lz4.compress_block(packed).read()


def decompress(stored: bytes) -> bytes:
    if stored.startswith(zstandard.FRAME_HEADER):
        return decompressor().decompress(stored)
    if stored[:1] != _COMPRESSED:
        return stored
    return cramjam.lz4.decompress_block(stored[1:]).read()
