"""What a second thread gives, and how soon a new process answers. Both need an idle machine."""

import subprocess
import sys

import numpy as np

from benchmarks.bench_series.peers import walks, written
from benchmarks.timing import Figure, best_time
from tsmon import series

FIRST_RESULTS = {
    "DTW": "s.dtw([1, 2, 3], [1, 3])",
    "matrix profile": "s.matrix_profile([1, 2, 4, 3] * 50, 8)",
    "1-NN": "s.NearestNeighborClassifier().fit([[1, 2], [2, 1]], [0, 1]).predict([[1, 3]])",
}


def figures():
    X, Y, x = walks(200, 256), walks(200, 256, 1), walks(1, 65_536)[0]
    train, test, labels = walks(2000, 256), walks(1000, 256, 1), np.arange(2000) % 5
    jobs = {
        "pairwise DTW, no band": lambda n: series.pairwise_distances(X, Y, n_jobs=n),
        "1-NN DTW, 2,000 train, 1,000 test": lambda n: (
            series.NearestNeighborClassifier(radius=25, n_jobs=n).fit(train, labels).predict(test)
        ),
        "matrix profile, 65,536 points": lambda n: series.matrix_profile(x, 128, n_jobs=n),
    }
    for name, job in jobs.items():
        one, two = (best_time(lambda job=job, n=n: job(n))[0] for n in (1, 2))
        yield Figure(
            f"Wall time on two threads: {name}",
            written(two),
            f"one thread {written(one)}",
            one / two,
        )
    for name, call in FIRST_RESULTS.items():
        command = [sys.executable, "-c", f"import tsmon.series as s; {call}"]
        seconds, _ = best_time(lambda c=command: subprocess.run(c, check=True), 2)
        yield Figure(
            f"Wall time to a new process's first result, with kernels cached: {name}",
            written(seconds),
        )
