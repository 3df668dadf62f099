"""The linear models in a model tree, with terms dropped by Akaike's criterion."""

import numpy as np

from tsmon.arrays import Floats, Ints

_RIDGE = 1e-8
# A standardised coefficient above this is taken as a sign of collinear columns.
_COLLINEAR = 1.5


def fit_linear(X: Floats, y: Floats, allowed: Ints) -> Floats:
    """A coefficient for each column of X, zero if not allowed or dropped, then a constant."""
    model = np.zeros(X.shape[1] + 1)
    model[-1] = y.mean()
    X = X[:, allowed]
    varies = np.ptp(X, axis=0) > 0
    if not varies.any() or not np.ptp(y):
        return model
    X, allowed = X[:, varies], allowed[varies]
    means, spreads, target_spread = X.mean(axis=0), X.std(axis=0), y.std()
    scaled, target = (X - means) / spreads, (y - model[-1]) / target_spread
    gram, moments = scaled.T @ scaled + _RIDGE * np.eye(len(allowed)), scaled.T @ target

    def without_one(kept: Ints, at: int) -> tuple[Ints, Floats]:
        kept = np.delete(kept, at)
        return kept, np.linalg.solve(gram[kept][:, kept], moments[kept])

    def squared_error(kept: Ints, slopes: Floats) -> float:
        return max(float(((target - scaled[:, kept] @ slopes) ** 2).sum()), 1e-300)

    kept, slopes = np.arange(len(allowed)), np.linalg.solve(gram, moments)
    while len(kept) and np.abs(slopes).max() > _COLLINEAR:
        kept, slopes = without_one(kept, int(np.abs(slopes).argmax()))
    freedom, full_error = len(y) - len(kept) - 1, squared_error(kept, slopes)
    best = freedom + 2.0 * len(kept)
    while len(kept):
        fewer = without_one(kept, int(np.abs(slopes).argmin()))
        akaike = squared_error(*fewer) / full_error * freedom + 2 * len(fewer[0])
        if akaike >= best:
            break
        best, (kept, slopes) = akaike, fewer
    slopes = slopes * target_spread / spreads[kept]
    model[allowed[kept]] = slopes
    model[-1] -= slopes @ means[kept]
    return model
