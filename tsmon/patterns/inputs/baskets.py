"""Baskets of items, held as arrays of codes."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tsmon.arrays import Bools, Ints
from tsmon.compiled import kernel
from tsmon.errors import InputError, suggest
from tsmon.patterns.codes import Codes, offsets_of


@dataclass(frozen=True, eq=False, repr=False)
class Baskets:
    """Baskets as arrays of item codes, which every itemset miner takes.

    `load_baskets`, `table_baskets` and `long_baskets` make them. They iterate as lists of items.

    Args:
        offsets: Basket `b` holds `codes[offsets[b]:offsets[b + 1]]`.
        codes: The items of all the baskets, end to end. No basket holds a code twice.
        items: The item that each code stands for.
        counts: How many baskets hold each code.

    Example:
        >>> from tsmon.patterns import table_baskets
        >>> baskets = table_baskets({"tea": [1, 1], "jam": [0, 1]})
        >>> list(baskets), baskets.counts.tolist()
        ([['tea'], ['tea', 'jam']], [2, 1])
    """

    offsets: Ints
    codes: Codes
    items: list[Hashable]
    counts: Ints

    @classmethod
    def from_codes(cls, offsets: Ints, codes: Codes, items: list[Hashable]) -> Self:
        """Takes over both arrays, and drops the repeats within each basket."""
        counts = _drop_repeats(offsets, codes, len(items))
        return cls(offsets, codes[: offsets[-1]], items, counts)

    @classmethod
    def from_pairs(cls, owners: Ints, codes: Ints, items: list[Hashable], total: int) -> Self:
        """`total` baskets, from a basket number and an item code for each purchase."""
        offsets = offsets_of(np.bincount(owners, minlength=total))
        ordered = codes[np.argsort(owners, kind="stable")].astype(np.int32)
        return cls.from_codes(offsets, ordered, items)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Hashable]]:
        for start, end in pairwise(self.offsets.tolist()):
            yield [self.items[code] for code in self.codes[start:end].tolist()]

    def __repr__(self) -> str:
        return f"<{len(self):,} baskets of {len(self.items):,} items>"

    @cached_property
    def code_of(self) -> dict[Hashable, int]:
        return {item: code for code, item in enumerate(self.items)}

    def codes_of(self, items: Iterable[Hashable]) -> list[int]:
        """The distinct codes of items that the user named."""
        wanted = [items] if isinstance(items, str) else list(dict.fromkeys(items))
        for item in wanted:
            if item not in self.code_of:
                hint = suggest(str(item), map(str, self.items))
                raise InputError(f"No basket holds the item {item!r}. {hint}")
        return [self.code_of[item] for item in wanted]

    def keep_baskets(self, chosen: Bools) -> Self:
        lengths = np.diff(self.offsets)
        codes = self.codes[np.repeat(chosen, lengths)]
        return self.from_codes(offsets_of(lengths[chosen]), codes, self.items)

    def keep_items(self, order: Ints) -> Self:
        """Only the items with these codes, numbered again in this order."""
        renumbered = np.full(len(self.items), -1, np.int32)
        renumbered[order] = np.arange(len(order))
        offsets, codes = _renumber(self.offsets, self.codes, renumbered)
        items = [self.items[code] for code in order.tolist()]
        return type(self)(offsets, codes, items, self.counts[order])


def ancestors_of(item: Hashable, hierarchy: Mapping[Any, Any]) -> list[Hashable]:
    """The item's group, that group's group, and so on."""
    line = [item]
    while (parent := hierarchy.get(line[-1])) is not None:
        if parent in line:
            raise InputError(f"The hierarchy puts {parent!r} inside itself.")
        line.append(parent)
    return line[1:]


def with_ancestors(baskets: Baskets, hierarchy: Mapping[Any, Any]) -> Baskets:
    """The same baskets, each also holding every group that its items belong to."""
    known = dict(baskets.code_of)
    lines = [
        [known.setdefault(name, len(known)) for name in (item, *ancestors_of(item, hierarchy))]
        for item in baskets.items
    ]
    starts = offsets_of(map(len, lines))
    sizes = np.diff(starts)[baskets.codes]
    ends = offsets_of(sizes)
    places = np.arange(ends[-1]) + np.repeat(starts[baskets.codes] - ends[:-1], sizes)
    codes = np.array([code for line in lines for code in line], np.int32)[places]
    return Baskets.from_codes(ends[baskets.offsets], codes, list(known))


@kernel
def _drop_repeats(offsets: Ints, codes: Codes, n_items: int) -> Ints:
    counts = np.zeros(n_items, np.int64)
    last_basket = np.full(n_items, -1, np.int64)
    start = written = 0
    for basket in range(len(offsets) - 1):
        for at in range(start, offsets[basket + 1]):
            code = np.uint32(codes[np.uint64(at)])
            if last_basket[code] != basket:
                last_basket[code] = basket
                counts[code] += 1
                codes[np.uint64(written)] = code
                written += 1
        start = offsets[basket + 1]
        offsets[basket + 1] = written
    return counts


@kernel
def _renumber(offsets: Ints, codes: Codes, renumbered: Codes) -> tuple[Ints, Codes]:
    new_offsets = np.zeros(len(offsets), np.int64)
    new_codes = np.empty(len(codes), np.int32)
    written = 0
    for basket in range(len(offsets) - 1):
        for at in range(offsets[basket], offsets[basket + 1]):
            code = renumbered[np.uint32(codes[np.uint64(at)])]
            new_codes[np.uint64(written)] = code
            written += code >= 0
        new_offsets[basket + 1] = written
    return new_offsets, new_codes[:written]
