import numpy as np
import pandas as pd
import pytest

from tests.naive import patterns as naive
from tsmon.errors import InputError
from tsmon.patterns import TooManyPatternsError, frequent_sequences, long_sequences, read_sequences


def random_sequences(seed, widest):
    rng = np.random.default_rng(seed)
    return [
        [set(rng.choice(list("abcd"), rng.integers(1, widest + 1)).tolist()) for _ in range(steps)]
        for steps in rng.integers(0, 7, 8)
    ]


def as_sets(found):
    patterns = {tuple(map(frozenset, steps)): count for steps, count in found}
    assert len(patterns) == len(found)
    return patterns


@pytest.mark.parametrize("widest", [1, 3])
@pytest.mark.parametrize("gaps", [{}, {"max_gap": 1}, {"min_gap": 2}, {"min_gap": 2, "max_gap": 3}])
def test_lists_equal_brute_force(widest, gaps):
    for seed in range(8):
        sequences, least, longest = random_sequences(seed, widest), 1 + seed % 3, 6 - widest
        counts = naive.sequence_counts(sequences, [range(7)] * 8, longest, **gaps)
        given = [[min(step) if len(step) == 1 else step for step in row] for row in sequences]
        found = frequent_sequences(given, min_count=least, min_length=2, max_length=longest, **gaps)
        assert as_sets(found) == {
            steps: n for steps, n in counts.items() if n >= least and sum(map(len, steps)) >= 2
        }


@pytest.mark.parametrize("widest", [1, 2])
@pytest.mark.parametrize("gaps", [{}, {"min_gap": 2, "max_gap": 5}])
def test_timed_tables_equal_brute_force(widest, gaps):
    sequences = [row for row in random_sequences(1, widest) if row]
    times = np.random.default_rng(0).integers(1, 4, (len(sequences), 7)).cumsum(axis=1)
    rows = [
        (f"c{owner}", item, pd.Timestamp("2024-01-01") + pd.Timedelta(hours=times[owner, place]))
        for owner, sequence in enumerate(sequences)
        for place, step in enumerate(sequence)
        for item in sorted(step)
    ]
    table = pd.DataFrame(rows, columns=["who", "what", "when"]).sample(frac=1, random_state=0)
    hours = {name: f"{gap}h" for name, gap in gaps.items()}
    timed = long_sequences(table, "who", "what", "when")
    counts = naive.sequence_counts(sequences, times, 4, **gaps)
    assert as_sets(frequent_sequences(timed, min_count=2, max_length=4, **hours)) == {
        steps: n for steps, n in counts.items() if n >= 2
    }


def test_rows_are_steps_without_a_time():
    table = pd.DataFrame({"who": [1, 2, 1, 2, None], "what": [7, 7, 8, 8, None]})
    found = frequent_sequences(long_sequences(table, "who", "what"), 1.0, max_gap=1, min_length=2)
    assert repr(found) == "[((7, 8), 2)]"


@pytest.mark.parametrize("gaps", [{}, {"max_gap": 30}])
def test_empty_input_and_limit(gaps):
    assert frequent_sequences([], 0.5, **gaps) == frequent_sequences([[]], 0.5, **gaps) == []
    with pytest.raises(TooManyPatternsError, match="Raise the minimum support"):
        frequent_sequences([list(range(60))] * 2, 1.0, limit=1000, **gaps)


def test_bad_input():
    with pytest.raises(InputError, match="number 1 is 'abc'"):
        frequent_sequences(["abc"], 0.5)
    with pytest.raises(InputError, match="above max_gap"):
        frequent_sequences([["a"]], 0.5, min_gap=3, max_gap=2)


def test_both_searches_agree_on_real_data(public_data):
    sequences = read_sequences(public_data / "sequences" / "SIGN.txt.gz")
    found = dict(frequent_sequences(sequences, 0.3))
    assert len(found) == 1928  # as the prefixspan package counts
    assert dict(frequent_sequences(sequences, 0.3, max_gap=1000)) == found
