import numpy as np
import pytest

import tsmon
from tests.engine.playing import noise

STEPS = np.arange(6000)
WAVE = np.sin(STEPS * 2 * np.pi / 80) + noise(6000, level=0, spread=0.05)


@pytest.mark.parametrize("start", [40, 3000, 5900])
def test_an_odd_cycle_is_found_even_where_nothing_came_before(start):
    values = WAVE.copy()
    values[start : start + 60] = np.abs(values[start : start + 60])
    assert start - 20 <= tsmon.score(values, hindsight=True).argmax() < start + 80


@pytest.mark.parametrize("length", [20, 300, 6000])
def test_a_lone_spike_scores_highest(length):
    values = noise(length)
    values[length // 3] += 12
    assert tsmon.score(values, hindsight=True).argmax() == length // 3


@pytest.mark.parametrize("hindsight", [False, True])
@pytest.mark.parametrize("values", [[], [1.0], [np.nan] * 50, [3.0] * 500, [0, 1e308] * 300])
def test_degenerate_input_gives_one_score_a_point(values, hindsight):
    scores = tsmon.score(values, hindsight=hindsight)
    assert scores.shape == (len(values),)
    assert not np.isinf(scores).any()


def test_a_missing_value_has_no_score_and_changes_no_other():
    holed = np.insert(WAVE, [10, 2000], [np.nan, np.inf])
    scores = tsmon.score(holed, hindsight=True)
    assert np.flatnonzero(np.isnan(scores)).tolist() == [10, 2001]
    np.testing.assert_array_equal(scores[np.isfinite(holed)], tsmon.score(WAVE, hindsight=True))


def test_a_table_is_refused():
    with pytest.raises(tsmon.InputError, match="one flat series"):
        tsmon.score(np.zeros((10, 2)))
