"""Random and stratified samples, and how large a sample must be."""

from bisect import bisect_left
from math import ceil, log
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils import resample

from tsmon.errors import InputError, check_choice
from tsmon.tables.base import check_range
from tsmon.tables.prepare.rows import Rows, RowStep

BOUNDS = ("chernoff", "binomial", "hypergeometric")


def sample_size(
    error: float = 0.01,
    confidence: float = 0.95,
    bound: str = "chernoff",
    population: int | None = None,
    share: float = 0.5,
) -> int:
    """The rows needed for a share in the sample to be within `error` of the true one.

    Chernoff's bound holds for any share. The other two are exact for a true `share`, of which a
    half is the hardest: binomial when drawing with replacement, hypergeometric when not.

    >>> [sample_size(0.05, bound=bound, population=1000) for bound in BOUNDS]
    [738, 399, 290]
    """
    check_choice("bound", bound, BOUNDS)
    check_range("error", error, 1e-4, 1)
    check_range("confidence", confidence, 0.5, 1 - 1e-12)
    check_range("share", share, 0, 1)
    most = ceil(log(2 / (1 - confidence)) / (2 * error**2))
    if bound == "chernoff":
        return most
    if bound == "hypergeometric":
        if not population:
            raise InputError("The hypergeometric bound needs the size of the population.")
        most, marked = min(most, population), round(share * population)
        share = marked / population

    def too_small(size: Any) -> Any:
        finite = bound == "hypergeometric"
        hits = stats.hypergeom(population, marked, size) if finite else stats.binom(size, share)
        low, high = size * (share - error) - 1e-9, size * (share + error) + 1e-9
        return hits.cdf(np.ceil(low) - 1) + hits.sf(np.floor(high)) > 1 - confidence

    size = bisect_left(range(1, most), True, key=lambda size: not too_small(size)) + 1
    # The risk falls in a sawtooth, so a size counts only if a few whole teeth above it hold too.
    while len(
        failing := (near := np.arange(size, min(size + ceil(4 / error), most)))[too_small(near)]
    ):
        size = int(failing[-1]) + 1
    return size


class Sampler(RowStep):
    """Takes a random sample of the rows, which keep their order.

    Args:
        size: A number of rows, or a share if under 1. By default, it is enough rows to meet `error`
            and `confidence`.
        stratified: Keep the shares of the target's classes.
        replace: Let a row be drawn more than once.
        error: How far a share in the sample may be from the true one.
        confidence: The probability that it is no further.
        bound: How that size is worked out: "chernoff", "binomial" or "hypergeometric".
        random_state: The seed of its random choices.

    Example:
        >>> len(Sampler(0.1).fit_resample(pd.DataFrame({"age": range(50)}))[0])
        5
    """

    size: float | None = None
    stratified: bool = False
    replace: bool = False
    error: float = 0.01
    confidence: float = 0.95
    bound: str = "chernoff"
    random_state: Any = 0

    def _change(self, frame: pd.DataFrame, target: pd.Series | None) -> Rows:
        size = self.size
        if size is None:
            size = sample_size(self.error, self.confidence, self.bound, len(frame))
        check_range("size", size, 1e-9, 1e8)
        size = ceil(size * len(frame)) if size < 1 else int(size)
        if self.stratified and target is None:
            raise InputError("A stratified sample needs a target.")
        rows = resample(
            np.arange(len(frame)),
            replace=self.replace,
            n_samples=size if self.replace else min(size, len(frame)),
            stratify=pd.factorize(target)[0] if self.stratified else None,
            random_state=self.random_state,
        )
        return self._take(frame, target, np.sort(rows))
