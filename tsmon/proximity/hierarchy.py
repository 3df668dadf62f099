"""Agglomerative clustering by SciPy, fed from any distances."""

from dataclasses import dataclass

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.errors import check_choice
from tsmon.proximity.distances import Distances, blocks, check_cluster_count, nearest, sample

LINKAGES = ("single", "complete", "average", "ward")
# SciPy's two copies of the distances between this many items take 800 MB.
LARGEST_TREE = 10_000


@dataclass(frozen=True)
class Dendrogram:
    """SciPy's linkage matrix over `leaves`, and the leaf that stands for each item."""

    merges: Floats
    leaves: Ints
    leaf_of: Ints

    def cut(self, k: int) -> Ints:
        """Each item's cluster once the last k - 1 merges are undone."""
        from scipy.cluster.hierarchy import fcluster

        if check_cluster_count(k, len(self.leaves)) == len(self.leaves):
            return self.leaf_of.copy()
        # Cutting by merge order gives exactly k clusters even where heights are tied.
        ranked = self.merges.copy()
        ranked[:, 2] = np.arange(len(ranked))
        return self._labels(fcluster(ranked, len(ranked) - k, "distance"))

    def cut_at(self, height: float) -> Ints:
        """Each item's cluster once the merges above `height` are undone."""
        return self.cut(1 + int((self.merges[:, 2] > height).sum()))

    def _labels(self, of_leaves: Ints) -> Ints:
        """Clusters numbered from 0 in the order of their first items."""
        _, firsts, labels = np.unique(
            of_leaves[self.leaf_of], return_index=True, return_inverse=True
        )
        return np.argsort(np.argsort(firsts))[labels]


def agglomerate(
    distances: Distances,
    count: int,
    linkage: str = "average",
    most: int = LARGEST_TREE,
    seed: int | None = 0,
) -> Dendrogram:
    """Merge items into a tree. Past `most` items, a sample is merged and the rest join their
    nearest leaf, so that memory stays bounded."""
    from scipy.cluster import hierarchy

    check_choice("linkage", linkage, LINKAGES)
    leaves = sample(count, most, seed)
    size, leaf_of = len(leaves), np.zeros(count, np.int64)
    leaf_of[leaves] = np.arange(size)
    if size < count:
        rest = np.setdiff1d(np.arange(count), leaves)
        leaf_of[rest] = nearest(distances, rest, leaves)[0]
    condensed, filled = np.empty(size * (size - 1) // 2), 0
    # Short blocks compute little of the lower triangle.
    for rows in blocks(np.arange(size), max(size, 2**16)):
        table = distances(leaves[rows], leaves[rows[0] :])
        upper = table[np.triu(np.ones(table.shape, np.bool_), 1)]
        condensed[filled : filled + len(upper)] = upper
        filled += len(upper)
    merges = hierarchy.linkage(condensed, linkage) if size > 1 else np.empty((0, 4))
    return Dendrogram(merges, leaves, leaf_of)
