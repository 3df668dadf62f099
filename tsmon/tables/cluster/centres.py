"""The middle of a group of rows, and scikit-learn's ways of finding several."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tsmon.arrays import Bools, Floats


def typical_row(rows: Floats, nominal: Bools) -> Floats:
    """Each column's lower median, or its commonest code, down the last axis but one.

    Missing values are passed over.

    >>> typical_row(np.array([[1, 0], [9, 2], [np.nan, 2], [4, 1]]), np.array([False, True]))
    array([4., 2.])
    """
    ordered = np.sort(rows, axis=-2)
    places = np.maximum((~np.isnan(ordered)).sum(axis=-2, keepdims=True) - 1, 0) // 2
    if nominal.any():
        codes, steps = ordered[..., nominal], np.arange(rows.shape[-2])[:, None]
        run_starts = np.where(np.diff(codes, axis=-2, prepend=np.nan) == 0, 0, steps)
        lengths = steps - np.maximum.accumulate(run_starts, axis=-2)
        places[..., nominal] = lengths.argmax(axis=-2, keepdims=True)
    return np.take_along_axis(ordered, places, axis=-2)[..., 0, :]


def fit_quietly(model: Any, points: Floats) -> Any:
    """Fewer distinct rows than clusters is no fault here: the empty clusters are dropped."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(points)
