"""Lloyd's k-means under any metric whose series have an average."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise, repeat
from typing import NamedTuple

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.series.cluster.centres import improve
from tsmon.series.collection import Collection
from tsmon.series.distances.measure import Measure
from tsmon.series.jobs import Progress

_TRIAL_ROUNDS = 4


class LloydResult(NamedTuple):
    centres: Collection
    labels: Ints
    inertia: float  # the sum of each series' squared distance to its centre
    rounds: int


def lloyd(
    measure: Measure,
    series: Collection,
    k: int,
    starts: int,
    max_iter: int,
    tol: float,
    random: np.random.Generator,
    progress: Progress,
) -> LloydResult:
    """Give each start a few rounds. The best runs on until one gains less than the share `tol`."""
    runs = []
    for start in range(starts):
        # Bands that widen cost less and mostly end better. Plain starts suit far-shifted shapes.
        opening = _narrower(measure, series) if start % 3 else []
        run = _rounds([*opening[: max_iter - 1], measure], series, k, random)
        for found in run:
            if found.rounds >= min(_TRIAL_ROUNDS, max_iter):
                break
        runs.append((found, run))
        if progress:
            progress((start + 1) / starts)
    best, run = min(runs, key=lambda pair: pair[0].inertia)
    for found in islice(run, max_iter - best.rounds):
        settled = found.inertia >= best.inertia * (1 - tol)
        best = found if found.inertia <= best.inertia else best
        if settled:
            break
    return best


def _narrower(measure: Measure, series: Collection) -> list[Measure]:
    widest, length = series.radii(measure.radius).max(), int(series.lengths.max())
    radii = [length // parts for parts in (16, 8, 4)]
    return [replace(measure, radius=radius) for radius in radii if radius < widest]


def _rounds(
    measures: list[Measure], series: Collection, k: int, random: np.random.Generator
) -> Iterator[LloydResult]:
    """Rounds without end, under each measure in turn and then always the last."""
    centres, squares = _seeds(measures[0], series, k, random)
    # A barycentre creeps, and realigning it costs less than measuring every series again.
    steps = 3 if measures[0].metric == "dtw" else 1
    for number, (measure, following) in enumerate(pairwise(chain(measures, repeat(measures[-1])))):
        labels, costs = squares.argmin(axis=0), squares.min(axis=0)
        for cluster in range(k):
            if len(members := np.flatnonzero(labels == cluster)):
                centres[cluster] = improve(measure, centres[cluster], series.take(members), steps)
            else:
                centres[cluster], costs[costs.argmax()] = series[int(costs.argmax())], 0
        packed = Collection.of_tables(centres)
        squares = np.square(following.between(packed, series))
        inertia = float(squares.min(axis=0).sum())
        yield LloydResult(packed, squares.argmin(axis=0), inertia, number + 1)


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
