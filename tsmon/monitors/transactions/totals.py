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


class EventColumns(NamedTuple):
    times: Ints
    amounts: Floats
    labels: NDArray[np.int8]
    slots: NDArray[np.int32]  # events by groupings; -1 where the key is missing
    previous: NDArray[np.int32]  # likewise: the key's event before this one


class WindowTotals(NamedTuple):
    """Each window has a grouping and a length. Its keys' totals start at row `offsets[window]`."""

    groupings: Ints
    lengths: Ints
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
    events: EventColumns,
    running: WindowTotals,
    changes: Changes,
    span: tuple[int, int],
    delay: int,
    max_events: int,
    facts: Floats,
) -> None:
    """Count a span of events. `facts[window, :, i]` gets what was so just before the i-th."""
    change = 0
    for row in range(span[0], span[1]):
        now = events.times[row]
        for window, length in enumerate(running.lengths):
            tail = running.tails[window]
            while tail < row and (now - events.times[tail] >= length or row - tail > max_events):
                _count(events, running, window, tail, -1)
                tail += 1
            running.tails[window] = tail
        while change < len(changes.at) and changes.at[change] == row:
            _label(events, running, changes.rows[change], changes.labels[change])
            change += 1
        oldest = running.settled[0]
        while oldest < row and now - events.times[oldest] >= delay:
            if events.labels[oldest] == UNLABELLED:
                _label(events, running, oldest, GENUINE)
            oldest += 1
        running.settled[0] = oldest
        for grouping in range(events.slots.shape[1]):
            slot = events.slots[row, grouping]
            if slot >= 0:
                events.previous[row, grouping] = running.newest[grouping, slot]
                running.newest[grouping, slot] = row
                if events.labels[row] != UNLABELLED:
                    running.newest_labelled[grouping, slot] = row
        for window in range(len(running.lengths)):
            if facts.shape[2]:
                _report(events, running, window, row, facts, row - span[0])
            _count(events, running, window, row, 1)


@kernel(inline="always", **_UNCOUNTED)
def _count(events: EventColumns, running: WindowTotals, window: int, row: int, sign: int) -> None:
    slot = events.slots[row, running.groupings[window]]
    if slot >= 0:
        totals, key, amount = running.totals, running.offsets[window] + slot, events.amounts[row]
        running.keys[window] -= totals[key, COUNT] > 0
        totals[key, COUNT] += sign
        running.keys[window] += totals[key, COUNT] > 0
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
def _label(events: EventColumns, running: WindowTotals, row: int, label: int) -> None:
    before, events.labels[row] = events.labels[row], label
    for window, grouping in enumerate(running.groupings):
        slot = events.slots[row, grouping]
        if slot >= 0 and row >= running.tails[window]:
            key = running.offsets[window] + slot
            running.totals[key, LABELLED] += before == UNLABELLED
            running.totals[key, FRAUDS] += int(label == BAD) - int(before == BAD)
            newest = running.newest_labelled
            newest[grouping, slot] = max(newest[grouping, slot], row)


@kernel(inline="always", **_UNCOUNTED)
def _report(
    events: EventColumns, running: WindowTotals, window: int, row: int, facts: Floats, place: int
) -> None:
    grouping, now = running.groupings[window], events.times[row]
    slot, tail = events.slots[row, grouping], running.tails[window]
    for fact in range(FACTS):
        known = slot >= 0 and fact < TOTALS
        facts[window, fact, place] = (
            running.totals[running.offsets[window] + slot, fact] if known else np.nan
        )
    if slot >= 0:
        facts[window, KEYS, place] = running.keys[window]
        previous = events.previous[row, grouping]
        if previous >= tail:
            facts[window, SINCE_LAST, place] = (now - events.times[previous]) / 1e9
        streak, unbroken = 0, True
        other = running.newest_labelled[grouping, slot]
        for _ in range(running.look_backs[window] if facts[window, FRAUDS, place] else 0):
            if other < tail:
                break
            if events.labels[other] == BAD:
                age = (now - events.times[other]) / 1e9
                if not streak:
                    facts[window, FRAUD_AGE, place] = age
                if not unbroken:
                    break
                streak += 1
                facts[window, STREAK_AGE, place] = age
            elif events.labels[other] == GENUINE:
                unbroken = False
            other = events.previous[other, grouping]
        facts[window, STREAK, place] = streak
