"""Itemsets against pyfim and sequences against prefixspan, from lists in memory."""

import time
from functools import partial

import fim
from prefixspan import PrefixSpan

from benchmarks.timing import Figure, best_time
from tsmon.patterns import (
    frequent_itemsets,
    frequent_sequences,
    frequent_subgraphs,
    read_baskets,
    read_graphs,
    read_sequences,
)
from tsmon.patterns.limits import least_count

cpu_time = partial(best_time, clock=time.process_time)

ITEMSETS = {
    "chess": ((0.8, 0.7), "2x"),
    "mushroom": ((0.2, 0.1), "2x"),
    "retail": ((0.01, 0.005, 0.0005), "1x"),
    "T10I4D100K": ((0.01, 0.005, 0.0005), "1x"),
}
SEQUENCES = {"BMS1": (0.005, 0.001), "LEVIATHAN": (0.2,), "SIGN": (0.3,)}


def figures(data):
    yield from itemsets(data)
    yield from sequences(data)
    molecules = read_graphs(data / "graphs" / "Compound_422")
    seconds, found = cpu_time(lambda: frequent_subgraphs(molecules, min_count=42), 1)
    yield Figure(f"Compound_422 in 42 molecules, {len(found):,} subgraphs", f"{seconds:.1f} s")


def itemsets(data):
    for name, (supports, target) in ITEMSETS.items():
        rows = read_baskets(data / "itemsets" / f"{name}.dat.gz")
        baskets = [list(map(int, row)) for row in rows]
        for support in supports:
            least = least_count(support, None, len(baskets))
            ours, found = cpu_time(partial(frequent_itemsets, baskets, support), 5)
            theirs = min(
                cpu_time(partial(miner, baskets, supp=-least))[0]
                for miner in (fim.eclat, fim.fpgrowth)
            )
            job = f"{name} at {support:.2%}, {len(found):,} itemsets"
            yield Figure(job, _ms(ours), f"pyfim {_ms(theirs)}", theirs / ours, target)


def sequences(data):
    for name, supports in SEQUENCES.items():
        rows = read_sequences(data / "sequences" / f"{name}.txt.gz")
        rows = [list(map(int, row)) for row in rows]
        for support in supports:
            least = least_count(support, None, len(rows))
            ours, found = cpu_time(partial(frequent_sequences, rows, support), 5)
            theirs, expected = cpu_time(lambda: PrefixSpan(rows).frequent(least), 1)  # noqa: B023
            assert dict(found) == {tuple(pattern): count for count, pattern in expected}
            job = f"{name} at {support:.1%}, {len(found):,} sequences"
            yield Figure(job, _ms(ours), f"prefixspan {_ms(theirs)}", theirs / ours, "20x")


def _ms(seconds):
    return f"{seconds * 1e3:,.1f} ms"
