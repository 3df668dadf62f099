"""Distances on demand, so that no method has to hold all of them."""

from collections.abc import Callable, Iterator

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError

# Gives the (len(rows), len(columns)) distances between the items with those numbers.
Distances = Callable[[Ints, Ints], Floats]

BLOCK_CELLS = 2**22


def from_matrix(matrix: Floats) -> Distances:
    return lambda rows, columns: matrix[np.ix_(rows, columns)]


def blocks(rows: Ints, width: int) -> Iterator[Ints]:
    """Runs of rows whose distances to `width` columns take a bounded amount of memory."""
    height = max(1, BLOCK_CELLS // max(1, width))
    return (rows[start : start + height] for start in range(0, len(rows), height))


def nearest(distances: Distances, rows: Ints, columns: Ints) -> tuple[Ints, Floats]:
    """For each row, the position in `columns` of its nearest item, and the distance to it."""
    # With few columns, the copies of a block's own rows would take more room than its distances.
    tables = (distances(block, columns) for block in blocks(rows, max(len(columns), 512)))
    places, gaps = zip(*((t.argmin(axis=1), t.min(axis=1)) for t in tables), strict=True)
    return np.concatenate(places), np.concatenate(gaps)


def sample(count: int, most: int, seed: int | np.random.Generator | None) -> Ints:
    """Every item number, or `most` of them at random, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def check_cluster_count(k: object, count: int) -> int:
    if not isinstance(k, int | np.integer) or not 1 <= k <= count:
        raise InputError(
            f"n_clusters must be a whole number from 1 to n_samples={count}, not {k!r}."
        )
    return int(k)
