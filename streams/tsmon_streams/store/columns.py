"""Points as compressed columns, series by series. Times and values come back bit for bit.

Each number becomes a whole number that changes little from point to point:

| Field | The whole number |
|---|---|
| time | Ticks since the earliest, in the longest tick that fits all |
| value | Its decimal digits, with a number of decimals for each series |
| score | The leading bits, which are all that `rounding.py` leaves to most |
| low, high | The grid of `rounding.py`, and the low end and the width in steps of it |

A value also has a residual, mostly zero, by which its bits differ from those that its digits give.
The few scores and bounds that their whole numbers do not give are listed as exceptions.

A column holds each whole number less the one before in its series. It is cut into planes, of the
lowest bytes, the next and so on, and each plane is a Zstandard frame. NumPy does all of it, so
that a reader need not load a kernel.
"""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Floats, Ints
from tsmon_streams.store.compression import compressor, decompressor
from tsmon_streams.store.rounding import DROPPED, grid_steps, grids

Planes = list[bytes]

_ROUNDED = ("score", "low", "high")
_POWERS = np.array([float(10**decimals) for decimals in range(19)])
_SAMPLES_A_SERIES, _LEAST_STRIDE = 32, 8
_MISFIT_BITS = 80  # about what a value costs whose digits do not give it
_NEAR = 2.0**-49  # a few units in the last place, as arithmetic leaves in 0.1 + 0.2


class Columns(msgspec.Struct, array_like=True):
    series: int
    counts: Planes  # of each series' points
    decimals: Planes
    earliest: int
    tick: int
    wholes: list[Planes]  # time, value, score, grid, low and width
    residuals: Planes
    fates: Planes
    exceptions: list[bytes]  # of score, low and high: the gaps between their places, then them


def to_columns(rows: NDArray[Any], counts: Ints) -> Columns:
    """The rows are in order of series, each of which has some."""
    starts = counts.cumsum() - counts
    times, values = rows["time"].copy(), rows["value"].copy()
    rounded = scores, low, high = [rows[name].copy() for name in _ROUNDED]
    earliest = int(times.min())
    since = (times - earliest).view(np.uint64)
    tick = _longest_tick(since)
    with np.errstate(all="ignore"):
        decimals = _decimals(values, starts)
        scales, grid = _POWERS[decimals].repeat(counts), grids(low, high)
        steps = grid_steps(grid)
        digits, bottom = _whole(values * scales), _whole(low / steps)
        others = [scores.view(np.int64) >> DROPPED, grid, bottom, _whole(high / steps) - bottom]
        exceptions = list(map(_write_exceptions, rounded, _rounded(*others)))
    wholes = [(since // np.uint64(tick)).view(np.int64), digits, *others]
    return Columns(
        len(counts),
        _write(counts),
        _write(decimals),
        earliest,
        tick,
        [_write(_differences(whole, starts)) for whole in wholes],
        _write(values.view(np.int64) - (digits / scales).view(np.int64)),
        _write(rows["fate"].astype(np.int64)),
        exceptions,
    )


def from_columns(columns: Columns, row: np.dtype[Any], code: int | None) -> tuple[Any, slice]:
    """The rows of every series, or of one, and their places among all."""
    own = slice(0, columns.series) if code is None else slice(code, code + 1)
    all_counts = _read(columns.counts, slice(0, own.stop))
    counts, stop = all_counts[own], int(all_counts.sum())
    scales = _POWERS[_read(columns.decimals, own)].repeat(counts)
    places, starts = slice(stop - len(scales), stop), counts.cumsum() - counts
    ticks, digits, *others = (_sums(_read(planes, places), starts) for planes in columns.wholes)

    rows = np.zeros(len(scales), row)
    if len(counts) > 1:
        rows["code"] = np.arange(len(counts), dtype=np.uint32).repeat(counts)
    since = ticks.view(np.uint64) * np.uint64(columns.tick)
    rows["time"] = since.view(np.int64) + columns.earliest
    # One division of IEEE 754, which gives the same bits on every machine.
    bits = (digits / scales).view(np.int64) + _read(columns.residuals, places)
    rows["value"] = bits.view(np.float64)
    if columns.fates:
        rows["fate"] = _read(columns.fates, places)
    with np.errstate(over="ignore"):
        for name, numbers, odd in zip(_ROUNDED, _rounded(*others), columns.exceptions, strict=True):
            rows[name] = _with_exceptions(numbers, odd, places) if odd else numbers
    return rows, places


def _rounded(leading: Ints, grid: Ints, bottom: Ints, width: Ints) -> tuple[Floats, ...]:
    steps: Floats = np.where(grid == 0, np.nan, grid_steps(grid))
    return (leading << DROPPED).view(np.float64), steps * bottom, steps * (bottom + width)


def _write_exceptions(numbers: Floats, given: Floats) -> bytes:
    differs = numbers.view(np.int64) != given.view(np.int64)
    places = np.flatnonzero(differs & ~(np.isnan(numbers) & np.isnan(given)))
    if not len(places):
        return b""
    gaps = np.diff(places, prepend=0).astype("<u4")
    return compressor().compress(gaps.tobytes() + numbers[places].astype("<f8").tobytes())


def _with_exceptions(numbers: Floats, exceptions: bytes, places: slice) -> Floats:
    data = decompressor().decompress(exceptions)
    count = len(data) // 12
    odd = np.frombuffer(data, "<u4", count).cumsum(dtype=np.int64)
    own = slice(*odd.searchsorted((places.start, places.stop)))
    numbers[odd[own] - places.start] = np.frombuffer(data, "<f8", count, 4 * count)[own]
    return numbers


def _longest_tick(since: NDArray[np.uint64]) -> int:
    """Their greatest common divisor. That of a few is quicker, and mostly the same."""
    tick = np.gcd.reduce(since[:: len(since) // 64 + 1])
    if not tick or (since // tick * tick != since).any():
        tick = np.gcd.reduce(since)
    return max(int(tick), 1)


def _whole(numbers: Floats) -> Ints:
    return np.where(abs(numbers) < 2.0**62, np.rint(numbers), 0).astype(np.int64)


def _decimals(values: Floats, starts: Ints) -> Ints:
    """For each series, the number of decimals that takes the fewest bits on a sample."""
    is_sampled = np.zeros(len(values), np.bool_)
    is_sampled[:: max(len(values) // (_SAMPLES_A_SERIES * len(starts)), _LEAST_STRIDE)] = True
    is_sampled[starts] = True
    sampled = np.flatnonzero(is_sampled)
    firsts = sampled.searchsorted(starts)
    digits = _POWERS[:, None] * abs(values[sampled])
    misfits = np.add.reduceat(abs(np.rint(digits) - digits) > digits * _NEAR, firsts, 1, np.int32)
    shares = misfits / np.diff(firsts, append=len(sampled))
    best: Ints = (np.log2(_POWERS)[:, None] + _MISFIT_BITS * shares).argmin(axis=0)
    return best


def _differences(numbers: Ints, starts: Ints) -> Ints:
    """Each series starts anew, so that it can be read alone."""
    differences = np.empty_like(numbers)
    np.subtract(numbers[1:], numbers[:-1], out=differences[1:])
    differences[starts] = numbers[starts]
    return differences


def _sums(differences: Ints, starts: Ints) -> Ints:
    if len(starts) > 1:
        differences[starts[1:]] -= np.add.reduceat(differences, starts)[:-1]
    return differences.cumsum(out=differences)


def _write(numbers: Ints) -> Planes:
    """The sign goes into the lowest bit. A plane of zeros is empty, and the last are left out."""
    folded = ((numbers << 1) ^ (numbers >> 63)).astype("<i8", copy=False)
    used = int(np.bitwise_or.reduce(folded)).to_bytes(8, "little", signed=True).rstrip(b"\0")
    cells, compress = folded.view(np.uint8), compressor().compress
    return [compress(cells[at::8].copy().data) if bits else b"" for at, bits in enumerate(used)]


def _read(planes: Planes, places: slice) -> Ints:
    if not planes:
        return np.zeros(places.stop - places.start, np.int64)
    size = 1 << (len(planes) - 1).bit_length()  # narrow numbers are quicker to work on
    cells = np.zeros((places.stop - places.start) * size, np.uint8)
    decompress = decompressor().decompress
    for at, plane in enumerate(planes):
        if plane:
            cells[at::size] = np.frombuffer(decompress(plane), np.uint8)[places]
    folded = cells.view(f"<u{size}")
    numbers: Ints = ((folded >> 1) ^ -(folded & 1)).view(f"i{size}").astype(np.int64, copy=False)
    return numbers
