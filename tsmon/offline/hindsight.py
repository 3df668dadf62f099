"""A second look at finished series, in which later readings count too."""

from dataclasses import replace

import numpy as np

from tsmon.arrays import Ints
from tsmon.engine.processor import Fate, Outcome
from tsmon.offline.points import rows_by_series
from tsmon.threads import map_threads


def with_hindsight(outcome: Outcome, threads: int) -> Outcome:
    from tsmon.offline.scoring import score

    points = outcome.points
    values = np.where(points.fates == Fate.ACCEPTED, points.batch.values[:, 0], np.nan)
    scores = np.full(len(values), np.nan)

    def look_again(rows: Ints) -> None:
        scores[rows] = score(values[rows], hindsight=True)

    map_threads(look_again, (rows for _, rows in rows_by_series(points.batch)), threads)
    return replace(outcome, points=replace(points, scores=scores))
