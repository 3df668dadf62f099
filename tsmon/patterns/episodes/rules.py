"""Rules such as "a is followed by b within 10 minutes, 9 times in 10", tested against chance."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from tsmon.arrays import Floats
from tsmon.errors import InputError
from tsmon.patterns.episodes.mining import EPISODE_LIMIT, EpisodeSearch, Found
from tsmon.patterns.events import EventLog, Span, event_log
from tsmon.patterns.limits import fraction

_BUSY_WINDOWS = 12  # the stretch around a case, in windows each way, that sets its local chance


@dataclass(frozen=True)
class EpisodeRule:
    """One event that tends to follow others, as `episode_rules` and `alert_rules` give it.

    Args:
        before: The events that come first, in order.
        after: The event that follows them.
        cases: How many times `before` happened.
        hits: In how many of those cases `after` came within the window.
        chance: The share of cases that would be hits if the events were unrelated.
        p_value: The chance of so many hits by accident, corrected for the number of rules tried.
        delay: The median time from the first event to `after`.
        sentence: The rule in words.

    Example:
        >>> times = [100 * n + step for n in range(6) for step in (0, 2)]
        >>> rule = episode_rules(["leak", "alarm"] * 6, times, window=5)[0]
        >>> rule.before, rule.after, rule.confidence, rule.delay
        (('leak',), 'alarm', 1.0, 2.0)
    """

    before: tuple[Hashable, ...]
    after: Hashable
    cases: int
    hits: int
    chance: float
    p_value: float
    delay: timedelta | float
    sentence: str

    @property
    def confidence(self) -> float:
        """The share of the cases that were hits."""
        return self.hits / self.cases


def episode_rules(
    events: Any,
    times: Any,
    window: Span,
    min_count: int = 3,
    *,
    min_confidence: float = 0.5,
    alpha: float = 0.05,
    groups: Any = None,
    max_length: int = 3,
    limit: int = EPISODE_LIMIT,
) -> list[EpisodeRule]:
    """Find which events tend to follow which, more often than chance explains.

    A longer rule is kept only if it is surer than each rule that leaves out one of its conditions.

    Args:
        events: What happened, one value for each event.
        times: When each event happened, as numbers or dates.
        window: The longest time from the first event to the last: a number in the units of `times`,
            or for dates a length such as "10min".
        min_count: The fewest times that all of a rule's events must happen, without overlap.
        min_confidence: The least share of cases in which the last event follows, from 0 to 1.
        alpha: The highest corrected p-value to keep. 1 keeps the rules that chance explains.
        groups: A group for each event, such as its machine. An occurrence stays in one group.
        max_length: The most events in a rule, with the one that follows.
        limit: The most episodes to find before `TooManyPatternsError` is raised.

    Returns:
        The rules, highest confidence first.

    Example:
        >>> times = [100 * n + step for n in range(6) for step in (0, 2)]
        >>> episode_rules(["leak", "alarm"] * 6, times, window=5)[0].sentence
        'leak is followed by alarm within 5, 6 times in 6'
    """
    log = event_log(events, times, groups)
    length = log.span(window, "the window")
    search = EpisodeSearch(log, length, min_count, "serial")
    steps = search.walk(max_length, limit)
    return _rules(log, length, steps, max_length, min_confidence, alpha, str)


def alert_rules(
    alerts: Any,
    about: tuple[str, str] | None = None,
    *,
    window: Span = "10min",
    min_count: int = 3,
    min_confidence: float = 0.5,
    alpha: float = 0.01,
) -> list[EpisodeRule]:
    """Find which alerts tend to follow which. Each event is a pair `(series, kind)`.

    Args:
        alerts: A table with the columns `series`, `kind` and `raised`.
        about: A pair `(series, kind)`. Only the rules that hold it are given.
        window: The longest time from one alert to the next, such as "10min".
        min_count: The fewest times that the pair of alerts must happen, without overlap.
        min_confidence: The least share of cases in which the second alert follows, from 0 to 1.
        alpha: The highest corrected p-value to keep.

    Returns:
        The rules, highest confidence first.

    Example:
        >>> raised = [f"2026-03-0{day} 08:0{minute}" for day in range(1, 7) for minute in (0, 2)]
        >>> alerts = {"series": ["pump", "tank"] * 6, "kind": "spike", "raised": raised}
        >>> alert_rules(alerts)[0].after
        ('tank', 'spike')
    """
    table = pd.DataFrame(alerts)
    if table.empty:
        return []
    if missing := [name for name in ("series", "kind", "raised") if name not in table]:
        raise InputError(f"The alert log has no column {missing[0]!r}.")
    log = event_log(list(zip(table["series"], table["kind"], strict=True)), table["raised"])
    if about is not None and about not in log.names:
        return []
    length = log.span(window, "the window")
    search = EpisodeSearch(log, length, min_count, "serial")
    if about is None:
        steps = search.walk(2, EPISODE_LIMIT)
    else:
        steps = _steps_with(search, log.names.index(about))
    return _rules(log, length, steps, 2, min_confidence, alpha, _alert_name)


def _steps_with(search: EpisodeSearch, code: int) -> Iterator[tuple[Found | None, Found]]:
    for first in search.singles():
        yield None, first
        for found in search.extend(first, only=None if code in first.codes else code):
            yield first, found


def _alert_name(event: Any) -> str:
    series, kind = event
    words = str(kind).replace("_", " ")
    return f"{'an' if words.startswith(tuple('aeiou')) else 'a'} {words} alert on {series}"


class _Chances:
    """How often a window that ignores the cases would hold a given event.

    Events bunch in bad hours, so this is the higher of the share over all the time, and the share
    around the cases.
    """

    def __init__(self, log: EventLog, window: float) -> None:
        self.codes, self.groups, self.window = log.codes, log.groups, window
        # Lay the groups end to end on one line, a window apart.
        firsts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        elapsed = (log.times - log.times[firsts][self.groups]).astype(float)
        spans = np.maximum.reduceat(elapsed, firsts) + window
        self.group_ends = np.cumsum(spans)
        self.group_starts = self.group_ends - spans
        self.line = self.group_starts[self.groups] + window + elapsed
        self.covers: dict[int, tuple[Floats, Floats]] = {}

    def of(self, code: int, cases: Found) -> float:
        if code not in self.covers:
            ends = self.line[self.codes == code]
            lengths = np.minimum(np.diff(ends, prepend=-np.inf), self.window)
            covered = np.cumsum(lengths)
            self.covers[code] = (
                np.column_stack([ends - lengths, ends]).ravel(),
                np.column_stack([covered - lengths, covered]).ravel(),
            )
        corners, covered = self.covers[code]
        at, groups = self.line[cases.starts], self.groups[cases.starts]
        lows = np.maximum(at - _BUSY_WINDOWS * self.window, self.group_starts[groups])
        highs = np.minimum(at + _BUSY_WINDOWS * self.window, self.group_ends[groups])
        nearby = np.interp(highs, corners, covered) - np.interp(lows, corners, covered)
        share = max(covered[-1] / self.group_ends[-1], np.mean(nearby / (highs - lows)))
        return min(1.0, float(share))


def _rules(
    log: EventLog,
    window: float,
    steps: Iterable[tuple[Found | None, Found]],
    max_length: int,
    min_confidence: float,
    alpha: float,
    name: Callable[[Any], str],
) -> list[EpisodeRule]:
    fraction(min_confidence, "min_confidence")
    fraction(alpha, "alpha")
    if not len(log.codes):
        return []
    chances = _Chances(log, window)
    confidences, candidates, tried = {}, [], 0
    for parent, found in steps:
        tried += len(log.names) * (len(found.codes) < max_length)
        if parent is None:
            continue
        cases, hits = len(parent.starts), len(found.starts)
        confidences[found.codes] = hits / cases
        if hits / cases < min_confidence:
            continue
        chance = chances.of(found.codes[-1], parent)
        # A burst of cases that share one consequent is one piece of evidence.
        trials = found.separate + cases - hits
        p_value = float(bdtrc(found.separate - 1, trials, chance))
        delay = np.median(log.times[found.ends] - log.times[found.starts])
        candidates.append((found.codes, cases, hits, chance, p_value, float(delay)))
    rules = []
    for codes, cases, hits, chance, p_value, delay in candidates:
        corrected = min(1.0, p_value * tried)
        shorter = (codes[:place] + codes[place + 1 :] for place in range(len(codes) - 1))
        if corrected > alpha or any(hits / cases <= confidences.get(rule, 0) for rule in shorter):
            continue
        *before, after = (log.names[code] for code in codes)
        sentence = (
            f"{' then '.join(map(name, before))} is followed by {name(after)} "
            f"within {log.words(window)}, {hits} time{'s' * (hits != 1)} in {cases}"
        )
        wait = timedelta(microseconds=delay / 1e3) if log.dated else delay
        rules.append(
            EpisodeRule(tuple(before), after, cases, hits, chance, corrected, wait, sentence)
        )
    return sorted(rules, key=lambda rule: (-rule.confidence, -rule.hits, rule.sentence))
