import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.naive import series as naive
from tsmon.errors import InputError
from tsmon.series import (
    DFT,
    PAA,
    SAX,
    dtw,
    dtw_path,
    edit_distance,
    envelope,
    euclidean,
    jobs,
    lb_keogh,
    lb_kim,
    pairwise_distances,
    shape_based_distance,
)

seeds, lengths = st.integers(0, 10**6), st.integers(2, 25)
radii = st.none() | st.integers(0, 12)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


@given(seeds, lengths, lengths, radii, st.integers(1, 3))
def test_dtw_and_its_path_equal_the_naive_twin(seed, n, m, radius, channels):
    # Whole numbers make many paths tie.
    a, b = (
        noise(seed, n, channels).round().squeeze(),
        noise(seed + 1, m, channels).round().squeeze(),
    )
    path, distance = naive.dtw_path(a, b, radius)
    assert dtw(a, b, radius) == dtw(b.tolist(), a.tolist(), radius) == distance
    assert dtw_path(a, b, radius).path.tolist() == path
    assert dtw_path(a, b, radius).distance == distance >= lb_kim(a, b)


@pytest.mark.parametrize(
    ("n", "m", "radius"), [(1500, 1100, None), (900, 1400, 60), (9000, 9000, 40)]
)
def test_a_path_through_many_stripes_costs_the_distance(n, m, radius):
    a, b = noise(0, n).cumsum(), noise(1, m).cumsum()
    path, distance = dtw_path(a, b, radius)
    assert {*map(tuple, np.diff(path, axis=0))} == {(0, 1), (1, 0), (1, 1)}
    assert path[[0, -1]].tolist() == [[0, 0], [n - 1, m - 1]]
    assert np.linalg.norm(a[path[:, 0]] - b[path[:, 1]]) == pytest.approx(distance)
    assert distance == dtw(a, b, radius)


@pytest.mark.parametrize("radius", [0, 1, 4])
def test_a_pulse_is_matched_as_far_as_the_radius(radius):
    pulse = np.eye(30)
    assert dtw(pulse[10], pulse[10 + radius], radius) == 0
    assert dtw(pulse[10], pulse[11 + radius], radius) > 0
    assert (pairwise_distances(pulse[[10]], pulse, radius=radius) == 0).sum() == 2 * radius + 1


def test_radius_zero_is_euclidean():
    a, b = noise(0, 2, 40)
    assert dtw(a, b, 0) == pytest.approx(np.linalg.norm(a - b)) == euclidean(a, b)


def test_unequal_lengths_widen_the_band_as_in_tslearn():
    a, b = [0, 3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5], [2, 7, 1, 8, 2]
    # From tslearn 0.11: dtw(a, b, global_constraint="sakoe_chiba", sakoe_chiba_radius=1)
    assert dtw(a, b, 1) == dtw(b, a, 1) == pytest.approx(6.557438524302)


def test_a_fractional_radius_is_a_share_of_the_length():
    a, b = noise(0, 2, 100).cumsum(axis=1)
    assert dtw(a, b, 0.07) == dtw(a, b, 7) == dtw(a, b, 0.061) == dtw(a, b, 7.0) != dtw(a, b, 8)


@given(seeds, radii)
def test_abandoning_keeps_every_distance_within_the_limit(seed, radius):
    a, b = noise(seed, 2, 30)
    distance = dtw(a, b, radius)
    assert dtw(a, b, radius, limit=distance) == distance
    assert dtw(a, b, radius, limit=distance * 0.999) == math.inf


@given(seeds, lengths, st.integers(0, 30))
def test_lb_keogh_bounds_dtw(seed, length, radius):
    a, b = noise(seed, 2, length).cumsum(axis=1).round()
    near = [b[max(0, i - radius) : i + radius + 1] for i in range(length)]
    assert np.array(envelope(b, radius)).tolist() == [[*map(min, near)], [*map(max, near)]]
    assert lb_keogh(a, b, radius) <= dtw(a, b, radius)
    assert lb_keogh(a, b, 0) == pytest.approx(dtw(a, b, 0))


@pytest.mark.parametrize("radius", [None, 0, 3, 0.2])
@pytest.mark.parametrize("channels", [1, 2])
def test_tables_hold_the_same_bits_as_single_pairs(radius, channels, monkeypatch):
    monkeypatch.setattr(jobs, "PIECE_CELLS", 20_000)
    X = [noise(i, 12 if i % 4 else 2 + i, channels) for i in range(50)]
    expected = np.array([[dtw(a, b, radius) for b in X] for a in X])
    shares = []
    assert (
        pairwise_distances(X, radius=radius, n_jobs=2, progress=shares.append) == expected
    ).all()
    assert (pairwise_distances(X, X[:7], radius=radius) == expected[:, :7]).all()
    assert max(shares) == 1


@pytest.mark.parametrize(
    ("metric", "twin"),
    [
        ("euclidean", lambda a, b: np.linalg.norm(a - b)),
        ("znormalised", lambda a, b: np.linalg.norm(naive.znormalise(a) - naive.znormalise(b))),
        ("znormalised", lambda a, b: euclidean(a, b, normalise=True)),
        ("sbd", naive.shape_based_distance),
    ],
)
def test_other_metrics_equal_their_twins(metric, twin):
    X = noise(0, 35, 21).cumsum(axis=1)
    expected = np.array([[twin(a, b) for b in X] for a in X])
    assert pairwise_distances(X, metric=metric) == pytest.approx(expected, abs=1e-9)
    assert pairwise_distances(X, X[:3], metric) == pytest.approx(expected[:, :3], abs=1e-9)


@given(seeds, lengths, lengths)
def test_shape_based_distance_takes_unequal_lengths(seed, n, m):
    a, b = noise(seed, n), noise(seed + 1, m)
    assert shape_based_distance(a, b) == pytest.approx(naive.shape_based_distance(a, b), abs=1e-9)
    assert shape_based_distance(np.ones(n), b) == 1
    assert shape_based_distance(np.ones(n), np.zeros(m)) == 0


def test_metrics_on_representations():
    X, form = noise(0, 6, 30).cumsum(axis=1), SAX(5, 6)
    words = form.transform(X)
    edits = [[naive.edit_distance(a, b) for b in words] for a in words]
    assert pairwise_distances(X, metric="edit", representation=form).tolist() == edits
    assert [edit_distance(form.words(words)[0], word) for word in words] == edits[0]
    for form, metric in ((SAX(5, 6), "mindist"), (DFT(5), "euclidean"), (PAA(7), "euclidean")):
        codes = form.transform(X)
        expected = form.lower_bound(codes[:, None], codes[None], 30)
        assert pairwise_distances(X, None, metric, representation=form) == pytest.approx(expected)


def test_any_kind_of_array_gives_the_same_distance():
    X = noise(0, 2, 20).astype(np.float32)
    frozen = X.astype(float)
    frozen.flags.writeable = False
    expected = dtw(*X.astype(float))
    assert dtw(*X) == dtw(*frozen) == dtw(*np.asfortranarray(X, float)) == expected
    assert pairwise_distances(frozen)[0, 1] == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dtw(np.array([1, np.nan]), np.ones(2)), r"a\[1\] is NaN"),
        (lambda: dtw(np.ones(2), np.array([np.inf])), r"b\[0\] is inf"),
        (lambda: dtw(np.ones(0), np.ones(2)), "a is empty"),
        (lambda: dtw([1], [1], -1), "radius must be at least 0"),
        (lambda: dtw([1], [1], 1.5), "whole number"),
        (lambda: dtw(np.ones((3, 2)), np.ones((3, 3))), "channels"),
        (lambda: euclidean([1, 2], [1]), "one length"),
        (lambda: pairwise_distances(np.ones((4, 1, 9))), "Transpose"),
        (lambda: pairwise_distances([1, 2, 3]), "a row for each series"),
        (lambda: pairwise_distances([]), "empty"),
        (lambda: pairwise_distances([[1], []]), r"X\[1\] is empty"),
        (lambda: pairwise_distances([[1]], metric="dwt"), "Did you mean 'dtw'"),
        (lambda: pairwise_distances([[1, 2]], [[1]], "euclidean"), "one length"),
        (lambda: pairwise_distances([[1, 2]], None, "edit", representation="paa"), "SAX"),
        (lambda: edit_distance([0.5], "a"), "whole numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
