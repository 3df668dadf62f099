"""Messages as batches of readings, and back."""

from tsmon_streams.codecs.avro import schema_source
from tsmon_streams.codecs.codec import Codec, Decoded, build_codec
from tsmon_streams.codecs.encoder import encode

__all__ = ["Codec", "Decoded", "build_codec", "encode", "schema_source"]
