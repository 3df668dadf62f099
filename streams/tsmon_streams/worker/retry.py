"""Waiting out an outage."""

import random
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tsmon_streams import logs
from tsmon_streams.errors import Unavailable
from tsmon_streams.sources.source import Decoder

Result = TypeVar("Result")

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


@dataclass(frozen=True)
class RetryingDecoder:
    """Holds its messages while a schema registry is away, so the worker stays in its group."""

    decoder: Decoder
    backoff: Backoff

    def decode(self, values: Any, keys: Any = None, times: Any = None) -> Any:
        return self.backoff(lambda: self.decoder.decode(values, keys, times))
