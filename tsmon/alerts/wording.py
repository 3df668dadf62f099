"""One sentence about an alert, in the user's units."""

import math

from tsmon.batch import DAY, HOUR, MINUTE, SECOND

_SUBJECTS = {
    "level_shift": "The level moved",
    "spread": "The spread changed",
    "trend": "The trend changed",
    "rhythm": "The rhythm changed",
    "pattern": "The latest readings form an unusual pattern",
}
_LENGTHS = (("days", DAY), ("hours", HOUR), ("minutes", MINUTE), ("seconds", SECOND))


def number(value: float, resolution: float = math.inf) -> str:
    """Four significant digits, or as many as show a difference of `resolution`.

    >>> number(1234567.891), number(0.000123456), number(1000000021.34, resolution=2.5)
    ('1,234,568', '0.0001235', '1,000,000,021.3')
    """
    if not value or not 1e-6 <= abs(value) < 1e15:
        return f"{value:.4g}"
    step = min(abs(value) / 1000, resolution / 10 or math.inf)
    decimals = min(max(-math.floor(math.log10(step)), 0), 12)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def length_of_time(nanoseconds: float) -> str:
    unit, length = next((pair for pair in _LENGTHS if nanoseconds >= 2 * pair[1]), _LENGTHS[-1])
    return f"{number(round(nanoseconds / length, 1))} {unit}"


def unexpected(kind: str, value: float, low: float | None, high: float | None, unit: str) -> str:
    """`unit` follows the reading, as " a second" does for a counter.

    >>> unexpected("drop", 1.53796, 1.53804, 1.684, "")
    'Fell to 1.53796, where 1.53804 to 1.684 was expected.'
    """
    if low is None or high is None:
        return f"{_SUBJECTS.get(kind, 'An unusual reading')}: it reads {number(value)}{unit}."
    outside = max(low - value, value - high)
    resolution = min(high - low, 10 * outside) if outside > 0 else high - low
    observed, lowest, highest = (number(x, resolution) for x in (value, low, high))
    expected = lowest if lowest == highest else f"{lowest} to {highest}"
    if kind in _SUBJECTS and low <= value <= high:
        return f"{_SUBJECTS[kind]}: it reads {observed}{unit}."
    if kind in _SUBJECTS:
        return f"{_SUBJECTS[kind]}: it reads {observed}{unit}, where {expected} was expected."
    verb = "Rose" if kind == "spike" else "Fell"
    if low <= value <= high:
        return f"{verb} to {observed}{unit}, an unusual level for this series."
    return f"{verb} to {observed}{unit}, where {expected} was expected."


def past_limit(value: float, limit: float, unit: str) -> str:
    side, gap = "above" if value > limit else "below", abs(value - limit)
    return f"Reads {number(value, gap)}{unit}, {side} its limit of {number(limit, gap)}."


def turned(kind: str, angle: float, low: float | None, high: float | None) -> str:
    """An angle neither rises nor falls.

    >>> turned("drop", 181, 348.5, 12)
    'Turned to 181, where 348.5 to 12 was expected.'
    """
    if kind in _SUBJECTS or low is None or high is None:
        return unexpected(kind, angle, None, None, "")
    observed, first, last = (number(x, abs(high - low)) for x in (angle, low, high))
    expected = first if first == last else f"{first} to {last}"
    return f"Turned to {observed}, where {expected} was expected."


def outside_limits(angle: float, low: float, high: float) -> str:
    if math.isinf(high - low):
        return past_limit(angle, high if angle > high else low, "")
    gap = min(abs(angle - low), abs(angle - high))
    observed, first, last = (number(x, gap) for x in (angle, low, high))
    return f"Reads {observed}, outside its limits of {first} to {last}."


def stuck(value: float, readings: int, unit: str) -> str:
    return f"Stuck at {number(value)}{unit} for {readings} readings."


def shifted(before: float, after: float, unit: str) -> str:
    was, now = (number(level, abs(after - before)) for level in (before, after))
    return f"The level moved from about {was} to about {now}{unit}, and has stayed there."


def worsened(value: float, unit: str) -> str:
    return f"Then it read {number(value)}{unit}."


def silent(nanoseconds: float) -> str:
    return f"Sent no reading for more than {length_of_time(nanoseconds)}."
