"""Eclat: a depth-first search that intersects bitsets of baskets.

On sparse data each first item gets bitsets of its own, over just the baskets that hold it.
Closed and maximal itemsets are found directly, with no pass through all the frequent ones.
"""

import numpy as np

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.patterns.codes import Codes, offsets_of
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.itemsets.bitsets import Bits, bitsets_of, popcount
from tsmon.patterns.itemsets.families import Search, expand, note_family, shell_sort
from tsmon.patterns.itemsets.levels import Levels
from tsmon.patterns.limits import STEPS_PER_RESULT

ALL, CLOSED, MAXIMAL = range(3)
_Shape = tuple[int, int, int]
_Needs = tuple[Ints, Ints]  # each item's count, and the minimum for sets that start with it
_WORDS_PER_ITEM = 6  # words of a bitset that can be intersected in the time to count one item


def eclat(baskets: Baskets, search: Search, kind: int = ALL) -> Levels:
    n_items, lengths = len(baskets.items), np.diff(baskets.offsets)
    dense = n_items**2 * len(baskets) / 128 < _WORDS_PER_ITEM * (lengths @ lengths)
    needs, shape = (baskets.counts, search.least), (kind, search.min_length, search.max_length)
    if dense:
        stream, budget = _dense_search(bitsets_of(baskets), needs, shape, float(search.limit))
    else:
        bounds = offsets_of(baskets.counts)
        text, starts = _sorted_text(baskets.offsets, baskets.codes, bounds, kind != ALL)
        stream, budget = _sparse_search(text, starts, bounds, needs, shape, float(search.limit))
    if budget < 0:
        search.stop()
    return expand(stream, search)


@kernel
def _dense_search(bits: Bits, needs: _Needs, shape: _Shape, budget: float) -> tuple[Codes, float]:
    """The stream of families, and what is left of the budget."""
    stream, (counts, minimums) = [np.int32(0) for _ in range(0)], needs
    items = np.arange(len(bits)).astype(np.int32)
    for first, count in enumerate(counts):
        if count >= minimums[first] and budget >= 0:
            budget = _descend(stream, bits, items, first, count, minimums[first], shape, budget)
    return np.array(stream), budget


@kernel
def _sparse_search(
    text: Codes, starts: Ints, bounds: Ints, needs: _Needs, shape: _Shape, budget: float
) -> tuple[Codes, float]:
    stream, (counts, minimums) = [np.int32(0) for _ in range(0)], needs
    tally = np.zeros(len(counts), np.int32)
    for first, count in enumerate(counts):
        if count >= minimums[first] and budget >= 0:
            held = starts[bounds[first] : bounds[first + 1]]
            items = _companions(text, held, minimums[first], tally)
            shell_sort(items)
            row = 0
            for item in items:
                row += item < first
            bits = _project(text, held, items, tally)
            budget = _descend(stream, bits, items, row, count, minimums[first], shape, budget)
    return np.array(stream), budget


@kernel
def _sorted_text(offsets: Ints, codes: Codes, bounds: Ints, whole: bool) -> tuple[Codes, Ints]:
    """The baskets end to end, each sorted and closed by -1, and where to read them for each item.

    Reading starts at the item itself, or with `whole` at the start of its basket.
    """
    starts, cursors = np.empty(len(codes), np.int64), bounds.copy()
    places = np.empty(len(offsets), np.int64)
    text = np.full(len(codes) + len(offsets), -1, np.int32)
    for basket in range(len(offsets) - 1):
        places[basket] = offsets[basket] + basket
        for at in range(offsets[basket], offsets[basket + 1]):
            code = np.uint32(codes[np.uint64(at)])
            starts[np.uint64(cursors[code])] = basket
            cursors[code] += 1
    for item in range(len(bounds) - 1):
        for at in range(bounds[item], bounds[item + 1]):
            holder = starts[at]
            text[places[holder]] = item
            starts[at] = offsets[holder] + holder if whole else places[holder]
            places[holder] += 1
    return text, starts


@kernel
def _companions(text: Codes, starts: Ints, least: int, tally: Codes) -> Codes:
    """The items that are frequent in these baskets. Leaves `tally` at zero."""
    met = np.empty(len(tally) + 1, np.int32)
    n_met = kept = 0
    for at in starts:
        while text[np.uint64(at)] >= 0:
            code = np.uint32(text[np.uint64(at)])
            met[np.uint64(n_met)] = code
            n_met += tally[code] == 0
            tally[code] += 1
            at += 1
    for place in range(n_met):
        item = met[kept] = met[place]
        kept += tally[item] >= least
        tally[item] = 0
    return met[:kept]


@kernel
def _project(text: Codes, starts: Ints, items: Codes, rows: Codes) -> Bits:
    """Bitsets of these items over these baskets. Leaves `rows` at zero."""
    # Row 0 takes the bits of all other items, which spares the loop a branch.
    bits = np.zeros((len(items) + 1, (len(starts) + 63) // 64), np.uint64)
    if len(items) > 1:
        for row in range(len(items)):
            rows[items[row]] = row + 1
        for place, at in enumerate(starts):
            word, bit = np.uint64(place >> 6), np.uint64(1) << np.uint64(place & 63)
            while text[np.uint64(at)] >= 0:
                bits[np.uint32(rows[np.uint32(text[np.uint64(at)])]), word] |= bit
                at += 1
        for item in items:
            rows[item] = 0
    return bits[1:]


@kernel(forceinline=True)
def _intersect(pool: Bits, left: int, right: int, out: int) -> int:
    count, a, b, both = np.uint64(0), np.uint64(left), np.uint64(right), np.uint64(out)
    for word in range(np.uint64(pool.shape[1])):
        pool[both, word] = pool[a, word] & pool[b, word]
        count += popcount(pool[both, word])
    return int(np.int64(count))


@kernel
def _with_room(bits: Bits, items: Codes, used: int, rows: int) -> tuple[Bits, Codes]:
    more_bits, more_items = np.empty((rows, bits.shape[1]), np.uint64), np.empty(rows, np.int32)
    for row in range(used):
        more_items[row] = items[row]
        for word in range(bits.shape[1]):
            more_bits[row, word] = bits[row, word]
    return more_bits, more_items


@kernel
def _descend(
    stream: list[np.int32],
    bits: Bits,
    items: Codes,
    row: int,
    count: int,
    least: int,
    shape: _Shape,
    budget: float,
) -> float:
    """Note the families that start with the item in `row`. Gives what is left of the budget.

    Bitsets live in one pool, used as a stack: a node's siblings are the rows from `low` to `top`,
    and its children go above them.
    """
    kind, min_length, max_length = shape
    base, always = np.empty(len(items), np.int32), np.empty(len(items), np.int32)
    counts = np.empty(len(items), np.int64)
    pending = [(0, row, len(items), count, 0, 0)]
    pool, names = _with_room(bits, items, len(items), 4 * len(items))
    while pending and budget >= 0:
        low, row, top, count, depth, n_always = pending.pop()
        if 2 * top - low + 1 > len(names):
            pool, names = _with_room(pool, names, top, 4 * top)
        base[depth] = names[row]
        depth += 1
        # Earlier items never extend a set, but they show whether it is closed or maximal.
        start = low if kind != ALL else row if depth < max_length else top
        later = end = top
        covered = False
        for other in range(start, top):
            if other == row:
                continue
            shared = _intersect(pool, row, other, end)
            if shared == count and other < row:
                covered = True
                break
            if shared == count:
                always[n_always] = names[other]
                n_always += 1
            elif shared >= least:
                names[end], counts[end - top] = names[other], shared
                end += 1
                later += other < row
        budget -= 1 / STEPS_PER_RESULT
        if covered or (kind != ALL and depth + n_always > max_length):
            continue
        if kind == MAXIMAL and end - later > 1:
            # If all later items are frequent together, only that one set can be maximal.
            shared = _intersect(pool, later, later + 1, end)
            for other in range(later + 2, end):
                shared = _intersect(pool, end, other, end) if shared >= least else 0
            if shared >= least:
                for other in range(later, end):
                    always[n_always] = names[other]
                    n_always += 1
                count, joining = shared, 0
                for other in range(top, later):
                    joining += _intersect(pool, end, other, other) >= least
                later = end = top + joining
        if kind != MAXIMAL or end == top:
            fixed = depth if kind == ALL else depth + n_always
            lengths = min_length, max_length
            budget -= note_family(stream, count, base[:depth], always[:n_always], fixed, lengths)
        for child in range(later, end):
            if depth + n_always + end - child >= min_length:
                pending.append((top, child, end, counts[child - top], depth, n_always))
    return budget
