"""Few columns in place of many, where scikit-learn's own cannot take new rows or categories."""

from hashlib import blake2b
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from sklearn.decomposition import KernelPCA
from sklearn.utils import check_random_state

from tsmon.columns import Table, label
from tsmon.proximity.distances import blocks, sample
from tsmon.tables.base import TableTransformer, Within
from tsmon.tables.distances import TableDistance, absent_words, fitted_absent


class LandmarkMDS(TableTransformer):
    """Classical multidimensional scaling: a few columns that keep the distances between rows.

    Args:
        n_components: The number of columns to give.
        metric: Any metric of `TableDistance`.
        landmarks: The most rows from which the map is made. Any row is placed by its distances to
            them.

    Example:
        >>> places = LandmarkMDS(1, "euclidean").fit_transform([[0, 0], [3, 4], [6, 8]])
        >>> abs(places).round(3).tolist()
        [[5.0], [0.0], [5.0]]
    """

    n_components: int = 2
    metric: str = "mixed"
    landmarks: Annotated[int, Within(2, 10_000, whole=True)] = 1000

    def fit(self, X: Table, y: Any = None) -> Self:
        frame = self._learn_schema(X).select(X)
        frame = frame.iloc[sample(len(frame), self.landmarks, seed=0)]
        self.distance_ = TableDistance(self.metric).fit(frame)
        self.map_ = KernelPCA(self.n_components, kernel="precomputed", random_state=0)
        self.map_.fit(-0.5 * self.distance_.transform(frame) ** 2)
        return self

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        parts = [
            self.map_.transform(-0.5 * self.distance_.transform(frame.iloc[rows]) ** 2)
            for rows in blocks(np.arange(len(frame)), len(self.distance_.points_))
        ]
        return pd.DataFrame(np.concatenate(parts), frame.index).add_prefix("mds")


class MinHash(TableTransformer):
    """Signatures whose share of equal cells estimates the Jaccard similarity of two rows.

    A row is a set of column=value items, as for the jaccard distance.

    Args:
        n_hashes: The number of cells in a signature. More give a closer estimate.
        random_state: The seed of the hash functions.

    Example:
        >>> a, b, c = MinHash().fit_transform([["tea", "jam"], ["tea", "jam"], ["ale", "pie"]])
        >>> float((a == b).mean()), float((a == c).mean())
        (1.0, 0.0)
    """

    n_hashes: Annotated[int, Within(1, 4096, whole=True)] = 32
    random_state: Any = 0

    def fit(self, X: Table, y: Any = None) -> Self:
        self.absent_ = {
            c.name: sorted(absent_words(c.categories)) for c in self._learn_schema(X).columns
        }
        random = check_random_state(self.random_state)
        self.seeds_ = random.randint(2**63, size=self.n_hashes, dtype=np.uint64)
        return self

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        none = np.full((1, len(self.seeds_)), 2**32 - 1, np.uint32)
        least = none.repeat(len(frame), axis=0)
        for column in self.schema_.columns:
            values = frame[column.name]
            if column.is_numeric:
                numbers = column.encode(values)
                values = np.where(np.isnan(numbers), np.nan, numbers != 0)
            codes, distinct = pd.factorize(values)
            texts = [label(value) for value in distinct]
            digests = (
                blake2b(f"{column.name}={t}".encode(), digest_size=8).digest() for t in texts
            )
            mixed = np.frombuffer(b"".join(digests), "<u8")[:, None] ^ self.seeds_
            hashes = pd.util.hash_array(mixed.ravel()).reshape(mixed.shape).astype(np.uint32)
            absent = {"0"} if column.is_numeric else fitted_absent(self, column)
            hashes[[text in absent for text in texts]] = none
            np.minimum(least, np.vstack([hashes, none])[codes], out=least)
        return pd.DataFrame(least.astype(np.int64), frame.index).add_prefix("hash")
