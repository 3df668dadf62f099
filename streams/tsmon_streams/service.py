"""The live service: a thread for each monitor and receiver, around one store."""

import queue
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from tsmon.alerts.alert import Alert
from tsmon.errors import InputError, ServiceError
from tsmon.settings import Settings
from tsmon_streams import logs
from tsmon_streams.checks import check_fields
from tsmon_streams.errors import describe
from tsmon_streams.export.receiver import open_writers
from tsmon_streams.metrics import Metrics, serve_metrics
from tsmon_streams.notify.channel import Channel
from tsmon_streams.notify.channels import open_channels
from tsmon_streams.plan import ServicePlan
from tsmon_streams.sources.source import Source
from tsmon_streams.store.database import DiskFull, StoreUnavailable, open_store
from tsmon_streams.store.workers import HEARTBEAT_SECONDS, Membership
from tsmon_streams.worker.exporter import Exporter
from tsmon_streams.worker.notifier import Notifier
from tsmon_streams.worker.retention import RetentionJob
from tsmon_streams.worker.roster import Roster
from tsmon_streams.worker.runner import Runner

Job = TypeVar("Job", bound=Runner | Notifier | Exporter | RetentionJob)

_WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class _Running(Generic[Job]):
    job: Job
    result: Future[None]


def _start(job: Job, run: Callable[[], None]) -> _Running[Job]:
    thread = ThreadPoolExecutor(1, "tsmon")
    running = _Running(job, thread.submit(run))
    thread.shutdown(wait=False)
    return running


def _finish(running: Sequence[_Running[Job]]) -> None:
    """Stop all, wait for all, and then raise the first error."""
    for one in running:
        one.job.stop.set()
    if errors := [error for one in running if (error := one.result.exception())]:
        raise errors[0]


class Service:
    """What `tsmon run` runs, for use in your own program.

    Args:
        settings: What `load_settings` gives.
        sources: By monitor's name, sources that stand in for its `source` table.
        channels: They are notified beside the receivers of the settings.
        path: The file that the settings came from, by which a monitor is known to have been removed
            while no worker ran.

    Example:
        >>> from tsmon.settings import load_settings
        >>> from tsmon_streams.sources.memory import MemorySource
        >>> service = Service(load_settings({"name": "plant"}), {"plant": MemorySource()})
        >>> service.problems()  # then service.run() works until the source ends
        []
    """

    def __init__(
        self,
        settings: Settings,
        sources: Mapping[str, Source] | None = None,
        channels: Sequence[Channel] = (),
        path: Path | None = None,
    ) -> None:
        self._origin = f"{socket.gethostname()}:{path.absolute()}" if path else None
        self._sources, self._own_channels = sources, channels
        self._plan = ServicePlan.of(settings, sources)
        self._channels = [*open_channels(self._plan.notify), *channels]
        self._writers = open_writers(self._plan.service.remote_write)
        self.settings = self._plan.service
        self._metrics = Metrics()
        self._reloads: queue.SimpleQueue[Callable[[], Settings]] = queue.SimpleQueue()
        self._runners: dict[str, _Running[Runner]] = {}
        self._jobs: list[_Running[Notifier | Exporter | RetentionJob]] = []

    def run(self, stop: threading.Event | None = None, until_caught_up: bool = False) -> None:
        """Work until `stop` is set or every source has ended. Then checkpoint and return."""
        with ExitStack() as stack:
            self._member = Membership(stack.enter_context(open_store(self._plan.store)))
            self._member.beat()
            stack.callback(self._member.store.shrink)
            stack.push(lambda _, error, __: self._leave(error))
            listen = self.settings.listen
            if server := serve_metrics(listen, self._metrics, self.problems, self.warnings):
                stack.callback(server.stop)
            logs.info("started", worker=self._member.id, store=self._member.store.name)
            self._roster = Roster(self._member, self._origin)
            self._roster.change(self._plan.forms)
            self._roster.update()
            stack.callback(lambda: _finish(self._jobs))
            stack.callback(lambda: _finish(list(self._runners.values())))
            self._until_caught_up = until_caught_up
            self._start_jobs(fail_at_once=True)
            self._watch(stop or threading.Event())

    def reload(self, load: Callable[[], Settings]) -> None:
        """Change to the settings that `load` gives, if they are valid. Safe in a signal handler."""
        self._reloads.put(load)

    def problems(self) -> list[str]:
        """What keeps monitors from working. A receiver that is away does not."""
        runners = [running.job for running in list(self._runners.values())]
        return [f"{one.name}: {problem}" for one in runners if (problem := one.problem)]

    def warnings(self) -> list[str]:
        """What keeps scores from being sent. A restart would not mend it."""
        exporters = [one.job for one in self._jobs if isinstance(one.job, Exporter)]
        return [f"{one.name}: {problem}" for one in exporters if (problem := one.problem)]

    def _route(self, alert: Alert) -> list[str]:
        return [one.receiver.name for one in self._channels if one.receiver.wants(alert)]

    def _start_jobs(self, fail_at_once: bool) -> None:
        for name, plan in self._plan.monitors.items():
            if name not in self._runners:
                runner = Runner(plan, self._member, self._route, self._metrics)
                run = partial(runner.run, self._until_caught_up, fail_at_once)
                self._runners[name] = _start(runner, run)
        jobs: list[Notifier | Exporter | RetentionJob] = [
            Notifier(channel, self._plan.notify, self._member, self._metrics)
            for channel in self._channels
        ]
        jobs += [Exporter(writer, self._member, self._metrics) for writer in self._writers]
        if self._plan.service.retention:
            jobs.append(RetentionJob(self._plan.service, self._member))
        self._jobs = [_start(job, job.run) for job in jobs]

    def _watch(self, stop: threading.Event) -> None:
        beaten, reloaded = time.monotonic(), False
        while not stop.wait(_WATCH_SECONDS):
            results = [one.result for one in self._runners.values()]
            if all(result.done() for result in results):
                for job in self._jobs:
                    if isinstance(job.job, Notifier | Exporter):
                        job.job.drain = True
                return
            if any(isinstance(one.done() and one.exception(), DiskFull) for one in results):
                return
            if any(one.result.done() and one.result.exception() for one in self._jobs):
                return
            if not reloaded:
                self._raise_if_none_can_start()
            if not self._reloads.empty():
                self._reload(self._reloads.get())
                reloaded = True
            with suppress(StoreUnavailable):  # the monitors report that
                if time.monotonic() - beaten >= HEARTBEAT_SECONDS:
                    beaten = time.monotonic()
                    self._member.beat("; ".join(self.problems()) or None)
                self._roster.update()

    def _raise_if_none_can_start(self) -> None:
        runners = [running.job for running in self._runners.values()]
        failures = [one.failure for one in runners if one.failure and not one.has_worked]
        if len(failures) == len(runners):
            raise failures[0]

    def _reload(self, load: Callable[[], Settings]) -> None:
        try:
            plan = ServicePlan.of(load(), self._sources)
            if plan.fixed != self._plan.fixed:
                raise InputError("`store`, `listen` and the logs' settings need a restart")
            channels = [*open_channels(plan.notify), *self._own_channels]
            writers = open_writers(plan.service.remote_write)
            for name, monitor in plan.monitors.items():
                if monitor != self._plan.monitors.get(name):
                    monitor.check_secrets()
                    check_fields(monitor, monitor.settings.input_fields)
        except Exception as error:
            logs.warning("settings not reloaded", problem=describe(error))
            return
        changed = [n for n, old in self._plan.monitors.items() if plan.monitors.get(n) != old]
        stopping = [self._runners.pop(name) for name in changed]
        for old in (running.job for running in stopping):
            new = plan.monitors.get(old.name)
            old.is_last_run = new is None or new.form != old.plan.form
        with suppress(Exception):  # the journal has it all
            _finish(stopping)
        _finish(self._jobs)
        self._plan, self._channels, self.settings = plan, channels, plan.service
        self._writers = writers
        self._roster.change(plan.forms)
        self._start_jobs(fail_at_once=False)
        logs.info("settings reloaded", restarted=changed)

    def _leave(self, error: BaseException | None) -> None:
        with suppress(ServiceError):
            self._member.beat(describe(error) if error else None, stopped=True)
        logs.info("stopped", worker=self._member.id)
