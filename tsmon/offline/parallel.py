"""Calls on threads or worker processes, and the choice between the two."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from tsmon.threads import thread_count

Result = TypeVar("Result")

MANY = 200  # small inputs that repay the start of worker processes
SMALL = 1_000_000  # readings


def worth_processes(readings: Sequence[int], n_jobs: int | None) -> bool:
    """Kernels release the GIL, so threads suit all but small inputs, which are mostly Python."""
    return thread_count(n_jobs) > 1 and len(readings) >= MANY and max(readings) <= SMALL


def in_parallel(
    calls: Iterable[Callable[[], Result]], n_jobs: int, **options: Any
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    yield from Parallel(n_jobs, return_as="generator", **options)(delayed(call)() for call in calls)
