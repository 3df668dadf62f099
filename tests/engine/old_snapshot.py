"""A snapshot in each format, of each preset and every detector, in mid-incident.

Later versions must carry on from them. `python -m tests.engine.old_snapshot` writes that of the
current format, which is right only while that format is unreleased.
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
from tsmon.engine.snapshots import FORMAT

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


def fixture(version):
    return Path(__file__).with_name(f"snapshot_{version}.msgpack.xz")


def read(version):
    return msgspec.msgpack.decode(lzma.decompress(fixture(version).read_bytes()))


if __name__ == "__main__":
    writer = tsmon.Monitor(SETTINGS)
    feed(writer, 0, SAVED)
    fixture(FORMAT).write_bytes(lzma.compress(msgspec.msgpack.encode(writer.snapshot())))
