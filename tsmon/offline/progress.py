"""The share of a job that is done."""

import threading
from collections.abc import Callable

Progress = Callable[[float], object]


class Meter:
    """Adds up work done on any thread, and reports it as a share from 0 to 1."""

    def __init__(self, report: Progress | None, total: float) -> None:
        self._report, self._total, self._done = report, total, 0.0
        self._lock = threading.Lock()

    def add(self, work: float) -> None:
        if self._report and self._total:
            with self._lock:
                self._done += work
                self._report(min(self._done / self._total, 1.0))


def stage(report: Progress | None, start: float, end: float) -> Progress | None:
    """The progress of one step, as a part of the whole."""
    if report is None:
        return None
    return lambda share: report(start + share * (end - start))
