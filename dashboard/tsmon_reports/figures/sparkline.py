"""Readings as a drawing the size of a word."""

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import as_floats
from tsmon_reports.figures.downsample import extremes

WIDTH, HEIGHT = 100, 24


def sparkline(readings: ArrayLike, onset: int, limit: int = 100) -> tuple[str, ...]:
    """The points of two SVG lines, before `onset` and from it; none for too few readings."""
    values = as_floats(readings)
    shown = extremes(values, limit)
    shown = shown[np.isfinite(values[shown])]
    if len(shown) < 3:
        return ()
    halves = values[shown] / 2  # so that the range of the largest numbers cannot overflow
    spread = np.ptp(halves)
    heights = (halves - halves.min()) / spread if spread else np.full(len(shown), 0.5)
    across, down = WIDTH * shown / shown[-1], HEIGHT * (1 - heights)
    points = [f"{x:.1f},{y:.1f}" for x, y in zip(across.tolist(), down.tolist(), strict=True)]
    turn = max(int(np.searchsorted(shown, onset)), 1)
    return " ".join(points[:turn]), " ".join(points[turn - 1 :])
