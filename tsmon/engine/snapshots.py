"""One series' saved state: a format version, and the bytes of each part under its fingerprint."""

from collections.abc import Mapping

import msgspec

from tsmon.errors import InputError

FORMAT = 1

_DECODER = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw])
_SECTIONS = msgspec.msgpack.Decoder(dict[str, bytes])


def pack(sections: Mapping[str, bytes]) -> bytes:
    return msgspec.msgpack.encode((FORMAT, sections))


def unpack(saved: bytes) -> dict[str, bytes]:
    version, sections = _DECODER.decode(saved)
    if version > FORMAT:
        raise InputError(f"it has format {version}, from a newer tsmon; this one reads {FORMAT}")
    return _SECTIONS.decode(sections)
