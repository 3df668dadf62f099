"""Bounded sets of earlier windows. A set is features by members, so that distances vectorise."""

import math
from typing import Any

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import inlined, kernel
from tsmon.detect.prefetch import prefetch_row
from tsmon.detect.scale import narrow
from tsmon.detect.windows import Windows
from tsmon.state import record

PROTOTYPES = record(count="i8", members="i8", spacing="f8")
_TURNOVER = 16_000  # windows, in which about every prototype is replaced once
_GROWTH = 1.3
_SAMPLE_MEMORY = 16  # times its size


@kernel(allocates=False, fastmath={"contract"})
def squared_distances(members: Any, count: int, features: Floats, out: Any) -> None:
    for j in range(count):
        out[j] = 0
    for axis in range(len(features)):
        own = np.float32(narrow(features[axis]))
        for j in range(count):
            gap = members[axis, j] - own
            out[j] += gap * gap


@kernel(allocates=False)
def least(squares: Any, count: int) -> int:
    """The place of the least. Such floats sort as their bits do, and integer minima vectorise."""
    bits, best = squares.view(np.int32), np.int64(2**62)
    for j in range(count):
        best = min(best, np.int64(bits[j]) << 16 | j)
    return int(best & 0xFFFF)


@kernel(allocates=False)
def kth_least(squares: Any, count: int, k: int) -> float:
    """The k-th least distance. The nearer ones are overwritten."""
    for _ in range(k - 1):
        squares[least(squares, count)] = np.inf
    return math.sqrt(squares[least(squares, count)])


@kernel(allocates=False)
def store(members: Any, place: int, features: Floats) -> None:
    for axis in range(len(features)):
        members[axis, place] = narrow(features[axis])


@inlined
def prefetch_next(windows: Windows, run: int, members: Any, uses: Any) -> None:
    """The prototypes of the next series, if it has a window to judge."""
    if run + 1 < len(windows.slots) and windows.bounds[run + 2] > windows.bounds[run + 1]:
        prefetch_row(members, windows.slots[run + 1])
        prefetch_row(uses, windows.slots[run + 1])


@kernel(allocates=False)
def match_prototypes(state: Any, used: Any, squares: Any, k: int, delay: int) -> tuple[float, int]:
    """The distance to the k-th nearest prototype that is `delay` windows old, and the place at
    which to keep this window, or -1. The distance is NaN while there are few to compare with.

    Prototypes cover all that was seen, rare shapes too: a window joins them only if it lies
    further than `spacing` from each, and pushes out the one that was last matched longest ago.
    """
    state.count += 1
    count, now, distance = state.members, np.int32(state.count % 2**31), np.nan
    nearest = least(squares, count) if count else 0
    apart = math.sqrt(squares[nearest]) if count else np.inf
    if count and (k > 1 or 0 < used[nearest] - now <= delay):
        for j in range(count):
            squares[j] = np.float32(np.inf) if 0 < used[j] - now <= delay else squares[j]
        nearest = least(squares, count)
    if count and squares[nearest] < np.inf:
        used[nearest] = now
        distance = math.sqrt(squares[nearest]) if k == 1 else kth_least(squares, count, k)
    distance = distance if distance < np.inf and state.count > 3 * delay else np.nan

    if count < len(used) and apart > 0:
        place = count
        state.members += 1
    elif apart > state.spacing:
        place = 0
        for j in range(count):
            place = j if used[j] < used[place] else place
        state.spacing = _GROWTH * min(state.spacing, apart) if state.spacing else apart
    else:
        state.spacing *= 1 - (_GROWTH - 1) * len(used) / _TURNOVER
        return distance, -1
    used[place] = now + delay
    return distance, place


@kernel(allocates=False)
def place_in_sample(seen: int, size: int) -> int:
    """Where the window after `seen` others joins a sample that keeps their density; or -1.

    Reservoir sampling that slowly forgets. The draw depends on `seen` alone, so it can be replayed.
    """
    if seen < size:
        return seen
    mixed = np.uint64(seen) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    draw = np.int64(mixed >> np.uint64(33)) % min(seen + 1, _SAMPLE_MEMORY * size)
    return int(draw) if draw < size else -1
