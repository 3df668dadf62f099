"""Several detectors, calibrated and combined into one score."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tsmon.arrays import Bools, Floats, Ints
from tsmon.detect.contract import Detector, Scores
from tsmon.detect.scale import SCALE, Readings
from tsmon.detect.scoring.combination import combine
from tsmon.detect.scoring.evidence import Evidence, weigh
from tsmon.detect.scoring.model import Model, screened_log_odds, shipped_model
from tsmon.detect.scoring.residuals import RESIDUALS, run_tests, sign_scores
from tsmon.detect.scoring.routines import excuse_routines, routine_types
from tsmon.detect.scoring.table import TestsTable
from tsmon.detect.settling import SETTLING, settle
from tsmon.state import Memory, Rows, Runs


class Opinion(NamedTuple):
    score: Floats  # 1 is the alert threshold at the default sensitivity
    expected: Floats
    below: Floats  # how far under `expected` a value must be to score 1
    above: Floats
    usual: Floats  # what the season alone expects; NaN where no season explains the series
    season: Floats  # the number of that season's detector
    parts: Floats  # detectors by points


class Ensemble:
    def __init__(
        self, detectors: Sequence[Detector], excursions: int, model: Model | None = None
    ) -> None:
        """`excursions` is how many are remembered, to recognise a routine."""
        self._detectors, self._model = detectors, model or shipped_model()
        self._banks = [detector.bank() for detector in detectors]
        self._residuals = {n: Rows(RESIDUALS) for n, each in enumerate(detectors) if each.tests}
        keys = list(numbered([detector.fingerprint for detector in detectors]))
        self._table = TestsTable(detectors, keys, self._model)
        self._scales, self._routines = Rows(SCALE), Rows(*routine_types(excursions))
        self._settling = Rows(SETTLING)
        self.memories: dict[str, Memory] = dict(zip(keys, self._banks, strict=True))
        self.memories |= {f"{keys[n]}/residuals": rows for n, rows in self._residuals.items()}
        if detectors:
            self.memories |= {"settling": self._settling, "gauge": self._scales}
            self.memories |= {f"excursions-{excursions}": self._routines, **self._table.memories}

    def update(self, runs: Runs) -> Opinion:
        values = runs.values.copy()
        if not (self._banks and settle(runs, self._settling.arrays[0], values)):
            return self._judge(runs._replace(values=values))
        known = np.flatnonzero(~np.isnan(values))
        opinion = self._judge(runs._replace(values=values).take(known))
        whole = [np.full((*column.shape[:-1], len(values)), np.nan) for column in opinion]
        for target, column in zip(whole, opinion, strict=True):
            target[..., known] = column
        return Opinion(*whole)

    def _judge(self, runs: Runs) -> Opinion:
        scores, odds = np.full((2, len(runs.values)), np.nan)
        if not self._banks:
            return Opinion(scores, odds, odds, odds, odds, odds, np.empty((0, len(scores))))
        readings = Readings.measure(runs, *self._scales.arrays)
        found = self.weigh(readings)
        if len(found.gated):
            odds[found.gated] = screened_log_odds(self._model.trees, found.features)
        combine(readings.values, found, odds, scores)
        excuse_routines(readings, scores, found, *self._routines.arrays)
        expectation = found.expected, found.below, found.above, found.usual, found.season
        return Opinion(scores, *expectation, found.parts.T)

    def weigh(self, readings: Readings) -> Evidence:
        """Run the detectors and their tests, and hold each score against its past."""
        table, length = self._table, len(readings.values)
        scores = np.empty((len(table.tests) + 1, length))  # the last row is for tests not asked for
        raw = Scores(scores, *np.empty((2, len(self._banks), length)))
        for n, (bank, rows) in enumerate(zip(self._banks, table.rows, strict=True)):
            own, test = Scores(scores[rows[0]], raw.expected[n], raw.unit[n]), table.tests[rows[0]]
            for column in own[: 2 if test["expects"] else 1]:
                column.fill(np.nan)
            bank.update(readings, own)
            if test["signed"]:
                sign_scores(readings.values, own.expected, own.score)
            if n in self._residuals:
                run_tests(readings, own.expected, rows[1:], self._residuals[n].arrays[0], scores)
        found = Evidence.blank(length, len(self._banks), table.features)
        passed = weigh(readings, raw, table.tests, self._model.calibration, *table.state(), found)
        return found._replace(gated=found.gated[:passed], features=found.features[:passed])

    def is_learning(self, slots: Ints) -> Bools:
        """Whether no detector has an opinion of each series yet."""
        if not self._banks:
            return np.zeros(len(slots), bool)
        return np.asarray(~self._table.state()[0]["heard"][slots])

    def rewarm(self, slot: int, latest: Callable[[int], Floats]) -> None:
        """Give the series' latest readings to each detector that cannot save its state."""
        for detector, bank in zip(self._detectors, self._banks, strict=True):
            if not detector.saves:
                values = latest(slot)
                bank.update(Readings.of_one(values, slot=slot), Scores.blank(len(values)))


def numbered(names: Sequence[str]) -> Iterator[str]:
    """
    >>> list(numbered(["knn", "lof", "knn"]))
    ['knn', 'lof', 'knn_2']
    """
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}_{seen[name]}"
