"""A minimum support for those who name none."""

from collections.abc import Callable, Sized
from typing import TypeVar

from tsmon.patterns.limits import TooManyPatternsError, least_count

Found = TypeVar("Found", bound=Sized)

_SUPPORTS = (1, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01)
_LOW_SUPPORTS = (5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 1e-5, 1e-6)


def with_enough_support(
    mine: Callable[[int], Found], total: int, wanted: int = 100
) -> tuple[Found, int]:
    """Lower the minimum count until `mine` finds `wanted` patterns. Gives those, and the count.

    It stops at patterns that occur twice, and one step before a search that passes its limit.
    """
    supports = (*_SUPPORTS, *_LOW_SUPPORTS)
    first, *counts = sorted({max(2, least_count(s, None, total)) for s in supports}, reverse=True)
    found, least = mine(first), first
    for count in counts:
        if len(found) >= wanted:
            break
        try:
            found, least = mine(count), count
        except TooManyPatternsError:
            break
    return found, least
