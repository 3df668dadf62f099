"""The sentence of a series' alert: which way it went, how far, what was usual, and for how long.

`course` is a row of `COURSE`, and `before` holds the readings that came before the onset.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import median
from typing import Any, NamedTuple

from tsmon.alerts.states import AlertRule
from tsmon.alerts.wording import Voice, duration
from tsmon.batch import DAY, HOUR

_DAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # from 1970
_HOURS = ("night",) * 5 + ("morning",) * 7 + ("afternoon",) * 6 + ("evening",) * 6
_FEWEST = 3  # readings, to say what was usual
_LAST_FEW = 12
_CLEAR = 4  # mean distances from what is usual, from which one reading tells the story
_UNBROKEN = 0.9  # the share of readings past a limit, under which it was passed on and off


class Departure(NamedTuple):
    value: float
    usual: float
    when: str = ""  # for which that is usual, if it is a season's

    @property
    def size(self) -> float:
        return self.value - self.usual


def odd(
    course: Any,
    before: tuple[float, ...],
    seasons: Sequence[str],
    change: str | None,
    length: int,
    over: bool,
    voice: Voice,
) -> tuple[str, int]:
    """The sentence, and 1 or -1 if it tells of a clear rise or fall.

    `change` is what led to the alert, if the reading that raised it was within its range.
    """
    readings, odd_readings, low, high, total, usual_total = course["totals"].tolist()
    lasted = voice.lasting(length, over, unbroken=2 * odd_readings > readings)
    up, down, spread, reach = _departures(course, before, seasons, voice)
    peak, other = (up, down) if up.size >= -down.size else (down, up)
    side, first = (
        1 if peak.size > 0 else -1,
        Departure(float(course["first"]), float(course["forecast"])),
    )
    clear = abs(peak.size) > (reach if change else _CLEAR / 2 * spread)
    both = clear and -side * other.size > max(abs(peak.size) / 2, _CLEAR * spread)
    # After a lasting change, the level before the alert is not the usual one.
    strayed = abs(peak.usual - course["level"]) > max(abs(peak.size) / 2, _CLEAR * spread)
    usual = "the earlier" if strayed and not peak.when else "the usual"

    if both and not peak.when and not voice.angle:
        ends, middle = _between(low, high, voice, "and"), voice.figure(peak.usual, high - low)
        return f"Swung between {ends}, around {usual} {middle}{lasted}.", 0
    if clear and (change or side * first.size > -abs(peak.size) / 2):
        against = voice.against(peak.value, peak.usual, usual)
        return f"{_verb(peak, course, before, voice)} {against}{peak.when}{lasted}.", side
    mean = Departure(total / readings, usual_total / readings)  # NaN with no season
    if change and readings > _FEWEST and abs(mean.size) > 1.5 * spread:
        against = voice.against(mean.value, mean.usual, usual)
        change = f"Averaged {against}{' for those hours' if voice.timed else peak.when}"
    if not change:
        stayed = abs(first.value - float(course["previous"])) < abs(first.size) / 4
        against = voice.against(first.value, first.usual, "the expected")
        change = f"{'Stayed at' if stayed else 'Read'} {against}"
        if readings == 1:
            return f"{change}{lasted}.", 0
    read = _between(low, high, voice) + voice.lasting(length, over)
    return f"{change}. During the alert it read {read}.", 0


def _departures(
    course: Any, before: tuple[float, ...], seasons: Sequence[str], voice: Voice
) -> tuple[Departure, Departure, float, float]:
    """The peak upwards and downwards, the usual distance, and one that noise does not reach."""
    marks = [course[name].tolist() for name in ("highest", "lowest", "above", "below")]
    if any(math.isnan(mark[1]) for mark in marks):
        level, spread, furthest = _baseline(before, float(course["mean"]))
        low, high = course["totals"].tolist()[2:4]
        return Departure(high, level), Departure(low, level), spread, 1.5 * furthest
    top, bottom, above, below = (
        Departure(
            value, usual, _when(seasons[season] if season < len(seasons) else "", time, voice)
        )
        for value, usual, time, season in marks
    )
    # The highest reading is the peak that people look for, unless its season explains it.
    up = top if top.size >= above.size / 2 else above
    down = bottom if bottom.size <= below.size / 2 else below
    return up, down, float(course["misfit"]), _CLEAR * float(course["misfit"])


@lru_cache(maxsize=256)  # each time that an alert is worded again
def _baseline(before: tuple[float, ...], mean: float) -> tuple[float, float, float]:
    """The level, the usual distance from it, and the greatest."""
    level = median(before) if len(before) >= _FEWEST else mean
    distances = sorted(abs(value - level) for value in before) or [0.0]
    ordinary = distances[: len(distances) * 19 // 20 + 1]  # without earlier spikes
    return level, sum(ordinary) / len(ordinary), distances[-1]


def is_seasonal(course: Any) -> bool:
    return not math.isnan(course["above"]["usual"])


def _when(season: str, local_time: int, voice: Voice) -> str:
    if voice.timed and season == "weekly":
        part = _HOURS[local_time // HOUR % 24]
        day = _DAYS[local_time // DAY % 7]
        return f" for early on a {day}" if part == "night" else f" for a {day} {part}"
    if voice.timed and season == "daily":
        return " for that time of day"
    return " for that point of its cycle"


def _has_moved(reading: Departure, course: Any, before: tuple[float, ...]) -> bool:
    """From the reading before the onset, or from the last few: it may have set out earlier."""
    origins = float(course["previous"]), median(before[-_LAST_FEW:] or [reading.value])
    side = math.copysign(1, reading.size)
    return any(side * (reading.value - origin) > abs(reading.size) / 4 for origin in origins)


def _verb(peak: Departure, course: Any, before: tuple[float, ...], voice: Voice) -> str:
    """A reading that is far under what is usual has not fallen, if it was the usual that rose."""
    side, totals = math.copysign(1, peak.size), course["totals"]
    if not _has_moved(peak, course, before) or peak.value != totals["high" if side > 0 else "low"]:
        return f"Ran {'off course' if voice.angle else 'high' if side > 0 else 'low'}, at worst"
    if voice.angle:
        return "Turned to"
    return "Rose to" if side > 0 else "Fell to"


def _between(low: float, high: float, voice: Voice, joint: str = "to") -> str:
    first, last = (voice.figure(end, high - low, 4) for end in (low, high))
    return (first if first == last else f"{first} {joint} {last}") + voice.suffix


def crossed_limits(course: Any, rule: AlertRule) -> tuple[Any, float, float, str]:
    """The gravest breach that has counted, with its limits and their name."""
    limits, warned = course["limits"], math.isfinite(rule.warn_low) or math.isfinite(rule.warn_high)
    if limits["critical"]["counted"] or not warned:
        return limits["critical"], rule.low, rule.high, "limit"
    if rule.period and math.isfinite(rule.warn_high - rule.warn_low):
        return limits["warning"], rule.warn_low, rule.warn_high, "warning limit"
    return (
        limits["warning"],
        max(rule.low, rule.warn_low),
        min(rule.high, rule.warn_high),
        "warning limit",
    )


def past_limit(course: Any, rule: AlertRule, before: tuple[float, ...], voice: Voice) -> str | None:
    """None if the limit that was passed is no longer the rule's."""
    breach, low, high, name = crossed_limits(course, rule)
    peak, gap, side = float(breach["peak"]), float(breach["excess"]), int(breach["side"])
    share = breach["readings"] / (breach["last_count"] - breach["first_count"] + 1)
    length = int(breach["until"] - breach["first_time"])
    lasted = voice.lasting(length, not breach["there"], unbroken=share >= _UNBROKEN)
    limit = high if side > 0 else low
    where = f"{'above' if side > 0 else 'below'} its {name} of {voice.size(limit, gap, 9)}"
    if voice.angle and math.isfinite(high - low):
        where = f"outside its {name}s of {voice.size(low, gap, 9)} to {voice.size(high, gap, 9)}"
    elif not side * (peak - limit) > 0:
        return None
    reading, verb = voice.size(peak, gap, 4) + voice.suffix, "Reached"
    if len(before) >= _FEWEST:
        level = median(before)
        if voice.angle or side * (limit - level) >= 0:
            way = "Turned" if voice.angle else "Rose" if side > 0 else "Fell"
            verb = f"{way} from about {voice.figure(level, abs(peak - level))} to"
    return f"{verb} {reading}, {where}{lasted}."


def stuck(course: Any, before: tuple[float, ...], voice: Voice, over: bool) -> str:
    value, length = float(course["stuck_at"]), float(course["stuck_for"])
    count = f"{course['repeats'] + 1:,} readings"
    if voice.timed and length > 0:
        count = f"{duration(length)} ({count})"
    moving = [reading for reading in before if reading != value]
    reading = (
        voice.size(value, (max(moving, default=0) - min(moving, default=0)) / 100, 5) + voice.suffix
    )
    sentence = f"Stuck at {reading} for {'' if over else 'at least '}{count}"
    if len(moving) < _FEWEST or voice.angle:
        return f"{sentence}."
    return f"{sentence}. Before, it read {_between(min(moving), max(moving), voice)}."


def settled(level: float, shift: float, voice: Voice) -> str:
    """`shift` is 0 if there is no one new level."""
    if not shift:
        return "It has gone on long enough to count as normal."
    return f"Settled at about {voice.reading(level, abs(shift), 3)}."


def silent(length: float, over: bool) -> str:
    return f"Sent no reading for {'' if over else 'at least '}{duration(length)}."
