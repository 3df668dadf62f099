import datetime
import gzip
from itertools import product

import numpy as np
import pytest

from tests.naive import patterns as naive
from tsmon.errors import InputError
from tsmon.patterns import TooManyPatternsError, frequent_itemsets
from tsmon.patterns.inputs.transactions import as_baskets
from tsmon.patterns.itemsets import eclat

ALGORITHMS = ["eclat", "sparse eclat", "apriori", "fpgrowth"]
KINDS = ["all", "closed", "maximal"]


def random_baskets(seed):
    rng = np.random.default_rng(seed)
    shares = rng.choice([0.1, 0.4, 0.7, 0.9, 1.0], 7)
    return [
        np.flatnonzero(rng.random(7) < shares).tolist() for _ in range(rng.choice([5, 20, 150]))
    ]


def as_dict(itemsets):
    found = {frozenset(items): count for items, count in itemsets}
    assert len(found) == len(itemsets)
    return found


@pytest.fixture(params=ALGORITHMS)
def mine(request, monkeypatch):
    monkeypatch.setattr(eclat, "_WORDS_PER_ITEM", 0 if "sparse" in request.param else np.inf)
    algorithm = request.param.split()[-1]
    return lambda *given, **more: as_dict(frequent_itemsets(*given, algorithm=algorithm, **more))


@pytest.mark.parametrize("kind", KINDS)
def test_equals_brute_force(mine, kind):
    for seed, (shortest, longest) in product(range(15), [(1, 9), (1, 2), (3, 4)]):
        baskets = random_baskets(seed)
        least = 1 + seed * len(baskets) // 30
        frequent = {s: n for s, n in naive.itemset_counts(baskets).items() if n >= least}
        expected = {
            s: n for s, n in naive.of_kind(frequent, kind).items() if shortest <= len(s) <= longest
        }
        lengths = {"min_length": shortest, "max_length": longest}
        assert mine(baskets, min_count=least, kind=kind, **lengths) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_item_constraints_equal_brute_force(mine, kind):
    for seed in range(20):
        baskets = [*random_baskets(seed), list(range(7))]
        required = {0, 1} if seed % 2 else {2}
        supports = {3: 0.05, 2: 0.6, 4: 0.9} if seed % 3 else {}
        frequent = {
            s: n
            for s, n in naive.itemset_counts(baskets).items()
            if n / len(baskets) >= min(supports.get(item, 0.3) for item in s) and 6 not in s
        }
        options = {"kind": kind, "excluding": [6], "item_supports": supports}
        expected = naive.of_kind(frequent, kind)
        assert mine(baskets, 0.3, **options) == expected
        assert mine(baskets, 0.3, containing=required, max_length=4, **options) == {
            s: n for s, n in expected.items() if required <= s and len(s) <= 4
        }


def test_sparse_baskets_equal_brute_force(mine):
    rng = np.random.default_rng(0)
    baskets = [(rng.zipf(1.3, size) % 300).tolist() for size in rng.integers(8, size=600)]
    counts = naive.itemset_counts(baskets)
    assert mine(baskets, min_count=2) == {s: n for s, n in counts.items() if n >= 2}


@pytest.mark.parametrize("kind", KINDS)
def test_hierarchy_equals_brute_force(kind):
    parents = {0: 10, 1: 10, 2: 11, 10: 12, 11: 12}
    above = {0: {10, 12}, 1: {10, 12}, 2: {11, 12}, 10: {12}, 11: {12}}
    baskets = random_baskets(3)[:20]
    full = [set(basket).union(*(above.get(item, ()) for item in basket)) for basket in baskets]
    frequent = {
        s: n
        for s, n in naive.itemset_counts(full).items()
        if n >= 3 and not any(above.get(item, set()) & s for item in s)
    }
    found = frequent_itemsets(baskets, min_count=3, hierarchy=parents, kind=kind)
    assert as_dict(found) == naive.of_kind(frequent, kind)


@pytest.mark.parametrize(
    "items",
    [
        [0, -1, 127, 128, -33, 255, 256, 65536, -70000, 2**40, -(2**40), 2**63],
        ["", "1", 1, "é", "a" * 6, "a" * 7, "a" * 40, "a" * 39 + "b", "a" * 300, "a" * 70000],
        [("a", 1), 2.5, 2**70, datetime.date(2024, 1, 1), "2024-01-01", np.int64(3), b"x"],
        [datetime.date(2024, 1, 1), "x"],
        [f"product number {n}" for n in range(5000)],
    ],
)
@pytest.mark.parametrize("container", [list, tuple, set, dict.fromkeys])
def test_any_hashable_item_in_any_container(items, container):
    baskets = as_baskets(container(basket) for basket in (items * 2, [], items[:1]))
    assert [set(basket) for basket in baskets] == [set(items), set(), {items[0]}]
    assert sorted(baskets.counts) == [1] * (len(items) - 1) + [2]


def test_missing_items_and_empty_input(mine):
    assert mine([["a", None], [float("nan"), "a"]], 0.5) == {frozenset("a"): 2}
    assert mine([], 0.5) == mine([[], []], 0.5) == mine([["a"], ["b"]], 1) == {}


def test_support_is_not_rounded_up():
    assert len(frequent_itemsets([["a"]] * 7 + [[]] * 93, 0.07)) == 1


def test_frame_lists_the_most_frequent_first():
    found = frequent_itemsets([["a", "b"], ["a", "b"], ["a"], ["c"]], 0.5)
    assert found.to_frame().to_numpy().tolist() == [
        [("a",), 1, 3, 0.75],
        [("b",), 1, 2, 0.5],
        [("a", "b"), 2, 2, 0.5],
    ]
    assert found.to_frame(top=1)["items"].tolist() == [("a",)]
    assert frequent_itemsets([], 0.5).to_frame().empty


def test_an_explosion_stops_with_advice(mine):
    with pytest.raises(TooManyPatternsError, match="limit of 1,000 itemsets"):
        mine([list(range(200))] * 3, 0.5, limit=1000)


def test_closed_sets_are_found_where_all_would_explode():
    baskets = [list(range(2000))] * 3 + [list(range(100))]
    assert [n for _, n in frequent_itemsets(baskets, 0.5, kind="closed")] == [4, 3]
    with pytest.raises(TooManyPatternsError):
        frequent_itemsets(baskets, 0.5)


@pytest.mark.parametrize(
    ("baskets", "options", "message"),
    [
        ([["a"]], {"min_support": 5}, "write 0.05"),
        ([["a"]], {"min_support": float("nan")}, "fraction"),
        ([["a"]], {"min_count": 2}, "either"),
        (["milk", "tea"], {}, "number 1 is 'milk'"),
        ([[["a"]]], {}, "hashable"),
        ([["milk"]], {"containing": ["mlik"]}, "Did you mean 'milk'"),
        ([["a"]], {"kind": "close"}, "'closed'"),
        ([["a"]], {"hierarchy": {"a": "b", "b": "a"}}, "inside itself"),
    ],
)
def test_bad_input(baskets, options, message):
    with pytest.raises(InputError, match=message):
        frequent_itemsets(baskets, **{"min_support": 0.5, **options})


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("chess", {0.8: 8227, 0.7: 48731}),
        ("mushroom", {0.2: 53583, 0.1: 574431}),
        ("retail", {0.01: 159, 0.005: 580}),
        ("T10I4D100K", {0.01: 385, 0.005: 1073}),
    ],
)
def test_known_counts(public_data, name, counts):
    with gzip.open(public_data / "itemsets" / f"{name}.dat.gz", "rt") as lines:
        baskets = as_baskets([line.split() for line in lines])
    for algorithm, (support, count) in product(["eclat", "apriori", "fpgrowth"], counts.items()):
        assert len(frequent_itemsets(baskets, support, algorithm=algorithm)) == count
