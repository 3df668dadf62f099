"""One score a point for a plain array."""

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, as_floats
from tsmon.batch import Batch
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.settings import SeriesSettings


def score(values: ArrayLike, hindsight: bool = False) -> Floats:
    points = as_floats(values)
    rows = np.arange(len(points))
    batch = Batch(["values"], np.zeros_like(rows), rows, points[:, None], timed=False)
    return SeriesProcessor(SeriesSettings()).process(batch).points.scores
