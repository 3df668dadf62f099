"""The contract that every detector keeps, as a check that anyone can run on their own."""

from itertools import pairwise

import numpy as np

from tsmon.arrays import Floats, Ints, as_ints
from tsmon.batch import SECOND
from tsmon.detect.contract import Bank, Detector, Scores
from tsmon.detect.scale import SCALE, Readings
from tsmon.state import Runs

_LENGTH = 3000
_TIMES = np.arange(_LENGTH) * 600 * SECOND  # three weeks, so that every season is learnt


def check_detector(detector: Detector) -> None:
    """Raise AssertionError, naming the promise, if the detector breaks one.

    Args:
        detector: A built-in detector, or a `Plugin` that names your own.

    Example:
        >>> from tsmon.detect import ZScore
        >>> check_detector(ZScore())
    """
    random = np.random.default_rng(0)
    cycle = 20 + 3 * np.sin(np.arange(_LENGTH) * 2 * np.pi / 144)
    values, other = cycle + random.normal(size=_LENGTH), random.poisson(3, _LENGTH).astype(float)
    whole = _Playback(detector, values).play(0, _LENGTH)[0]
    _require(bool(np.isfinite(whole[-100:]).all()), "has an opinion once it is warm")

    together = _Playback(detector, other, values)
    cuts = np.unique([0, 1, 2, _LENGTH, *random.integers(0, _LENGTH, 40)]).tolist()
    pieces = [together.play(*piece)[1] for piece in pairwise(cuts)]
    _require(_same(np.concatenate(pieces), whole), "ignores batch cuts and other series")

    half = _LENGTH // 2 + 1
    changed = _Playback(detector, np.r_[values[:half], 10 * other[half:]]).play(0, _LENGTH)[0]
    _require(_same(changed[:half], whole[:half]), "sees no later point")
    _require(np.nanmax(changed[half:]) > np.nanmedian(whole), "notices a gross change")

    together.bank.clear(1)
    together.scales[:] = 0
    _require(_same(together.play(0, half)[1], whole[:half]), "starts afresh in a cleared slot")
    if (saved := together.bank.dump(1)) is not None:
        together.bank = _new_bank(detector, 2)
        together.bank.load(1, saved)
        _require(_same(together.play(half, _LENGTH)[1], whole[half:]), "carries on when loaded")

    wild = values.copy()
    wild[[0, 500, 1500]] = 1e300, -1e300, 3.4e38
    for scores in _Playback(detector, values, np.zeros(_LENGTH), other, wild).play(0, _LENGTH):
        _require(not (scores < 0).any(), "gives no negative score")


class _Playback:
    """Some series of one length, played side by side through one bank."""

    def __init__(self, detector: Detector, *series: Floats) -> None:
        self.series = np.stack(series)
        self.bank, self.scales = _new_bank(detector, len(series)), np.zeros(len(series), SCALE)

    def play(self, start: int, stop: int) -> Floats:
        slots = as_ints(np.arange(len(self.series)))
        bounds: Ints = np.arange(len(slots) + 1) * (stop - start)
        times = np.tile(_TIMES[start:stop], len(slots))
        runs = Runs(slots, bounds, times, times, self.series[:, start:stop].flatten())
        out = Scores.blank(len(times))
        self.bank.update(Readings.measure(runs, self.scales), out)
        return out.score.reshape(len(slots), -1)


def _new_bank(detector: Detector, capacity: int) -> Bank:
    bank = detector.bank()
    bank.grow(capacity)
    return bank


def _same(a: Floats, b: Floats) -> bool:
    return np.array_equal(a, b, equal_nan=True)


def _require(kept: bool, promise: str) -> None:
    if not kept:
        raise AssertionError(f"broken promise: a detector {promise}")
