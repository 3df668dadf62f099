"""Episodes: events that keep coming together within a window of time, in order or in any order."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.errors import InputError, check_choice
from tsmon.patterns.events import EventLog, Span, event_log
from tsmon.patterns.limits import at_least, stop_at_limit

EPISODE_LIMIT = 500_000
_MOST_OCCURRENCES = 30_000_000  # held at once, at 16 bytes each


class Episode(NamedTuple):
    """Events that keep coming together, as `frequent_episodes` gives them.

    Args:
        events: The events, in their order if the episode is serial.
        occurrences: How many times the episode happens without overlap.

    Example:
        >>> Episode(("leak", "alarm"), 6).occurrences
        6
    """

    events: tuple[Hashable, ...]
    occurrences: int


@dataclass(frozen=True)
class Found:
    """An episode's earliest completion from each event it can start at, as event numbers."""

    codes: tuple[int, ...]
    starts: Ints
    ends: Ints
    separate: int


def frequent_episodes(
    events: Any,
    times: Any,
    window: Span,
    min_count: int,
    *,
    kind: str = "serial",
    groups: Any = None,
    max_length: int = 4,
    limit: int = EPISODE_LIMIT,
) -> list[Episode]:
    """Find the events that keep falling within one window of time.

    Args:
        events: What happened, one value for each event.
        times: When each event happened, as numbers or dates.
        window: The longest time from the first event to the last: a number in the units of `times`,
            or for dates a length such as "10min".
        min_count: The fewest times that an episode must happen, without overlap.
        kind: "serial", where each event is strictly later than the one before, or "parallel", for
            distinct events in any order.
        groups: A group for each event, such as its machine. An occurrence stays in one group.
        max_length: The most events in an episode.
        limit: The most episodes to find before `TooManyPatternsError` is raised.

    Returns:
        The episodes, most frequent first.

    Example:
        >>> frequent_episodes(list("abcab"), [0, 1, 5, 10, 12], window=3, min_count=2)[-1]
        Episode(events=('a', 'b'), occurrences=2)
    """
    check_choice("kind", kind, ("serial", "parallel"))
    log = event_log(events, times, groups)
    search = EpisodeSearch(log, log.span(window, "the window"), min_count, kind)
    episodes = [
        Episode(tuple(log.names[code] for code in found.codes), found.separate)
        for _, found in search.walk(max_length, limit)
    ]
    return sorted(episodes, key=lambda episode: (-episode.occurrences, len(episode.events)))


class EpisodeSearch:
    """Grows episodes one event at a time. No longer episode happens more often than its start."""

    def __init__(self, log: EventLog, window: Any, min_count: int, kind: str) -> None:
        self.codes, self.n_codes = log.codes, len(log.names)
        self.least = at_least(1, min_count, "min_count")
        self.serial = kind == "serial"
        self.later = log.first_after(0)
        self.reach = log.first_after(window)

    def walk(self, max_length: int, limit: int) -> Iterator[tuple[Found | None, Found]]:
        """Each frequent episode, after the one that it extends."""
        max_length = at_least(1, max_length, "max_length")
        pending: list[tuple[Found | None, Found]] = [(None, first) for first in self.singles()]
        for _ in range(at_least(1, limit, "limit")):
            if not pending:
                return
            parent, found = pending.pop()
            yield parent, found
            if len(found.codes) < max_length:
                pending += [(found, longer) for longer in self.extend(found)]
        if pending:
            stop_at_limit(limit, "episodes", "Raise the minimum count, shorten the window")

    def singles(self) -> list[Found]:
        events, every_code = np.arange(len(self.codes)), range(self.n_codes)
        if self.serial:
            return self._split(Found((), events, events, 0), events, events + 1, every_code)
        # A parallel episode may start at any moment, not only at one of its first event.
        moments = np.flatnonzero(np.diff(self.later, prepend=-1))
        return self._split(Found((), moments, moments, 0), moments, self.reach[moments], every_code)

    def extend(self, found: Found, only: int | None = None) -> list[Found]:
        """The frequent episodes that add one event, or just the event with the code `only`."""
        lows = self.later[found.ends] if self.serial else found.starts
        wanted = range(0 if self.serial else found.codes[-1] + 1, self.n_codes)
        if only is not None:
            wanted = range(only, only + 1)
        return self._split(found, lows, self.reach[found.starts], wanted)

    def _split(self, found: Found, lows: Ints, highs: Ints, wanted: range) -> list[Found]:
        known = (self.codes, self.later, found.starts, found.ends)
        ranges = (*known, lows, highs, wanted.start, wanted.stop)
        tallies = np.zeros((2, self.n_codes), np.int64)
        _scan(ranges, tallies, np.full(self.n_codes, -1), np.empty((2, 0), np.int64))
        sizes, separate = tallies.copy()
        sizes[separate < self.least] = 0
        if sizes.sum() > _MOST_OCCURRENCES:
            raise InputError(
                f"Over {_MOST_OCCURRENCES:,} pairs of events share a window. Shorten the window."
            )
        bounds = np.cumsum(sizes)
        out = np.empty((2, sizes.sum()), np.int64)
        _scan(ranges, tallies, np.where(sizes > 0, bounds - sizes, -1), out)
        longer = []
        for code in np.flatnonzero(sizes).tolist():
            starts, ends = out[:, bounds[code] - sizes[code] : bounds[code]]
            longer.append(Found((*found.codes, code), starts, ends, int(separate[code])))
        return longer


@kernel
def _scan(ranges: tuple[Any, ...], tallies: Ints, cursors: Ints, out: Ints) -> None:
    """Extend each occurrence by the first event of each code in its range.

    Counts all the results and the separate ones, and writes those of the codes with a cursor.
    """
    codes, later, starts, ends, lows, highs, lowest, beyond = ranges
    last_occurrence = np.full(len(cursors), -1)
    free_from = np.zeros(len(cursors), np.int64)
    for occurrence in range(len(starts)):
        for event in range(lows[occurrence], highs[occurrence]):
            code = codes[event]
            if not lowest <= code < beyond or last_occurrence[code] == occurrence:
                continue
            last_occurrence[code] = occurrence
            end = max(event, ends[occurrence])
            tallies[0, code] += 1
            if starts[occurrence] >= free_from[code]:
                tallies[1, code] += 1
                free_from[code] = later[end]
            if cursors[code] >= 0:
                out[0, cursors[code]], out[1, cursors[code]] = starts[occurrence], end
                cursors[code] += 1
