"""k-medoids: clusters whose centres are items themselves."""

from typing import NamedTuple

import numpy as np

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.compiled import kernel
from tsmon.errors import check_choice
from tsmon.proximity.distances import Distances, check_cluster_count, nearest, sample

METHODS = ("auto", "pam", "clara", "clarans")
# PAM's matrix for this many items takes 200 MB.
LARGEST_MATRIX = 5000
_CLARA_SAMPLES = 5
_CLARANS_STARTS, _CLARANS_FAILURES = 2, 250


class Medoids(NamedTuple):
    medoids: Ints  # item numbers, ascending
    labels: Ints  # each item's position in `medoids`
    cost: float  # the sum of each item's distance to its medoid


def k_medoids(
    distances: Distances, count: int, k: int, method: str = "auto", seed: int | None = 0
) -> Medoids:
    """Cluster by a named method. "auto" is PAM while its matrix is small, and then CLARA."""
    check_choice("method", method, METHODS)
    if method == "pam" or (method == "auto" and count <= LARGEST_MATRIX):
        return pam(distances(np.arange(count), np.arange(count)), k, seed=seed)
    return (clarans if method == "clarans" else clara)(distances, count, k, seed=seed)


def pam(matrix: Floats, k: int, restarts: int = 3, seed: int | None = 0) -> Medoids:
    """Medoids that no single swap improves: the best of a greedy start and some random ones.

    Swaps are made as soon as they are found, as in Schubert and Rousseeuw's FasterPAM.
    """
    matrix, k = as_floats(matrix), check_cluster_count(k, len(matrix))
    random = np.random.default_rng(seed)
    starts = [_greedy_start(matrix, k)]
    starts += [random.choice(len(matrix), k, replace=False) for _ in range(restarts)]
    results = []
    for medoids in starts:
        _swap_until_stable(matrix, medoids)
        medoids.sort()
        to_medoids = matrix[medoids]
        results.append(_result(medoids, to_medoids.argmin(axis=0), to_medoids.min(axis=0)))
    return min(results, key=lambda result: result.cost)


def clara(distances: Distances, count: int, k: int, seed: int | None) -> Medoids:
    """PAM on samples, each with the best medoids so far, judged on every item."""
    k, random = check_cluster_count(k, count), np.random.default_rng(seed)
    results: list[Medoids] = []
    for _ in range(_CLARA_SAMPLES):
        items = sample(count, 500 + 10 * k, random)
        if results:
            items = np.union1d(items, min(results, key=lambda result: result.cost).medoids)
        medoids = items[pam(distances(items, items), k, restarts=0).medoids]
        results.append(_result(medoids, *nearest(distances, np.arange(count), medoids)))
    return min(results, key=lambda result: result.cost)


def clarans(distances: Distances, count: int, k: int, seed: int | None) -> Medoids:
    """Try random items as medoids, until many of them in a row have brought no gain."""
    k, random = check_cluster_count(k, count), np.random.default_rng(seed)
    everything, results = np.arange(count), []
    for _ in range(_CLARANS_STARTS):
        medoids = random.choice(count, k, replace=False)
        to_medoids = as_floats(distances(medoids, everything)).copy()
        ranks, failures = _two_nearest(to_medoids), 0
        while failures < _CLARANS_FAILURES:
            items = sample(count, 32, random)
            for item, to_item in zip(items, as_floats(distances(items, everything)), strict=True):
                place = -1 if item in medoids else _best_swap(to_item, k, *ranks)
                failures += 1
                if place >= 0:
                    medoids[place], to_medoids[place] = item, to_item
                    ranks, failures = _two_nearest(to_medoids), 0
        order = np.argsort(medoids)
        results.append(_result(medoids[order], to_medoids[order].argmin(axis=0), ranks[1]))
    return min(results, key=lambda result: result.cost)


def _result(medoids: Ints, labels: Ints, gaps: Floats) -> Medoids:
    labels[medoids] = np.arange(len(medoids))  # equal items must not leave a cluster empty
    return Medoids(medoids, labels, float(gaps.sum()))


@kernel
def _greedy_start(matrix: Floats, k: int) -> Ints:
    medoids, gaps = np.empty(k, np.int64), np.full(len(matrix), np.inf)
    taken = np.zeros(len(matrix), np.bool_)
    for place in range(k):
        best, least = -1, np.inf
        for item in range(len(matrix)):
            cost = 0.0
            for other in range(len(matrix)):
                cost += min(gaps[other], matrix[item, other])
            if not taken[item] and (best < 0 or cost < least):
                best, least = item, cost
        medoids[place], taken[best] = best, True
        for other in range(len(matrix)):
            gaps[other] = min(gaps[other], matrix[best, other])
    return medoids


def _swap_until_stable(matrix: Floats, medoids: Ints) -> None:
    item = 0
    while True:
        item, place = _next_swap(matrix, item, medoids, *_two_nearest(matrix[medoids]))
        if place < 0:
            return
        medoids[place] = item


@kernel
def _next_swap(
    matrix: Floats, start: int, medoids: Ints, labels: Ints, first: Floats, second: Floats
) -> tuple[int, int]:
    for step in range(len(matrix)):
        item = (start + step) % len(matrix)
        place = _best_swap(matrix[item], len(medoids), labels, first, second)
        if place >= 0 and item not in medoids:
            return item, place
    return start, -1


@kernel
def _two_nearest(to_medoids: Floats) -> tuple[Ints, Floats, Floats]:
    k, count = to_medoids.shape
    labels = np.zeros(count, np.int64)
    first = np.full(count, np.inf)
    second = np.full(count, np.inf)
    for place in range(k):
        for item in range(count):
            gap = to_medoids[place, item]
            if gap < first[item]:
                labels[item], first[item], second[item] = place, gap, first[item]
            elif gap < second[item]:
                second[item] = gap
    return labels, first, second


@kernel
def _best_swap(to_item: Floats, k: int, labels: Ints, first: Floats, second: Floats) -> int:
    """The medoid that it pays most to replace with this item, or -1 if none pays."""
    losses, gain, cost = np.zeros(k), 0.0, 0.0
    for other in range(len(to_item)):
        kept = min(to_item[other], first[other])
        gain += first[other] - kept
        losses[labels[other]] += min(to_item[other], second[other]) - kept
        cost += first[other]
    best = 0
    for place in range(k):
        best = place if losses[place] < losses[best] else best
    # A gain within rounding could send the search round in circles.
    return best if gain - losses[best] > 1e-11 * cost else -1
