"""Peer groups, from the shapes of several past windows."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from tsmon.arrays import Floats, Ints, as_floats, as_ints

NO_GROUP = -1
SMALLEST = 3  # of two that part, there is no telling which one left

_SAMPLE = 1000  # series that are clustered at a time; others join the nearest group
_ROUNDS = 20
_RELATED = 0.5  # the least correlation of look-alikes
_GAP = 1.5  # between the heights of two merges, for the tree to be cut there
_ALIKE = 0.15  # root mean square distance in standard units, within which nothing is split


def peer_groups(shapes: Floats, wanted: int | None = None) -> Ints:
    """A group for each row of z-normalised shapes. NaN is a gap.

    Series that have too few look-alikes, such as those with nothing but noise, are one more group.
    """
    groups = np.zeros(len(shapes), np.int64)  # 0 for the rest
    # A sample may miss a small group, so those left over get another round.
    for _ in range(1 if wanted else _ROUNDS):
        rest = np.flatnonzero(groups == 0)
        if len(rest) < SMALLEST or not len(centres := _centres(shapes[rest], wanted)):
            break
        likeness = _correlations(shapes[rest], centres)
        found = np.where(likeness.max(axis=1) >= _RELATED, likeness.argmax(axis=1) + 1, 0)
        placed = (found > 0) & (np.bincount(found)[found] >= SMALLEST)
        if not placed.any():
            break
        groups[rest[placed]] = groups.max() + found[placed]
    return as_ints(np.where(np.bincount(groups)[groups] >= SMALLEST, groups, NO_GROUP))


def _centres(shapes: Floats, wanted: int | None) -> Floats:
    """Of the clusters that Ward's method finds among the series with the fewest gaps."""
    counts = (~np.isnan(shapes)).sum(axis=1)
    rows = np.flatnonzero(counts >= 0.75 * np.median(counts))
    if len(rows) > _SAMPLE:
        # Runs of neighbours, since rows come by name, and peers are often named alike.
        rows = rows[np.arange(len(rows)) // 50 % -(-len(rows) // _SAMPLE) == 0]
    sample = np.nan_to_num(shapes[rows])
    units = sample / (np.linalg.norm(sample, axis=1, keepdims=True) + 1e-12)
    correlations = units @ units.T
    related = (correlations >= _RELATED).sum(axis=1) >= SMALLEST
    if related.sum() < SMALLEST:
        return sample[:0]
    likeness = squareform(correlations[np.ix_(related, related)], checks=False)
    tree = linkage(np.sqrt(2 * np.maximum(1 - likeness, 0)), "ward")
    labels = fcluster(tree, wanted or _natural_count(tree[::-1, 2]), "maxclust")
    large, sample = np.flatnonzero(np.bincount(labels) >= SMALLEST), sample[related]
    return as_floats([sample[labels == label].mean(axis=0) for label in large])


def _correlations(shapes: Floats, centres: Floats) -> Floats:
    """Over the steps that each of `shapes` has."""
    filled, known = np.nan_to_num(shapes), 1.0 - np.isnan(shapes)
    norms = np.square(filled).sum(axis=1)[:, None] * (known @ np.square(centres).T)
    return as_floats(filled @ centres.T / np.sqrt(norms + 1e-12))


def _natural_count(heights: Floats) -> int:
    """The finest cut with a clear gap. `heights` are the merges', highest first."""
    heights = np.maximum(heights[: (len(heights) + 1) // 2], _ALIKE)
    gaps = np.flatnonzero(heights[:-1] >= _GAP * heights[1:])
    return int(gaps[-1]) + 2 if len(gaps) else 1
