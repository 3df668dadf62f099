from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.naive import patterns as naive
from tsmon.errors import InputError
from tsmon.patterns import (
    TooManyPatternsError,
    association_rules,
    frequent_formulas,
    frequent_itemsets,
    sample_size,
    sampled_itemsets,
)
from tsmon.patterns.rules.significance import corrected, fisher


def random_baskets(seed, total=40, items=5):
    rng = np.random.default_rng(seed)
    holds = rng.random((total, items)) < rng.uniform(0.3, 0.9, items)
    return [np.flatnonzero(row).tolist() for row in holds]


def keyed(rules):
    return {(frozenset(r.antecedent), frozenset(r.consequent)): r for r in rules.itertuples()}


def splits(counts, least, confidence):
    return {
        (whole - right, right)
        for whole, count in counts.items()
        for right in naive.subsets(whole)
        if right != whole and count >= least and count / counts[whole - right] >= confidence
    }


@pytest.mark.parametrize("seed", range(3))
def test_rules_and_measures_equal_brute_force(seed):
    baskets = random_baskets(seed)
    counts, itemsets = naive.itemset_counts(baskets), frequent_itemsets(baskets, 0.2)
    rules = keyed(association_rules(itemsets, 0.6, max_consequent=9, correction="bonferroni"))
    by_chi = keyed(association_rules(itemsets, 0.6, max_consequent=9, test="chi_square"))
    assert set(rules) == splits(counts, 8, 0.6)
    for (left, right), rule in rules.items():
        both, a, b = counts[left | right], counts[left], counts[right]
        table = [[both, a - both], [b - both, 40 - a - b + both]]
        chi = stats.chi2_contingency(table, correction=False)
        p = stats.fisher_exact(table, "greater").pvalue
        conviction = (1 - b / 40) / (1 - both / a) if both < a else np.inf
        measures = both, both / 40, both / a, both / a / (b / 40), both / 40 - a * b / 1600
        adjusted = min(1, p * len(splits(counts, 8, 0)))
        assert rule[3:] == pytest.approx((*measures, conviction, chi.statistic, p, adjusted))
        assert by_chi[left, right].p_value == pytest.approx(chi.pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_redundant_rules_equal_brute_force(seed):
    baskets = random_baskets(seed, items=6)
    counts = naive.itemset_counts(baskets)
    counts_with_none = {**counts, frozenset(): 40}

    def sureness(left, right):
        return counts[left | right] / counts_with_none[left]

    expected = {
        (left, right)
        for left, right in splits(counts, 4, 0.5)
        if all(sureness(left, right) > sureness(left - some, right) for some in naive.subsets(left))
    }
    found = association_rules(
        frequent_itemsets(baskets, 0.1), max_consequent=9, drop_redundant=True
    )
    assert set(keyed(found)) == expected


def test_constraints_leave_the_measures_alone():
    baskets = random_baskets(0)
    everything = keyed(association_rules(frequent_itemsets(baskets, 0.1), 0))
    narrow = frequent_itemsets(baskets, 0.1, containing=[1], min_length=3)
    rules = keyed(association_rules(narrow, 0, consequents=[1], min_lift=1))
    assert {key: rule[3:-1] for key, rule in rules.items()} == {
        (left, right): rule[3:-1]
        for (left, right), rule in everything.items()
        if right == {1} and len(left) > 1 and rule.lift >= 1
    }
    assert rules


def test_only_the_planted_rule_survives_correction():
    baskets = random_baskets(0, total=1000, items=12)
    for basket in baskets[::5]:
        basket += ["chips", "salsa"]
    itemsets = frequent_itemsets(baskets, 0.05, max_length=3)
    rules = association_rules(itemsets, alpha=0.05, drop_redundant=True)
    assert set(rules["antecedent"] + rules["consequent"]) == {
        ("chips", "salsa"),
        ("salsa", "chips"),
    }


def test_fisher_equals_scipy_in_both_tails():
    cases = [(2000, 300, 700, both) for both in (0, 1, 60, 105, 106, 140, 300)]
    cases += [(10, 10, 10, 10), (10, 7, 8, 5), (10**7, 10**6, 10**5, 10_400)]
    for total, left, right, both in cases:
        ours = fisher(np.array([both]), np.array([left]), np.array([right]), total)[0]
        assert ours == pytest.approx(stats.hypergeom.sf(both - 1, total, left, right), 1e-6, 0)


def test_corrections():
    p_values = np.array([0.04, 0.001, 0.03, 0.011])
    assert corrected(p_values, 4, "holm") == pytest.approx([0.06, 0.004, 0.06, 0.033])
    with_others = stats.false_discovery_control([*p_values, 1, 1])
    assert corrected(p_values, 6, "fdr") == pytest.approx(with_others[:4])


@pytest.mark.parametrize("correction", ["holm", "fdr"])
def test_rules_with_equal_counts_are_ranked_and_corrected_one_by_one(correction):
    # Item 5 copies item 0, and the counts pass 16 bits.
    baskets = [[*basket, *[5] * (0 in basket)] for basket in random_baskets(1)] * 2000
    itemsets = frequent_itemsets(baskets, 0.1)
    rules = association_rules(itemsets, 0, correction=correction)
    keys = rules[["confidence", "lift", "count"]].to_numpy().tolist()
    assert keys == sorted(keys, reverse=True) and len(set(map(tuple, keys))) < len(keys)
    expected = corrected(rules["p_value"].to_numpy(), len(rules), correction)
    assert rules["corrected_p"].to_numpy() == pytest.approx(expected, rel=1e-12, abs=1e-300)
    kept = association_rules(itemsets, 0, correction=correction, alpha=0.01)
    assert 0 < len(kept) < len(rules)
    assert kept.equals(rules[rules["corrected_p"] <= 0.01].reset_index(drop=True))


def test_no_rules_and_too_many():
    assert association_rules(frequent_itemsets([], 0.5)).empty
    assert association_rules(frequent_itemsets([["a"]], 0.5), drop_redundant=True).empty
    with pytest.raises(TooManyPatternsError, match="100 rules"):
        association_rules(frequent_itemsets([list(range(7))], 1), limit=100)
    with pytest.raises(InputError, match="kind='all'"):
        association_rules(frequent_itemsets([["a"]], 1, kind="closed"))


def test_rules_over_numeric_columns():
    table = pd.DataFrame({"heat": np.arange(100), "state": ["ok"] * 75 + ["hot"] * 25})
    rules = association_rules(frequent_itemsets(table, 0.2), 1, consequents=["state=hot"])
    assert rules["antecedent"].tolist() == [("heat=[75, 99]",)]


def test_a_sample_keeps_its_promise():
    baskets = random_baskets(0, total=20_000, items=7)
    exact = {frozenset(s): n for s, n in frequent_itemsets(baskets, 0.1)}
    frequent = {s: n for s, n in exact.items() if n >= 6000}
    sampled = sampled_itemsets(baskets, 0.3, 0.04)
    assert len(sampled.baskets) == sample_size(baskets, 0.04) < 5000
    supports = {frozenset(s): n / len(sampled.baskets) for s, n in sampled}
    assert set(frequent) <= set(supports)
    assert all(abs(share - exact[s] / 20_000) <= sampled.error for s, share in supports.items())
    recounted = sampled_itemsets(baskets, 0.3, 0.04, recount=True)
    assert {frozenset(s): n for s, n in recounted} == frequent
    assert sampled_itemsets(baskets[:100], 0.3, 0.04).error == 0


@pytest.mark.parametrize("seed", range(3))
def test_formulas_equal_brute_force(seed):
    baskets = random_baskets(seed, total=70)
    expected = {}
    # Each of four items is absent, or in one of four clauses with one of two signs.
    for choice in product([None, *product(range(4), (True, False))], repeat=4):
        literals = [(where[0], (item, where[1])) for item, where in enumerate(choice) if where]
        clauses = {frozenset(x for at, x in literals if at == clause) for clause, _ in literals}
        if clauses and max(map(len, clauses)) <= 2:
            expected[frozenset(clauses)] = sum(
                all(any((item in basket) == sign for item, sign in clause) for clause in clauses)
                for basket in baskets
            )
    found = frequent_formulas(baskets, 0.3, items=range(4), max_length=4)
    assert len(found) == sum(n >= 21 for n in expected.values())
    assert {frozenset(map(frozenset, clauses)): n for clauses, n in found} == {
        clauses: n for clauses, n in expected.items() if n >= 21
    }


def test_formula_text_and_limit():
    found = frequent_formulas([["tea", "milk"], ["coffee", "milk"]], 1, negations=False)
    assert "milk and (tea or coffee)" in map(str, found)
    assert frequent_formulas([], 0.5) == []
    with pytest.raises(TooManyPatternsError, match="fewer items"):
        frequent_formulas([list(range(5000))], 0.5)
