"""Messages as batches of readings, and back."""

from tsmon_streams.codecs.codec import FORMATS, Codec, Decoded, build_codec
from tsmon_streams.codecs.encoder import encode

__all__ = ["FORMATS", "Codec", "Decoded", "build_codec", "encode"]
