"""Jobs through each interface, at one size and at ten times that: what grows faster than it must?

A job is a generator function of a size and an empty folder. It prepares, yields the work that is
to be timed, and then cleans up.
"""

import gc
import multiprocessing
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.bench_interfaces import commands, library, metrics, service
from benchmarks.timing import Figure

JOBS = [*library.JOBS, *commands.JOBS, *service.JOBS, *metrics.JOBS]


@contextmanager
def prepared(job, size):
    with (
        tempfile.TemporaryDirectory(prefix="tsmon-bench-") as folder,
        contextmanager(job)(size, Path(folder)) as work,
    ):
        yield work


def cost(work):
    """CPU seconds, and the MiB by which memory rose. A forked process has a peak of its own."""
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()

    def measure():
        gc.freeze()  # or a collection would walk, and so copy, all that earlier jobs left
        memory, started = psutil.Process().memory_info().rss, time.process_time()
        work()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        answers.put((time.process_time() - started, max(peak - memory, 0) / 2**20))

    process = context.Process(target=measure)
    process.start()
    process.join()
    assert process.exitcode == 0, "the job failed"
    return answers.get()


def figure(title, job, size):
    with prepared(job, size) as work:  # imports and compiles
        work()
    costs = []
    for one in (size, 10 * size):
        with prepared(job, one) as work:
            costs.append(cost(work))
    (small, _), (large, memory) = costs
    return Figure(
        title.format(f"{size:,}, then {10 * size:,}"),
        f"{small:.2f} s, then {large:.2f} s and {memory:,.0f} MiB",
        ratio=large / small,
    )


def figures(data):
    return (figure(*job) for job in JOBS)
