"""The score of the Numenta Anomaly Benchmark, with its standard profile."""

import math
from collections.abc import Iterable

from tsmon.evaluate.timeline import Timeline

_MISS = -1.0
_FALSE_ALERT = -0.11
_PROBATION_SHARE, _PROBATION_ROWS = 0.15, 750
_FORGIVING_WIDTHS = 3


def nab_score(timelines: Iterable[Timeline]) -> float:
    """100 for one alert at the very start of each window, 0 for no alerts, and lower if noisy.

    Args:
        timelines: One `Timeline` a series.

    Example:
        >>> nab_score([Timeline.place(range(1000), [(500, 600)], [500])])
        100.0
    """
    lines = list(timelines)
    windows = sum(len(line.starts) for line in lines)
    if not windows:
        return math.nan
    earned = sum(_earned(line) for line in lines)
    return 100 * (earned - windows * _MISS) / (windows * (1 - _MISS))


def _earned(line: Timeline) -> float:
    probation = min(int(_PROBATION_SHARE * len(line.times)), _PROBATION_ROWS)
    rewards = [_MISS] * len(line.starts)
    costs = 0.0
    for row in line.raised[line.raised >= probation].tolist():
        (holding,) = ((line.starts <= row) & (row <= line.ends)).nonzero()
        for window in holding:
            start, end = int(line.starts[window]), int(line.ends[window])
            reward = _sigmoid((end + 1 - row) / (end + 1 - start)) / _sigmoid(1)
            rewards[window] = max(rewards[window], reward)
        if not len(holding):
            costs += _FALSE_ALERT * _blame(line, row)
    return sum(rewards) + costs


def _blame(line: Timeline, row: int) -> float:
    """A false alert that trails a window costs less."""
    (over,) = (line.ends < row).nonzero()
    if not len(over):
        return 1.0
    start, end = int(line.starts[over[-1]]), int(line.ends[over[-1]])
    past, width = row - end, end - start
    return _sigmoid(past / width) if past <= _FORGIVING_WIDTHS * width else 1.0


def _sigmoid(position: float) -> float:
    return 2 / (1 + math.exp(-5 * position)) - 1
