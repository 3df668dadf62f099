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

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.batch import SECOND
from tsmon.engine.processor import Processor, ShapeName
from tsmon.offline.analysis.summary import counted
from tsmon.settings import load_settings
from tsmon.simulate import Fault, Simulation
from tsmon_streams.history import loading
from tsmon_streams.service import Service
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.store import open_store
from tsmon_streams.store.feedback import name_shape

_CHUNK = 600 * SECOND
_AHEAD = 200 * SECOND
_NAMED_FAULT, _NAME = "oscillation", "bearing wear"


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
        self._named: Alert | None = None
        self._coming: list[Fault] = []

    def banner(self) -> str:
        """Faults are announced, so that the viewer can judge what the monitors make of them."""
        text = "A live demo on simulated streams, with faults planted for the monitors to find."
        now = time.time_ns()
        fault = next((fault for fault in self._coming if fault.start > now), None)
        if fault is None:
            return text
        wait = counted((fault.start - now) // SECOND + 1, "second")
        return f"{text} Next, in {wait}: {fault.series} ({fault.kind.replace('_', ' ')})."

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
                    for alert in processors[name].process(batch).alerts:
                        self._name_once(alert, processors[name])
                progress((self._reached - origin) / (now - origin))
        if self._named is not None:
            with open_store(self.url) as store:
                name_shape(store, self._named.id, _NAME)

    def _name_once(self, alert: Alert, processor: Processor) -> None:
        """Name the first incident of one kind, as an operator would, for later ones to carry."""
        if self._named is None and alert.end is not None:
            raised = nanoseconds(alert.raised)
            faults = self._simulation.faults(raised - 60 * SECOND, raised + 1)
            if any((fault.kind, fault.series) == (_NAMED_FAULT, alert.series) for fault in faults):
                self._named = alert
                processor.tell(ShapeName(self._reached, _NAME, alert))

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
                self._coming = self._simulation.faults(now, now + _AHEAD)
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
