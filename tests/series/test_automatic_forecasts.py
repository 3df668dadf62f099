import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tsmon.errors import InputError
from tsmon.series import find_period, find_periods, forecast
from tsmon.series.forecasting.grid import grid_of


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def sine(period, size, phase=0.0):
    return np.sin(2 * np.pi * np.arange(size) / period + phase)


def dated(values, step, start="2001-01-01"):
    return pd.Series(values, pd.date_range(start, periods=len(values), freq=step))


def error(found, actual):
    return np.abs(found - actual).mean()


def covered(found, actual):
    return (found.low <= actual) & (actual <= found.high)


def temperatures(years, seed):
    days = round(365.25 * years)
    return 11 + 4 * sine(365.25, days, seed) + lfilter([2.2], [1, -0.6], noise(days, seed))


def week_of_hours(weeks):
    hours = np.arange(168 * weeks)
    return (2 + sine(24, len(hours))) * np.where(hours % 168 >= 120, 0.3, 1)


@pytest.mark.parametrize("years", [3, 5, 8, 10])
def test_a_few_years_of_temperatures_show_the_year(years):
    assert {find_period(temperatures(years, seed)) for seed in range(8)} == {365}


def test_with_times_two_cycles_are_enough():
    assert find_period(dated(temperatures(2.1, 0), "D")) == 365
    assert find_period(dated(sine(12, 26) + 0.2 * noise(26), "MS")) == 12
    assert find_period(dated(sine(52.18, 120) + 0.4 * noise(120), "W")) == 52


def test_a_week_and_a_year_are_found_together():
    x = temperatures(4, 0) + 4 * (np.arange(1461) % 7 > 4)
    assert {period.length for period in find_periods(dated(x, "D"))} == {7, 365}


def test_a_cycle_whose_length_and_height_wander_is_found():
    def cycles(seed):
        lengths, heights = 132 + 14 * noise(24, seed), np.exp(0.35 * noise(24, seed + 99))
        humps = [h * np.hanning(round(n)) for n, h in zip(lengths, heights, strict=True)]
        x = np.concatenate(humps)
        return x + 0.1 * noise(len(x))

    assert [find_period(cycles(seed)) for seed in range(5)] == pytest.approx([132] * 5, abs=10)


def test_a_noisy_sine_gets_its_exact_length():
    noisy = [sine(168, 1000, seed) + noise(1000, seed) for seed in range(10)]
    assert set(map(find_period, noisy)) == {168}


@pytest.mark.parametrize("length", [163, 167, 289])
def test_a_length_near_a_customary_one_is_kept_where_the_data_shows_it(length):
    phases = np.arange(5 * length) % length / length
    for shape in (np.sin(2 * np.pi * phases), phases, phases < 0.5):
        assert find_period(shape + 0.05 * noise(len(phases))) == length


def test_the_calendar_brings_no_period_to_noise_or_walks():
    series = [x for seed in range(25) for x in (noise(800, seed), noise(800, seed).cumsum())]
    found = [find_period(dated(x, step)) for x in series for step in "hD"]
    assert found.count(None) >= 97


@pytest.mark.parametrize(("day", "within"), [(15, 10), (16, 3), (17, 3), (20, 3)])
def test_a_disk_that_began_to_fill_faster_is_followed(day, within):
    days = np.arange((day + 5) * 1440) / 1440
    x = 40 + 0.29 * days + 0.5 * (days % 1) + 7.9 * np.maximum(days - 14, 0)
    found = forecast((x + 0.05 * noise(len(x)))[:-7200], 7200)
    assert found.mean[-1] == pytest.approx(x[-1], abs=within)
    assert covered(found, x[-7200:]).mean() > 0.95


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(("growth", "share"), [(0, 1.05), (0.5, 0.5)])
def test_two_years_of_months_are_forecast_as_well_as_by_repeating_one(timed, growth, share):
    ours = naive = 0
    for seed in range(28):
        size = 24 + seed % 7
        season = 10 * sine(12, 12, seed) if seed % 2 else 7 * noise(12, seed + 99)
        x = 100 + growth * np.arange(size + 12) + np.resize(season, size + 12)
        past, future = np.split(x + noise(size + 12, seed), [size])
        ours += error(forecast(dated(past, "MS") if timed else past, 12).mean, future)
        naive += error(past[-12:], future)
    assert ours < share * naive


def passengers(size, seed):
    """Growth that wanders, with swings in proportion."""
    wander = 0.03 * noise(size, seed).cumsum() + 0.02 * noise(size, seed + 99)
    return (100 + 2.5 * np.arange(size)) * (1 + 0.2 * sine(12, size)) * np.exp(wander)


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize(
    "make",
    [
        passengers,
        noise,
        lambda size, seed: noise(size, seed).cumsum(),
        lambda size, seed: np.exp(noise(size, seed)),
    ],
)
def test_intervals_hold_about_their_share(make, level):
    series = [make(144, seed) for seed in range(60)]
    inside = np.mean([covered(forecast(x[:-12], 12, level), x[-12:]) for x in series])
    assert 0.3 * (1 - level) < 1 - inside < 1.8 * (1 - level)


def test_intervals_keep_widening_beyond_the_back_test():
    walks = [noise(330, seed).cumsum() - 100 for seed in range(40)]
    found = [forecast(x[:30], 300) for x in walks]
    assert all((each.high - each.low)[-1] > 1.9 * (each.high - each.low)[20] for each in found)
    assert np.mean([covered(f, x[30:]) for f, x in zip(found, walks, strict=True)]) > 0.85


@pytest.mark.parametrize(
    ("x", "steps", "within"),
    [
        (week_of_hours(7) + 0.05 * noise(1176), 168, 0.08),
        (sine(10.37, 520), 20, 0.01),
        (np.exp(0.02 * np.arange(132) + 0.3 * sine(12, 132)), 12, 0.05),
        ((100 + 3 * np.arange(72)) * (1 + 0.3 * sine(12, 72)), 12, 2),
        (-50 - 0.5 * np.arange(60) + sine(12, 60), 12, 0.01),
        (np.where(np.arange(520) < 470, 10, 30) + 0.1 * noise(520), 20, 0.3),
        (5.0 * (np.arange(240) % 24 == 3), 24, 0.01),
    ],
    ids=["two seasons", "fraction", "growth", "swings", "negative", "new level", "zeros"],
)
def test_plain_shapes_are_continued(x, steps, within):
    assert error(forecast(x[:-steps], steps).mean, x[-steps:]) < within


def test_a_million_points_keep_a_long_season():
    x = sine(86_400, 1_020_000)
    found = forecast(x[:-20_000] + 0.3 * noise(10**6), 20_000)
    assert error(found.mean, x[-20_000:]) < 0.1


def test_gaps_wild_values_and_units_do_not_spoil_a_forecast():
    x = 20 + 3 * sine(24, 600) + 0.2 * noise(600)
    clean = np.array(forecast(x, 24))
    for unit in (1e-30, 1e30):
        assert np.array(forecast(x * unit, 24)) / unit == pytest.approx(clean, rel=1e-3)
    assert forecast(x + 1e9, 24).mean - 1e9 == pytest.approx(clean[0], abs=0.1)
    x[:5], x[540:580], x[-3:], x[[300, 590]] = np.nan, np.nan, np.nan, -9999
    assert np.array(forecast(x, 24)) == pytest.approx(clean, abs=0.4)


def test_uneven_shuffled_times_keep_the_phase():
    x, random = 5 + sine(24, 504), np.random.default_rng(0)
    times = dated(x, "h").index.to_numpy() + random.integers(-300, 300, 504).astype("m8[s]")
    rows = random.permutation(np.r_[np.flatnonzero(random.random(479) < 0.8), 479, 479])
    assert error(forecast(x[rows], 24, times=times[rows]).mean, x[480:]) < 0.05


@pytest.mark.parametrize(
    ("step", "season"),
    [("15min", 96), ("D", 7), ("B", 5), ("MS", 12), ("ME", 12), ("QE", 4), ("28D", 13)],
)
def test_calendar_steps_go_on_across_a_skipped_one(step, season):
    every = dated(np.arange(44.0), step)
    grid = grid_of(every[:40].drop(every.index[30]), None)
    assert np.flatnonzero(np.isnan(grid.values)).tolist() == [30]
    assert round(grid.calendar[0]) == season
    assert (grid.times_ahead(4).astype("M8[ns]") == every.index[40:]).all()


def test_an_index_of_ancient_years_is_taken_as_even_steps():
    ancient = pd.Series(np.arange(9.0), np.arange(-1350, -1341).astype("M8[Y]"))
    assert forecast(ancient).mean == pytest.approx([9])


def test_forecasts_stay_within_what_the_series_can_be():
    falling = np.linspace(50, 5, 60) + 0.3 * noise(60)
    assert np.min(forecast(falling, 30)) == 0
    assert forecast(falling, 30, bounds=(None, None)).mean[-1] < -10
    assert np.max(forecast(np.minimum(97 + 3 * noise(200), 100), 20)) == 100
    assert np.max(forecast(100 - falling, 30, bounds=(0, 100))) == 100


def test_any_odd_series_gets_a_finite_forecast_inside_its_interval():
    random = np.random.default_rng(0)
    for _ in range(300):
        size = int(np.exp(random.uniform(np.log(4), np.log(400))))
        white, steps = random.normal(size=size), np.arange(size)
        shapes = [white, white > 1.5, np.exp(9 * white), 1.5**steps, steps % 4, steps == size - 1]
        x = np.array(shapes[random.integers(len(shapes))], float)
        holes = random.permutation(size) if random.random() < 0.5 else np.roll(steps, -2)
        x[holes[: random.integers(size - 3) * random.integers(2)]] = np.nan
        step = random.choice(["", "h", "12h", "D", "MS", "QS"])
        mean, low, high = forecast(dated(x, step) if step else x, random.choice([1, 7, 900]))
        assert np.isfinite([low, high]).all() and (low <= mean).all() and (mean <= high).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": ["2024-01-01"]}, "1 times for 4 values"),
        ({"times": [1, 2, 3, 4]}, "plain numbers"),
        ({"times": ["soon"] * 4}, "must be dates"),
        ({"times": ["2024-01-01", None] * 2}, r"times\[1\] is missing"),
        ({"times": np.arange(4).astype("M8[Y]") + 400}, "outside the years"),
        ({"times": ["2024-01-01"] * 4}, "needs 4 values, but has 1"),
        ({"bounds": (5, 1)}, "bounds must be"),
        ({"bounds": 100}, "bounds must be"),
    ],
)
def test_bad_times_and_bounds_are_named(options, message):
    with pytest.raises(InputError, match=message):
        forecast([1, 2, 3, 4], **options)
