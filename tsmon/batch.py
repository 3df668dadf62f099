"""Readings as columns: what readers and codecs make, and what monitors take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, count, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Bools, Floats, Ints

SECOND = 1_000_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
VALUE = "value"
# The bits of a NaN that says that its series has ended. Prometheus' own marker is a signalling NaN.
STALE_BITS = 0x7FF8_0000_0000_0002
STALE = float(np.int64(STALE_BITS).view(np.float64))


def is_row_number(time: int) -> bool:
    """For a stored time with no word on its kind. As nanoseconds, these are minutes into 1970."""
    return 0 <= time < 10**12


def is_stale(values: Floats) -> Bools:
    return np.asarray(values, np.float64).view(np.int64) == STALE_BITS  # type: ignore[no-any-return]


def series_name(key: str | None, field: str, source: str) -> str:
    """
    >>> [series_name(key, field, "file") for key in ("pump", None) for field in ("flow", "value")]
    ['pump/flow', 'pump', 'flow', 'file']
    """
    if field == VALUE:
        return source if key is None else key
    return field if key is None else f"{key}/{field}"


@dataclass(frozen=True)
class Batch:
    """Rows in arrival order. Row `i` belongs to the key `names[codes[i]]`.

    With no key column, `keyed` is false and `names` holds the file's or the topic's name.

    Args:
        names: The keys.
        codes: For each row, the place of its key in `names`.
        times: Each row's time, in nanoseconds since 1970 in UTC.
        values: The readings, rows by columns. NaN is a missing one.
        columns: The names of those columns.
        event_ids: Each row's id, as integers or as strings in an array of objects.
        tags: Further keys and categories, each with a value for every row.
        keyed: Whether the rows had a key.
        timed: Whether `times` are times, and not row numbers.
        ordered: A promise that no series will bring an earlier time, so times can serve as a clock.
        by_field: Whether the columns were found, not listed, so that `series_name` applies.
        sparse: Whether NaN stands for a field that the record does not have.
        entities: The entities of series whose names do not tell them.

    Example:
        >>> flows = np.array([[4.5], [4.7]])
        >>> batch = Batch(["pump"], np.array([0, 0]), np.array([0, 10**9]), flows, ("flow",))
        >>> len(batch), batch.columns
        (2, ('flow',))
    """

    names: Sequence[str]
    codes: Ints
    times: Ints
    values: Floats
    columns: tuple[str, ...] = ("value",)
    event_ids: NDArray[Any] | None = None
    tags: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    keyed: bool = True
    timed: bool = True
    ordered: bool = False
    by_field: bool = False
    sparse: bool = False
    entities: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.times)

    @property
    def layout(self) -> tuple[tuple[str, ...], bool, bool, bool]:
        """What batches must share to be joined."""
        return self.columns, self.keyed, self.by_field, self.sparse

    @classmethod
    def empty(cls) -> Self:
        return cls([], np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 1)))

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return replace(
            self,
            codes=self.codes[rows],
            times=self.times[rows],
            values=self.values[rows],
            event_ids=None if self.event_ids is None else self.event_ids[rows],
            tags={name: column[rows] for name, column in self.tags.items()},
        )

    @property
    def _source(self) -> str:
        return self.names[0] if self.names else VALUE

    @property
    def _is_by_column(self) -> bool:
        is_bare = self.columns == (VALUE,) or not self.by_field
        return len(self.columns) == 1 and not self.sparse and is_bare

    def _series_names(self, keys: Sequence[str | None]) -> list[str]:
        if self.by_field:
            source = self._source
            return [series_name(key, column, source) for key in keys for column in self.columns]
        return [c if key is None else f"{key}/{c}" for key in keys for c in self.columns]

    def series_of(self, code: int) -> list[str]:
        """The names that `by_column` gives to the series of one key."""
        if self._is_by_column or not self.columns:
            return [self.names[code]]
        return self._series_names([self.names[code] if self.keyed else None])

    def stated_entities(self) -> Mapping[str, str]:
        """With no key, the source is the entity of every column."""
        return self.entities if self.keyed else self.take(slice(0)).by_column().entities

    def by_column(self) -> Self:
        """One row a reading, each column as a series of its own."""
        if self._is_by_column:
            return self
        width = len(self.columns)
        names = self._series_names(self.names if self.keyed else [None])
        codes = self.codes if self.keyed else np.zeros_like(self.codes)
        every = replace(
            self,
            names=names,
            codes=(codes[:, None] * width + np.arange(width)).ravel(),
            times=self.times.repeat(width),
            values=self.values.reshape(-1, 1),
            columns=("value",),
            event_ids=None if self.event_ids is None else self.event_ids.repeat(width),
            tags={name: column.repeat(width) for name, column in self.tags.items()},
            keyed=True,
            by_field=False,
            sparse=False,
            entities=self.entities if self.keyed else dict.fromkeys(names, self._source),
        )
        if not self.sparse:
            return every
        kept = ~np.isnan(self.values)
        if VALUE in self.columns:  # a record with no reading at all is a missing one
            kept[:, self.columns.index(VALUE)] |= ~kept.any(axis=1)
        return every.take(kept.ravel())


def merge_names(tables: Sequence[Sequence[str]]) -> tuple[list[str], list[Ints]]:
    """The distinct names in order; and for each table, the places of its names among them."""
    first_places: dict[str, int] = {}
    every = map(first_places.setdefault, chain.from_iterable(tables), count())
    ends = list(accumulate(map(len, tables)))
    firsts = np.fromiter(every, np.int64, ends[-1])
    codes = ((firsts == np.arange(len(firsts))).cumsum() - 1)[firsts]
    return list(first_places), [codes[start:stop] for start, stop in pairwise([0, *ends])]


def concatenate(batches: Sequence[Batch]) -> Batch:
    """The rows of batches that have the same columns, one after another."""
    filled = [batch for batch in batches if len(batch)]
    if len(filled) <= 1:
        return (filled or batches or [Batch.empty()])[0]
    names, places = merge_names([batch.names for batch in filled])
    event_ids = None
    if any(batch.event_ids is not None for batch in filled):
        event_ids = np.concatenate(
            [np.full(len(b), None) if b.event_ids is None else b.event_ids for b in filled]
        )
    return replace(
        filled[0],
        names=names,
        codes=np.concatenate([own[b.codes] for own, b in zip(places, filled, strict=True)]),
        times=np.concatenate([batch.times for batch in filled]),
        values=np.concatenate([batch.values for batch in filled]),
        event_ids=event_ids,
        tags={
            tag: np.concatenate([b.tags[tag] if tag in b.tags else [None] * len(b) for b in filled])
            for tag in dict.fromkeys(tag for batch in filled for tag in batch.tags)
        },
        ordered=False,
        entities={series: of for b in reversed(filled) for series, of in b.entities.items()},
    )
