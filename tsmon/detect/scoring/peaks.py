"""How high one side of a score has gone on a series: its highest peaks, and those of each hour.

A peak is the top of an excursion, which joins the others only when it is over. So an incident
does not hide its own growth, and afterwards holds one rank and leaves the rest as they were.
"""

import math
from typing import Any

from tsmon.compiled import inlined
from tsmon.state import record

KEPT = 16
RANKS = (0, 1, 3, 11)  # the places of the peaks that a score is held against
EPOCHS = 200  # for which a peak is kept
SMALLEST, LARGEST = 1e-30, 1e30  # what float32 holds with room to spare
_MOST_GROWTH = 100  # of an hour's peak that is learnt, so that a wild value soon fades

PEAKS = record(
    inverse_threshold="f8",
    open="f4",  # the top of the excursion that is under way, or 0
    length="u2",
    calm="u2",
    this_hour="f4",
    last_hour="f4",
    hour_before="f4",
    highest=("f4", KEPT),
    born=("u1", KEPT),
    hourly=("f4", 24),
)


@inlined
def note(peaks: Any, size: float) -> None:
    peaks.this_hour = max(peaks.this_hour, size)
    if size > peaks.highest[KEPT - 1]:
        peaks.open, peaks.calm = max(peaks.open, size), 0


@inlined
def age_excursion(peaks: Any, readings: int, calm: int, longest: int, epoch: int) -> bool:
    """Let some readings pass. Returns whether that ended an excursion."""
    if not peaks.open:
        return False
    peaks.length += readings
    peaks.calm += readings
    if peaks.calm <= calm and peaks.length < longest:
        return False
    place = KEPT - 1
    while place and peaks.highest[place - 1] < peaks.open:
        peaks.highest[place], peaks.born[place] = peaks.highest[place - 1], peaks.born[place - 1]
        place -= 1
    peaks.highest[place], peaks.born[place] = peaks.open, epoch
    peaks.open = peaks.length = 0
    return True


@inlined
def expire(peaks: Any, epoch: int) -> None:
    """Drop the peaks that were born when it was last this epoch."""
    kept = 0
    for place in range(KEPT):
        if peaks.born[place] != epoch:
            peaks.highest[kept], peaks.born[kept] = peaks.highest[place], peaks.born[place]
            kept += 1
    for place in range(kept, KEPT):
        peaks.highest[place], peaks.born[place] = 0.9 * peaks.highest[KEPT - 1], epoch


@inlined
def hours_peak(peaks: Any) -> float:
    return float(max(peaks.this_hour, peaks.last_hour, peaks.hour_before))


@inlined
def end_hour(peaks: Any, middle: int, floor: float) -> None:
    """Learn the peak of the last three hours for the `middle` one, as timing is often loose.

    Each hour keeps a geometric mean over about four days, so that one odd day excuses little.
    """
    peak = max(hours_peak(peaks), floor, SMALLEST)
    if peaks.hourly[middle] > 2 * SMALLEST:
        usual = peaks.hourly[middle]
        peak = usual * math.sqrt(math.sqrt(min(peak / usual, _MOST_GROWTH)))
    peaks.hourly[middle] = peak
    peaks.this_hour, peaks.last_hour, peaks.hour_before = 0, peaks.this_hour, peaks.last_hour
