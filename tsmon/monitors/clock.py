"""The event time that most senders have reached. One that runs fast does not move it.

Each of the latest senders votes with the time of its latest row, and the clock is the median.
That lags by half of the senders. So while rows come in order and at their usual pace, each is
taken at its word; a jump, and all rows for a while after one out of order, wait for the vote.
"""

from typing import Any

import numpy as np

from tsmon.arrays import Ints, as_ints
from tsmon.batch import MINUTE, Batch
from tsmon.compiled import kernel
from tsmon.engine.rows import NEVER, compact
from tsmon.monitors.tokens import key_tokens
from tsmon.state import Rows, record

_VOTERS = 63
# A sender loses its vote once another has gone on for this long without it. One row counts for
# at most a quarter of that, so that a jump outvotes nobody, and for a little even if time stands.
_PATIENCE = 10 * MINUTE
_LONGEST_STEP, _SHORTEST_STEP = _PATIENCE // 4, _PATIENCE // 50_000
_WARY_ROWS = 100  # after one that was out of order
_LONE_ROWS = 8  # that must then agree, where there is only one sender
_PEAK_MEMORY = 64
_MARGIN = 1.25  # times a peak, which is still usual
_SAMPLED_ROWS = 128

_STATE = record(
    rows="i8",
    voters="i8",
    wary="i8",  # rows still to be wary of
    elapsed="i8",  # by the senders' own steps, so that their offsets do not count
    agreed="i8",
    gap="f8",  # the recent peak of the time between rows
    lead="f8",  # and of a row's time beyond the agreed one
)
# A voter's token, its latest time, the earlier of its latest two, and `elapsed` at its latest.
_SENDER, _TIME, _CONFIRMED, _HEARD = range(4)


class SharedClock:
    """It depends on the order of the rows alone, and not on how they are cut into batches.

    >>> SharedClock().advance(as_ints([1, 2, 3, 1, 2, 3]), as_ints([5, 5, 5, 900, 6, 6]))[2:]
    array([5, 5, 6, 6])
    """

    def __init__(self) -> None:
        # Beside the votes: their times in order, and the times of the latest rows.
        self._state = Rows(_STATE, ("i8", (4, _VOTERS)), ("i8", _VOTERS), ("i8", _LONE_ROWS))
        self._state.grow(1)

    @property
    def voters(self) -> int:
        return int(self._state.arrays[0]["voters"][0])

    def advance(self, senders: Ints, times: Ints) -> Ints:
        """The time after each row. It can go back, and is NEVER after the very first."""
        clocks = np.empty(len(times), np.int64)
        state, *tables = self._state.arrays
        _advance(as_ints(senders), as_ints(times), clocks, state, *(each[0] for each in tables))
        return clocks

    def estimate(self, batch: Batch, shift: int = 0) -> int | None:
        """The time after a batch, from a sample of its rows, with `shift` added to their times."""
        tail = max(len(batch) - _SAMPLED_ROWS, 0)
        rows = np.append(np.arange(0, tail, tail // _SAMPLED_ROWS + 1), np.arange(tail, len(batch)))
        sample = compact(batch.take(rows))
        time = int(self.advance(key_tokens(sample), sample.times + shift)[-1])
        return None if time == NEVER else time

    def dump(self) -> bytes | None:
        return self._state.dump(0)

    def load(self, saved: bytes) -> None:
        self._state.load(0, saved)


@kernel
def _advance(
    senders: Ints, times: Ints, clocks: Ints, states: Any, votes: Ints, ranked: Ints, latest: Ints
) -> None:
    state = states[0]
    for row, time in enumerate(times):
        _vote(state, votes, ranked, senders[row], time)
        state.rows += 1
        if state.rows == 1:
            latest[:] = state.agreed = time
            clocks[row] = NEVER
            continue
        gap = float(time) - float(latest[(state.rows - 1) % _LONE_ROWS])
        latest[state.rows % _LONE_ROWS] = time
        state.wary = _WARY_ROWS if gap < 0 else max(state.wary - 1, 0)
        agreed = _agreed(state, votes, ranked, latest)
        lead = float(time) - agreed
        usual = gap <= _MARGIN * state.gap and lead <= _MARGIN * max(state.lead, state.gap)
        clocks[row] = max(time, agreed) if usual and not state.wary else agreed
        if gap < 0:  # the pace was learnt from rows that may have been ahead
            state.gap = state.lead = 0
        else:
            state.gap = _peak(state.gap, gap)
            if agreed > state.agreed:
                state.lead = _peak(state.lead, float(time) - state.agreed)
        state.agreed = agreed


@kernel
def _peak(peak: float, value: float) -> float:
    """It at most doubles, so that one long pause does not become usual."""
    return max(min(value, 2 * peak) if peak else value, peak * (1 - 1 / _PEAK_MEMORY))


@kernel(inline="always")
def _agreed(state: Any, votes: Ints, ranked: Ints, latest: Ints) -> int:
    if state.voters == 1:  # its own next rows must bear it out
        return int(latest.min() if state.wary else votes[_CONFIRMED, 0])
    median = ranked[(state.voters - 1) // 2]
    confirmed = max(votes[_CONFIRMED, 0], votes[_CONFIRMED, 1])
    if state.voters == 2 and confirmed > median + _PATIENCE:  # neither is a majority
        return int(confirmed - _PATIENCE)
    return int(median)


@kernel(inline="always")
def _vote(state: Any, votes: Ints, ranked: Ints, sender: int, time: int) -> None:
    """Voters are kept in the order in which they were last heard."""
    place, confirmed = 0, NEVER
    while place < state.voters and votes[_SENDER, place] != sender:
        place += 1
    state.elapsed += _SHORTEST_STEP
    if place < state.voters:
        step = min(time - votes[_TIME, place], _LONGEST_STEP)
        state.elapsed = max(state.elapsed, votes[_HEARD, place] + step)
        confirmed = min(time, votes[_TIME, place])
        _drop(state, votes, ranked, place)
    while state.voters == _VOTERS or (
        state.voters and state.elapsed - votes[_HEARD, 0] > _PATIENCE
    ):
        _drop(state, votes, ranked, 0)
    place = state.voters
    votes[_SENDER, place], votes[_TIME, place] = sender, time
    votes[_CONFIRMED, place], votes[_HEARD, place] = confirmed, state.elapsed
    while place and ranked[place - 1] > time:
        ranked[place] = ranked[place - 1]
        place -= 1
    ranked[place] = time
    state.voters += 1


@kernel(inline="always")
def _drop(state: Any, votes: Ints, ranked: Ints, place: int) -> None:
    rank = 0
    while ranked[rank] != votes[_TIME, place]:
        rank += 1
    state.voters -= 1
    _close_up(ranked, rank, state.voters)
    for column in range(4):
        _close_up(votes[column], place, state.voters)


@kernel(inline="always")
def _close_up(cells: Ints, start: int, stop: int) -> None:
    for place in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that it is vectorised
        cells[place] = cells[place + np.uint64(1)]
