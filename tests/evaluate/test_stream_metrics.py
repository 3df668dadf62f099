import math

import numpy as np
import pandas as pd
import pytest

from tests.naive import metrics as naive
from tsmon.errors import InputError
from tsmon.evaluate import (
    Timeline,
    average_precision,
    incident_score,
    nab_score,
    vus_buffer,
    vus_pr,
)


def line(windows, raised, length=5000):
    return Timeline.place(np.arange(length), windows, raised)


def test_an_incident_has_one_true_alert():
    score = incident_score([line([(100, 120), (900, 950)], [103, 110, 400]), line([], [7])])
    assert (score.caught, score.incidents, score.repeats, score.false_alerts) == (1, 2, 1, 2)
    assert (score.precision, score.recall, score.f1) == (1 / 4, 1 / 2, 1 / 3)
    assert score.delays == (3,)


@pytest.mark.parametrize(("row", "caught"), [(99, 0), (100, 1), (130, 1), (131, 0)])
def test_grace_follows_an_incident_and_never_leads_it(row, caught):
    assert incident_score([line([(100, 120)], [row])]).caught == caught


def test_windows_that_touch_are_one_incident():
    assert (
        incident_score([line([(125, 140), (100, 120), (105, 106), (151, 160)], [])]).incidents == 2
    )


def test_a_window_outside_the_series_is_no_miss():
    assert incident_score([line([(-20, -10), (6000, 6100), (4990, 7000)], [4999])]).recall == 1


def test_delay_is_in_time_and_not_in_rows():
    times = np.datetime64("2024-01-01", "ns") + np.arange(100) * np.timedelta64(5, "m")
    score = incident_score([Timeline.place(times, [(times[10], times[20])], [times[12]])])
    assert score.median_delay == 600e9


def test_figures_with_nothing_to_measure_are_nan():
    nothing = [line([], [])]
    score = incident_score(nothing)
    figures = (score.precision, score.recall, score.f1, score.median_delay, nab_score(nothing))
    assert all(map(math.isnan, figures))
    assert math.isnan(vus_pr([0, 0], [1, 2]))
    assert math.isnan(average_precision([0, 0], [1, 2]))


def test_nab_rewards_early_alerts_and_charges_for_false_ones():
    def score(*raised):
        return nab_score([line([(2000, 2100)], raised)])

    assert score() == 0
    assert score(2000) == score(2000, 2050) == score(10, 2000) == 100  # row 10 is on probation
    assert 50 < score(2100) < score(2080) < 100
    assert score(1000, 2000) == score(2000, 4000) == pytest.approx(100 - 5.5)
    assert score(2000, 4000) < score(2000, 2110) < 100


def test_nab_takes_a_window_of_one_row():
    assert nab_score([line([(2000, 2000)], [2000, 2001])]) == pytest.approx(100 - 5.5)


@pytest.mark.parametrize("seed", range(6))
def test_vus_pr_equals_its_definition(seed):
    random = np.random.default_rng(seed)
    labels = np.repeat(random.random(50) < 0.15, random.integers(1, 5, 50))
    labels[[0, -1][seed % 2]] = True
    scores = np.round(random.normal(size=len(labels)) + labels, seed % 3)
    assert vus_pr(labels, scores, 2 * seed) == pytest.approx(naive.vus_pr(labels, scores, 2 * seed))


@pytest.mark.parametrize("metric", [vus_pr, average_precision])
def test_a_missing_score_ranks_last(metric):
    assert metric([1, 0, 1, 0], [np.nan, 2, 3, -1]) == metric([1, 0, 1, 0], [-1, 2, 3, -1])
    with pytest.raises(InputError, match="one score a label"):
        metric([1, 0], [1, 2, 3])


def test_the_published_nab_scoreboard_is_reproduced(public_data):
    folder = public_data / "nab"
    labels = pd.read_csv(folder / "labels.csv").set_index("series")
    times = {path.stem: pd.read_csv(path)["timestamp"] for path in (folder / "series").iterdir()}

    def instants(cells):
        return np.array(cells.to_numpy(object), "datetime64[ns]")

    for name, published in {"artime": 74.9, "htm": 70.1, "random_cut_forest": 51.7}.items():
        alerts = pd.read_csv(folder / "published" / f"{name}.csv")
        timelines = [
            Timeline.place(
                instants(own),
                instants(labels[labels.index == series]),
                instants(alerts["raised"][alerts["series"] == series]),
            )
            for series, own in times.items()
        ]
        assert round(nab_score(timelines), 1) == published


def test_vus_pr_equals_the_check_figures_of_tsb_ad(public_data):
    folder = public_data / "tsb_ad"
    for row in pd.read_csv(folder / "published.csv")[::15].itertuples():
        table = pd.read_csv(folder / "series" / f"{row.series}.csv.gz")
        values = table.iloc[:, 0]
        assert vus_buffer(values) == row.vus_buffer
        found = vus_pr(table["Label"], (values - values.median()).abs(), row.vus_buffer)
        assert found == pytest.approx(row.check_abs_from_median, abs=1e-5)
