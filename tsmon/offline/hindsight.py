"""A second look at finished series, in which later readings count too."""

from dataclasses import replace

import numpy as np

from tsmon.engine.processor import Fate, Outcome
from tsmon.offline.points import rows_by_series


def with_hindsight(outcome: Outcome) -> Outcome:
    from tsmon.offline.scoring import score

    points = outcome.points
    values = np.where(points.fates == Fate.ACCEPTED, points.batch.values[:, 0], np.nan)
    scores = np.full(len(values), np.nan)
    for _, rows in rows_by_series(points.batch):
        scores[rows] = score(values[rows], hindsight=True)
    return replace(outcome, points=replace(points, scores=scores))
