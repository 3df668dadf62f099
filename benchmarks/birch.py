"""BIRCH's time and memory in a process of its own, and the quality of its clusters."""

import subprocess
import sys

import numpy as np
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.timing import Figure
from tsmon.tables.cluster import Birch

# A process's peak memory starts at its parent's, so a small one stands between.
LAUNCH = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
FIT = """
import resource, sys, time
import numpy as np
from tsmon.tables.cluster import Birch

def peak():
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit

imports, rng = peak(), np.random.default_rng(0)
shape = int(sys.argv[2]), 10
if sys.argv[1] == "blobs":
    points = rng.normal(size=shape)
    for blob in range(5):
        points[blob::5] += rng.uniform(-10, 10, 10)
else:
    points = rng.uniform(size=shape)
started = time.process_time()
Birch().fit(points)
print(time.process_time() - started, peak(), peak() - imports)
"""


def costs():
    for kind, rows in ("blobs", 100_000), ("uniform noise", 100_000), ("blobs", 1_000_000):
        command = [sys.executable, "-c", LAUNCH, sys.executable, "-c", FIT, kind, str(rows)]
        seconds, peak, growth = map(float, subprocess.check_output(command).split())
        ours = f"{seconds:.2f} s; peak {peak:,.0f} MiB, {growth:,.0f} above the imports"
        yield Figure(f"Default BIRCH on {rows:,} x 10, {kind}", ours)


def quality():
    blobs = [
        datasets.make_blobs(10_000, width, centers=6, cluster_std=spread, random_state=100 + width)
        for width, spread in ((2, 1.0), (5, 2.5), (10, 4.0), (30, 8.0))
    ]
    names = "iris", "wine", "breast_cancer", "digits"
    real = [getattr(datasets, f"load_{name}")(return_X_y=True) for name in names]
    for job, tables in ("4 sets of overlapping blobs", blobs), ("4 real tables", real):
        scores = [
            [adjusted_rand_score(truth, labels) for labels in _both(points, len(set(truth)))]
            for points, truth in tables
        ]
        yield _row(f"BIRCH's mean adjusted Rand index on {job}", *np.mean(scores, axis=0))
    noise = scale(np.random.default_rng(1).uniform(size=(10_000, 10)))
    shares = [
        1 - sum(noise[labels == k].var(axis=0).mean() * (labels == k).mean() for k in range(5))
        for labels in _both(noise, 5)
    ]
    yield _row("Share of variance that 5 BIRCH clusters explain in uniform noise", *shares)


def _both(points, k):
    """scikit-learn's is given our threshold, since its own suits few tables."""
    ours = Birch(k).fit(points)
    theirs = cluster.Birch(threshold=ours.threshold_, n_clusters=k)
    return ours.labels_, theirs.fit_predict(scale(points))


def _row(job, ours, theirs):
    return Figure(job, f"{ours:.3f}", f"scikit-learn {theirs:.3f}")
