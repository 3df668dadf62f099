"""What fleets, modes and machines look like now, for people to see. This module loads no kernel.

A processor puts its view in each snapshot, so a store holds it with no table of its own. Times are
nanoseconds since 1970.
"""

import msgspec

VIEW_KEY = "view"
MOST_CURVES = 30


class PeerGroup(msgspec.Struct):
    """Members come with the highest score first, and only the first few have a curve."""

    members: list[str]
    scores: list[float]
    strays: list[str]  # the members with an open alert
    centre: list[float]
    curves: list[list[float]]  # in the centre's units


class FleetView(msgspec.Struct, tag=True):
    time: int  # of the curves' end
    step: int
    groups: list[PeerGroup]


class Spell(msgspec.Struct, array_like=True):
    start: int
    end: int
    mode: str


class ModesView(msgspec.Struct, tag=True):
    spells: dict[str, list[Spell]]  # each series' latest, oldest first


class MachinesView(msgspec.Struct, tag=True):
    sensors: dict[str, list[str]]  # the series of each machine


View = FleetView | ModesView | MachinesView


def write_view(view: View) -> bytes:
    return msgspec.msgpack.encode(view)


def read_view(saved: bytes) -> View:
    view: View = msgspec.msgpack.decode(saved, type=View)
    return view
