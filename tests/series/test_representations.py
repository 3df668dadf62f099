import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from tests.naive import series as naive
from tsmon.errors import InputError
from tsmon.series import (
    DFT,
    PAA,
    SAX,
    StreamingWindows,
    Wavelet,
    fill_gaps,
    projection_matrix,
    representation,
    resample,
    sax_breakpoints,
    znormalise,
)
from tsmon.series.window_kernels import sax_code

LINEAR = [DFT(6), PAA(6), Wavelet(6), Wavelet(6, "db4"), Wavelet(6, "bior3.5")]


def walk(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1)


@pytest.mark.parametrize("form", LINEAR, ids=repr)
@pytest.mark.parametrize("length", [6, 7, 32, 45])
def test_batch_matrix_and_sliding_forms_agree(form, length):
    x = walk(100)
    expected = np.array([form.transform(window) for window in naive.windows(x, length)])
    assert form.transform(naive.windows(x, length)) == pytest.approx(expected)
    assert form.matrix(length) @ x[:length] == pytest.approx(expected[0])
    assert form.sliding(x, length, step=3) == pytest.approx(expected[::3])
    shapes = [naive.znormalise(window) for window in naive.windows(x, length)]
    normalised = form.sliding(x, length, normalise=True)
    assert normalised == pytest.approx(form.transform(shapes), abs=1e-9)


@pytest.mark.parametrize("form", [*LINEAR, Wavelet(6, "dmey")], ids=repr)
@pytest.mark.parametrize("length", [6, 7, 32, 45])
def test_lower_bounds_hold_and_are_reached(form, length):
    a, b = walk(200, length), walk(200, length, seed=1)
    bounds = form.lower_bound(form.transform(a), form.transform(b), length)
    distances = np.linalg.norm(a - b, axis=1)
    assert (bounds <= distances * (1 + 1e-9)).all()
    assert (bounds / distances).max() > 0.9


@pytest.mark.parametrize(
    ("form", "length"),
    [(DFT(16), 16), (DFT(15), 15), (PAA(9), 9), (Wavelet(16, "sym4"), 16), (Wavelet(13), 11)],
)
def test_a_full_set_of_coefficients_gives_the_series_back(form, length):
    x = walk(3, length)
    assert form.reconstruct(form.transform(x), length) == pytest.approx(x)


def test_every_discrete_wavelet_equals_pywavelets():
    x = walk(50)
    for name in pywt.wavelist(kind="discrete"):
        approximation, details = x, []
        while len(approximation) > 1:
            approximation, detail = pywt.dwt(approximation, name, "periodization")
            details.insert(0, detail)
        expected = np.concatenate([approximation, *details])[:20]
        assert Wavelet(20, name).transform(x) == pytest.approx(expected)
        assert projection_matrix("wavelet", 50, 20, name) @ x == pytest.approx(expected)


@given(st.integers(1, 12), st.integers(0, 30), st.integers(2, 26))
def test_paa_and_sax_equal_their_naive_twins(size, extra, alphabet):
    x, window, form = walk(80, seed=extra).round(), size + extra, SAX(size, alphabet)
    assert PAA(size).transform(x) == pytest.approx(naive.paa(x, size))
    expected = [naive.sax(w, size, alphabet).tolist() for w in naive.windows(x, window)]
    assert form.sliding(x, window).tolist() == expected
    assert form.transform(naive.windows(x, window)).tolist() == expected


def test_mindist_bounds_the_normalised_distance():
    a, b, form = walk(300, 50), walk(300, 50, seed=1), SAX(8, 6)
    bounds = form.lower_bound(form.transform(a), form.transform(b), 50)
    assert (bounds <= np.linalg.norm(znormalise(a) - znormalise(b), axis=1)).all()
    assert SAX(2, 4).lower_bound("ab", "bc", 8) == 0
    assert SAX(2, 4).lower_bound("aa", "da", 8) == pytest.approx(2 * 2 * 0.67449, abs=1e-4)
    assert (form.transform(a) == form.quantise(form.levels(form.transform(a)))).all()
    assert SAX(2, 2).reconstruct("ab", 4).round(2).tolist() == [-0.67, -0.67, 0.67, 0.67]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_noisy_plateau_is_the_middle_word(unit):
    cycles = np.sin(np.arange(300) * 2 * np.pi / 50)
    x = unit * np.concatenate([cycles, np.random.default_rng(0).normal(0, 1e-6, 900), cycles])
    form = SAX(5, 5)
    for symbols in (form.sliding(x, 50), StreamingWindows(form, 50).update(x)):
        assert set(form.words(symbols[300:1151])) == {"ccccc"}
        assert "ccccc" not in form.words(symbols[:250])


@pytest.mark.parametrize("wild", [-9999, 1e12, 9.9e37])
def test_a_wild_value_changes_only_the_words_that_hold_it(wild):
    x = 20 + walk(3000) / 100
    spoilt = x.copy()
    spoilt[500] = wild
    clear = np.r_[:469, 501:2969]
    expected = SAX().sliding(x, 32)[clear]
    assert (SAX().sliding(spoilt, 32)[clear] == expected).all()
    assert (StreamingWindows(SAX(), 32).update(spoilt)[clear] == expected).all()


def test_an_offset_changes_no_word():
    x = walk(5000).round(2)
    assert (SAX().sliding(x + 1e9, 64) != SAX().sliding(x, 64)).mean() < 1e-3


def test_windows_with_a_missing_value_are_marked():
    x = walk(30)
    x[10] = np.inf
    holed = [3 <= start <= 10 for start in range(23)]
    for normalise in (False, True):
        assert np.isnan(DFT(3).sliding(x, 8, normalise=normalise)).all(axis=1).tolist() == holed
    for symbols in (SAX(2).sliding(x, 8), StreamingWindows(SAX(2), 8).update(x)):
        assert [word == "??" for word in SAX(2).words(symbols)] == holed


@pytest.mark.parametrize("name", ["dft", "wavelet", "paa", "sax"])
@given(cuts=st.lists(st.integers(0, 200)), step=st.integers(1, 30))
def test_streaming_windows_do_not_depend_on_batch_cuts(name, cuts, step):
    x, form = walk(200), representation(name, 4)
    stream = StreamingWindows(form, 20, step)
    rows = np.concatenate([stream.update(batch) for batch in np.split(x, sorted(cuts))])
    assert (rows == StreamingWindows(form, 20, step).update(x)).all()
    assert rows == pytest.approx(form.sliding(x, 20, step))


def test_a_word_code_has_the_first_symbol_highest():
    assert sax_code(np.array([2.0, -2.0, 0.0]), sax_breakpoints(4)) == 3 * 16 + 0 * 4 + 2


def test_normalising_ignores_unit_and_offset_but_not_rounding():
    x = walk(40)
    assert znormalise(x * 1e-12) == pytest.approx(naive.znormalise(x))
    assert znormalise(x + 1e9) == pytest.approx(naive.znormalise(x), abs=1e-6)
    assert not znormalise([0.1 + 0.2, 0.3, 0.3]).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PAA(4).transform([]), "empty"),
        (lambda: PAA(4).transform([1, 2]), "size of 4"),
        (lambda: PAA(2).transform([[1, 2], [3, np.nan]]), r"x\[1, 1\] is NaN"),
        (lambda: DFT(2).transform([1, 1e200]), "limit"),
        (lambda: DFT(2).transform(["a", "b"]), "real numbers"),
        (lambda: DFT(2).sliding([1, 2, 3], 4), "longer than the series"),
        (lambda: DFT(2).reconstruct([1, 2, 3], 4), "2 coefficients"),
        (lambda: SAX(4).sliding([1, 2, 3], 2), "size of 4"),
        (lambda: SAX(4, 27), "from 2 to 26"),
        (lambda: SAX(2).reconstruct("az", 4), "symbols below 4"),
        (lambda: Wavelet(4, "har"), "Did you mean 'haar'"),
        (lambda: resample([1, 2], 2.5), "whole number"),
        (lambda: fill_gaps([np.nan]), "only missing"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
