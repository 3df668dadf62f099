"""Lloyd's k-means under any metric whose series have an average."""

from typing import NamedTuple

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.series.centres import improve
from tsmon.series.collection import Collection
from tsmon.series.measure import Measure


class Partition(NamedTuple):
    centres: Collection
    labels: Ints
    inertia: float  # the sum of each series' squared distance to its centre
    rounds: int


def lloyd(
    measure: Measure,
    series: Collection,
    k: int,
    max_iter: int,
    tol: float,
    random: np.random.Generator,
) -> Partition:
    """One run, until a round lowers the inertia by less than the share `tol`."""
    centres, squares = _seeds(measure, series, k, random)
    # A barycentre creeps, and realigning it costs less than measuring every series again.
    steps = 3 if measure.metric == "dtw" else 1
    best = None
    for rounds in range(1, max_iter + 1):
        labels, costs = squares.argmin(axis=0), squares.min(axis=0)
        for cluster in range(k):
            if len(members := np.flatnonzero(labels == cluster)):
                centres[cluster] = improve(measure, centres[cluster], series.take(members), steps)
            else:
                centres[cluster], costs[costs.argmax()] = series[int(costs.argmax())], 0
        packed = Collection.of_tables(centres)
        squares = np.square(measure.between(packed, series))
        found = Partition(packed, squares.argmin(axis=0), float(squares.min(axis=0).sum()), rounds)
        settled = best is not None and found.inertia >= best.inertia * (1 - tol)
        if best is None or found.inertia <= best.inertia:
            best = found
        if settled:
            break
    assert best is not None
    return best


def _seeds(
    measure: Measure, series: Collection, k: int, random: np.random.Generator
) -> tuple[list[Floats], Floats]:
    """Greedy k-means++: each seed is the best of a few, drawn far from those before it."""
    centres, squares = [], []
    costs, chances = np.full(len(series), np.inf), None
    for _ in range(k):
        drawn = random.choice(len(series), 2 + int(np.log(k)), p=chances)
        table = np.square(measure.between(series.take(drawn), series))
        chosen = np.minimum(table, costs).sum(axis=1).argmin()
        centres.append(series[drawn[chosen]])
        squares.append(table[chosen])
        costs = np.minimum(costs, table[chosen])
        chances = costs / costs.sum() if costs.any() else None
    return centres, np.array(squares)
