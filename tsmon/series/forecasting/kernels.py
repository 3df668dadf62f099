"""One-step prediction and learning for the forecasters. A detector shares the least squares fit.

Each model's whole state is one flat array that the caller owns. No kernel allocates.
"""

from tsmon.arrays import Floats
from tsmon.compiled import kernel

# The variance of each weight before any data, for features of about unit size.
RLS_PRIOR = 1e4


def rls_state_size(features: int) -> int:
    """The state is the weights, room for the gain, and the weights' covariance."""
    return features * (features + 2)


@kernel
def rls_start(state: Floats, features: int) -> None:
    """Start a recursive least squares fit, with every weight zero."""
    for i in range(features * (features + 2)):
        state[i] = 0.0
    for i in range(features):
        state[2 * features + i * features + i] = RLS_PRIOR


@kernel
def rls_predict(state: Floats, features: Floats) -> float:
    total = 0.0
    for i in range(len(features)):
        total += state[i] * features[i]
    return total


@kernel
def rls_learn(state: Floats, features: Floats, error: float, forgetting: float) -> float:
    """Learn from one `error`: the target less `rls_predict`, clipped first if it may be wild.

    For autoregression the features are the last values, centred and scaled, and a constant 1.
    Each older point counts `forgetting` times as much as the next. Gives how many times the
    noise variance that prediction's variance was, which is near 1 once the weights are known.
    """
    size = len(features)
    gain, covariance = state[size : 2 * size], state[2 * size : size * (size + 2)]
    leverage = trace = 0.0
    for i in range(size):
        row, total = covariance[i * size : (i + 1) * size], 0.0
        for j in range(size):
            total += row[j] * features[j]
        gain[i] = total
        leverage += total * features[i]
        trace += row[i]
    # A steady input teaches nothing, and forgetting through it would grow the covariance for ever.
    kept = forgetting if trace < size * RLS_PRIOR else 1.0
    leverage = max(leverage, 0.0)
    share, growth = 1.0 / (kept + leverage), 1.0 / kept
    for i in range(size):
        row, own = covariance[i * size : (i + 1) * size], gain[i]
        state[i] += own * share * error
        for j in range(size):
            row[j] = (row[j] - own * gain[j] * share) * growth
    return 1.0 + leverage


@kernel
def holt_winters_predict(state: Floats, phase: int, damping: float) -> float:
    """The next value. The state is the level, the trend, and an offset for each phase of a season.

    With no season, keep one offset, and learn with a `season_rate` of 0.
    """
    return float(state[0] + damping * state[1] + state[2 + phase])


@kernel
def holt_winters_learn(
    state: Floats,
    phase: int,
    error: float,
    level_rate: float,
    trend_rate: float,
    season_rate: float,
    damping: float,
) -> None:
    """Move each part by its rate times `error`. An error of 0 steps over a missing point."""
    state[0] += damping * state[1] + level_rate * error
    state[1] = damping * state[1] + trend_rate * error
    state[2 + phase] += season_rate * error
