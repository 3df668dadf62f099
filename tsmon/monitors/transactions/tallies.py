"""Running totals by key over windows of event time.

Every total is exact, so totals rebuilt from the event log equal those kept along the way. That is
why only the log is saved, and why an idle key costs nothing once its events have left the log.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsmon.arrays import Floats, Ints
from tsmon.compiled import kernel

UNLABELLED, GENUINE, BAD = range(3)
LOG_UNIT = 1024  # logarithms are whole multiples of one part in this, so that their sums are exact

# A key's totals. SUM_ERROR holds what rounding took from SUM.
COUNT, SUM, SUM_ERROR, POSITIVE, LOGS, LOG_SQUARES, LABELLED, FRAUDS = range(8)
TOTALS = 8
# What else an event is told about its key. Ages are in seconds, and NaN where there is none.
KEYS, SINCE_LAST, STREAK, STREAK_AGE, FRAUD_AGE = range(TOTALS, TOTALS + 5)
FACTS = FRAUD_AGE + 1

# These kernels allocate nothing, and counting references to their many arrays would be most of
# their work.
_UNCOUNTED = {"_nrt": False}


class Events(NamedTuple):
    times: Ints
    amounts: Floats
    labels: NDArray[np.int8]
    slots: NDArray[np.int32]  # events by groupings; -1 where the key is missing
    previous: NDArray[np.int32]  # likewise: the key's event before this one


class Tallies(NamedTuple):
    """A tally is a grouping with a window. Its keys' totals start at row `offsets[tally]`."""

    groupings: Ints
    windows: Ints
    look_backs: Ints  # how many of a key's events are searched for its latest frauds
    offsets: Ints
    tails: Ints  # the oldest event still inside each window
    keys: Ints  # how many keys have an event inside
    totals: Floats
    newest: Ints  # groupings by slots
    newest_labelled: Ints
    settled: Ints  # one number: events before it have waited out the labels' delay


class Changes(NamedTuple):
    """Event `rows[i]` gets `labels[i]` just before event `at[i]` is scored."""

    at: Ints
    rows: Ints
    labels: Ints


@kernel(**_UNCOUNTED)
def advance(
    events: Events,
    tallies: Tallies,
    changes: Changes,
    span: tuple[int, int],
    delay: int,
    max_events: int,
    facts: Floats,
) -> None:
    """Count a span of events. `facts[tally, :, i]` gets what was so just before the i-th."""
    change = 0
    for row in range(span[0], span[1]):
        now = events.times[row]
        for tally, window in enumerate(tallies.windows):
            tail = tallies.tails[tally]
            while tail < row and (now - events.times[tail] >= window or row - tail > max_events):
                _count(events, tallies, tally, tail, -1)
                tail += 1
            tallies.tails[tally] = tail
        while change < len(changes.at) and changes.at[change] == row:
            _label(events, tallies, changes.rows[change], changes.labels[change])
            change += 1
        oldest = tallies.settled[0]
        while oldest < row and now - events.times[oldest] >= delay:
            if events.labels[oldest] == UNLABELLED:
                _label(events, tallies, oldest, GENUINE)
            oldest += 1
        tallies.settled[0] = oldest
        for grouping in range(events.slots.shape[1]):
            slot = events.slots[row, grouping]
            if slot >= 0:
                events.previous[row, grouping] = tallies.newest[grouping, slot]
                tallies.newest[grouping, slot] = row
                if events.labels[row] != UNLABELLED:
                    tallies.newest_labelled[grouping, slot] = row
        for tally in range(len(tallies.windows)):
            if facts.shape[2]:
                _report(events, tallies, tally, row, facts, row - span[0])
            _count(events, tallies, tally, row, 1)


@kernel(inline="always", **_UNCOUNTED)
def _count(events: Events, tallies: Tallies, tally: int, row: int, sign: int) -> None:
    slot = events.slots[row, tallies.groupings[tally]]
    if slot >= 0:
        totals, key, amount = tallies.totals, tallies.offsets[tally] + slot, events.amounts[row]
        tallies.keys[tally] -= totals[key, COUNT] > 0
        totals[key, COUNT] += sign
        tallies.keys[tally] += totals[key, COUNT] > 0
        totals[key, LABELLED] += sign * (events.labels[row] != UNLABELLED)
        totals[key, FRAUDS] += sign * (events.labels[row] == BAD)
        if not np.isnan(amount):
            before = totals[key, SUM]
            totals[key, SUM] = after = before + sign * amount
            taken = after - before
            totals[key, SUM_ERROR] += (before - (after - taken)) + (sign * amount - taken)
        if amount > 0:
            logarithm = np.rint(np.log(amount) * LOG_UNIT)
            totals[key, POSITIVE] += sign
            totals[key, LOGS] += sign * logarithm
            totals[key, LOG_SQUARES] += sign * logarithm * logarithm


@kernel(**_UNCOUNTED)
def _label(events: Events, tallies: Tallies, row: int, label: int) -> None:
    before, events.labels[row] = events.labels[row], label
    for tally, grouping in enumerate(tallies.groupings):
        slot = events.slots[row, grouping]
        if slot >= 0 and row >= tallies.tails[tally]:
            key = tallies.offsets[tally] + slot
            tallies.totals[key, LABELLED] += before == UNLABELLED
            tallies.totals[key, FRAUDS] += int(label == BAD) - int(before == BAD)
            newest = tallies.newest_labelled
            newest[grouping, slot] = max(newest[grouping, slot], row)


@kernel(inline="always", **_UNCOUNTED)
def _report(
    events: Events, tallies: Tallies, tally: int, row: int, facts: Floats, place: int
) -> None:
    grouping, now = tallies.groupings[tally], events.times[row]
    slot, tail = events.slots[row, grouping], tallies.tails[tally]
    for fact in range(FACTS):
        known = slot >= 0 and fact < TOTALS
        facts[tally, fact, place] = (
            tallies.totals[tallies.offsets[tally] + slot, fact] if known else np.nan
        )
    if slot >= 0:
        facts[tally, KEYS, place] = tallies.keys[tally]
        previous = events.previous[row, grouping]
        if previous >= tail:
            facts[tally, SINCE_LAST, place] = (now - events.times[previous]) / 1e9
        streak, unbroken = 0, True
        other = tallies.newest_labelled[grouping, slot]
        for _ in range(tallies.look_backs[tally] if facts[tally, FRAUDS, place] else 0):
            if other < tail:
                break
            if events.labels[other] == BAD:
                age = (now - events.times[other]) / 1e9
                if not streak:
                    facts[tally, FRAUD_AGE, place] = age
                if not unbroken:
                    break
                streak += 1
                facts[tally, STREAK_AGE, place] = age
            elif events.labels[other] == GENUINE:
                unbroken = False
            other = events.previous[other, grouping]
        facts[tally, STREAK, place] = streak
