"""Euclidean k-NN beside scikit-learn, and how the time to learn a DTW band grows."""

import time

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.bench_series.peers import beside, ours, walks, written
from benchmarks.timing import Figure
from tsmon import series


def figures(folder):
    yield from euclidean()
    yield from learnt_bands(folder)


def euclidean():
    for kind, count, queries, length, k in (
        ("walks", 500, 200, 256, 1),
        ("walks", 10_000, 2000, 256, 1),
        ("noise", 10_000, 2000, 256, 5),
        ("noise", 20_000, 2000, 24, 5),
        ("noise", 50_000, 5000, 4, 5),
    ):
        shape, random = (count + queries, length), np.random.default_rng(0)
        X, new = np.split(walks(*shape) if kind == "walks" else random.normal(size=shape), [count])
        y = np.arange(count) % 5
        (own, found), (other, expected) = (
            ours(lambda model=model, X=X, y=y, new=new: model.fit(X, y).kneighbors(new)[1])
            for model in (series.NearestNeighborClassifier(k, "euclidean"), KNeighborsClassifier(k))
        )
        np.testing.assert_array_equal(found, expected)
        job = f"Euclidean {k}-NN, {count:,} train, {queries:,} test, {kind} of length {length}"
        yield beside(job, own, "scikit-learn", other)


def cylinders_bells_funnels(count, length, random_labels):
    """Saito's three noisy shapes, with this share of the labels drawn at random."""
    random, times = np.random.default_rng(0), np.linspace(0, 128, length)
    y, start = random.integers(3, size=count), random.uniform(16, 32, (count, 1))
    ramp = (times - start) / random.uniform(32, 96, (count, 1))
    shapes = (
        np.choose(y[:, None], [np.ones(ramp.shape), ramp, 1 - ramp]) * (ramp >= 0) * (ramp <= 1)
    )
    X = random.normal(6, 1, (count, 1)) * shapes + random.normal(size=ramp.shape)
    y = np.where(random.random(count) < random_labels, random.integers(3, size=count), y)
    return series.znormalise(X), y


def learnt_bands(folder):
    def learning_time(X, y):
        started = time.process_time()
        series.NearestNeighborClassifier(radius="learn").fit(X, y)
        return written(time.process_time() - started)

    learning_time(*cylinders_bells_funnels(50, 32, 0.5))  # compiles
    for length, share, counts in (
        (128, 0, (500, 1000, 2000, 8000)),
        (512, 0, (500, 1000, 2000)),
        (32, 0.1, (500, 1000, 2000, 8000)),
        (128, 0.1, (500, 1000, 2000)),
    ):
        times = [learning_time(*cylinders_bells_funnels(n, length, share)) for n in counts]
        sizes = "; ".join(f"{count:,}" for count in counts)
        job = f'`radius="learn"`, {sizes} generated series of length {length}'
        yield Figure(job + f", {share:.0%} of labels random" * bool(share), "; ".join(times))
    for name in ("TwoLeadECG", "MoteStrain"):
        rows = np.vstack([np.loadtxt(path) for path in sorted(folder.glob(f"{name}/*.tsv.gz"))])
        times = [learning_time(part[:, 1:], part[:, 0]) for part in (rows[:500], rows)]
        yield Figure(f'`radius="learn"`, 500; {len(rows):,} series of {name}', "; ".join(times))
