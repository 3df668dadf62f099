"""DBSCAN in linear memory. scikit-learn's keeps every neighbourhood, which can be quadratic."""

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError
from tsmon.proximity.distances import Distances, blocks

NOISE = -1


def core_distances(distances: Distances, count: int, min_samples: int) -> Floats:
    """The radius at which each item has `min_samples` neighbours, itself among them."""
    if not isinstance(min_samples, int | np.integer) or min_samples < 1:
        raise InputError(f"min_samples must be a whole number of at least 1, not {min_samples!r}.")
    radii, everything = np.full(count, np.inf), np.arange(count)
    if min_samples <= count:
        for rows in blocks(everything, count):
            table = distances(rows, everything)
            radii[rows] = np.partition(table, min_samples - 1, axis=1)[:, min_samples - 1]
    return radii


def choose_eps(radii: Floats) -> float:
    """The radius past which core distances are outliers by Tukey's fence."""
    if not np.isfinite(radii).all():
        return 0.0
    low, high = np.quantile(radii, [0.25, 0.75])
    return float(high + 1.5 * (high - low))


def dbscan(
    distances: Distances, count: int, eps: float | None = None, min_samples: int = 5
) -> tuple[Ints, Ints, float]:
    """Each item's cluster (NOISE for none), the core items, and `eps`, which is chosen if None."""
    if eps is not None and not 0 <= eps < np.inf:
        raise InputError(f"eps is a distance, so it must be finite and at least 0, not {eps}.")
    radii = core_distances(distances, count, min_samples)
    eps = choose_eps(radii) if eps is None else eps
    is_core, labels, cluster = radii <= eps, np.full(count, NOISE), 0
    for seed in np.flatnonzero(is_core):
        if labels[seed] != NOISE:
            continue
        labels[seed], frontier = cluster, np.array([seed])
        while len(frontier):
            reached = [frontier[:0]]
            for rows in blocks(frontier, count):
                if len(free := np.flatnonzero(labels == NOISE)):
                    reached.append(free[(distances(rows, free) <= eps).any(axis=0)])
                    labels[reached[-1]] = cluster
            frontier = np.concatenate(reached)
            frontier = frontier[is_core[frontier]]
        cluster += 1
    return labels, np.flatnonzero(is_core), eps
