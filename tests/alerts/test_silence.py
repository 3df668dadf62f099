"""Which waits for a reading are silence."""

import numpy as np
import pandas as pd
import pytest

import tsmon
from tests.alerts.arrivals import IRREGULAR, log_uniform
from tests.engine.playing import DAY, HOUR, MONDAY, final

SEEDS = range(12)


def instants(seconds):
    return MONDAY + (np.asarray(seconds) * 1e3).astype("timedelta64[ms]")


def silences(seconds, ticks=(), zone="UTC", restart=False):
    """The start and the raising of each alert, in seconds."""
    settings = {"detectors": [], "zone": zone}
    monitor, alerts = tsmon.Monitor(settings), []
    for part, tick in zip(
        np.split(seconds, np.searchsorted(seconds, ticks)), [*ticks, None], strict=True
    ):
        monitor.process("s", instants(part), part)
        alerts += monitor.latest.alerts
        if tick is not None:
            alerts += monitor.tick(instants(tick))
        if restart:
            saved, monitor = monitor.snapshot(), tsmon.Monitor(settings)
            monitor.restore(saved)
    edges = [[alert.start, alert.raised] for alert in final(alerts)]
    return (np.array(edges, "datetime64[ms]").reshape(-1, 2) - MONDAY) / np.timedelta64(1, "s")


def without(seconds, start, end):
    return seconds[(seconds < start) | (seconds >= end)]


def office(random, days):
    step = random.choice([30, 60, 300, 900, 1800, HOUR])
    opens, closes = random.uniform(5, 10) * HOUR, random.uniform(15, 21) * HOUR
    times = np.arange(random.integers(7) * DAY, days * DAY, step)
    times = times + random.integers(2) * random.uniform(0, step / 5, len(times))
    working = times // DAY % 7 < random.choice([5, 6, 7])
    return times[working & (times % DAY >= opens) & (times % DAY < closes)], opens, step


@pytest.mark.parametrize("seed", SEEDS)
def test_a_lost_working_day_alerts_soon_after_it_was_due(seed):
    times, opens, step = office(np.random.default_rng(seed), 42)
    lost = (28 + seed % 5) * DAY
    found = silences(without(times, lost, lost + DAY), lost + np.arange(0, DAY, 900))
    (raised,) = found[found[:, 0] > 21 * DAY, 1]
    assert 0 < raised - lost - opens < HOUR + min(11 * step, 5 * HOUR)
    assert len(found) <= 7


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stop_before_noon_is_not_excused_by_the_night(seed):
    times, _, step = office(np.random.default_rng(seed), 30)
    stop = 23 * DAY + 11 * HOUR
    found = silences(times[times < stop], [stop + min(11 * step, 4.5 * HOUR)])
    assert stop - 2 * step < found[-1, 0] < stop


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"])
def test_a_schedule_follows_the_clock_changes(zone):
    local = pd.date_range("2026-01-05", "2026-12-01", freq="2min", tz=zone)
    local = local[(local.day_of_week < 5) & (local.hour >= 9) & (local.hour < 17)]
    times = (local.tz_convert(None).to_numpy() - MONDAY) / np.timedelta64(1, "s")
    assert silences(times, zone=zone)[:, 0].max() < 15 * DAY


@pytest.mark.parametrize("seed", SEEDS)
def test_a_feed_that_comes_once_each_weekday(seed):
    random, days = np.random.default_rng(seed), np.arange(seed % 7, 300)
    days = days[(days % 7 < 5) & (days != 140 + seed % 5)]
    times = days * DAY + 6 * HOUR + random.uniform(0, log_uniform(random, 1, 2 * HOUR), len(days))
    lost = (140 + seed % 5) * DAY
    ((_, raised),) = silences(times, lost + np.arange(24) * HOUR)
    assert lost + 6 * HOUR < raised < lost + DAY


def test_monthly_readings_are_quiet_until_one_is_missing():
    months = np.arange("2026-02", "2031-02", dtype="datetime64[M]")
    times = (months - MONDAY) / np.timedelta64(1, "s")
    assert silences(times, [times[-1] + 45 * DAY])[:, 0].tolist() == [times[-1]]


def test_a_short_nightly_pause_is_learnt():
    times = np.arange(0, 10 * DAY, 10)
    assert len(silences(times[abs(times % DAY - 2 * HOUR) > 600])) == 3


@pytest.mark.parametrize("seed", range(30))
def test_a_lasting_change_of_interval_is_one_alert_at_most(seed):
    random = np.random.default_rng(seed)
    old, new = log_uniform(random, 1, DAY, 2)
    times = np.repeat([old, new * random.random(), new], [2000, 1, 3000]).cumsum()
    *change, stop = silences(times, [times[-1] + max(11 * new, 31)])
    assert len(change) <= (new > old) and stop[0] == pytest.approx(times[-1])


def test_an_irregular_series_that_turns_regular_is_judged_as_regular():
    random = np.random.default_rng(0)
    times = np.r_[random.exponential(600, 2000), np.full(3000, 60)].cumsum()
    assert len(silences(times, [times[-1] + 700])) == 1


@pytest.mark.parametrize("arrivals", IRREGULAR)
def test_irregular_arrivals_are_quiet_until_they_stop(arrivals):
    false = readings = 0
    for seed in SEEDS:
        times = arrivals(np.random.default_rng(seed), 20_000)
        *others, stop = silences(times, [times[-1] + 100 * np.diff(times).max()])
        assert stop[0] == pytest.approx(times[-1])
        false += sum(start > times[min(1000, len(times) // 4)] for start, _ in others)
        readings += len(times)
    assert false <= readings / 100_000


@pytest.mark.parametrize("seed", SEEDS)
def test_frequent_outages_never_become_normal(seed):
    random = np.random.default_rng(seed)
    step = random.choice([1, 10, 60, 300])
    gaps = np.full(30_000, float(step))
    outages = random.integers(200, 700, 40).cumsum()
    gaps[outages] = max(600, 15 * step) * log_uniform(random, 1, 4 if step > 1 else 1, 40)
    assert len(silences(gaps.cumsum())) == 40


@pytest.mark.parametrize("uneven", [0, 1])
def test_a_long_outage_does_not_excuse_the_next(uneven):
    gaps = 60 * np.random.default_rng(0).exponential(1, 3000) ** uneven
    gaps[[1000, 1300, 1600]] = 20 * DAY, 5 * DAY, 3 * HOUR
    assert len(silences(gaps.cumsum())) == 3


@pytest.mark.parametrize("seed", range(8))
def test_ticks_cuts_and_restarts_change_no_silence(seed):
    random = np.random.default_rng(seed)
    times = office(random, 30)[0] if seed % 2 else IRREGULAR[seed // 2](random, 5000).round()
    times = np.delete(times, np.s_[len(times) // 2 : len(times) * 3 // 4])
    ticks = np.sort(random.uniform(times[0], times[-1], 40))
    whole = silences(times)
    assert len(whole)
    np.testing.assert_array_equal(silences(times, ticks, restart=True)[:, 0], whole[:, 0])


def test_a_lost_week_leaves_the_nights_learnt():
    times = np.arange(0, 30 * DAY, 300)
    times = without(times[times % DAY >= 8 * HOUR], 6 * DAY + 12 * HOUR, 15 * DAY + 12 * HOUR)
    assert len(silences(times)) == 3 + 1


def test_a_stray_reading_does_not_end_the_weekend():
    times = np.arange(0, 30 * DAY, 300)
    times = times[(times // DAY % 7 < 5) | (times == 26 * DAY + 9 * HOUR)]
    assert len(silences(times)) == 2


def test_irregular_arrivals_that_speed_up_are_judged_by_their_new_pace():
    gaps = np.random.default_rng(0).exponential(np.repeat([600, 20], [20_000, 900_000]))
    times = gaps.cumsum()
    assert len(silences(times, [times[-1] + HOUR])) == 1
