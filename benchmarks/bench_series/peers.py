"""One thread, float64, side by side."""

import time

import numpy as np

from benchmarks.timing import Figure, best_time
from tsmon import series


def walks(count, length, seed=0):
    return series.znormalise(
        np.random.default_rng(seed).normal(size=(count, length)).cumsum(axis=1)
    )


def ours(job):
    return best_time(job, 5, time.process_time)


def theirs(job, warm_up, repeats=1):
    """The slow peers compile on a small input, so that the large one need not run twice."""
    warm_up()
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = job()
        times.append(time.process_time() - started)
    return min(times), result


def written(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def beside(job, own, peer, other):
    return Figure(job, written(own), f"{peer} {written(other)}", other / own)


def figures():
    for job in (pairwise, nearest, profile, streaming, sax, k_means, k_shape, single_pairs):
        yield from job()


def pairwise():
    from aeon.distances import dtw_pairwise_distance

    X, Y = walks(200, 256), walks(200, 256, 1)
    for name, radius, window in (("band 10%", 25, 0.1), ("no band", None, None)):
        own, table = ours(lambda r=radius: series.pairwise_distances(X, Y, radius=r))
        other, squares = theirs(
            lambda w=window: dtw_pairwise_distance(X, Y, window=w),
            lambda w=window: dtw_pairwise_distance(X[:2], Y[:2], window=w),
        )
        np.testing.assert_allclose(table**2, squares)
        yield beside(f"Pairwise DTW, 200 x 200 series of length 256, {name}", own, "aeon", other)


def nearest():
    from dtaidistance import dtw

    train, test = walks(500, 256), walks(200, 256, 1)
    model = series.NearestNeighborClassifier(radius=25)
    own, found = ours(lambda: model.fit(train, np.arange(500) % 5).kneighbors(test)[1][:, 0])

    def abandoning(query):
        best, place = np.inf, 0
        for i, known in enumerate(train):
            if (gap := dtw.distance_fast(query, known, window=26, max_dist=best)) < best:
                best, place = gap, i
        return place

    other, expected = theirs(lambda: [*map(abandoning, test)], lambda: abandoning(test[0]))
    np.testing.assert_array_equal(found, expected)
    yield beside("1-NN DTW, 500 train, 200 test, length 256, band 10%", own, "dtaidistance", other)


def profile():
    import pyscamp
    import stumpy

    x, job = walks(1, 32_768)[0], "Matrix profile, 32,768 points, window 128"
    own, found = ours(lambda: series.matrix_profile(x, 128))
    other, expected = theirs(lambda: stumpy.stump(x, 128), lambda: stumpy.stump(x[:500], 128))
    np.testing.assert_allclose(found.distances, expected.P_, atol=1e-6)
    yield beside(job, own, "STUMPY", other)
    other, (distances, _) = best_time(
        lambda: pyscamp.selfjoin(x, 128, threads=1), 2, time.process_time
    )
    # SCAMP excludes one neighbour fewer, and gives its distances in float32.
    assert np.isclose(found.distances, distances, atol=1e-3).mean() > 0.95
    yield beside(job, own, "SCAMP", other)


def streaming():
    import stumpy

    x = walks(1, 6096)[0]
    history, points = x[:4096], x[4096:].tolist()
    stream, peer = series.StreamingProfile(128, 4096), stumpy.stumpi(history, 128)
    stream.extend(history)

    def follow(part):
        for value in part:
            peer.update(value)

    own, _ = theirs(
        lambda: [*map(stream.append, points[9:])], lambda: [*map(stream.append, points[:9])]
    )
    other, _ = theirs(lambda: follow(points[9:]), lambda: follow(points[:9]))
    np.testing.assert_allclose(stream.profile.distances, peer.P_, atol=1e-6)
    job, count = "Streaming profile, 4,096 points of history, each new point", len(points) - 9
    yield beside(job, own / count, "stumpi", other / count)


def sax():
    from aeon.transformations.collection.dictionary_based import SAX

    x = walks(1, 1_000_000)[0]

    def aeon(values):
        """In parts, since all the windows at once would take a gigabyte."""
        parts = np.array_split(np.lib.stride_tricks.sliding_window_view(values, 128), 50)
        form = SAX(8, 4, znormalized=False)
        return np.concatenate([form.fit_transform(part[:, None])[:, 0] for part in parts])

    own, words = ours(lambda: series.SAX(8, 4).sliding(x, 128))
    other, expected = theirs(lambda: aeon(x), lambda: aeon(x[:1000]))
    assert (words != expected).mean() < 1e-5
    yield beside("Sliding SAX, 1M points, window 128", own, "aeon", other)


def k_means():
    from dtaidistance.clustering.kmeans import KMeans

    X = walks(300, 128)

    def dtaidistance(data):
        np.random.seed(0)  # noqa: NPY002 (the peer draws from the global generator)
        model = KMeans(5, dists_options={"use_c": True}, show_progress=False)
        model.fit(data, use_parallel=False)
        return model.means

    own, model = ours(lambda: series.KMeans(5).fit(X))
    other, centres = theirs(lambda: dtaidistance(X), lambda: dtaidistance(X[:30]))
    yield beside("DTW k-means, 300 series of length 128, k = 5", own, "dtaidistance", other)
    yield inertia("k-means", X, model.cluster_centers_, "dtaidistance", centres, "dtw")


def k_shape():
    from tslearn.clustering import KShape

    X = walks(300, 128)
    own, model = ours(lambda: series.KShape(5).fit(X))
    peer = KShape(5, random_state=0)
    other, _ = theirs(lambda: peer.fit(X), lambda: peer.fit(X[:30]))
    yield beside("k-Shape, on the same series", own, "tslearn", other)
    yield inertia("k-Shape", X, model.cluster_centers_, "tslearn", peer.cluster_centers_, "sbd")


def inertia(name, X, own_centres, peer, centres, metric):
    own, other = (
        np.square(series.pairwise_distances(X, np.array(c), metric).min(axis=1)).sum()
        for c in (own_centres, centres)
    )
    return Figure(
        f"Inertia of those {name} clusters (less is better)", f"{own:.4g}", f"{peer} {other:.4g}"
    )


def single_pairs():
    """`dtw_cc.distance` is the bare C call, without the checks of `dtw.distance_fast`."""
    from dtaidistance import dtw_cc

    def each_call(distance, a, b, calls):
        repeats = 5 if calls > 1 else 1
        seconds, found = theirs(
            lambda: [distance(a, b) for _ in range(calls)], lambda: distance(a[:9], b[:9]), repeats
        )
        return seconds / calls, found[0]

    for length, calls in ((16, 20_000), (128, 1000), (20_000, 1)):
        own, found = each_call(series.dtw, *walks(2, length), calls)
        other, expected = each_call(dtw_cc.distance, *walks(2, length), calls)
        np.testing.assert_allclose(found, expected)
        yield beside(f"One DTW call, {length:,} points", own, "dtaidistance's bare C call", other)
