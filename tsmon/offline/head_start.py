"""On a first run, a second process compiles half of the kernels into the shared disk cache.

Numba compiles one function at a time in a process. So both processes score a few made-up readings
through the same steps, from opposite ends, and each finds that the other has done the rest.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from tsmon.compiled import awaits_caching
from tsmon.detect.ensemble import Ensemble
from tsmon.detect.presets import PRESETS
from tsmon.detect.scoring.evidence import weigh
from tsmon.detect.scoring.model import log_odds, shipped_model
from tsmon.detect.statistical.zscore import ZScore
from tsmon.monitor import Monitor
from tsmon.settings import Settings
from tsmon.state import Runs
from tsmon.threads import thread_count

_VALUES = np.arange(64.0)
_TIMES = np.datetime64("2026-01-01", "ns") + np.arange(len(_VALUES)) * np.timedelta64(1, "m")


@contextmanager
def head_start(settings: Settings, n_jobs: int | None) -> Iterator[None]:
    """The other process starts at once, and this one joins in when the block has ended well."""
    default = any(
        monitor.kind.plain and monitor.preset != "light" and monitor.detectors is None
        for monitor in settings.monitors
    )
    if not (default and thread_count(n_jobs) > 1 and awaits_caching(weigh)):
        yield
        return
    # -P keeps it from importing a file in the working folder. If it fails, this one does all.
    command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere) as other:
        try:
            yield
            for step in _steps():
                step()
        finally:
            other.kill()


def _steps() -> list[Callable[[], object]]:
    """The two long ones are at the ends, so that little is done twice where the processes meet."""
    detectors = [partial(each.score, _VALUES) for each in PRESETS["default"].detectors]
    return [_follow_alerts, *detectors, _weigh_evidence]


def _follow_alerts() -> None:
    monitor = Monitor({"detectors": [], "drift": True})
    monitor.process("series", _TIMES, _VALUES)
    monitor.tick(_TIMES[-1] + np.timedelta64(1, "m"))


def _weigh_evidence() -> None:
    ensemble = Ensemble([ZScore(tests=("short",))], excursions=1)
    for memory in ensemble.memories.values():
        memory.grow(1)
    ensemble.update(Runs.of_one(_VALUES))
    log_odds(shipped_model().trees, np.empty((0, 0), np.float32))


if __name__ == "__main__":
    for step in reversed(_steps()):
        step()
