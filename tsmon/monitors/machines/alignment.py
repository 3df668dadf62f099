"""Readings of several sensors, put into rows by event time."""

from typing import Any, NamedTuple

import numpy as np

from tsmon.arrays import Floats, Ints, as_ints
from tsmon.compiled import kernel
from tsmon.engine.rows import NEVER

LATE = -2  # as a reading's row
_CURRENT, _NEWEST, _WAITING, _ROWS = range(4)  # of the clock
_SUM, _COUNT, _HELD, _INTERVAL = range(4)  # of a sensor
_INTERVAL_MEMORY = 16


class Aligned(NamedTuple):
    times: Ints  # at which each row was known to be whole
    values: Floats  # rows by sensors; NaN where a sensor is overdue
    latest: Ints  # for each reading, the last row finished when it had come: -1 for an earlier one


class Aligner:
    """A row is a step, or else one distinct time. A slow sensor's value holds until it is due."""

    def __init__(self, step: int) -> None:
        self._step = step
        self._clock = as_ints([NEVER, NEVER, 0, 0])
        self._sensors, self._heard = np.zeros((0, 4)), np.zeros(0, np.int64)

    def add_sensor(self) -> None:
        self._sensors = np.pad(self._sensors, ((0, 1), (0, 0)))
        self._heard = np.append(self._heard, NEVER)

    def push(self, columns: Ints, times: Ints, values: Floats) -> Aligned:
        out = self._room(_most_rows(columns, times, len(self._heard)), len(times))
        count = _align(columns, times, values, self._step, *self.dump(), *out)
        return Aligned(out.times[:count], out.values[:count], out.latest)

    def close(self, now: int | None) -> Aligned:
        """The waiting row, if `now` is past it or the input has ended."""
        out, clock = self._room(1, 0), self._clock
        if not clock[_WAITING] or (now is not None and now // (self._step or 1) <= clock[_CURRENT]):
            return self._room(0, 0)
        out.times[0] = clock[_NEWEST] if now is None or not self._step else now
        _close(self._step or 1, clock, self._sensors, self._heard, out.values[0])
        return out

    def _room(self, rows: int, readings: int) -> Aligned:
        values = np.empty((rows, len(self._heard)))
        return Aligned(np.empty(rows, np.int64), values, np.empty(readings, np.int64))

    def dump(self) -> tuple[Ints, Floats, Ints]:
        return self._clock, self._sensors, self._heard

    def load(self, saved: list[Any]) -> None:
        self._clock, self._sensors, self._heard = saved


@kernel
def _most_rows(columns: Ints, times: Ints, width: int) -> int:
    """A row ends where the time changes, or with a reading of every sensor."""
    counts, changes, most = np.zeros(width, np.int64), 0, 0
    for i, column in enumerate(columns):
        counts[column] += 1
        changes, most = changes + (times[i] != times[i - 1]), max(most, counts[column])
    return changes + most + 2


@kernel
def _align(
    columns: Ints,
    times: Ints,
    values: Floats,
    step: int,
    clock: Ints,
    sensors: Floats,
    heard: Ints,
    row_times: Ints,
    rows: Floats,
    latest: Ints,
) -> int:
    count, length, known = 0, max(step, 1), 0
    for column in range(len(heard)):
        known += heard[column] != NEVER
    for i, column in enumerate(columns):
        time, sensor = times[i], sensors[column]
        place = time // length
        if place < clock[_CURRENT] or (step and place == clock[_CURRENT] and not clock[_WAITING]):
            latest[i] = LATE
            continue
        if place > clock[_CURRENT] and clock[_WAITING]:
            row_times[count] = time
            _close(length, clock, sensors, heard, rows[count])
            count += 1
        if heard[column] == NEVER:
            known += 1
        elif time > heard[column]:
            gap, usual = float(time - heard[column]), sensor[_INTERVAL]
            # It falls at once and rises slowly, so that an outage does not pass for its usual pace.
            longer = usual + (min(gap, 2 * usual) - usual) / _INTERVAL_MEMORY
            sensor[_INTERVAL] = min(gap, longer) if usual else gap
        heard[column] = time
        clock[_CURRENT], clock[_NEWEST] = place, max(time, clock[_NEWEST])
        clock[_WAITING] += sensor[_COUNT] == 0
        sensor[_SUM] += values[i]
        sensor[_COUNT] += 1
        # Until one row has ended, there is no telling how many sensors there are.
        if not step and clock[_ROWS] and clock[_WAITING] == known:
            row_times[count] = time
            _close(length, clock, sensors, heard, rows[count])
            count += 1
        latest[i] = count - 1
    return count


@kernel
def _close(length: int, clock: Ints, sensors: Floats, heard: Ints, row: Floats) -> None:
    for column in range(len(heard)):
        sensor = sensors[column]
        if sensor[_COUNT]:
            row[column] = sensor[_HELD] = sensor[_SUM] / sensor[_COUNT]
        else:
            age = float(clock[_CURRENT] * length) - float(heard[column])
            row[column] = sensor[_HELD] if age < sensor[_INTERVAL] else np.nan
        sensor[_SUM] = sensor[_COUNT] = 0
    clock[_WAITING] = 0
    clock[_ROWS] += 1
