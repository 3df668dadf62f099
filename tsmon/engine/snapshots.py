"""One series' saved state: a format version, and the bytes of each part under its fingerprint."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import cramjam
import msgspec

from tsmon.errors import InputError

FORMAT = 2  # the parts are one LZ4 block. In format 1 they are not compressed
_BEST_RATIO = 255  # of LZ4

_DECODER = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw])
_BLOCK = msgspec.msgpack.Decoder(bytes)
_SECTIONS = msgspec.msgpack.Decoder(dict[str, bytes])


class LazySnapshot(Mapping[str, bytes | None]):
    """Makes each value when it is read, so that gigabytes of state are never held twice."""

    def __init__(self, places: Mapping[str, int | None], dump: Callable[[int], bytes]) -> None:
        self._places, self._dump = places, dump

    def __getitem__(self, key: str) -> bytes | None:
        place = self._places[key]
        return None if place is None else self._dump(place)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def pack(sections: Mapping[str, bytes]) -> bytes:
    block = cramjam.lz4.compress_block(msgspec.msgpack.encode(sections))
    return msgspec.msgpack.encode((FORMAT, block.read()))


def learning_alone(saved: bytes) -> bytes:
    """Without the open alerts, what keeps track of them, and the readings that were held back."""
    left_out = ("alerts", "slow-alerts", "incident", "stirs", "modes", "held")
    return pack({key: data for key, data in unpack(saved).items() if key not in left_out})


def unpack(saved: bytes) -> dict[str, bytes]:
    version, sections = _DECODER.decode(saved)
    if version > FORMAT:
        raise InputError(f"it has format {version}, from a newer tsmon; this one reads {FORMAT}")
    return _SECTIONS.decode(sections if version < 2 else _expanded(_BLOCK.decode(sections)))


def _expanded(block: bytes) -> bytes:
    # The block starts with its full size, which is allocated before anything is checked.
    if int.from_bytes(block[:4], "little") <= _BEST_RATIO * len(block):
        with suppress(cramjam.DecompressionError):
            return cramjam.lz4.decompress_block(block).read()
    raise InputError("it is damaged")
