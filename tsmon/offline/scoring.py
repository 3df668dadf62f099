"""One score a point for a plain array."""

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, as_floats
from tsmon.batch import Batch
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.settings import SeriesSettings
from tsmon.errors import InputError


def score(values: ArrayLike, hindsight: bool = False) -> Floats:
    """Score one series with the default detectors.

    Args:
        values: The readings, oldest first.
        hindsight: Let later readings count too. The scores then only rank the readings.

    Returns:
        One score a reading. Larger is odder, and 1 is the default threshold. A missing reading
        scores NaN, as do the first ones, which are only learnt.

    Example:
        >>> values = np.sin(np.arange(2000) / 8)
        >>> values[1500] = 3
        >>> int(np.nanargmax(score(values))), int(score(values, hindsight=True).argmax())
        (1500, 1500)
    """
    try:
        points = as_floats(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"values must be numbers: {error}") from None
    if points.ndim == 2 and points.shape[1] == 1:
        points = points[:, 0]
    if points.ndim != 1:
        raise InputError(f"values must be one flat series; their shape is {points.shape}")
    if hindsight:
        from tsmon.detect.hindsight import hindsight_scores  # SciPy is slow to import

        scores, present = np.full(len(points), np.nan), np.isfinite(points)
        scores[present] = hindsight_scores(points[present])
        return scores
    rows = np.arange(len(points))
    batch = Batch(["values"], np.zeros_like(rows), rows, points[:, None], timed=False)
    return SeriesProcessor(SeriesSettings()).process(batch).points.scores
