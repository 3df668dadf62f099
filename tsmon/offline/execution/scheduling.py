"""Jobs over cores with joblib, or over hosts with Dask. Results come in the order of the jobs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from tsmon.engine.processor import Points
from tsmon.errors import ServiceError, import_extra
from tsmon.offline.execution.jobs import Job, JobOutput
from tsmon.offline.inputs.spool import Spool
from tsmon.offline.parallel import in_parallel, worth_processes
from tsmon.offline.progress import Meter, Progress
from tsmon.threads import thread_count

_CONNECT_SECONDS = 10


def run_all(
    jobs: Sequence[Job],
    *,
    keep_points: bool,
    on_points: Callable[[Job, Points], object] | None,
    progress: Progress | None,
    n_jobs: int | None,
    cluster: str | None,
) -> Iterator[JobOutput]:
    sizes = [job.group.readings for job in jobs]
    total, threads = sum(sizes), thread_count(n_jobs)
    meter = Meter(progress, total)
    if not cluster:  # an input that outweighs the others shards its series over more threads
        jobs = [
            replace(job, threads=max(round(threads * size / total), 1))
            for job, size in zip(jobs, sizes, strict=True)
        ]
    if min(threads, len(jobs)) <= 1 and not cluster:
        spool = Spool() if keep_points else None
        for job in jobs:
            yield job.run(spool, partial(on_points, job) if on_points else None, meter.add)
        return

    # Points wait in a spool for their job's turn, so that the output does not depend on timing.
    spool = Spool() if keep_points or on_points else None
    if cluster or (worth_processes(sizes, n_jobs) and not jobs[0].build):
        results = _elsewhere(jobs, spool, meter, threads, cluster)
    else:
        calls = (partial(job.run, spool, None, meter.add) for job in jobs)
        results = in_parallel(calls, threads, require="sharedmem")
    for job, output in zip(jobs, results, strict=True):
        if on_points:
            for entry in output.entries:
                on_points(job, entry.points())
        if not keep_points:
            output.entries.clear()
        yield output


def _elsewhere(
    jobs: Sequence[Job], spool: Spool | None, meter: Meter, processes: int, cluster: str | None
) -> Iterator[JobOutput]:
    """Each job carries its rows, so the workers need no shared disk."""
    calls = (partial(job.run, spool) for job in jobs)
    results = _on_cluster(calls, cluster) if cluster else in_parallel(calls, processes)
    for job, output in zip(jobs, results, strict=True):
        meter.add(job.group.readings)
        if spool:
            output.entries = [spool.adopt(entry) for entry in output.entries]
        yield output


def _on_cluster(calls: Iterable[Callable[[], JobOutput]], address: str) -> Iterator[JobOutput]:
    from joblib import parallel_config

    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(f"Cannot use the Dask scheduler at {address}: {error}") from None
    with client, parallel_config("dask", client=client):
        yield from in_parallel(calls, -1, batch_size=1)
