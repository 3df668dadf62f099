"""Jobs over cores with joblib, or over hosts with Dask. Results come in the order of the jobs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from tsmon.engine.processor import Points
from tsmon.errors import ServiceError, import_extra
from tsmon.offline.playing import Job, Played
from tsmon.offline.progress import Meter, Progress
from tsmon.offline.spool import Spool
from tsmon.threads import thread_count

_CONNECT_SECONDS = 10


def play_all(
    jobs: Sequence[Job],
    *,
    keep_points: bool,
    on_points: Callable[[Job, Points], object] | None,
    progress: Progress | None,
    n_jobs: int | None,
    cluster: str | None,
) -> Iterator[Played]:
    total = sum(job.group.readings for job in jobs)
    meter, threads = Meter(progress, total), thread_count(n_jobs)
    if not cluster:  # an input that outweighs the others shares its series among more threads
        jobs = [
            replace(job, threads=max(round(threads * job.group.readings / total), 1))
            for job in jobs
        ]
    if min(threads, len(jobs)) <= 1 and not cluster:
        spool = Spool() if keep_points else None
        for job in jobs:
            yield job.play(spool, partial(on_points, job) if on_points else None, meter.add)
        return

    # Points wait in a spool for their job's turn, so that the output does not depend on timing.
    spool = Spool() if keep_points or on_points else None
    if cluster:
        results = _on_cluster(jobs, spool, meter, cluster)
    else:
        results = _on_threads(jobs, spool, meter, threads)
    for job, played in zip(jobs, results, strict=True):
        if on_points:
            for parcel in played.parcels:
                on_points(job, parcel.points())
        if not keep_points:
            played.parcels.clear()
        yield played


def _on_threads(
    jobs: Sequence[Job], spool: Spool | None, meter: Meter, threads: int
) -> Iterator[Played]:
    """Kernels release the GIL, and threads have no start-up to pay and no rows to copy."""
    from joblib import Parallel, delayed

    parallel = Parallel(threads, require="sharedmem", return_as="generator")
    yield from parallel(delayed(job.play)(spool, None, meter.add) for job in jobs)


def _on_cluster(
    jobs: Sequence[Job], spool: Spool | None, meter: Meter, address: str
) -> Iterator[Played]:
    """Each job carries its rows, so the workers need no shared disk."""
    from joblib import Parallel, delayed, parallel_config

    with _client(address) as client, parallel_config("dask", client=client):
        parallel = Parallel(-1, batch_size=1, return_as="generator")
        results = parallel(delayed(Job.play)(job, spool) for job in jobs)
        for job, played in zip(jobs, results, strict=True):
            meter.add(job.group.readings)
            if spool:
                played.parcels = [spool.write(parcel.content()) for parcel in played.parcels]
            yield played


@contextmanager
def _client(address: str) -> Iterator[object]:
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(f"Cannot use the Dask scheduler at {address}: {error}") from None
    with client:
        yield client
