"""Eclat: a depth-first search that intersects bitsets of baskets.

On sparse data each first item gets bitsets of its own, over just the baskets that hold it.
Closed and maximal itemsets are found directly, with no pass through all the frequent ones.
"""

import numpy as np

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.patterns.baskets import Baskets
from tsmon.patterns.bitsets import Bits, bitsets_of, popcount
from tsmon.patterns.codes import Codes, offsets_of
from tsmon.patterns.families import STEPS_PER_RESULT, Search, expand, family_cost
from tsmon.patterns.levels import Levels

ALL, CLOSED, MAXIMAL = range(3)
_WORDS_PER_ITEM = 6  # words of a bitset that can be intersected in the time to count one item


def eclat(baskets: Baskets, search: Search, kind: int = ALL) -> Levels:
    n_items, lengths = len(baskets.items), np.diff(baskets.offsets)
    dense = n_items**2 * len(baskets) / 128 < _WORDS_PER_ITEM * (lengths @ lengths)
    if dense:
        bits, items = bitsets_of(baskets), np.arange(n_items, dtype=np.int32)
    else:
        starts = offsets_of(baskets.counts)
        holders = _holders(baskets.offsets, baskets.codes, starts.copy())
        tally = np.zeros(n_items, np.int32)
    streams, budget = [], float(search.limit)
    shape = (kind, search.min_length, search.max_length)
    needs = zip(baskets.counts.tolist(), search.least.tolist(), strict=True)
    for first, (count, least) in enumerate(needs):
        if count < least:
            continue
        row = first
        if not dense:
            held = holders[starts[first] : starts[first + 1]]
            lowest = first if kind == ALL else 0
            items = _companions(baskets.offsets, baskets.codes, held, lowest, least, tally)
            items.sort()
            bits = _project(baskets.offsets, baskets.codes, held, items, tally)
            row = int(items.searchsorted(first))
        stream, budget = _descend(bits, items, row, count, least, *shape, budget)
        if budget < 0:
            search.stop()
        streams.append(stream)
    return expand(streams, search)


@kernel
def _holders(offsets: Ints, codes: Codes, cursors: Ints) -> Codes:
    """The baskets that hold the first item, then those that hold the second, and so on."""
    holders = np.empty(len(codes), np.int32)
    for basket in range(len(offsets) - 1):
        for at in range(offsets[basket], offsets[basket + 1]):
            holders[cursors[codes[at]]] = basket
            cursors[codes[at]] += 1
    return holders


@kernel
def _companions(
    offsets: Ints, codes: Codes, held: Codes, lowest: int, least: int, tally: Codes
) -> Codes:
    """The items from `lowest` up that are frequent in these baskets. Leaves `tally` at zero."""
    met = np.empty(len(tally) + 1, np.int32)
    n_met = kept = 0
    for basket in held:
        for at in range(offsets[basket], offsets[basket + 1]):
            code = np.uint32(codes[np.uint64(at)])
            met[np.uint64(n_met)] = code
            n_met += tally[code] == 0
            tally[code] += 1
    for place in range(n_met):
        item = met[place]
        met[kept] = item
        kept += item >= lowest and tally[item] >= least
        tally[item] = 0
    return met[:kept]


@kernel
def _project(offsets: Ints, codes: Codes, held: Codes, items: Codes, rows: Codes) -> Bits:
    """Bitsets of these items over these baskets. Leaves `rows` at zero."""
    # Row 0 takes the bits of all other items, which spares the loop a branch.
    bits = np.zeros((len(items) + 1, (len(held) + 63) // 64), np.uint64)
    if len(items) > 1:
        for row in range(len(items)):
            rows[items[row]] = row + 1
        for place in range(len(held)):
            word, bit = np.uint64(place >> 6), np.uint64(1) << np.uint64(place & 63)
            for at in range(offsets[held[place]], offsets[held[place] + 1]):
                bits[np.uint32(rows[np.uint32(codes[np.uint64(at)])]), word] |= bit
        for item in items:
            rows[item] = 0
    return bits[1:]


@kernel
def _intersect(left: Bits, right: Bits, out: Bits) -> int:
    count = np.uint64(0)
    for word in range(len(out)):
        both = left[word] & right[word]
        out[word] = both
        count += popcount(both)
    return int(np.int64(count))


@kernel
def _descend(
    bits: Bits,
    items: Codes,
    row: int,
    count: int,
    least: int,
    kind: int,
    min_length: int,
    max_length: int,
    budget: float,
) -> tuple[Codes, float]:
    """The families that start with the item in `row`, and what is left of the budget."""
    stream = [np.int32(0) for _ in range(0)]
    base, always = np.empty(len(items), np.int32), np.empty(len(items), np.int32)
    pending = [(bits, items, row, count, 0, 0)]
    while pending and budget >= 0:
        bits, items, row, count, depth, n_always = pending.pop()
        base[depth] = items[row]
        depth += 1
        # Earlier items never extend a set, but they show whether it is closed or maximal.
        start = 0 if kind != ALL else row if depth < max_length else len(items)
        next_bits = np.empty((len(items) - start, bits.shape[1]), np.uint64)
        next_items, next_counts = np.empty((2, len(items) - start), np.int32)
        kept = earlier = 0
        covered = False
        for other in range(start, len(items)):
            if other == row:
                continue
            shared = _intersect(bits[row], bits[other], next_bits[kept])
            if shared == count and other < row:
                covered = True
                break
            if shared == count:
                always[n_always] = items[other]
                n_always += 1
            elif shared >= least:
                next_items[kept], next_counts[kept] = items[other], shared
                kept += 1
                earlier += other < row
        budget -= 1 / STEPS_PER_RESULT
        if covered or (kind != ALL and depth + n_always > max_length):
            continue
        if kind == MAXIMAL and kept - earlier > 1:
            # If all later items are frequent together, only that one set can be maximal.
            together = next_bits[earlier].copy()
            for other in range(earlier + 1, kept):
                shared = _intersect(together, next_bits[other], together)
                if shared < least:
                    break
            if shared >= least:
                for other in range(earlier, kept):
                    always[n_always] = next_items[other]
                    n_always += 1
                count, kept = shared, 0
                for other in range(earlier):
                    kept += _intersect(together, next_bits[other], next_bits[other]) >= least
                earlier = kept
        if kind != MAXIMAL or kept == 0:
            fixed = depth if kind == ALL else depth + n_always
            optional = depth + n_always - fixed
            cost = family_cost(fixed, optional, min_length, max_length)
            if cost > 0:
                budget -= cost
                for value in (np.int32(count), np.int32(fixed), np.int32(optional)):
                    stream.append(value)
                for place in range(depth + n_always):
                    stream.append(base[place] if place < depth else always[place - depth])
        for child in range(earlier, kept):
            if depth + n_always + kept - child >= min_length:
                shared = np.int64(next_counts[child])
                pending.append((next_bits, next_items[:kept], child, shared, depth, n_always))
    packed = np.empty(len(stream), np.int32)
    for place in range(len(stream)):
        packed[place] = stream[place]
    return packed, budget
