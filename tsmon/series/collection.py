"""Many series, of any lengths, in the one flat layout that kernels read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints, as_floats
from tsmon.errors import InputError
from tsmon.series.checks import band_radius, numbers, points, refuse_channels_first


@dataclass(frozen=True)
class Collection:
    """Series i is `values[starts[i] : starts[i + 1]]`, with each point's channels side by side."""

    values: Floats
    starts: Ints
    channels: int

    @classmethod
    def of(cls, batch: Any, name: str = "X") -> "Collection":
        """From an array shaped (series, length) or (series, length, channels), or a list."""
        if isinstance(batch, Collection):
            return batch
        if _is_ragged(batch):
            return cls.of_tables([points(x, f"{name}[{i}]") for i, x in enumerate(batch)], name)
        array = numbers(batch, name)
        if array.ndim not in (2, 3):
            raise InputError(
                f"{name} must have a row for each series, but its shape is {array.shape}. "
                "Reshape your data: one series x is [x]."
            )
        refuse_channels_first(array[0], f"{name}[0]")
        channels = array.shape[2] if array.ndim == 3 else 1
        return cls(array.reshape(-1), np.arange(len(array) + 1) * array[0].size, channels)

    @classmethod
    def of_tables(cls, tables: Sequence[Floats], name: str = "X") -> "Collection":
        for i, table in enumerate(tables):
            if table.shape[1] != tables[0].shape[1]:
                raise InputError(f"{name}[{i}] and {name}[0] have different numbers of channels.")
        starts = np.cumsum([0, *(table.size for table in tables)])
        return cls(as_floats(np.concatenate(tables)).reshape(-1), starts, tables[0].shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, i: int) -> Floats:
        """One series, shaped (length, channels)."""
        return self.values[self.starts[i] : self.starts[i + 1]].reshape(-1, self.channels)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts) // self.channels

    @property
    def length(self) -> int | None:
        """The length that all series share, if they do."""
        lengths = self.lengths
        return int(lengths[0]) if (lengths == lengths[0]).all() else None

    def stacked(self, purpose: str) -> Floats:
        """All series, shaped (series, length, channels)."""
        if self.length is None:
            raise unequal_lengths(purpose, self.lengths)
        return self.values.reshape(len(self), -1, self.channels)

    def radii(self, radius: float | None) -> Ints:
        """Each series' band radius in samples. A pair uses the greater of its two."""
        lengths, places = np.unique(self.lengths, return_inverse=True)
        return np.array([band_radius(radius, int(length)) for length in lengths])[places]

    def groups(self, most: int | None = None) -> Iterator[Ints]:
        """The series' numbers, in runs of one length and at most `most` series."""
        order = np.argsort(self.lengths, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(self.lengths[order])) + 1):
            size = most or len(group)
            yield from (group[start : start + size] for start in range(0, len(group), size))

    def take(self, members: Ints) -> "Collection":
        if len(members) == len(self) and (members == np.arange(len(self))).all():
            return self
        sizes = self.starts[members + 1] - self.starts[members]
        starts = np.concatenate(([0], np.cumsum(sizes)))
        if (sizes == sizes[0]).all():
            runs = np.lib.stride_tricks.sliding_window_view(self.values, sizes[0])
            return Collection(runs[self.starts[members]].reshape(-1), starts, self.channels)
        return Collection.of_tables([self[i] for i in members])

    def copy(self) -> "Collection":
        """For keeping, since the values may be a view of an array that its owner will reuse."""
        return Collection(self.values.copy(), self.starts, self.channels)

    def map(self, transform: Callable[[Floats], Any]) -> "Collection":
        """Apply a function whose last axis is time to every channel of every series."""
        if self.length is None:
            return Collection.of_tables([transform(self[i].T).T for i in range(len(self))])
        result = np.swapaxes(transform(np.swapaxes(self.stacked(""), 1, 2)), 1, 2)
        starts = np.arange(len(self) + 1) * result[0].size
        return Collection(as_floats(result).reshape(-1), starts, self.channels)

    def unpacked(self) -> Any:
        """As a caller would pass them: an array if lengths agree, and no axis for one channel."""
        tables = [self[i][:, 0] if self.channels == 1 else self[i] for i in range(len(self))]
        return tables if self.length is None else np.array(tables)


def unequal_lengths(purpose: str, lengths: Ints) -> InputError:
    return InputError(
        f"{purpose} needs series of one length, but these have from {lengths.min()} to "
        f"{lengths.max()} points. Resample them, or use DTW."
    )


def _is_ragged(batch: Any) -> bool:
    holds_objects = getattr(batch, "dtype", None) == np.dtype(object) and np.ndim(batch) == 1
    if not (holds_objects or isinstance(batch, list | tuple)) or len(batch) == 0:
        return False
    if not all(hasattr(x, "__len__") and not isinstance(x, str) for x in batch):
        return False
    return holds_objects or len({len(x) for x in batch}) > 1
