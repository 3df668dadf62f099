"""Peer groups, from the shapes of several past windows."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from tsmon.arrays import Floats, Ints, as_floats, as_ints

NO_GROUP = -1
SMALLEST = 3  # of two that part, there is no telling which one left

_SAMPLE = 1000  # series that are clustered; the rest join the nearest group
_RELATED = 0.5  # the least correlation of look-alikes
_GAP = 1.5  # between the heights of two merges, for the tree to be cut there
_MOST_GROUPS = 50
_ALIKE = 0.15  # root mean square distance in standard units, within which nothing is split


def peer_groups(shapes: Floats, wanted: int | None = None) -> Ints:
    """A group for each row, by Ward's method. NaN is a gap.

    Series that have too few look-alikes, such as those with nothing but noise, are one more group.
    """
    known = ~np.isnan(shapes)
    filled, counts = np.where(known, shapes, 0), known.sum(axis=1)
    groups = np.full(len(shapes), NO_GROUP)
    if len(shapes) < SMALLEST:
        return groups
    sample = filled[counts >= 0.75 * np.median(counts)]
    if len(sample) > _SAMPLE:
        sample = np.random.default_rng(0).choice(sample, _SAMPLE, replace=False)
    sample = sample[(_correlations(sample, sample) >= _RELATED).sum(axis=1) >= SMALLEST]
    if len(sample) >= SMALLEST:
        tree = linkage(pdist(sample) / np.sqrt(counts.max()), "ward")
        labels = fcluster(tree, wanted or _natural_count(tree[::-1, 2]), "maxclust")
        large = np.flatnonzero(np.bincount(labels) >= SMALLEST)
        if len(large):
            centres = np.array([sample[labels == label].mean(axis=0) for label in large])
            likeness = _correlations(shapes, centres)
            groups = np.where(likeness.max(axis=1) >= _RELATED, likeness.argmax(axis=1), NO_GROUP)
    # The rest take the number 0, and so do those whose group has come out too small.
    groups = np.where(np.bincount(groups + 1)[groups + 1] >= SMALLEST, groups + 1, 0)
    return as_ints(np.where(np.bincount(groups)[groups] >= SMALLEST, groups, NO_GROUP))


def _correlations(shapes: Floats, others: Floats) -> Floats:
    """Over the steps that each of `shapes` has. Both are centred already."""
    known = ~np.isnan(shapes)
    filled = np.where(known, shapes, 0)
    norms = np.square(filled).sum(axis=1)[:, None] * (known @ np.square(others).T)
    return as_floats(filled @ others.T / np.sqrt(norms + 1e-12))


def _natural_count(heights: Floats) -> int:
    """The finest cut with a clear gap. `heights` are the merges', highest first."""
    heights = np.maximum(heights[: min(_MOST_GROUPS, (len(heights) + 1) // 2)], _ALIKE)
    gaps = np.flatnonzero(heights[:-1] >= _GAP * heights[1:])
    return int(gaps[-1]) + 2 if len(gaps) else 1
