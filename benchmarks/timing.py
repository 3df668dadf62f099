"""What every benchmark shares: a fair timer, and one row a figure."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measurement beside its peer's, both as text with their units."""

    job: str
    ours: str
    peer: str = ""
    ratio: float | None = None


def best_time(job, repeats=3, clock=time.perf_counter):
    """The best of some runs, in seconds, and the result. A first, untimed run compiles."""
    result = job()
    best = float("inf")
    for _ in range(repeats):
        started = clock()
        result = job()
        best = min(best, clock() - started)
    return best, result
