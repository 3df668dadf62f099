"""The made-up series, and the shipped model on some that it was not fitted on."""

import numpy as np
import pytest

from training.examples import HELD_OUT_SEEDS
from training.generator import FAMILIES, generate
from training.judge import alerts_of, timeline
from tsmon.detect.scoring.model import shipped_model
from tsmon.evaluate import incident_score


@pytest.mark.parametrize("family", FAMILIES)
def test_a_seed_fixes_a_series_with_its_labels(family):
    first, again, clean = generate(family, 1), generate(family, 1), generate(family, 1, False)
    np.testing.assert_array_equal(first.values, again.values)
    assert np.isfinite(first.values).all() and (np.diff(first.times) > 0).all()
    assert len(first.faults) == len(first.windows) and not clean.faults
    assert ((first.windows >= 0) & (first.windows < len(first.values))).all()
    assert not np.array_equal(first.values, generate(family, 2).values)


def lines(faulty):
    seeds = range(3 * HELD_OUT_SEEDS, 3 * HELD_OUT_SEEDS + 5)
    examples = [generate(family, seed, faulty) for family in FAMILIES for seed in seeds]
    return examples, [timeline(e, alerts_of(e, shipped_model())) for e in examples]


def test_clean_series_stay_within_the_false_alert_budget():
    examples, found = lines(faulty=False)
    assert sum(len(line.raised) for line in found) <= sum(e.judged().sum() for e in examples) / 1e5


def test_most_faults_are_caught_once():
    score = incident_score(lines(faulty=True)[1])
    assert score.recall > 0.75 and score.precision > 0.85
