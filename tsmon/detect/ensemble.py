"""Several detectors, calibrated and combined into one score."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tsmon.arrays import Bools, Floats, Ints
from tsmon.detect.calibration import CALIBRATION, WARM_UP, usual_peaks
from tsmon.detect.contract import Detector, Scores
from tsmon.state import Memory, Rows, Runs


class Opinion(NamedTuple):
    score: Floats  # 1 is the alert threshold at the default sensitivity
    expected: Floats
    reach: Floats  # how far from `expected` a value must be to score 1
    parts: Floats  # detectors by points


class Ensemble:
    def __init__(self, detectors: Sequence[Detector]) -> None:
        self.detectors = tuple(detectors)
        self._banks = [detector.bank() for detector in detectors]
        self._calibrations = [Rows(CALIBRATION) for _ in detectors]
        self._unsaved = [b for d, b in zip(detectors, self._banks, strict=True) if not d.saves]
        self.memories: dict[str, Memory] = {}
        for detector, bank, rows in zip(detectors, self._banks, self._calibrations, strict=True):
            self.memories |= {detector.fingerprint: bank, f"{detector.fingerprint}/usual": rows}

    def update(self, runs: Runs) -> Opinion:
        out, usual = Scores.blank(len(runs.values)), np.empty(len(runs.values))
        self._banks[0].update(runs, out)
        usual_peaks(runs, out.score, self._calibrations[0].arrays[0], usual)
        score = np.minimum(out.score / (usual + 1e-100), 1e3)
        return Opinion(score, out.expected, usual, score[None])

    def is_learning(self, slots: Ints) -> Bools:
        """Whether no detector has an opinion of each series yet."""
        warm = [rows.arrays[0]["count"][slots] >= WARM_UP for rows in self._calibrations]
        return np.asarray(~np.any(warm, axis=0)) if warm else np.zeros(len(slots), bool)

    def rewarm(self, slot: int, latest: Callable[[int], Floats]) -> None:
        """Give the series' latest readings to each detector that cannot save its state."""
        for bank in self._unsaved:
            values = latest(slot)
            bank.update(Runs.of_one(values, slot=slot), Scores.blank(len(values)))
