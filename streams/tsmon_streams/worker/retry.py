"""Waiting out an outage."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from tsmon.errors import ServiceError
from tsmon_streams import logs
from tsmon_streams.errors import Unavailable, describe
from tsmon_streams.sources.source import Decoder
from tsmon_streams.store.database import DiskFull, Store
from tsmon_streams.store.notices import add_notice

Result = TypeVar("Result")

LONGEST_REST = 60.0  # before a job that has failed starts again
_FIRST_WAIT = 0.2


class Backoff:
    """One thread's backoff. `problem` says what it is waiting for."""

    def __init__(self, stop: threading.Event, longest: float = 5.0, **context: str) -> None:
        self.stop, self._longest = stop, longest
        self.problem: str | None = None
        self._context = context
        self._wait = _FIRST_WAIT

    def wait(self, error: Exception) -> None:
        if str(error) != self.problem:
            logs.warning("waiting", **self._context, problem=str(error))
        self.problem = str(error)
        self.stop.wait(self._wait * random.uniform(0.5, 1))
        self._wait = min(2 * self._wait, self._longest)

    def recovered(self) -> None:
        if self.problem:
            logs.info("recovered", **self._context)
        self.problem, self._wait = None, _FIRST_WAIT

    def __call__(self, job: Callable[[], Result]) -> Result:
        """Do a job, however long the store or registry is away, unless told to stop."""
        waited = False
        while True:
            try:
                result = job()
            except Unavailable as error:
                if self.stop.is_set():
                    raise
                self.wait(error)
                waited = True
            else:
                if waited:
                    self.recovered()
                return result


def rest_after_failure(job: str, problem: str, store: Store, restarts: Backoff) -> None:
    with suppress(ServiceError):
        add_notice(store, job, "failed", f"It failed and starts again: {problem}")
    restarts.wait(ServiceError(problem))


@contextmanager
def surviving(job: str, store: Store, restarts: Backoff) -> Iterator[None]:
    """A fault in one job must not stop the service. Only a full disk does."""
    try:
        yield
    except DiskFull:
        raise
    except Exception as error:
        rest_after_failure(job, describe(error), store, restarts)


@dataclass(frozen=True)
class RetryingDecoder:
    """Holds its messages while a schema registry is away, so the worker stays in its group."""

    decoder: Decoder
    backoff: Backoff

    def decode(self, values: Any, keys: Any = None, times: Any = None) -> Any:
        return self.backoff(lambda: self.decoder.decode(values, keys, times))
