"""Jobs over cores with joblib, or over hosts with Dask. Results come in the order of the jobs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from tsmon.engine.processor import Points
from tsmon.errors import ServiceError, import_extra
from tsmon.offline.execution.playing import Job, Played
from tsmon.offline.inputs.spool import Spool
from tsmon.offline.progress import Meter, Progress
from tsmon.threads import thread_count

Result = TypeVar("Result")

MANY = 200  # small inputs that repay the start of worker processes
SMALL = 1_000_000  # readings
_CONNECT_SECONDS = 10


def worth_processes(readings: Sequence[int], n_jobs: int | None) -> bool:
    """Kernels release the GIL, so threads suit all but small inputs, which are mostly Python."""
    return thread_count(n_jobs) > 1 and len(readings) >= MANY and max(readings) <= SMALL


def in_parallel(
    calls: Iterable[Callable[[], Result]], n_jobs: int, **options: Any
) -> Iterator[Result]:
    from joblib import Parallel, delayed

    yield from Parallel(n_jobs, return_as="generator", **options)(delayed(call)() for call in calls)


def play_all(
    jobs: Sequence[Job],
    *,
    keep_points: bool,
    on_points: Callable[[Job, Points], object] | None,
    progress: Progress | None,
    n_jobs: int | None,
    cluster: str | None,
) -> Iterator[Played]:
    sizes = [job.group.readings for job in jobs]
    total, threads = sum(sizes), thread_count(n_jobs)
    meter = Meter(progress, total)
    if not cluster:  # an input that outweighs the others shares its series among more threads
        jobs = [
            replace(job, threads=max(round(threads * size / total), 1))
            for job, size in zip(jobs, sizes, strict=True)
        ]
    if min(threads, len(jobs)) <= 1 and not cluster:
        spool = Spool() if keep_points else None
        for job in jobs:
            yield job.play(spool, partial(on_points, job) if on_points else None, meter.add)
        return

    # Points wait in a spool for their job's turn, so that the output does not depend on timing.
    spool = Spool() if keep_points or on_points else None
    if cluster or (worth_processes(sizes, n_jobs) and not jobs[0].build):
        results = _elsewhere(jobs, spool, meter, threads, cluster)
    else:
        calls = (partial(job.play, spool, None, meter.add) for job in jobs)
        results = in_parallel(calls, threads, require="sharedmem")
    for job, played in zip(jobs, results, strict=True):
        if on_points:
            for parcel in played.parcels:
                on_points(job, parcel.points())
        if not keep_points:
            played.parcels.clear()
        yield played


def _elsewhere(
    jobs: Sequence[Job], spool: Spool | None, meter: Meter, processes: int, cluster: str | None
) -> Iterator[Played]:
    """Each job carries its rows, so the workers need no shared disk."""
    calls = (partial(job.play, spool) for job in jobs)
    results = _on_cluster(calls, cluster) if cluster else in_parallel(calls, processes)
    for job, played in zip(jobs, results, strict=True):
        meter.add(job.group.readings)
        if spool:
            played.parcels = [spool.adopt(parcel) for parcel in played.parcels]
        yield played


def _on_cluster(calls: Iterable[Callable[[], Played]], address: str) -> Iterator[Played]:
    from joblib import parallel_config

    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(f"Cannot use the Dask scheduler at {address}: {error}") from None
    with client, parallel_config("dask", client=client):
        yield from in_parallel(calls, -1, batch_size=1)
