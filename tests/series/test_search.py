import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.naive import series as naive
from tsmon.errors import InputError
from tsmon.series import (
    StreamingProfile,
    discords,
    distance_profile,
    dtw,
    matrix_profile,
    motifs,
    search,
)
from tsmon.series.subsequences import profile

seeds = st.integers(0, 10**6)


def walk(length, seed=0):
    return np.random.default_rng(seed).normal(size=length).cumsum()


def awkward(kind, seed=0):
    x = walk(260, seed)
    if kind == "gaps":
        x[[0, 90, 91, 200]] = np.nan, np.inf, np.nan, np.nan
    elif kind == "plateaus":
        x[40:90], x[150:175] = 3.0, -1.0
    elif kind == "wild":
        x[[0, 70, 250]] = 1e30, -9.9e37, 1e12
    elif kind == "step":
        x[130:] += 1e6
    elif kind == "constant":
        x[:] = 7.0
    return x


KINDS = ["plain", "gaps", "plateaus", "wild", "step", "constant"]
pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:(numpy|tests.naive)")


def assert_is_profile(result, table, tolerance=1e-6):
    best = table.min(axis=1)
    assert result.distances == pytest.approx(best, abs=tolerance)
    matched = np.isfinite(best)
    assert table[matched, result.indices[matched]] == pytest.approx(best[matched], abs=tolerance)
    assert (result.indices[~matched] == -1).all()


@given(seeds, st.integers(3, 40), st.integers(0, 120))
def test_the_profile_equals_its_naive_twin(seed, window, extra):
    x = walk(window + extra, seed)
    assert_is_profile(matrix_profile(x, window), naive.self_distances(x, window))


@given(seeds, st.integers(0, 100), st.integers(0, 100))
def test_a_join_of_two_series_equals_its_naive_twin(seed, n, m):
    x, y = walk(9 + n, seed), walk(9 + m, seed + 1)
    assert_is_profile(matrix_profile(x, 9, y), naive.window_distances(x, y, 9))


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_series_keep_exact_profiles(kind):
    x, y = awkward(kind), awkward(kind, 1)
    table = naive.self_distances(x, 16)
    assert_is_profile(matrix_profile(x, 16), table)
    assert_is_profile(matrix_profile(x, 16, y), naive.window_distances(x, y, 16))
    stream = StreamingProfile(16, history=300)
    scores = stream.extend(x)
    assert_is_profile(stream.profile, table, 1e-5)
    earlier = np.where(np.tri(len(table), dtype=bool), table, np.inf).min(axis=1)
    assert scores[15:] == pytest.approx(earlier, abs=1e-5)


def test_threads_and_rounds_change_no_index(monkeypatch):
    x = np.random.default_rng(0).integers(0, 2, 5000)  # full of exact ties
    alone, shares = matrix_profile(x, 8, n_jobs=1), []
    monkeypatch.setattr(profile, "_ROUND_CELLS", 2**20)
    together = matrix_profile(x, 8, n_jobs=3, progress=shares.append)
    assert (alone.indices == together.indices).all()
    assert len(shares) > 2 and shares == sorted(shares) and shares[-1] == 1


def test_the_profile_needs_linear_memory():
    x = walk(10_000)
    matrix_profile(x[:200], 50)
    tracemalloc.start()
    matrix_profile(x, 50, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * x.nbytes


@given(seeds, st.integers(14, 150), st.lists(st.integers(0, 500)))
def test_a_stream_matches_within_its_history_however_it_is_cut(seed, history, cuts):
    x, stream = walk(500, seed), StreamingProfile(10, history)
    scores = np.concatenate([stream.extend(part) for part in np.split(x, sorted(cuts))])
    single = StreamingProfile(10, history)
    assert scores.tolist() == [single.append(value) for value in x]
    table = naive.self_distances(x, 10)
    i, j = np.indices(table.shape)
    table[abs(i - j) > history - 10] = np.inf
    assert stream.start == 500 - history
    assert_is_profile(stream.profile, table[stream.start :])


def test_a_discord_does_not_depend_on_amplitude():
    x = np.sin(np.arange(2000) * 2 * np.pi / 50) + np.random.default_rng(0).normal(0, 0.01, 2000)
    x[1000:1050] = np.abs(x[1000:1050])
    (loud,), (faint,), (far,) = (discords(y, 50, k=1) for y in (x, x * 0.001, x * 0.001 + 1e6))
    assert 975 <= loud.start == faint.start == far.start < 1050
    assert loud.distance == pytest.approx(faint.distance)


def test_a_noisy_plateau_is_neither_discord_nor_motif():
    random = np.random.default_rng(0)
    cycles = np.sin(np.arange(400) * 2 * np.pi / 50)
    x = np.concatenate([cycles, np.zeros(600), cycles]) + random.normal(0, 1e-6, 1400)
    stream = StreamingProfile(50)
    stream.extend(x)
    for result in (matrix_profile(x, 50), stream.profile):
        assert not np.isnan(result.distances).any()
        assert (result.distances[400:951] == 0).all()
    assert not any(400 <= found.start <= 950 for found in discords(x, 50))
    assert not any(400 <= start <= 950 for found in motifs(x, 50) for start in found.starts)
    assert matrix_profile(x, 50, flat=0).distances[400:951].min() > 3


def test_planted_motifs_are_found_with_all_their_occurrences():
    random = np.random.default_rng(0)
    x, first, second = random.normal(size=3000), walk(60, 1), random.normal(size=60)
    for start in (100, 900, 2000):
        x[start : start + 60] = first + random.normal(0, 0.01, 60)
    for start in (500, 2500):
        x[start : start + 60] = 5 * second + random.normal(0, 0.2, 60)
    assert [sorted(found.starts) for found in motifs(x, 60, k=2)] == [[100, 900, 2000], [500, 2500]]
    assert len(motifs(x, 60, k=1, most=2)[0].starts) == 2
    assert np.diff(sorted(found.start for found in discords(x, 60, k=20))).min() >= 60


@given(seeds, st.integers(1, 12), st.sampled_from([0, 2, None]), st.booleans(), st.integers(1, 40))
def test_search_equals_trying_every_window(seed, k, radius, normalise, apart):
    x, query = walk(700, seed), walk(20, seed + 1)
    x[300] = np.nan
    shape = naive.znormalise if normalise else np.array
    distances = [
        np.inf if np.isnan(window).any() else dtw(shape(query), shape(window), radius)
        for window in naive.windows(x, 20)
    ]
    metric = "euclidean" if radius == 0 else "dtw"
    found = search(query, x, k, metric, radius, normalise=normalise, apart=apart)
    assert [match.start for match in found] == naive.best_apart(distances, k, apart)
    assert [match.distance for match in found] == pytest.approx([distances[m.start] for m in found])


@pytest.mark.parametrize("window", [30, 1024])
def test_distance_profiles_survive_wild_values_gaps_and_plateaus(window):
    x = walk(12_000)
    x[3000], x[6000], x[9000:10_500] = 1e15, np.nan, 2.0
    query = x[200 : 200 + window]
    expected = naive.window_distances(query, x, window)[0]
    assert distance_profile(query, x) == pytest.approx(expected, abs=1e-7)


def test_a_series_of_gaps_has_no_matches():
    x = np.full(50, np.nan)
    assert search([1, 2, 3], x, metric="dtw") == discords(x, 5) == motifs(x, 5) == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: matrix_profile([1, 2, 3], 4), "longer than the series"),
        (lambda: matrix_profile([1, 2, 3], 3, [1, 2]), "longer than the series"),
        (lambda: matrix_profile([1, 2, 3], 1), "at least 2"),
        (lambda: matrix_profile([], 3), "empty"),
        (lambda: matrix_profile(np.ones((9, 2)), 3), "one series"),
        (lambda: search([1, np.nan], [1, 2, 3]), r"query\[1\] is NaN"),
        (lambda: search([1, 2], [1, 2, 3], k=0), "at least 1"),
        (lambda: StreamingProfile(10, history=10), "history must be at least 14"),
        (lambda: StreamingProfile(10).append("a"), "real numbers"),
        (lambda: discords(walk(30), 5, profile=matrix_profile(walk(30), 6)), "another series"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
