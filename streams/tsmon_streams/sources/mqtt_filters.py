"""MQTT topic filters. A broker may send a message once for each filter that it matches."""

from collections.abc import Iterable
from itertools import zip_longest


def without_share(topic_filter: str) -> str:
    """
    >>> without_share("$share/group/plant/#")
    'plant/#'
    """
    return topic_filter.split("/", 2)[-1] if topic_filter.startswith("$share/") else topic_filter


def disjoint(filters: Iterable[str]) -> list[str]:
    """Filters that match all that these do, and of which no two match the same topic.

    >>> disjoint(["plant/a", "plant/#", "hall/+/heat", "hall/b/+", "yard"])
    ['plant/#', 'hall/+/+', 'yard']
    """
    found: list[str] = []
    for new in filters:
        while old := next((one for one in found if _overlap(one, new)), None):
            found.remove(old)
            share = old.removesuffix(without_share(old))
            new = share + _widened(without_share(old), without_share(new))
        found.append(new)
    return found


def _overlap(first: str, second: str) -> bool:
    first, second = without_share(first), without_share(second)
    if first.startswith("$") != second.startswith("$"):  # no wildcard matches a leading $
        return False
    for levels in zip_longest(first.split("/"), second.split("/")):
        if "#" in levels:  # which also matches the level above it
            return True
        if None in levels or (levels[0] != levels[1] and "+" not in levels):
            return False
    return True


def _widened(first: str, second: str) -> str:
    levels: list[str] = []
    for one, other in zip_longest(first.split("/"), second.split("/")):
        if "#" in (one, other):
            return "/".join([*levels, "#"])
        levels.append(one if one == other else "+")
    return "/".join(levels)
