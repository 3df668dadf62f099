"""The readings that pass the gate, with their features, grouped into what could be one alert."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit

from tsmon.detect.ensemble import Ensemble
from tsmon.detect.presets import PRESETS
from tsmon.detect.scoring import features as layout
from tsmon.detect.scoring.calibration import TERMS
from tsmon.detect.scoring.model import Model, Trees, log_odds
from tsmon.detect.scoring.table import keys_of_tests
from tsmon.evaluate.incidents import GRACE_ROWS
from tsmon.state import Runs

DETECTORS = PRESETS["default"].detectors
TESTS = tuple(key for each in DETECTORS for key in keys_of_tests(each, each.fingerprint))
NO_TREES = Trees(
    np.zeros((0, 1), np.uint16), np.zeros((0, 1), np.float32), np.zeros((0, 2), np.float32)
)
COLUMNS = [
    *layout.SERIES_FEATURES,
    *layout.POOLED_FEATURES,
    *(f"{test} {name}" for test in TESTS for name in (*layout.RATIOS, *layout.CONTEXT)),
]
RISING = np.array(
    [False] * len(layout.SERIES_FEATURES)
    + [True] * len(layout.POOLED_FEATURES)
    + ([True] * len(layout.RATIOS) + [False] * len(layout.CONTEXT)) * len(TESTS)
)

_APART, _LONGEST = 13, 64  # readings between two runs of false candidates, and in one
_HASTE = 0.7  # the log odds that a true candidate gives up for coming e times as late
_PIECE = 8008


@dataclass
class Candidates:
    """A *bag* is an incident's candidates, of which one must alert, or a run of false ones."""

    features: np.ndarray  # their logarithms, which float16 holds well enough
    bag: np.ndarray  # of each row; it rises
    incident: np.ndarray  # of each bag: its number in its series, or -1
    example: np.ndarray  # of each bag

    @property
    def true(self):
        return self.incident >= 0

    def ranks(self, scores):
        """Each row's place in its bag, from 0 for the highest score. Finding early is better."""
        delays = np.arange(len(scores)) - self.bag.searchsorted(self.bag)
        scores = scores - _HASTE * np.log1p(delays) * self.true[self.bag]
        order = np.argsort(self.bag - expit(scores / 10))
        ranks = np.empty(len(order), int)
        ranks[order] = np.arange(len(order)) - self.bag.searchsorted(self.bag)
        return ranks

    def log_odds(self, trees):
        logs = trees._replace(splits=np.log(np.maximum(trees.splits, 1e-30)))
        pieces = np.array_split(self.features, len(self.features) // _PIECE + 1)
        work = (delayed(lambda rows: log_odds(logs, rows.astype(np.float32)))(p) for p in pieces)
        return np.concatenate(Parallel(-1, prefer="threads")(work))


class _Recorder(Ensemble):
    def __init__(self):
        super().__init__(DETECTORS, 1, Model(np.zeros(len(TERMS)), TESTS, NO_TREES))
        self.rows, self.features, self.stop = [], [], 0
        for memory in self.memories.values():
            memory.grow(1)

    def weigh(self, readings):
        found = super().weigh(readings)
        self.rows.append(found.gated + self.stop - len(readings.values))
        self.features.append(np.log(np.maximum(found.features, 0.02)).astype(np.float16))
        return found


def _of_one(example):
    recorder, present = _Recorder(), np.flatnonzero(np.isfinite(example.values))
    for start in range(0, len(present), _PIECE):
        piece = present[start : start + _PIECE]
        recorder.stop += len(piece)
        recorder.update(Runs.of_one(example.values[piece], example.times[piece]))
    rows = present[np.concatenate(recorder.rows)]
    incident = np.full(len(example.values), -1)
    for number, (first, last) in reversed(list(enumerate(example.windows))):
        # A made-up fault is known exactly, and neither its end nor its echo should be found.
        grace = -1 if example.faults else GRACE_ROWS
        incident[first : last + 1 + grace] = number
    kept = (incident[rows] >= 0) | example.judged()[rows]
    rows, incident = rows[kept], incident[rows[kept]]
    apart = (np.diff(rows, prepend=-np.inf) > _APART) & (incident < 0)
    since = rows - np.maximum.accumulate(np.where(apart, rows, 0))
    cut = (np.diff(since // _LONGEST, prepend=0) > 0) & (incident < 0)
    opens = apart | cut | (np.diff(incident, prepend=-2) != 0)
    return np.concatenate(recorder.features)[kept], opens, incident[opens]


def find_candidates(examples):
    found = Parallel(-1, prefer="threads")(delayed(_of_one)(example) for example in examples)
    features, opens, incidents = map(np.concatenate, zip(*found, strict=True))
    owners = np.arange(len(examples)).repeat([len(part[2]) for part in found])
    return Candidates(features, np.cumsum(opens) - 1, incidents, owners)
