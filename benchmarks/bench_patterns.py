"""Itemsets and rules against pyfim, and sequences against prefixspan, from lists in memory."""

import time
from functools import cache, partial

import fim
import numpy as np
from prefixspan import PrefixSpan

from benchmarks.timing import Figure, best_time
from tsmon.patterns import (
    association_rules,
    frequent_itemsets,
    frequent_sequences,
    frequent_subgraphs,
    read_baskets,
    read_graphs,
    read_sequences,
)
from tsmon.patterns.limits import least_count

cpu_time = partial(best_time, clock=time.process_time)

# Each job names a data set, how many of its baskets to take (None for all), and a support.
ECLAT = [
    *(("chess", None, support) for support in (0.8, 0.7)),
    *(("mushroom", None, support) for support in (0.2, 0.1)),
    *((name, None, s) for name in ("retail", "T10I4D100K") for s in (0.01, 0.005, 0.0005)),
]
FPGROWTH = [
    ("generated", 200, 0.02),
    ("generated", 2000, 0.005),
    ("generated", 20_000, 0.001),
    *(
        (name, size, support)
        for name in ("retail", "T10I4D100K")
        for size, support in ((1000, 0.01), (1000, 0.003), (10_000, 0.005), (None, 0.0005))
    ),
    ("chess", None, 0.7),
    ("mushroom", None, 0.2),
]
RULES = [  # with a minimum confidence
    ("generated", 20_000, 0.001, 0.2),
    ("retail", 5000, 0.002, 0.5),
    ("retail", None, 0.001, 0.5),
    ("T10I4D100K", 5000, 0.002, 0.5),
    ("T10I4D100K", None, 0.001, 0.5),
    ("chess", None, 0.8, 0.8),
    ("chess", None, 0.7, 0.9),
    ("mushroom", None, 0.3, 0.8),
    ("mushroom", None, 0.2, 0.8),
]
SEQUENCES = {"BMS1": (0.005, 0.001), "LEVIATHAN": (0.2,), "SIGN": (0.3,)}


def figures(data):
    for job in ECLAT:
        yield itemsets(data, "Eclat", (fim.eclat, fim.fpgrowth), *job)
    for job in FPGROWTH:
        yield itemsets(data, "FP-growth", (fim.fpgrowth,), *job)
    for job in RULES:
        yield rules(data, *job)
    yield from sequences(data)
    molecules = read_graphs(data / "graphs" / "Compound_422")
    seconds, found = cpu_time(lambda: frequent_subgraphs(molecules, min_count=42), 1)
    job = f"gSpan: Compound_422 at 42 molecules, {len(found):,} subgraphs"
    yield Figure(job, f"{seconds:.1f} s")


@cache
def all_baskets(data, name):
    if name != "generated":
        return [list(map(int, row)) for row in read_baskets(data / "itemsets" / f"{name}.dat.gz")]
    rng, popularity = np.random.default_rng(0), 1 / np.arange(5, 505)
    ends = np.cumsum(1 + rng.poisson(5, 20_000))
    drawn = rng.choice(500, ends[-1], p=popularity / popularity.sum())
    return [np.unique(basket).tolist() for basket in np.split(drawn, ends[:-1])]


def _job(data, name, size, support):
    """The baskets, their minimum count, how many runs to time, and words for them."""
    baskets = all_baskets(data, name)[:size]
    words = f"{name}{f', {size:,} baskets,' if size else ''} at {100 * support:g}%"
    return baskets, least_count(support, None, len(baskets)), 10 if size else 3, words


def itemsets(data, algorithm, peers, name, size, support):
    baskets, least, runs, words = _job(data, name, size, support)
    mine = partial(frequent_itemsets, algorithm=algorithm.lower().replace("-", ""))
    ours, found = cpu_time(lambda: mine(baskets, support), runs)
    listing, listed = cpu_time(lambda: list(found), runs)
    results = [cpu_time(partial(peer, baskets, supp=-least), runs) for peer in peers]
    theirs = min(seconds for seconds, _ in results)
    # pyfim leaves out an itemset that is in every basket.
    same = [{(frozenset(s), n) for s, n in x if n < len(baskets)} for x in (listed, results[0][1])]
    assert same[0] == same[1]
    job = f"{algorithm}: {words}, {len(found):,} itemsets"
    times = f"{_ms(ours)} ({_ms(ours + listing)} as tuples)"
    return Figure(job, times, f"pyfim {_ms(theirs)}", theirs / ours)


def rules(data, name, size, support, confidence):
    """Both sides start from the baskets, as pyfim cannot start from itemsets."""
    baskets, least, runs, words = _job(data, name, size, support)
    ours, found = cpu_time(
        lambda: association_rules(frequent_itemsets(baskets, support), confidence), runs
    )
    options = {"supp": -least, "conf": 100 * confidence, "zmin": 2, "mode": "o"}
    theirs, expected = cpu_time(partial(fim.arules, baskets, **options), runs)
    sides = zip(found["antecedent"], found["consequent"], found["count"], strict=True)
    assert {(frozenset(body), *head, count) for body, head, count in sides} == {
        (frozenset(body), head, count) for head, body, count, _ in expected
    }
    job = f"Rules: {words} and {confidence:.0%} confidence, {len(found):,} rules"
    return Figure(job, _ms(ours), f"pyfim {_ms(theirs)}", theirs / ours)


def sequences(data):
    for name, supports in SEQUENCES.items():
        rows = read_sequences(data / "sequences" / f"{name}.txt.gz")
        rows = [list(map(int, row)) for row in rows]
        for support in supports:
            least = least_count(support, None, len(rows))
            ours, found = cpu_time(partial(frequent_sequences, rows, support), 5)
            theirs, expected = cpu_time(lambda: PrefixSpan(rows).frequent(least), 1)  # noqa: B023
            assert dict(found) == {tuple(pattern): count for count, pattern in expected}
            job = f"PrefixSpan: {name} at {100 * support:g}%, {len(found):,} sequences"
            yield Figure(job, _ms(ours), f"prefixspan {_ms(theirs)}", theirs / ours)


def _ms(seconds):
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f} ms"
