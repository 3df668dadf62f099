"""The simulator, wired to the real worker and to a store that is thrown away afterwards."""

import queue
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from tsmon.batch import SECOND
from tsmon.settings import load_settings
from tsmon.simulate import Simulation
from tsmon_streams.history import loading
from tsmon_streams.service import Service
from tsmon_streams.sources.memory import MemorySource

BANNER = "A demo: simulated streams with planted faults, watched live by the real worker."
_CHUNK = 600 * SECOND


class Demo:
    def __init__(self, seed: int) -> None:
        self._reached = _this_second() - Simulation.HISTORY
        self._simulation = Simulation(self._reached, seed)
        self._folder = tempfile.TemporaryDirectory(prefix="tsmon-demo-")
        self.url = f"sqlite:///{Path(self._folder.name, 'demo.db')}"
        service = {"checkpoint_every": "5s", "listen": ""}
        self._settings = load_settings(
            {"store": self.url, "monitors": self._simulation.monitors, "service": service}
        )
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(2, "demo")
        self._jobs: list[Future[Any]] = []

    def load_history(self, progress: Callable[[float], None]) -> None:
        with ExitStack() as stack:
            processors = {
                monitor.name: stack.enter_context(loading(self.url, monitor))
                for monitor in self._settings.monitors
            }
            origin, now = self._reached, _this_second()
            while self._reached < now:
                verdicts, batches = self._advance(now)
                for name, feedback in verdicts.items():
                    processors[name].tell(feedback)
                for name, batch in batches.items():
                    processors[name].process(batch)
                progress((self._reached - origin) / (now - origin))

    def go_live(self) -> None:
        sources = {monitor.name: MemorySource() for monitor in self._settings.monitors}
        service = Service(self._settings, sources=sources)
        self._jobs = [
            self._threads.submit(service.run, self._stop),
            self._threads.submit(self._feed, sources),
        ]
        for job in self._jobs:  # neither can go on without the other
            job.add_done_callback(lambda _: self._stop.set())

    def _feed(self, sources: dict[str, MemorySource]) -> None:
        while not self._stop.wait(0.25):
            if (now := _this_second()) > self._reached:
                verdicts, batches = self._advance(now)
                for name, item in [*verdicts.items(), *batches.items()]:
                    self._put(sources[name], item)

    def _put(self, source: MemorySource, item: Any) -> None:
        while not self._stop.is_set():
            with suppress(queue.Full):
                source.put(item, timeout=0.25)
                return

    def _advance(self, now: int) -> tuple[dict[str, Any], dict[str, Any]]:
        start, self._reached = self._reached, min(self._reached + _CHUNK, now)
        stretch = start, self._reached
        return self._simulation.feedback(*stretch), self._simulation.batches(*stretch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        with self._folder:
            self._threads.shutdown()
        for job in self._jobs:
            job.result()


def _this_second() -> int:
    return time.time_ns() // SECOND * SECOND
