"""Frequent sequences: steps that come in the same order in many records."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from tsmon.arrays import Ints, as_ints
from tsmon.errors import InputError
from tsmon.patterns.codes import as_rows, encode_lists, encode_packed, offsets_of, owners_of
from tsmon.patterns.limits import at_least, least_count, stop_at_limit
from tsmon.patterns.sequences.prefixspan import plain_search, ranged_search

if TYPE_CHECKING:
    from tsmon.patterns.events import EventLog, Span

SEQUENCE_LIMIT = 2_000_000

Pattern = tuple[Hashable, ...]


@dataclass(frozen=True)
class Sequences:
    """Sequences of timed events, which `long_sequences` makes for `frequent_sequences`.

    Args:
        log: The events, with a group for each sequence.
        total: How many sequences there are, counting the empty ones.

    Example:
        >>> import pandas as pd
        >>> from tsmon.patterns import long_sequences
        >>> visits = pd.DataFrame({"user": [1, 1, 2], "page": ["home", "cart", "home"]})
        >>> frequent_sequences(long_sequences(visits, "user", "page"), 1.0)
        [(('home',), 2)]
    """

    log: "EventLog"
    total: int

    def __len__(self) -> int:
        return self.total


def frequent_sequences(
    sequences: Sequences | Iterable[Any],
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    min_gap: "Span | None" = None,
    max_gap: "Span | None" = None,
    min_length: int = 1,
    max_length: int | None = None,
    limit: int = SEQUENCE_LIMIT,
) -> list[tuple[Pattern, int]]:
    """Find the steps that many sequences take in the same order, by PrefixSpan.

    Args:
        sequences: Lists of steps, or `Sequences`. A step is an item, or a set or list of items that
            come together.
        min_support: The least share of the sequences that hold a pattern, above 0 and up to 1.
        min_count: The minimum as a count, in place of `min_support`.
        min_gap: The least time between a pattern's steps. Without times it counts steps, and
            neighbours are 1 apart.
        max_gap: The most time between a pattern's steps, in the same units.
        min_length: The fewest items in a pattern.
        max_length: The most items in a pattern. None sets no bound.
        limit: The most patterns to find before `TooManyPatternsError` is raised.

    Returns:
        Each pattern with the number of sequences that hold it, most frequent first. A step of
        several items is a frozenset.

    Example:
        >>> frequent_sequences([list("abc"), list("ac"), list("ca")], min_count=2, min_length=2)
        [(('a', 'c'), 2)]
    """
    rows = sequences if isinstance(sequences, Sequences) else as_rows(sequences, "sequence")
    least = least_count(min_support, min_count, len(rows))
    min_length = at_least(1, min_length, "min_length")
    longest = 2**62 if max_length is None else at_least(min_length, max_length, "max_length")
    bounds = least, longest, float(at_least(1, limit, "limit"))
    any_gap = min_gap is None and max_gap is None
    if isinstance(rows, list) and any_gap and (packed := encode_packed(rows)):
        offsets, codes, names = packed
        tree, finished = plain_search(offsets, codes, len(names), *bounds)
    else:
        log = rows.log if isinstance(rows, Sequences) else _numbered_steps(rows)
        names = log.names
        tree, finished = _search_log(log, min_gap, max_gap, bounds)
    if not finished:
        stop_at_limit(limit, "sequences", "Raise the minimum support, limit the length or the gap")
    return sorted(_patterns(tree, names, min_length), key=itemgetter(1), reverse=True)


def _numbered_steps(rows: list[Any]) -> "EventLog":
    from tsmon.patterns.events import event_log

    steps, lengths = [], []
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes) or not isinstance(row, Iterable):
            raise InputError(f"Each sequence is a list, but number {number} is {row!r:.60}.")
        values = row.tolist() if isinstance(row, np.ndarray) else list(row)
        steps += [step if isinstance(step, set | frozenset | list) else [step] for step in values]
        lengths.append(len(values))
    offsets, codes, items = encode_lists(steps, "step")
    times = owners_of(offsets)
    names = np.fromiter(items, object, len(items))
    return event_log(names[codes], times, owners_of(offsets_of(lengths))[times])


def _search_log(
    log: "EventLog", min_gap: Any, max_gap: Any, bounds: tuple[int, int, float]
) -> tuple[Ints, bool]:
    later, following = log.first_after(0), np.arange(1, len(log.codes) + 1)
    offsets = offsets_of(np.bincount(log.groups))
    lone_items = bool((later == following).all())
    if lone_items and min_gap is None and max_gap is None:
        return plain_search(offsets, log.codes.astype(np.int32), len(log.names), *bounds)
    lows, highs = later, offsets[log.groups + 1]
    shortest = 0 if min_gap is None else log.span(min_gap, "min_gap")
    if shortest:
        lows = log.first_after(shortest, inclusive=True)
    if max_gap is not None:
        if (longest := log.span(max_gap, "max_gap")) < shortest:
            raise InputError(f"min_gap, {min_gap}, is above max_gap, {max_gap}.")
        highs = log.first_after(longest)
    ranges = as_ints([[lows, highs]] if lone_items else [[lows, highs], [following, later]])
    return ranged_search(log.codes, log.groups, ranges, *bounds)


def _patterns(tree: Ints, names: list[Hashable], min_length: int) -> list[tuple[Pattern, int]]:
    # Row -1 is the empty pattern.
    patterns: list[Any] = [()] * (len(tree) + 1)
    lengths = [0] * (len(tree) + 1)
    parents, codes, joining, counts = tree.T.tolist()
    for row, (parent, code, joins) in enumerate(zip(parents, codes, joining, strict=True)):
        start, step = patterns[parent], names[code]
        if joins:
            *start, last = start
            step = frozenset({step, *last} if isinstance(last, frozenset) else {step, last})
        patterns[row], lengths[row] = (*start, step), lengths[parent] + 1
    found = zip(patterns, counts, lengths, strict=False)
    return [(pattern, count) for pattern, count, length in found if length >= min_length]
