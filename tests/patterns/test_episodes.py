from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.naive import patterns as naive
from tsmon.errors import InputError
from tsmon.patterns import TooManyPatternsError, alert_rules, episode_rules, frequent_episodes

START = pd.Timestamp("2024-03-01", tz="UTC")


def random_log(seed):
    rng = np.random.default_rng(seed)
    columns = rng.integers(0, 25, 22), rng.choice(list("abcd"), 22), rng.integers(0, 2, 22)
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("kind", ["serial", "parallel"])
@pytest.mark.parametrize("seed", range(12))
def test_episodes_equal_brute_force(kind, seed):
    log, window, least = random_log(seed), seed % 7, 1 + seed % 2
    spans = naive.episode_spans(log, window, 4, kind == "serial")
    counts = {episode: naive.most_separate(found) for episode, found in spans.items()}
    times, events, groups = zip(*log, strict=True)
    found = frequent_episodes(events, times, window, least, kind=kind, groups=groups)
    key = tuple if kind == "serial" else frozenset
    assert len(found) == len({key(episode) for episode, _ in found})
    assert {key(e): n for e, n in found} == {e: n for e, n in counts.items() if n >= least}


@pytest.mark.parametrize("seed", range(6))
def test_rule_counts_equal_brute_force(seed):
    log = random_log(seed)
    spans = naive.episode_spans(log, 6, 3, serial=True)
    starts = {episode: len({span[:2] for span in found}) for episode, found in spans.items()}
    times, events, groups = zip(*log, strict=True)
    rules = episode_rules(events, times, 6, 1, min_confidence=0, alpha=1, groups=groups)
    assert {(*r.before, r.after) for r in rules} >= {e for e in starts if len(e) == 2}
    for rule in rules:
        assert (rule.cases, rule.hits) == (starts[rule.before], starts[*rule.before, rule.after])


def alert_log(rows):
    log = pd.DataFrame(rows, columns=["series", "kind", "raised"])
    return log.assign(raised=START + pd.to_timedelta(log["raised"], unit="min"))


def noise(rng, alerts, minutes):
    series = rng.integers(0, 12, alerts)
    return [
        (f"s{n}", "spike", at) for n, at in zip(series, rng.choice(minutes, alerts), strict=True)
    ]


def test_alert_rule_is_found_among_noise():
    rows = noise(np.random.default_rng(0), 600, np.arange(20_000))
    rows += [("pressure", "drop", 2000 * n) for n in range(10)]
    rows += [("temperature", "level_shift", 2000 * n + 4) for n in range(9)]
    log = alert_log(rows).sample(frac=1, random_state=0)
    (rule,) = alert_rules(log)
    assert rule.sentence == (
        "a drop alert on pressure is followed by a level shift alert on temperature "
        "within 10 minutes, 9 times in 10"
    )
    assert rule.delay == timedelta(minutes=4)
    assert alert_rules(log, ("pressure", "drop")) == [rule]
    assert alert_rules(log, ("temperature", "level_shift")) == [rule]
    assert alert_rules(log, ("s1", "spike")) == alert_rules(log, ("new", "spike")) == []
    assert alert_rules(log.assign(raised=log["raised"].map(pd.Timestamp.isoformat))) == [rule]


@pytest.mark.parametrize("seed", range(5))
def test_unrelated_alerts_make_no_rule_even_in_bad_hours(seed):
    bad_hours = np.concatenate([np.arange(240) + 10_000 * day for day in range(5)])
    assert alert_rules(alert_log(noise(np.random.default_rng(seed), 1500, bad_hours))) == []


def test_empty_logs():
    assert alert_rules(alert_log([])) == []
    assert frequent_episodes([], [], 5, 1) == episode_rules([], [], 5) == []


def test_window_includes_its_end_with_decimal_times():
    assert (("a", "b"), 1) in frequent_episodes(["a", "b"], [0.1, 0.8], 0.7, 1)


@pytest.mark.parametrize(
    ("times", "window", "message"),
    [
        (["2024-01-01", "2024-01-02"], 10, "needs a unit"),
        (["2024-01-01", "2024-01-02"], "soon", "such as '10min'"),
        (["2024-01-01", "noon"], "1h", "'noon'"),
        ([1, 2], "10min", "plain numbers"),
        ([1, 2], -1, "zero or more"),
        ([1], 1, "differ in length"),
    ],
)
def test_bad_input(times, window, message):
    with pytest.raises(InputError, match=message):
        frequent_episodes(["a", "b"], times, window, 1)


def test_limit():
    with pytest.raises(TooManyPatternsError, match="shorten the window"):
        frequent_episodes(np.arange(500) % 20, np.arange(500), 100, 2, limit=100)
