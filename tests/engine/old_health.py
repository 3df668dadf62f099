"""Sensor health as version 0.1.0 saved it, for a series with nights off and one with rests.

`python -m tests.engine.old_health` writes it, and is right only under that version.
"""

import lzma
from pathlib import Path

import msgspec
import numpy as np

import tsmon
from tests.engine.playing import DAY, HOUR, MONDAY, noise

FIXTURE = Path(__file__).with_name("health_1.msgpack.xz")
SETTINGS = {"detectors": [], "preset": "light"}
SAVED = 8 * DAY + 12 * HOUR


def feed(monitor, start, stop):
    times = np.arange(0, 12 * DAY, 300)
    wanted, day = (start <= times) & (times < stop), abs(times % DAY - 12 * HOUR) < 6 * HOUR
    values = noise(len(times)) * day
    resting = monitor.process("resting", MONDAY + times[wanted], values[wanted])
    return resting + monitor.process("pausing", MONDAY + times[wanted & day], values[wanted & day])


def read():
    return msgspec.msgpack.decode(lzma.decompress(FIXTURE.read_bytes()))


if __name__ == "__main__":
    writer = tsmon.Monitor(SETTINGS)
    feed(writer, 0, SAVED)
    FIXTURE.write_bytes(lzma.compress(msgspec.msgpack.encode(writer.snapshot())))
