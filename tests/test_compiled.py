"""The shortcuts that are taken through Numba's compiler change no result."""

import pickle

import numpy as np
import pytest

from tsmon.compiled import inlined, kernel
from tsmon.detect.scale import clip


@inlined
def scaled(value, factor):
    return value * factor


@kernel
def checked_copy(values):
    if not len(values):
        raise ValueError("no values")
    return values.copy()


@kernel
def total(values):
    result = 0.0
    for place in range(len(values)):
        result += values[place]
    return result


@kernel
def outer(values):
    copy = checked_copy(values)
    copy[0] = scaled(copy[0], 2) + scaled(copy[1], 3)
    return copy


@kernel(fastmath={"reassoc"})
def loose_total(values):
    return total(values)


@kernel
def exact_total(values):
    return total(values)


def test_a_helper_serves_kernels_and_python():
    assert outer(np.array([1.0, 10.0])).tolist() == [32.0, 10.0]
    assert scaled(1.5, 4) == 6.0
    with pytest.raises(ValueError, match="no values"):
        outer(np.empty(0))


def test_a_helper_keeps_no_fastmath_from_an_earlier_caller():
    values = np.random.default_rng(0).normal(size=1000)
    assert loose_total(values) == pytest.approx(values.sum())
    assert exact_total(values) == values.cumsum()[-1]


def test_a_kernel_goes_to_another_process_by_name():
    assert pickle.loads(pickle.dumps(clip)) is clip
