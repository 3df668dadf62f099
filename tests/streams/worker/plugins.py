"""Detectors for the worker's tests."""

import struct

POISON = 666.0


class Brittle:
    """Its score shows all that it has learnt, and it learns a poisoned value before it raises."""

    def __init__(self):
        self.total = 0.0

    def score_one(self, value):
        return self.total % 0.5

    def learn_one(self, value):
        self.total += value
        if value >= POISON:
            raise ArithmeticError("out of range")

    def save(self):
        return struct.pack("d", self.total)

    def load(self, saved):
        (self.total,) = struct.unpack("d", saved)


class Unsaveable(Brittle):
    def save(self):
        raise OSError("s3cret")


def detectors(name="Brittle"):
    return [{"kind": "python", "path": f"{__name__}:{name}", "calibrate": False}]
