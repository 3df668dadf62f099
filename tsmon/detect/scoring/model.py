"""All that is fitted: the calibration's weights, and the combiner's boosted trees.

`python -m training` writes `model.npz`. It holds plain arrays, and no pickle.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tsmon.arrays import Floats
from tsmon.compiled import kernel

SHIPPED = Path(__file__).with_name("model.npz")

_FIRST_TREES, _HOPELESS = 80, -5.5
_GROUP = 16  # rows that walk a tree together, so that their loads overlap


class Trees(NamedTuple):
    """Complete binary trees, a row each. The children of node `n` are `2n + 1` and `2n + 2`."""

    features: Any  # twice the feature's column, plus 1 if a missing one goes right
    splits: Any  # a greater value goes right
    leaves: Any


class Model(NamedTuple):
    calibration: Floats  # a weight for each of the calibration's terms
    tests: tuple[str, ...]  # the keys of the tests that the trees need, in their features' order
    trees: Trees  # their leaves add up to log odds, of which 0 is the threshold

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path, calibration=self.calibration, tests=self.tests, **self.trees._asdict()
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as saved:
            trees = Trees(*(saved[name] for name in Trees._fields))
            return cls(saved["calibration"], tuple(saved["tests"].tolist()), trees)


@cache
def shipped_model() -> Model:
    return Model.load(SHIPPED)


def screened_log_odds(trees: Trees, rows: Any) -> Floats:
    """As `log_odds`, but never below _HOPELESS, at which the first trees spare the rest."""
    odds = log_odds(Trees(*(part[:_FIRST_TREES] for part in trees)), rows)
    if len(hopeful := np.flatnonzero(odds > _HOPELESS)):
        odds[hopeful] += log_odds(Trees(*(part[_FIRST_TREES:] for part in trees)), rows[hopeful])
    return np.maximum(odds, _HOPELESS)


def log_odds(trees: Trees, rows: Any) -> Floats:
    odds = np.zeros(len(rows))
    both = np.empty((_GROUP, 2 * rows.shape[1]), np.float32)
    _add_leaves(trees, rows, both, np.empty(_GROUP, np.uint64), odds)
    return odds


@kernel(allocates=False)
def _add_leaves(trees: Trees, rows: Any, both: Any, nodes: Any, odds: Floats) -> None:
    features, splits, leaves = trees
    inner, depth = np.uint64(splits.shape[1]), int(math.log2(leaves.shape[1]))
    for start in range(0, len(rows), _GROUP):
        count = min(_GROUP, len(rows) - start)
        # Each feature twice, with a missing one as lowest and as highest, so that no step branches.
        for k in range(count):
            for column in range(rows.shape[1]):
                value = rows[start + k, column]
                both[k, 2 * column] = -np.inf if math.isnan(value) else value
                both[k, 2 * column + 1] = np.inf if math.isnan(value) else value
        for tree in range(len(leaves)):
            for k in range(count):
                nodes[k] = 0
            for _ in range(depth):
                for k in range(count):
                    node = nodes[k]
                    right = both[k, features[tree, node]] > splits[tree, node]
                    nodes[k] = node + node + np.uint64(1) + np.uint64(right)
            for k in range(count):
                odds[start + k] += leaves[tree, nodes[k] - inner]
