"""A snapshot as version 0.1.0 wrote it, of each preset and every detector, in mid-incident.

Later versions must carry on from it. `python -m tests.engine.old_snapshot` writes it anew, which
is right only while that version is unreleased.
"""

import lzma
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np

import tsmon
from tests.engine.playing import clock, noise
from tsmon.detect.plugins import Plugin
from tsmon.detect.presets import AnyDetector

FIXTURE = Path(__file__).with_name("snapshot_1.msgpack.xz")

_KINDS = [kind for kind in get_args(AnyDetector) if not issubclass(kind, Plugin)]
SETTINGS = {
    "series": [
        {"match": "light", "preset": "light"},
        {"match": "every", "detectors": [{"kind": k.__struct_config__.tag} for k in _KINDS]},
    ]
}
NAMES, SAVED, LENGTH = ["default", "light", "every"], 2003, 2400


def feed(monitor, start, stop):
    values = noise(LENGTH)
    values[2000:2006] += 30
    values[2300] -= 30
    times = clock(LENGTH, 900)[start:stop]
    return monitor.process(
        np.tile(NAMES, len(times)), times.repeat(3), values[start:stop].repeat(3)
    )


def read():
    return msgspec.msgpack.decode(lzma.decompress(FIXTURE.read_bytes()))


if __name__ == "__main__":
    writer = tsmon.Monitor(SETTINGS)
    feed(writer, 0, SAVED)
    FIXTURE.write_bytes(lzma.compress(msgspec.msgpack.encode(writer.snapshot())))
