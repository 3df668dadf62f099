"""Threads for kernels, which release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None = None) -> int:
    """`n_jobs` if it is positive, or else `NUMBA_NUM_THREADS`, which defaults to every core."""
    return n_jobs if n_jobs and n_jobs > 0 else int(numba.config.NUMBA_NUM_THREADS)


def map_threads(
    job: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """The job's result for each item, in order."""
    pending = list(items)
    threads = min(thread_count(n_jobs), len(pending))
    if threads <= 1:
        return [job(item) for item in pending]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, pending))
