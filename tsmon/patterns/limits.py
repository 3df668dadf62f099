"""What every miner shares: the support threshold, and the stop before a result explodes."""

import math
from typing import NoReturn

from tsmon.errors import InputError

# The limit counts results. These keep time and memory in proportion where results are few or long.
STEPS_PER_RESULT = 50
ITEMS_PER_RESULT = 20


class TooManyPatternsError(InputError):
    """A search passed its `limit`. The message says what to change.

    Example:
        >>> from tsmon.patterns import frequent_itemsets
        >>> try:
        ...     frequent_itemsets([list(range(20))], 1.0, limit=100)
        ... except TooManyPatternsError as error:
        ...     print(str(error).partition(".")[0])
        The search stopped at its limit of 100 itemsets
    """


def stop_at_limit(limit: int, what: str, advice: str) -> NoReturn:
    raise TooManyPatternsError(
        f"The search stopped at its limit of {limit:,} {what}. {advice}, or raise the limit."
    )


def least_count(min_support: float | None, min_count: int | None, total: int) -> int:
    """How many of `total` records a frequent pattern must be in."""
    if min_count is not None and min_support is None:
        return at_least(1, min_count, "min_count")
    if min_support is None or min_count is not None:
        raise InputError("Give either a minimum support (a fraction) or a minimum count.")
    if not 0 < min_support <= 1:
        raise InputError(
            f"The minimum support is a fraction above 0 and up to 1, not {min_support}. "
            "For 5%, write 0.05."
        )
    # 0.07 * 100 is a little over 7 in binary, and must not round up to 8.
    return max(1, math.ceil(min_support * total * (1 - 1e-12)))


def at_least(lowest: int, value: int, name: str) -> int:
    if not value >= lowest or value != int(value):
        raise InputError(f"{name} must be a whole number of {lowest} or more, not {value}.")
    return int(value)


def fraction(value: float, name: str) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"{name} is a fraction from 0 to 1, not {value}. For 80%, write 0.8.")
    return value
