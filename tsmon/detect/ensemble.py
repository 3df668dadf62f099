"""Several detectors, calibrated and combined into one score.

The score is the 4-norm of the detectors' parts: near the largest part, and a little more
where several detectors agree.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tsmon.arrays import Bools, Floats, Ints
from tsmon.detect.contract import Detector, Scores
from tsmon.detect.scale import SCALE, Readings
from tsmon.detect.scoring.calibration import Tally, Terms, calibrate
from tsmon.detect.scoring.routines import combine, routine_types
from tsmon.detect.scoring.thresholds import THRESHOLD, WARM_UP
from tsmon.detect.settling import SETTLING, settle
from tsmon.state import Memory, Rows, Runs


class Opinion(NamedTuple):
    score: Floats  # 1 is the alert threshold at the default sensitivity
    expected: Floats
    below: Floats  # how far under `expected` a value must be to score 1
    above: Floats
    parts: Floats  # detectors by points


class _Calibrated:
    def __init__(self, detector: Detector) -> None:
        yardstick = detector.yardstick
        self.saves, self.bank = detector.saves, detector.bank()
        self.calibration = Rows((THRESHOLD, (2 if yardstick == "sides" else 1,)))
        self.terms = Terms(
            float(detector.weight),
            detector.noise_gain,
            detector.quiet,
            float(detector.trial),
            yardstick == "range",
            yardstick == "one",
        )


class Ensemble:
    def __init__(self, detectors: Sequence[Detector], excursions: int) -> None:
        """`excursions` is how many are remembered, to recognise a routine."""
        self._members = [_Calibrated(detector) for detector in detectors]
        self._scales, self._routines = Rows(SCALE), Rows(*routine_types(excursions))
        self._settling = Rows(SETTLING)
        self.memories: dict[str, Memory] = {}
        if detectors:
            self.memories |= {"first": self._settling, "gauge": self._scales}
            self.memories[f"routines-{excursions}"] = self._routines
        keys = numbered([detector.fingerprint for detector in detectors])
        for key, member in zip(keys, self._members, strict=True):
            self.memories |= {key: member.bank, f"{key}/peaks": member.calibration}

    def update(self, runs: Runs) -> Opinion:
        values = runs.values.copy()
        if not (self._members and settle(runs, self._settling.arrays[0], values)):
            return self._judge(runs._replace(values=values))
        known = np.flatnonzero(~np.isnan(values))
        opinion = self._judge(runs._replace(values=values).take(known))
        whole = [np.full((*column.shape[:-1], len(values)), np.nan) for column in opinion]
        for target, column in zip(whole, opinion, strict=True):
            target[..., known] = column
        return Opinion(*whole)

    def _judge(self, runs: Runs) -> Opinion:
        length = len(runs.values)
        tally = Tally(*np.full((len(Tally._fields), length), np.nan))
        parts = np.empty((len(self._members), length))
        if self._members:
            readings, blank = Readings.measure(runs, *self._scales.arrays), np.empty((3, length))
            raw = Scores(*blank)
            for member, own in zip(self._members, parts, strict=True):
                blank.fill(np.nan)
                member.bank.update(readings, raw)
                calibrate(readings, raw, member.terms, member.calibration.arrays[0], own, tally)
            combine(readings, tally.powers, tally.expected, *self._routines.arrays)
        return Opinion(tally.powers, tally.expected, tally.below, tally.above, parts)

    def is_learning(self, slots: Ints) -> Bools:
        """Whether no detector has an opinion of each series yet."""
        learning = np.full(len(slots), bool(self._members))
        for member in self._members:
            needed = 1 if member.terms.fixed else WARM_UP
            learning &= member.calibration.arrays[0]["count"][slots, 0] < needed
        return learning

    def rewarm(self, slot: int, latest: Callable[[int], Floats]) -> None:
        """Give the series' latest readings to each detector that cannot save its state."""
        for member in self._members:
            if not member.saves:
                values = latest(slot)
                member.bank.update(Readings.of_one(values, slot=slot), Scores.blank(len(values)))


def numbered(names: Sequence[str]) -> Iterator[str]:
    """
    >>> list(numbered(["knn", "lof", "knn"]))
    ['knn', 'lof', 'knn_2']
    """
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}_{seen[name]}"
