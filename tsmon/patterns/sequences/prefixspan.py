"""Two searches for frequent sequences. Each gives its patterns as a tree.

A pattern is a row of four numbers: the row of the pattern it extends (or -1), the code it adds,
whether that joins the last step, and its count.
"""

from typing import Any

import numpy as np

from tsmon.arrays import Ints
from tsmon.compiled import kernel
from tsmon.patterns.codes import Codes
from tsmon.patterns.limits import ITEMS_PER_RESULT

# A search also stops once the positions that it holds pass this, plus ten times the input.
_MOST_POSITIONS = 100_000_000
_END = -1


@kernel
def plain_search(
    offsets: Ints, codes: Codes, n_codes: int, least: int, max_length: int, budget: float
) -> tuple[Ints, bool]:
    """PrefixSpan, for one item a step and any gaps. Also says whether the search finished.

    What follows a pattern is copied without the items that are no longer frequent, so the text to
    scan shrinks quickly as patterns grow.
    """
    text = np.empty(len(codes) + len(offsets), np.int32)
    starts: Any = np.empty(len(offsets) - 1, np.int64)
    for sequence in range(len(starts)):
        starts[sequence] = offsets[sequence] + sequence
        for at in range(offsets[sequence], offsets[sequence + 1]):
            text[at + sequence] = codes[at]
        text[offsets[sequence + 1] + sequence] = _END
    counts, seen = np.zeros(n_codes, np.int64), np.zeros(n_codes, np.int64)
    cursors = np.zeros(n_codes, np.int64)
    rows, stamp = [0 for _ in range(0)], 0
    pending: list[Any] = [(text, starts, np.arange(n_codes), -1, 1, 0)]
    while pending and budget >= 0:
        text, starts, candidates, parent, length, held = pending.pop()
        scanned = 0
        for start in starts:
            stamp += 1
            at = start
            while text[np.uint64(at)] != _END:
                code = np.uint32(text[np.uint64(at)])
                counts[code] += seen[code] != stamp
                seen[code] = stamp
                at += 1
            scanned += at - start + 1
        frequent = np.empty(len(candidates), np.int64)
        n_frequent = places = 0
        for candidate in candidates:
            cursors[candidate] = 0  # place 0 takes the writes for infrequent items
            if counts[candidate] >= least:
                for value in (parent, candidate, 0, counts[candidate]):
                    rows.append(value)
                frequent[n_frequent], cursors[candidate] = candidate, places + 1
                n_frequent += 1
                places += counts[candidate] + 1
        budget -= n_frequent * max(1.0, length / ITEMS_PER_RESULT)
        held += scanned + places
        if held > _MOST_POSITIONS + 10 * len(codes):
            budget = -1.0
        elif n_frequent and length < max_length:
            next_text, next_starts = np.empty(scanned, np.int32), np.empty(places + 1, np.int64)
            written = 0
            for start in starts:
                stamp += 1
                at = start
                while text[np.uint64(at)] != _END:
                    code = np.uint32(text[np.uint64(at)])
                    cursor = cursors[code]
                    next_text[np.uint64(written)] = code
                    written += cursor > 0
                    next_starts[np.uint64(cursor)] = written
                    cursors[code] += (cursor > 0) & (seen[code] != stamp)
                    seen[code] = stamp
                    at += 1
                next_text[written] = _END
                written += 1
            frequent = frequent[:n_frequent]
            for place in range(n_frequent):
                end = cursors[frequent[place]]
                after = next_starts[end - counts[frequent[place]] : end]
                row = len(rows) // 4 - n_frequent + place
                pending.append((next_text, after, frequent, row, length + 1, held))
        for candidate in candidates:
            counts[candidate] = 0
    return np.array(rows).reshape(-1, 4), budget >= 0


def ranged_search(
    codes: Ints, owners: Ints, ranges: Ints, least: int, max_length: int, budget: float
) -> tuple[Ints, bool]:
    """The search for gap limits and steps of several items, which tracks every end of a pattern.

    `ranges[0, :, e]` bounds the events that may make the step after event `e`, and
    `ranges[1, :, e]` those that may join its step.
    """
    rows: list[tuple[int, int, int, int]] = []
    tallies = np.zeros((3, codes.max(initial=0) + 1), np.int64)
    whole = np.array([[0], [len(codes)]])
    pending = [(whole[None], np.zeros(1, np.int64), -1, 1, 0)]
    while pending and budget >= 0:
        choices, ends, parent, length, held = pending.pop()
        for joins, (lows, highs) in enumerate(choices):
            found, events = _gather(codes, owners, ends, lows, highs, least, tallies)
            held += len(events)
            budget -= len(found) * max(1.0, length / ITEMS_PER_RESULT)
            for code, count, start, end in found.tolist():
                if length < max_length:
                    pending.append((ranges, events[start:end], len(rows), length + 1, held))
                rows.append((parent, code, joins, count))
        if held > _MOST_POSITIONS + 10 * len(codes):
            budget = -1
    return np.array(rows, np.int64).reshape(-1, 4), budget >= 0


@kernel
def _gather(
    codes: Ints, owners: Ints, ends: Ints, lows: Ints, highs: Ints, least: int, tallies: Ints
) -> tuple[Ints, Ints]:
    """The events in reach of these ends, by frequent code. Leaves `tallies` at zero.

    The first result has a row for each such code: it, its count, and its part of the second.
    """
    sizes, counts, last_owner = tallies[0], tallies[1], tallies[2]
    met, done = [0 for _ in range(0)], 0
    for end in ends:
        for event in range(max(done, lows[end]), highs[end]):
            code = codes[event]
            if not sizes[code]:
                met.append(code)
            sizes[code] += 1
            counts[code] += last_owner[code] != owners[event] + 1
            last_owner[code] = owners[event] + 1
        done = highs[end]
    found, total = [0 for _ in range(0)], 0
    for code in met:
        if counts[code] >= least:
            for value in (code, counts[code], total, total + sizes[code]):
                found.append(value)
            total += sizes[code]
            sizes[code] = total - sizes[code]
    events, done = np.empty(total, np.int64), 0
    for end in ends if total else ends[:0]:
        for event in range(max(done, lows[end]), highs[end]):
            if counts[codes[event]] >= least:
                events[sizes[codes[event]]] = event
                sizes[codes[event]] += 1
        done = highs[end]
    for code in met:
        sizes[code] = counts[code] = last_owner[code] = 0
    return np.array(found).reshape(-1, 4), events
