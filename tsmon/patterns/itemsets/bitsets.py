"""One row of bits for each item, with a bit set for each basket that holds it."""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from tsmon.arrays import Ints, as_ints
from tsmon.compiled import kernel
from tsmon.patterns.codes import Codes
from tsmon.patterns.inputs.baskets import Baskets

Bits = NDArray[np.uint64]


def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, values: builder.ctpop(values[0])


popcount: Any = intrinsic(_popcount)


def bitsets_of(baskets: Baskets) -> Bits:
    bits = np.zeros((len(baskets.items), (len(baskets) + 63) // 64), np.uint64)
    _set_bits(baskets.offsets, baskets.codes, bits)
    return bits


def count_itemsets(baskets: Baskets, itemsets: Codes) -> Ints:
    """How many baskets hold each row of codes."""
    used, rows = np.unique(itemsets, return_inverse=True)
    bits = bitsets_of(baskets.keep_items(as_ints(used)))
    return count_rows(bits, rows.reshape(itemsets.shape).astype(np.int32, order="C"))


@kernel
def _set_bits(offsets: Ints, codes: Codes, bits: Bits) -> None:
    for basket in range(len(offsets) - 1):
        word, bit = np.uint64(basket >> 6), np.uint64(1) << np.uint64(basket & 63)
        for at in range(offsets[basket], offsets[basket + 1]):
            bits[np.uint32(codes[np.uint64(at)]), word] |= bit


@kernel
def count_rows(bits: Bits, itemsets: Codes) -> Ints:
    """The bits that each row's items share. Sorted rows reuse the work on their common start."""
    rows, length = itemsets.shape
    counts = np.zeros(rows, np.int64)
    shared = np.full((length, bits.shape[1]), ~np.uint64(0))
    for row in range(rows):
        same = 0
        while row and same < length - 1 and itemsets[row, same] == itemsets[row - 1, same]:
            same += 1
        for place in range(same, length - 1):
            before, after, item = shared[place], shared[place + 1], bits[itemsets[row, place]]
            for word in range(len(item)):
                after[word] = before[word] & item[word]
        before, item = shared[length - 1], bits[itemsets[row, length - 1]]
        count = np.uint64(0)
        for word in range(len(item)):
            count += popcount(before[word] & item[word])
        counts[row] = count
    return counts
